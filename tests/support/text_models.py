"""Keras's text layers as SavedModels, with what TensorFlow makes of some inputs.

To write the kept ones again: PYTHONPATH=tests python -m support.text_models
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

KEPT = Path(__file__).parents[1] / "models" / "text"
WORDS = ["the", "film", "was", "not", "good", "très", "日本", "a\0b", "not good", "t", "h", "é"]
NUMBERS = [12, -3, 2**40, 7]
MODES = ("int", "multi_hot", "count", "tf_idf")


def sentences(seed, count, most=9):
    rng = np.random.default_rng(seed)
    pieces = [*WORDS, "The", "GOOD!", "film,", "it's", "TRÈS", "🙂", "", "\t"]
    texts = [
        " ".join(rng.choice(np.array(pieces, object), rng.integers(most))) for _ in range(count)
    ]
    return np.array(texts, object)


def inputs_for(signature, seed=0):
    """Batches of several sizes."""
    rng = np.random.default_rng(seed)
    if signature.startswith("sentences"):
        return [sentences(seed, 6), sentences(seed + 1, 1, 30), np.array(["", " ?"], object)]
    known = NUMBERS if signature.startswith("numbers") else WORDS
    if signature.endswith("inverse"):
        known, unknown = range(len(WORDS)), [99]
    else:
        unknown = [0, -8, 5] if known is NUMBERS else ["", "x", "Film"]
    choices = np.array([*known, *unknown], object if known is WORDS else np.int64)
    return [rng.choice(choices, shape) for shape in [(4, 3), (1, 3)]] + [choices[None, :3]]


def layers(vocabulary, is_whole):
    """By signature. `vocabulary` is the words, or the path of a file of them."""
    from keras.layers import Hashing, IntegerLookup, StringLookup, TextVectorization

    made = {
        "sentences_padded": TextVectorization(vocabulary=vocabulary, output_sequence_length=5),
        "sentences_count": TextVectorization(vocabulary=vocabulary, output_mode="count", ngrams=2),
        "words_buckets": StringLookup(vocabulary=vocabulary, num_oov_indices=3, mask_token=""),
        "words_inverse": StringLookup(vocabulary=vocabulary, invert=True),
    }
    if not is_whole:
        return made

    def in_mode(layer, known, mode, **options):
        weights = np.linspace(0.5, 2, len(known)) if mode == "tf_idf" else None
        return layer(vocabulary=known, output_mode=mode, idf_weights=weights, **options)

    for mode in MODES:
        made.setdefault(f"sentences_{mode}", in_mode(TextVectorization, WORDS, mode))
    for mode in (*MODES, "one_hot"):
        made[f"words_{mode}"] = in_mode(StringLookup, WORDS, mode)
        made[f"numbers_{mode}"] = in_mode(IntegerLookup, NUMBERS, mode, num_oov_indices=2)
    return made | {
        "sentences_characters": TextVectorization(vocabulary=WORDS, split="character"),
        "words_strict": StringLookup(vocabulary=WORDS, num_oov_indices=0),
        "words_hashed": Hashing(11),
        "numbers_hashed": Hashing(11),
    }


def export(folder, in_assets):
    import keras
    import tensorflow as tf

    def endpoint(layer):
        return lambda x: {"y": layer(x)}

    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "words.txt")
        file.write_text("\n".join(WORDS))
        archive = keras.export.ExportArchive()
        for name, layer in layers(str(file) if in_assets else WORDS, not in_assets).items():
            example = inputs_for(name)[0]
            dtype = tf.string if example.dtype == object else tf.int64
            layer(keras.Input(example.shape[1:], dtype=dtype.name))
            archive.track(layer)
            archive.add_endpoint(
                name,
                endpoint(layer),
                [tf.TensorSpec([None, *example.shape[1:]], dtype, "x")],
            )
        archive.write_out(str(folder), verbose=False)


def answers(folder, seed=0):
    """By signature, for each of its inputs: the type, shape and values, or a status code."""
    import tensorflow as tf

    def answer(function, x):
        try:
            return as_json(function(x=tf.constant(x))["y"].numpy())
        except tf.errors.OpError as error:
            return error.error_code

    loaded = tf.saved_model.load(str(folder))
    return {
        name: [answer(function, x) for x in inputs_for(name, seed)]
        for name, function in sorted(loaded.signatures.items())
        if name != "serving_default"
    }


def as_json(y):
    values = [s.decode() for s in y.flat] if y.dtype == object else y.ravel().tolist()
    return [y.dtype.name, list(y.shape), values]


def unpack(name, folder):
    """Gives a kept model's folder, and its answers."""
    shutil.unpack_archive(KEPT / f"{name}.tar.xz", folder)
    return folder, json.loads((folder / "answers.json").read_text())


if __name__ == "__main__":
    for kind in ("inline", "assets"):
        with tempfile.TemporaryDirectory() as place:
            export(place, kind == "assets")
            Path(place, "answers.json").write_text(json.dumps(answers(place)))
            shutil.make_archive(str(KEPT / kind), "xztar", place)
