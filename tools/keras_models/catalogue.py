"""Which networks are exported, and how.

An export's folder has the SavedModel in `model/`. Beside it, for each sample N, `inputsN.npz` and
`outputsN.npz` have what TensorFlow was given and what it gave, after loading that SavedModel.

The whole networks go in the cache when first asked for. The miniatures are in the repository as
archives of such folders, so that `./dev test` needs no TensorFlow. After `./dev test --peers`, this
writes them again:

    PYTHONPATH=tools $TENON_CACHE/peers/bin/python -m keras_models.catalogue [NAME...]
"""

import importlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from models import exports
from numpy.typing import NDArray

from keras_models import networks, samples

MINIATURES_FOLDER = Path(__file__).parents[2] / "tests/models/keras"
CALIBRATION_BATCH = 8


@dataclass(frozen=True)
class Network:
    build: Callable[[Any], Any]
    sample: Callable[..., NDArray[Any]]
    # Arguments of `sample`, the batch first. The first is the benchmark's, and the last has
    # several rows.
    sizes: Sequence[tuple[int, ...]]
    module: str = "keras"


def application(name: str) -> Network:
    build = partial(networks.application, name=name)
    return Network(build, samples.images, [(1, 224, 224), (3, 224, 224)])


def block(build: Callable[[Any], Any]) -> Network:
    return Network(build, samples.images, [(1, 16, 16), (3, 9, 14)])


def encoder(words: int, width: int, heads: int, dropouts: list[float], length: int) -> Network:
    build = partial(networks.encoder, words=words, width=width, heads=heads, dropouts=dropouts)
    return Network(build, partial(samples.tokens, words=words), [(1, length), (3, 11)])


def text_classifier(words: int, width: int, length: int) -> Network:
    build = partial(networks.text_classifier, vocabulary=samples.vocabulary(words), width=width)
    return Network(build, partial(samples.sentences, words=words), [(1, length), (4, 13)])


def by_both(named: dict[str, Network], *also_by_keras2: str) -> dict[str, Network]:
    older = {f"{name}-keras2": replace(named[name], module="tf_keras") for name in also_by_keras2}
    return named | older


WHOLE = by_both(
    {
        "MobileNetV2": application("MobileNetV2"),
        "ResNet50": application("ResNet50"),
        "EfficientNetB0": application("EfficientNetB0"),
        "Encoder": encoder(words=30000, width=384, heads=12, dropouts=[0, 0.1] * 3, length=128),
        "TextLSTM": text_classifier(words=20000, width=128, length=100),
    },
    "MobileNetV2",
    "Encoder",
)
MINIATURES = by_both(
    {
        "mobile": block(networks.mobile_block),
        "residual": block(networks.residual_block),
        "excited": block(networks.excited_block),
        "encoder": encoder(words=16, width=8, heads=2, dropouts=[0, 0.1], length=5),
        "text": text_classifier(words=24, width=6, length=5),
    },
    "residual",
    "excited",
    "encoder",
    "text",
)


def write(folder: Path, name: str) -> None:
    import tensorflow as tf

    network = (WHOLE | MINIATURES)[name]
    keras = importlib.import_module(network.module)
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    model = network.build(keras)
    batch = network.sample(CALIBRATION_BATCH, *network.sizes[0][1:])
    networks.make_lifelike(keras, model, batch)
    model.export(str(folder / "model"))

    loaded = tf.saved_model.load(folder / "model")
    serve = loaded.signatures["serving_default"]
    (input_name,) = serve.structured_input_signature[1]
    for number, size in enumerate(network.sizes):
        inputs = {input_name: network.sample(*size)}
        outputs = serve(**{input_name: tf.constant(inputs[input_name])})
        np.savez(folder / f"inputs{number}.npz", allow_pickle=False, **inputs)
        np.savez(folder / f"outputs{number}.npz", allow_pickle=False, **outputs)


def whole(name: str) -> Path:
    """The folder of a whole network's export. May raise `model_zoo.UnavailableError`."""
    return exports.exported(f"keras-{name}", write, name)


def write_miniatures(target: Path, *names: str) -> None:
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), name)
            shutil.make_archive(str(target / name), "xztar", folder)


if __name__ == "__main__":
    names = sys.argv[1:] or MINIATURES
    exports.run_exporter("keras_models.catalogue", "write_miniatures", MINIATURES_FOLDER, *names)
