"""Sentences of a LibriVox reading, from Debian's package pocketsphinx-testdata."""

import wave
from pathlib import Path

import numpy as np
from model_zoo import UnavailableError
from numpy.typing import NDArray

RATE = 16000
FOLDER = Path("/usr/share/pocketsphinx/test/data/librivox")


def recording(index: int) -> NDArray[np.float32]:
    """One of five, each 3 to 7 seconds long, as samples from -1 to 1."""
    files = sorted(FOLDER.glob("*.wav"))
    if not files:
        raise UnavailableError(f"{FOLDER} has no speech: install pocketsphinx-testdata")
    with wave.open(str(files[index])) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    return np.asarray(samples / 2**15, np.float32)
