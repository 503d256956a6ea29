"""Runs the cases in TensorFlow."""

import argparse
import importlib
import os
from pathlib import Path

import numpy as np
from support.tensorflow_ops import fixtures
from support.tensorflow_ops.case import is_data, to_array

# Whether TensorFlow takes oneDNN's kernels for its own would depend on the processor.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry


def families():
    return sorted(path.stem for path in Path(__file__).with_name("cases").glob("*.py"))


def single_node(case, placeholders):
    rest = iter(placeholders)
    definition = op_def_registry.get(case.op)
    inputs = {
        arg.name: [next(rest) for _ in given] if type(given) is tuple else next(rest)
        for arg, given in zip(definition.input_arg, case.inputs, strict=True)
    }
    inferred = {arg.type_attr for arg in definition.input_arg}
    defaults = {
        a.name: None
        for a in definition.attr
        if a.HasField("default_value") and a.name not in inferred
    }
    return op_def_library.apply_op(case.op, **inputs, **defaults | case.attributes)


def without_sources_or_defaults(graph, sources):
    kept = tf.compat.v1.GraphDef()
    kept.node.extend(node for node in graph.as_graph_def().node if node.name not in sources)
    kept.versions.producer = graph.graph_def_versions.producer
    for node in kept.node:
        for attr in op_def_registry.get(node.op).attr:
            if attr.HasField("default_value") and node.attr[attr.name] == attr.default_value:
                del node.attr[attr.name]
    return kept.SerializeToString(deterministic=True)


def run(results, feeds):
    """As written, so that the op's own kernel gives the answer."""
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=1, inter_op_parallelism_threads=1
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=results[0].graph, config=config) as session:
        values = session.run(results, feeds)
    return [np.array(x, object) if isinstance(x, bytes) else np.asarray(x) for x in values]


def placeholders_for(case):
    """The data has no shape, so a fault is found by the kernel, which gives it a code."""
    feeds = {}
    for i, given in enumerate(case.flat_inputs()):
        x = to_array(given)
        shape = None if is_data(given) else x.shape
        feeds[tf.compat.v1.placeholder(tf.as_dtype(x.dtype), shape, f"x{i}")] = x
    return feeds


def record(case):
    with tf.Graph().as_default() as graph:
        feeds = placeholders_for(case)
        made = case.build(tf, *feeds) if case.build else single_node(case, feeds)
        results = [tf.identity(y, f"y{i}") for i, y in enumerate(tf.nest.flatten(made))]
    nodes = without_sources_or_defaults(graph, [x.op.name for x in feeds])
    if case.like:
        with tf.Graph().as_default():
            feeds = placeholders_for(case)
            results = tf.nest.flatten(case.like(tf, *feeds))
    outputs, code = [], 0
    try:
        outputs = run(results, feeds)
    except tf.errors.OpError as error:
        if not case.fails:
            raise
        code = error.error_code
    assert case.fails == (code != 0), "TensorFlow takes it"
    if case.compare == "shape":
        outputs = list(map(np.zeros_like, outputs))
    return fixtures.Fixture(
        op=case.op,
        title=repr(case),
        nodes=nodes,
        operands=list(feeds.values()),
        is_data=list(map(is_data, case.flat_inputs())),
        outputs=[] if case.refusal else outputs,
        compare=case.compare,
        code=code,
        refusal=case.refusal,
    )


def record_family(family):
    recorded, faults = [], []
    for case in importlib.import_module(f"support.tensorflow_ops.cases.{family}").CASES:
        try:
            recorded.append(record(case))
        except (AssertionError, TypeError, ValueError, tf.errors.OpError) as error:
            faults.append(f"{case}: {getattr(error, 'message', error)!s:.600}")
    assert not faults, "\n".join(faults)
    return recorded


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=families())
    parser.add_argument("--folder", type=Path, default=fixtures.FOLDER)
    arguments = parser.parse_args()
    for name in arguments.families:
        fixtures.write(name, record_family(name), arguments.folder)
