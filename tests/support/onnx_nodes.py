"""Models of single ONNX nodes side by side, run with their operands fed and as constants."""

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support.command import assert_close
from support.onnx_cases import WAYS
from support.peer import peer


class Case:
    """`expected` is an array or a list of them; without it, the results are an oracle's."""

    def __init__(self, op, *inputs, outputs=1, expected=None, **attributes):
        self.domain, _, self.op = op.rpartition(".")
        self.inputs = [None if x is None else np.asarray(x) for x in inputs]
        self.expected = expected if expected is None or isinstance(expected, list) else [expected]
        self.outputs = len(self.expected) if self.expected else outputs
        self.attributes = attributes

    def __repr__(self):
        shapes = [None if x is None else f"{x.dtype}{list(x.shape)}" for x in self.inputs]
        return f"{self.op} {self.attributes} on {shapes}"


def model_of(cases, opset, fed=True):
    """The model and its inputs. Every dimension of those is symbolic; strings are never fed."""
    nodes, declared, outputs, constants, feeds = [], [], [], [], {}
    for i, case in enumerate(cases):
        names = ["" if x is None else f"x{i}_{k}" for k, x in enumerate(case.inputs)]
        for name, x in zip(names, case.inputs, strict=True):
            if name and fed and x.dtype != object:
                dtype = helper.np_dtype_to_tensor_dtype(x.dtype)
                declared.append(helper.make_tensor_value_info(name, dtype, [None] * x.ndim))
                feeds[name] = x
            elif name:
                constants.append(numpy_helper.from_array(x, name))
        results = [f"y{i}_{k}" for k in range(case.outputs)]
        outputs += map(helper.make_empty_tensor_value_info, results)
        nodes.append(
            helper.make_node(case.op, names, results, domain=case.domain, **case.attributes)
        )
    domains = {"": opset} | {case.domain: 1 for case in cases if case.domain}
    model = helper.make_model(
        helper.make_graph(nodes, "cases", declared, outputs, constants),
        opset_imports=[helper.make_opsetid(*item) for item in domains.items()],
        ir_version=10,
    )
    return model, feeds


def onnxruntime(model, feeds):
    return list(peer(model.SerializeToString())(feeds).values())


def evaluator(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


def check_cases(tenon, cases, opset=21, oracle=onnxruntime, tolerance=1e-5, ways=WAYS):
    wanted = [case.expected or oracle(*model_of([case], opset)) for case in cases]
    for fed in (True, False):
        model, feeds = model_of(cases, opset, fed)
        for way in ways:
            actual = tenon.run(model, feeds, *way, "--threads", "1")
            for i, case in enumerate(cases):
                for k, expected in enumerate(map(np.asarray, wanted[i])):
                    try:
                        if expected.dtype.kind == "f":
                            assert_close(actual[f"y{i}_{k}"], expected, tolerance)
                        else:
                            np.testing.assert_array_equal(
                                actual[f"y{i}_{k}"], expected, strict=True
                            )
                    except AssertionError as error:
                        error.add_note(f"output {k} of {case}, {fed=}, {way}")
                        raise


def check_refused(tenon, case, cause, opset=21, ways=WAYS):
    for fed in (True, False):
        model, feeds = model_of([case], opset, fed)
        for way in ways:
            error = tenon.refusal(model, feeds, *way)
            assert cause in error
            assert "node 'y0_0'" in error


def normal(*shape, dtype=np.float32):
    """The same numbers for the same shape."""
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def whole(low, high, *shape, dtype=np.int64):
    return np.random.default_rng((high, *shape)).integers(low, high, shape).astype(dtype)
