"""Models of one ONNX node, loaded once in each way and run at several sizes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support.command import assert_close

import tenon

WAYS = [{"device": "CPU"}, {"device": "CPU", "optimize": False}, {"device": "REFERENCE"}]


def by_onnx_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def by_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


class OneNode:
    """`inputs` has, for each, None if it is absent, or its dimensions as text such as "b, p+n, 8",
    or a pair of those and a function of the random generator, the shape and the sizes.
    `outputs` is their names, with "" for one that is left out.
    """

    def __init__(self, op, inputs, outputs=("y",), opset=24, dtype=np.float32, **attributes):
        self.domain, _, op = op.rpartition(".")
        self.opset = opset
        self.dtype = dtype
        self.inputs = {
            f"x{i}": spec if isinstance(spec, tuple) else (spec, self.normal)
            for i, spec in enumerate(inputs)
            if spec is not None
        }
        names = ["" if spec is None else f"x{i}" for i, spec in enumerate(inputs)]
        self.outputs = [name for name in outputs if name]
        self.node = helper.make_node(op, names, outputs, domain=self.domain, **attributes)

    def normal(self, random, shape, sizes):
        return random.standard_normal(shape).astype(self.dtype)

    def dims(self, name):
        return [dim for dim in self.inputs[name][0].replace(" ", "").split(",") if dim]

    def feeds(self, sizes):
        random = np.random.default_rng(sum(sizes.values()))

        def size(dim):
            return sum(int(sizes.get(term, term)) for term in dim.split("+"))

        return {
            name: np.asarray(make(random, [size(dim) for dim in self.dims(name)], sizes))
            for name, (_, make) in self.inputs.items()
        }

    def model(self, feeds, constant=False):
        def declared(name):
            shape = [int(dim) if dim.isdigit() else dim for dim in self.dims(name)]
            dtype = helper.np_dtype_to_tensor_dtype(feeds[name].dtype)
            return helper.make_tensor_value_info(name, dtype, shape)

        # ONNX Runtime cannot infer the type of MultiHeadAttention's scores.
        typed = {"scores": helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, None)}
        graph = helper.make_graph(
            [self.node],
            "one_node",
            [] if constant else [declared(name) for name in feeds],
            [typed.get(name, onnx.ValueInfoProto(name=name)) for name in self.outputs],
            [numpy_helper.from_array(feeds[name], name) for name in feeds] if constant else [],
        )
        opsets = {self.domain: 1, "": self.opset}
        imports = [helper.make_opsetid(*item) for item in opsets.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def load(self, feeds, constant=False, **way):
        return tenon.load(self.model(feeds, constant).SerializeToString(), threads=1, **way)

    def check(self, all_sizes, oracle=by_onnx_runtime, tolerance=1e-5):
        """Fed at each of the sizes from one load, and as constants at the first."""
        all_feeds = [self.feeds(sizes) for sizes in all_sizes]
        expected = [oracle(self.model(feeds), feeds) for feeds in all_feeds]
        for way in WAYS:
            model = self.load(all_feeds[0], **way)
            results = [model.run(feeds) for feeds in all_feeds]
            results.append(self.load(all_feeds[0], constant=True, **way).run({}))
            for result, values in zip(results, [*expected, expected[0]], strict=True):
                for name, value in zip(self.outputs, values, strict=True):
                    assert_close(result[name], value, tolerance)

    def steps(self, sizes):
        """The ops on CPU, for inputs of any size."""
        return [step.op for step in self.load(self.feeds(sizes), device="CPU").explain()]

    def refuses(self, message, sizes=None):
        feeds = self.feeds(sizes or {})
        for way in WAYS:
            with pytest.raises(tenon.errors.OpError, match=message):
                self.load(feeds, **way).run(feeds)


def given(dims, values, dtype=None):
    """An input with these values."""
    return dims, lambda random, shape, sizes: np.broadcast_to(np.array(values, dtype), shape).copy()


def integers(dims, low, high, dtype=np.int64):
    """An input of integers from `low` to `high`, which may be the name of a size."""
    return dims, lambda random, shape, sizes: random.integers(
        low, sizes.get(high, high), shape, endpoint=True
    ).astype(dtype)
