"""Silero VAD, which hears a stream a chunk at a time. An If picks the network for the rate."""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from model_zoo import UnavailableError, cache_folder

from models import speech
from models.case import Arrays, Case, Run

VERSION = "6.3"
CHUNK_SECONDS = 0.032
CONTEXT_SECONDS = 0.004  # of the chunk before
STATE_SIZE = 128


def silero() -> Path:
    """From its makers' package, without the PyTorch that the rest of the package needs."""
    path = cache_folder() / "models" / f"silero_vad-{VERSION}.onnx"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        install = ["install", "--no-deps", "--target", folder, f"silero-vad=={VERSION}"]
        if subprocess.run([sys.executable, "-m", "pip", *install], capture_output=True).returncode:
            raise UnavailableError(f"pip cannot install silero-vad {VERSION}")
        (Path(folder) / "silero_vad" / "data" / "silero_vad.onnx").replace(path)
    return path


def listen(recordings: Sequence[int], rate: int, run: Run) -> Arrays:
    """The recordings side by side, up to the end of the shortest, after a second of silence."""
    voices = [speech.recording(index) for index in recordings]
    factor = speech.RATE // rate
    length = min(map(len, voices)) // factor * factor
    samples = np.stack([voice[:length].reshape(-1, factor).mean(1) for voice in voices])
    samples = np.pad(samples, [(0, 0), (rate, 0)])
    chunk, context = round(CHUNK_SECONDS * rate), round(CONTEXT_SECONDS * rate)
    state = np.zeros((2, len(voices), STATE_SIZE), np.float32)
    chances = []
    for start in range(context, samples.shape[1] - chunk, chunk):
        heard = np.ascontiguousarray(samples[:, start - context : start + chunk])
        outputs = run({"input": heard, "state": state, "sr": np.array(rate, np.int64)})
        state = outputs["stateN"]
        chances.append(outputs["output"])
    return {"chances": np.concatenate(chances, axis=1), "state": state}


CASES = [
    Case(
        "silero-vad",
        f"silero-vad {VERSION}, as published",
        silero,
        {
            "a sentence at 16 kHz": functools.partial(listen, [0], 16000),
            "3 at once at 8 kHz": functools.partial(listen, [1, 2, 3], 8000),
        },
        everyday=True,
    )
]
