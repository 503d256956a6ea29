"""Writes small TensorFlow models, with what TensorFlow gives for some calls of each.

The copies in the repository come from

    python tests/support/tensorflow_models.py tests/frontends/tensorflow_models
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

v1 = tf.compat.v1
RANDOM = np.random.default_rng(8)
SCALAR = tf.TensorSpec([], tf.float32)
COUNT = tf.TensorSpec([], tf.int32)
VECTOR = tf.TensorSpec([None], tf.float32)
ROWS = tf.TensorSpec([None, 3], tf.float32)
STEPS = tf.TensorSpec([None, None, 3], tf.float32)


def floats(*shape):
    return RANDOM.integers(-8, 9, shape).astype(np.float32) / 8


def f32(value):
    return np.array(value, np.float32)


def i32(value):
    return np.array(value, np.int32)


def offer(*specs, calls=(), **options):
    """Makes a method a signature, to be called with each tuple in `calls`, in order."""

    def decorate(method):
        function = tf.function(method, input_signature=specs, **options)
        OFFERS[method.__qualname__] = calls
        return function

    return decorate


OFFERS = {}


class Plain(tf.Module):
    def __init__(self):
        self.v = tf.Variable(3.0)
        self.kernel = tf.Variable(floats(3, 3))
        self.unused = tf.Variable(f32([11, 12, 13, 14]))
        self.words = tf.Variable(["", "short", "x" * 200])
        self.asset = tf.saved_model.Asset("note.txt")

    @offer(SCALAR, calls=[(f32(2),)])
    def serving_default(self, x):
        pair = tf.function(lambda x: (x + self.v, x * self.v))
        total, product = tf.function(pair)(x)
        return {"sum": total, "product": product}

    @offer(ROWS, calls=[(floats(2, 3),)])
    def guaranteed(self, x):
        return x @ tf.raw_ops.GuaranteeConst(input=self.kernel * 2)

    @offer(tf.TensorSpec([None], tf.int32), calls=[(i32([2, 0]),), (i32([3]),)])
    def lookup(self, ids):
        return tf.gather(self.kernel, ids), tf.gather(self.words, ids)

    @offer(VECTOR, calls=[(f32([1, 2]),), (f32([1, -2, 3, 4]),), (f32([5]),)])
    def checked(self, x):
        tf.debugging.Assert(tf.reduce_all(x > 0), ["x must be positive:", x])
        return x + 1

    @offer(VECTOR, calls=[(f32([1, 2]),)], jit_compile=True)
    def compiled(self, x):
        return x * x + x

    @offer(VECTOR)
    def on_gpu(self, x):
        with tf.device("/GPU:7"):
            return x + x

    @offer(tf.TensorSpec([], tf.string))
    def unsupported(self, name):
        return tf.io.matching_files(name), tf.timestamp()

    @offer()
    def asset_path(self):
        return self.asset.asset_path


class Stateful(tf.Module):
    def __init__(self):
        self.count = tf.Variable(10, dtype=tf.int64)
        self.rows = tf.Variable(floats(4, 3))

    @offer(calls=[(), (), ()])
    def counter(self):
        before = self.count.read_value()
        return before, self.count.assign_add(1)

    @offer(COUNT, calls=[(i32(5),), (i32(0),), (i32(3),)])
    def counts_odd_numbers(self, n):
        for i in tf.range(n):
            if i % 2 == 1:
                self.count.assign_add(tf.cast(i, tf.int64))
        return self.count.read_value()

    @offer(COUNT, ROWS, calls=[(i32(1), floats(1, 3)), (i32(1), floats(1, 3))])
    def scatters(self, row, update):
        self.rows.scatter_add(tf.IndexedSlices(update, [row]))
        self.rows.scatter_nd_sub([[row + 1]], update)
        return self.rows.read_value(), self.rows.gather_nd([[row, 2]])

    @offer(COUNT)
    def may_fail(self, step):
        self.count.assign_add(tf.cast(step, tf.int64))
        tf.debugging.Assert(step >= 0, [step])
        return self.count.read_value()


class Flow(tf.Module):
    def __init__(self):
        self.kernel = tf.Variable(floats(3, 3))

    @offer(VECTOR, calls=[(f32([1, 2]),), (f32([-4, 1, 1]),), (f32([3]),)])
    def branches(self, x):
        return tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: tf.concat([x, x], 0))

    @offer(COUNT, SCALAR, calls=[(i32(i), f32(5)) for i in (0, 1, 2, 3, -1)])
    def cases(self, index, x):
        return tf.switch_case(index, [lambda: x + 1, lambda: x * 2, lambda: -x])

    @offer(STEPS, calls=[(floats(4, 2, 3),), (floats(1, 5, 3),), (floats(7, 1, 3),)])
    def recurrent(self, xs):
        return tf.scan(lambda h, x: tf.tanh(h @ self.kernel + x), xs, tf.zeros_like(xs[0]))

    @offer(COUNT, calls=[(i32(7),), (i32(2),), (i32(1),)])
    def reads_what_it_wrote(self, n):
        numbers = tf.TensorArray(tf.int32, n, element_shape=[]).write(0, 1).write(1, 1)
        for i in tf.range(2, n):
            numbers = numbers.write(i, numbers.read(i - 1) + numbers.read(i - 2))
        return numbers.stack()

    @offer(ROWS, calls=[(f32([[1, 2, 3], [-1, 0, 0], [4, 5, 6]]),), (f32([[7, 8, 9]]),)])
    def filters(self, rows):
        kept = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        for row in rows:
            if row[0] > 0:
                kept = kept.write(kept.size(), row)
        return kept.stack(), kept.concat()

    @offer(COUNT, calls=[(i32(3),), (i32(0),)])
    def grows(self, n):
        pairs = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[2])
        for i in tf.range(n):
            pairs = pairs.write(2 * i, [i, -i])
        return pairs.stack()

    @offer(ROWS, calls=[(floats(2, 3),)])
    def nested(self, rows):
        return tf.map_fn(lambda row: tf.scan(lambda a, b: a + b, row), rows)


def encode(array):
    array = np.asarray(array)
    if array.dtype.kind in "OS":
        return {"dtype": "S", "shape": array.shape, "values": [s.decode() for s in array.flat]}
    return {"dtype": array.dtype.name, "shape": array.shape, "values": array.ravel().tolist()}


def record(run, inputs):
    call = {"inputs": {name: encode(value) for name, value in inputs.items()}}
    try:
        call["outputs"] = {name: encode(value) for name, value in run(inputs).items()}
    except tf.errors.OpError as error:
        call["error"] = type(error).__name__
    return call


def slim(folder):
    """Drops what only Python's loader reads, and what says where the model was made."""
    (folder / "fingerprint.pb").unlink(missing_ok=True)
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    for graph in model.meta_graphs:
        graph.ClearField("object_graph_def")
        graph.meta_info_def.ClearField("stripped_op_list")
        graph.graph_def.ClearField("debug_info")
    (folder / "saved_model.pb").write_bytes(model.SerializeToString(deterministic=True))


def save_module(module, folder):
    prefix = f"{type(module).__name__}."
    offers = {name[len(prefix) :]: OFFERS[name] for name in OFFERS if name.startswith(prefix)}
    tf.saved_model.save(module, folder, {name: getattr(module, name) for name in offers})
    for name, calls in offers.items():
        if not calls:
            continue
        loaded = tf.saved_model.load(folder)  # anew, so that the state is as it was saved
        function = loaded.signatures[name]
        parameters = getattr(module, name).function_spec.arg_names

        def run(inputs, function=function):
            return function(**{key: tf.constant(value) for key, value in inputs.items()})

        records = [record(run, dict(zip(parameters, call, strict=True))) for call in calls]
        yield {"model": folder.name, "options": {"signature": name}, "calls": records}
    slim(folder)


def save_version_1(folder):
    """Variables of the _REF kind and in parts, Switch and Merge, and a main op."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        rows = v1.placeholder(tf.float32, [None, 3], "rows")
        flag = v1.placeholder_with_default(False, [], "flag")
        kernel = v1.get_variable("kernel", initializer=floats(3, 3), use_resource=False)
        count = v1.get_variable("count", initializer=5, use_resource=False)
        local = v1.Variable(f32(7), collections=[v1.GraphKeys.LOCAL_VARIABLES])
        split = v1.get_variable(
            "split",
            [3, 200],
            initializer=v1.random_normal_initializer(seed=1),
            partitioner=v1.fixed_size_partitioner(3, axis=1),
        )
        inner = tf.nn.relu(rows @ kernel, "inner")
        with tf.control_dependencies([v1.assign_add(count, tf.shape(rows)[0])]):
            after = count + count
        signatures = {
            "serving_default": {"y": inner * local, "wide": (rows @ split)[:, ::40]},
            "branches": {"y": tf.cond(flag, lambda: rows + 1, lambda: rows @ kernel)},
            "loops": {
                "y": tf.map_fn(lambda row: tf.scan(lambda a, b: a * kernel[0, 0] + b, row), rows)
            },
            "counter": {"count": after},
        }
        feeds = {"rows": rows, "flag": flag}
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {k: v1.saved_model.predict_signature_def(feeds, v) for k, v in signatures.items()},
            main_op=v1.local_variables_initializer(),
            strip_default_attrs=True,
        )
        builder.save()
        for name, outputs in signatures.items():

            def run(inputs, outputs=outputs):
                return session.run(outputs, {feeds[key]: value for key, value in inputs.items()})

            calls = [{"rows": floats(2, 3)}, {"rows": floats(4, 3), "flag": np.array(True)}]
            records = [record(run, call) for call in calls]
            yield {"model": folder.name, "options": {"signature": name}, "calls": records}
    v1.enable_control_flow_v2()
    slim(folder)


def graph_case(path, graph_def, fetches, calls, /, **options):
    path.write_bytes(graph_def.SerializeToString(deterministic=True))
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="")

        def run(inputs):
            feeds = {f"{name}:0": value for name, value in inputs.items()}
            return session.run({name: f"{name}:0" for name in fetches}, feeds)

        return {"model": path.name, "options": options, "calls": [record(run, c) for c in calls]}


def written(nodes):
    """A graph of nodes, each (name, op, inputs, attributes as text)."""
    graph = v1.GraphDef(versions={"producer": 2000})
    for name, op, inputs, attributes in nodes:
        node = graph.node.add(name=name, op=op, input=inputs)
        for key, value in attributes.items():
            text_format.Parse(value, node.attr[key])
    return graph


def constant(name, dtype, shape, values):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dims} }} {values} }}"
    return name, "Const", [], {"dtype": f"type: {dtype}", "value": tensor}


def save_graphs(folder):
    kernel = tf.Variable(floats(3, 3))
    layer = tf.function(lambda x: tf.nn.relu(tf.matmul(x, kernel, name="product")) + 1)
    frozen = convert_variables_to_constants_v2(layer.get_concrete_function(ROWS))
    job = folder / "frozen.pb", frozen.graph.as_graph_def()
    yield graph_case(*job, ["Identity"], [{"x": floats(2, 3)}])
    yield graph_case(*job, ["product"], [{"x": floats(2, 3)}], fetches=["product"])
    yield graph_case(*job, ["Identity"], [{"product": floats(2, 3)}], feeds=["product"])

    of_floats = {"T": "type: DT_FLOAT"}
    x = "x", "Placeholder", [], {"dtype": "type: DT_FLOAT"}
    unsorted = written([("y", "Neg", ["t"], of_floats), ("t", "Relu", ["x"], of_floats), x])
    yield graph_case(folder / "unsorted.pb", unsorted, ["y"], [{"x": f32([-1, 2])}])
    cycle = [("a", "AddV2", ["x", "b"]), ("b", "Neg", ["a"]), ("y", "Neg", ["b"])]
    graph = written([x, *((*node, of_floats) for node in cycle)])
    (folder / "cycle.pb").write_bytes(graph.SerializeToString(deterministic=True))

    constants = [
        constant("repeated", "DT_FLOAT", [4], "float_val: [1, 2]"),
        constant("zeros", "DT_INT64", [2], ""),
        constant("halves", "DT_HALF", [3], "half_val: [15360, 49152]"),
        constant("narrow", "DT_INT8", [2], "int_val: [-3, 4]"),
        constant("flags", "DT_BOOL", [3], "bool_val: [false, true]"),
        constant("words", "DT_STRING", [3], 'string_val: ["a", "bc"]'),
        constant("packed", "DT_STRING", [2], r'tensor_content: "\001\002abc"'),
    ]
    names = [*(node[0] for node in constants), "product"]
    matrix = constant("matrix", "DT_FLOAT", [2, 2], "float_val: [1, 2, 3, 4]")
    graph = written([*constants, matrix, ("product", "MatMul", ["matrix", "matrix"], of_floats)])
    yield graph_case(folder / "constants.pb", graph, names, [{}], fetches=names)


def save_loops(folder):
    def doubling(x):
        """Only the condition reads `done`, so freezing removes its Switch."""
        return tf.while_loop(
            lambda _, done: ~done,
            lambda y, _: (y * 2, tf.reduce_sum(y) > 10),
            (x, tf.constant(False)),
            maximum_iterations=20,
        )[0]

    calls = [{"x": f32([1, 2, 3])}]
    frozen = convert_variables_to_constants_v2(tf.function(doubling).get_concrete_function(VECTOR))
    yield graph_case(folder / "flagged.pb", frozen.graph.as_graph_def(), ["Identity"], calls)

    # The gradient gives the loop a further variable, which pushes onto stacks.
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None], "x")
        y = tf.identity(tf.scan(lambda state, item: tf.tanh(state * item), x), "y")
        tf.gradients(y, x)
    v1.enable_control_flow_v2()
    yield graph_case(folder / "trained.pb", graph.as_graph_def(), ["y"], calls, fetches=["y"])


def write_all(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("note.txt").write_text("an asset\n")
        cases = [*save_version_1(folder / "version_1"), *save_graphs(folder)]
        for kind in (Plain, Stateful, Flow):
            cases += save_module(kind(), folder / kind.__name__.lower())
        cases += save_loops(folder)
    lines = ",\n".join(json.dumps(case) for case in cases)
    (folder / "cases.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]).resolve())
