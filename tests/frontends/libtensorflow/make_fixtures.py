"""Writes the client's two models, and what it prints with TensorFlow's library.

Run it where TensorFlow is installed, after a change to the client: PYTHONPATH=tests python THIS
"""

import shutil
import tempfile
from pathlib import Path

import tensorflow as tf
from support.libtensorflow import FIXTURES, build_client, real_tensorflow, transcript


def graph_def():
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 2], name="x")
        w = tf.constant([[1.0, 2, 3, 4], [-1, 0, 0.5, -8]], name="w")
        product = tf.matmul(x, w, name="product")
        y = tf.nn.leaky_relu(product, 0.25, name="y")
        tf.split(y, 2, axis=1, name="halves")
        tf.math.top_k(y, 1, name="top")
        tf.squeeze(tf.reshape(y, [-1, 1, 4], name="tall"), [1], name="squeezed")
        tf.squeeze(y, name="vague")
        tf.raw_ops.Shape(input=y, name="shape")
        tf.gather(w, v1.placeholder(tf.int32, [], name="row"), name="picked")
        tf.negative(v1.placeholder(tf.float32, name="any"), name="negated")
        tf.square(tf.guarantee_const(x), name="promised")
        tf.identity(v1.placeholder(tf.string, [None], name="text"), name="echo")
        tf.logical_not(v1.placeholder(tf.bool, [None], name="flags"), name="flipped")
        nibbles = v1.placeholder(tf.experimental.int4, [None], name="nibbles")
        tf.cast(nibbles, tf.int32, name="widened")
        tf.identity(nibbles, name="narrow")
        tf.io.decode_png(v1.placeholder(tf.string, [], name="png"), name="image")

        total = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[1, 2], name="total")
        tf.raw_ops.AssignVariableOp(resource=total, value=x, name="set")
        tf.raw_ops.ReadVariableOp(resource=total, dtype=tf.float32, name="get")
        add = tf.raw_ops.AssignAddVariableOp(resource=total, value=x, name="add")
        with tf.control_dependencies([add]):
            tf.raw_ops.ReadVariableOp(resource=total, dtype=tf.float32, name="sum")
        old = tf.raw_ops.VariableV2(shape=[], dtype=tf.int32, name="old")
        tf.raw_ops.Assign(ref=old, value=7, name="set_old")
        tf.no_op(name="lists")

    result = graph.as_graph_def()
    lists = result.node[-1].attr
    lists["_strings"].list.s.extend([b"ab", b"", b"cde"])
    lists["_floats"].list.f.extend([0.5, -2])
    lists["_bools"].list.b.extend([True, False, True])
    lists["_types"].list.type.extend([tf.int64.as_datatype_enum, tf.string.as_datatype_enum])
    lists["_shapes"].list.shape.extend(tf.TensorShape(s).as_proto() for s in ([2, None], None, [3]))
    lists["_tensors"].list.tensor.extend([tf.make_tensor_proto([1, 2]), tf.make_tensor_proto("a")])
    lists["_function"].func.name = "f"
    return result


class Model(tf.Module):
    def __init__(self):
        self.w = tf.Variable([[1.0, 2], [3, -4]])
        self.calls = tf.Variable(10)

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float32, "x")])
    def serve(self, x):
        return {"calls": self.calls.assign_add(1), "y": tf.nn.relu(x @ self.w)}


def main():
    shutil.rmtree(FIXTURES, ignore_errors=True)
    model = Model()
    tf.saved_model.save(model, FIXTURES / "saved_model", model.serve)
    (FIXTURES / "saved_model" / "fingerprint.pb").unlink(missing_ok=True)
    (FIXTURES / "graph.pb").write_bytes(graph_def().SerializeToString(deterministic=True))
    with tempfile.TemporaryDirectory() as folder:
        client = build_client(Path(folder) / "client", *real_tensorflow())
        (FIXTURES / "transcript.txt").write_text(transcript(client))


if __name__ == "__main__":
    main()
