"""Times ONNX Runtime as `tenon bench --json` times Tenon, in a process of its own."""

import argparse
import json
import time

import numpy as np
import onnxruntime
from timing import median_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--inputs", required=True)
    parser.add_argument("--output", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    arguments = parser.parse_args()

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = arguments.threads
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(arguments.model, options, ["CPUExecutionProvider"])
    load_seconds = time.perf_counter() - start

    inputs = dict(np.load(arguments.inputs))
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(names, inputs), strict=True))
    median = median_ms(lambda: session.run(names, inputs), arguments.seconds)

    np.savez(arguments.output, **outputs)
    print(json.dumps({"load_ms": load_seconds * 1e3, "median_ms": median}))


if __name__ == "__main__":
    main()
