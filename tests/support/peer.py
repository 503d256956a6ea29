"""ONNX Runtime, as the source of expected values."""

import onnxruntime

onnxruntime.disable_telemetry_events()


def peer(path):
    """A function from named inputs to named outputs."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))
