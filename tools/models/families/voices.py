"""A Piper voice, which turns phonemes into sound. The length of the sound depends on the data."""

import json
from pathlib import Path

import numpy as np
from model_zoo import download

from models.case import Arrays, Case, Run, once

VOICES = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# "Hello, world." and "The quick brown fox jumps over the lazy dog, and runs back to the river."
SHORT = "həlˈəʊ, wˈɜːld."  # noqa: RUF001
LONG = "ðə kwˈɪk bɹˈaʊn fˈɒks dʒˈʌmps ˌəʊvə ðə lˈeɪzi dˈɒɡ, and ɹˈʌnz bˈak tə ðə ɹˈɪvə."  # noqa: RUF001


def voice() -> Path:
    download(VOICES, f"{VOICE}.json")
    return download(VOICES, VOICE)


def sentence(phonemes: str, noisy: bool = False) -> Arrays:
    """Between marks for start and end, with a blank after each. The noise is the voice's own."""
    config = json.loads(download(VOICES, f"{VOICE}.json").read_text(encoding="utf-8"))
    ids = [i for mark in f"^_{'_'.join(phonemes)}_$" for i in config["phoneme_id_map"][mark]]
    usual = config["inference"]
    scales = [usual["noise_scale"] * noisy, usual["length_scale"], usual["noise_w"] * noisy]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array(scales, np.float32),
    }


def with_noise(run: Run) -> Arrays:
    """Runtimes draw different noise, so this gives facts about the sound, not its samples."""
    plain = run(sentence(LONG))["output"]
    first, second = (run(sentence(LONG, noisy=True))["output"] for _ in range(2))
    facts = {
        "differs from run to run": not np.array_equal(first, second),
        "lasts about as long": 0.75 < first.size / plain.size < 1.33,
        "is about as loud": 0.5 < first.std() / plain.std() < 2,
    }
    return {f"whether the sound {fact}": np.array(holds) for fact, holds in facts.items()}


CASES = [
    Case(
        "piper",
        f"{VOICES}, {Path(VOICE).stem}",
        voice,
        {
            f"{len(SHORT)} phonemes": once(sentence, SHORT),
            f"{len(LONG)} phonemes": once(sentence, LONG),
            "3 runs, 2 with noise": with_noise,
        },
        # The model magnifies rounding: on the long sentence, ONNX Runtime with its optimiser on
        # and off differs from itself by 3e-4.
        bound=1e-3,
        everyday=True,
    )
]
