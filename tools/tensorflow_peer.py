"""Runs a SavedModel in TensorFlow, for bench_tensorflow.py.

It prints a line at its first result. Then for each number of seconds that it reads, it runs the
model for that long and prints the median milliseconds.
"""

import argparse
import sys
from typing import Any

import numpy as np
import tensorflow as tf
from timing import median_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--inputs", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--output", required=True)
    parser.add_argument("--xla", action="store_true")
    arguments = parser.parse_args()

    tf.config.threading.set_intra_op_parallelism_threads(arguments.threads)
    tf.config.threading.set_inter_op_parallelism_threads(arguments.threads)
    loaded = tf.saved_model.load(arguments.model)
    serve = loaded.signatures["serving_default"]
    if arguments.xla:
        serve = tf.function(serve, jit_compile=True, autograph=False)
    inputs = {name: tf.constant(array) for name, array in np.load(arguments.inputs).items()}

    def run() -> dict[str, Any]:
        return {name: tensor.numpy() for name, tensor in serve(**inputs).items()}

    np.savez(arguments.output, allow_pickle=False, **run())
    print("ready", flush=True)
    for line in sys.stdin:
        print(median_ms(run, float(line)), flush=True)


if __name__ == "__main__":
    main()
