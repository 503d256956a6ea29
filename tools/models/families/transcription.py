"""Whisper and wav2vec2, on recorded speech."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models import speech
from models.case import Arrays, Case, Run, once
from models.decoding import configuration, decoded, empty_cache
from models.exports import by_optimum

WHISPER = "openai/whisper-tiny"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
FRAMES = 3000  # the encoder always takes 30 seconds
WINDOW = 400
HOP = 160
BANDS = 80


def mel_filters() -> NDArray[Any]:
    """Triangles of equal area on Slaney's scale, which is linear up to 15 mels, or 1 kHz."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(speech.RATE / 2000) / growth, BANDS + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * growth))
    frequencies = np.fft.rfftfreq(WINDOW, 1 / speech.RATE)
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    return np.stack([np.interp(frequencies, t, [0, 2 / (t[2] - t[0]), 0]) for t in triangles])


@functools.cache
def spectrogram(recording: int) -> NDArray[Any]:
    samples = speech.recording(recording)
    padded = np.pad(np.pad(samples, (0, FRAMES * HOP - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][:FRAMES]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters() @ power.T, 1e-10))
    return np.asarray(np.maximum(levels, levels.max() - 8) / 4 + 1, np.float32)


def whisper_files() -> list[Path]:
    folder = by_optimum(WHISPER, "automatic-speech-recognition-with-past")
    return [folder / "encoder_model.onnx", folder / "decoder_model_merged.onnx"]


def transcribe(recordings: Sequence[int], steps: int, encoder: Run, decoder: Run) -> Arrays:
    config = configuration(WHISPER)
    features = np.stack([spectrogram(index) for index in recordings])
    states = encoder({"input_features": features})["last_hidden_state"]
    # English, transcribed, without timestamps.
    prompt = [config["decoder_start_token_id"], *(id_ for _, id_ in config["forced_decoder_ids"])]
    heads = config["decoder_attention_heads"]
    shape = (len(recordings), heads, 0, config["d_model"] // heads)
    cache = empty_cache(config["decoder_layers"], shape, with_encoder=True)
    ids = np.array([prompt] * len(recordings))
    context = {"encoder_hidden_states": states}
    return {"states": states} | decoded(decoder, context, ids, cache, steps)


def waveform(recording: int) -> NDArray[Any]:
    """With a mean of 0 and a variance of 1, as wav2vec2 takes it."""
    samples = speech.recording(recording)
    return np.asarray((samples - samples.mean()) / samples.std(), np.float32)


def excerpts(recordings: Sequence[int], seconds: int) -> Arrays:
    return {"input_values": np.stack([waveform(i)[: seconds * speech.RATE] for i in recordings])}


CASES = [
    Case(
        "whisper",
        f"{WHISPER}, by Optimum: encoder and merged decoder",
        whisper_files,
        {
            "7 seconds, to 24 tokens": functools.partial(transcribe, [0], 24),
            "2 recordings, to 10 tokens": functools.partial(transcribe, [1, 4], 10),
        },
        # A few of the encoder's frames amplify rounding: there the peer is 1.1e-4 from PyTorch's
        # result in float64.
        bound=3e-4,
    ),
    Case(
        "wav2vec2",
        f"{WAV2VEC2}, by Optimum",
        lambda: by_optimum(WAV2VEC2, "automatic-speech-recognition") / "model.onnx",
        {"5 seconds": once(excerpts, [0], 5), "2 of 2 seconds": once(excerpts, [1, 4], 2)},
    ),
]
