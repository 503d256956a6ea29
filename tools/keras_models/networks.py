"""The networks. Each takes the module `keras` or `tf_keras`, so both versions build the same."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def application(keras: Any, name: str) -> Any:
    return getattr(keras.applications, name)(weights=None)


def mobile_block(keras: Any) -> Any:
    """MobileNetV2's inverted residual, after one of its padded strides."""
    layers = keras.layers
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(8, 3, strides=2, padding="same", use_bias=False)(image)
    x = layers.ReLU(6.0)(layers.BatchNormalization()(x))
    x = layers.DepthwiseConv2D(3, 2, use_bias=False)(layers.ZeroPadding2D(((0, 1), (0, 1)))(x))
    x = layers.ReLU(6.0)(layers.BatchNormalization()(x))
    x += layers.BatchNormalization()(layers.Conv2D(8, 1, use_bias=False)(x))
    return keras.Model(image, layers.Dense(5)(layers.GlobalAveragePooling2D()(x)))


def residual_block(keras: Any) -> Any:
    """ResNet50's stem, and a block with a shortcut."""
    layers = keras.layers
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(8, 3, strides=2)(layers.ZeroPadding2D(3)(image))
    x = layers.Activation("relu")(layers.BatchNormalization()(x))
    x = layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(x))
    x += layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same")(x))
    x = layers.GlobalAveragePooling2D()(layers.Activation("relu")(x))
    return keras.Model(image, layers.Dense(5, "softmax")(x))


def excited_block(keras: Any) -> Any:
    """EfficientNet's Swish, and its squeeze and excitation."""
    layers = keras.layers
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(8, 1, use_bias=False)(layers.Rescaling(1 / 255)(image))
    x = layers.Activation("swish")(layers.BatchNormalization()(x))
    x = layers.DepthwiseConv2D(5, padding="same", use_bias=False)(x)
    x = layers.Activation("swish")(layers.BatchNormalization()(x))
    gate = layers.Reshape((1, 1, 8))(layers.GlobalAveragePooling2D()(x))
    gate = layers.Conv2D(8, 1, activation="sigmoid")(layers.Conv2D(2, 1, activation="swish")(gate))
    x = layers.BatchNormalization()(layers.Conv2D(4, 1, use_bias=False)(layers.multiply([x, gate])))
    return keras.Model(image, layers.Dense(5)(layers.GlobalAveragePooling2D()(x)))


def encoder(keras: Any, words: int, width: int, heads: int, dropouts: Sequence[float]) -> Any:
    """A transformer with a layer for each rate of dropout, in which the token 0 is padding.

    Keras 3 writes attention one way with dropout and another without, and Keras 2 writes a layer
    norm one way with BERT's epsilon and another with its own. So both of each are here.
    """
    import tensorflow as tf

    layers = keras.layers
    ids = keras.Input((None,), dtype="int32")
    places = layers.Lambda(lambda x: tf.range(tf.shape(x)[1])[None], output_shape=(None,))(ids)
    mask = layers.Lambda(lambda x: tf.not_equal(x, 0)[:, None], output_shape=(1, None))(ids)
    x = layers.Embedding(words, width)(ids) + layers.Embedding(512, width)(places)
    for dropout in dropouts:
        attention = layers.MultiHeadAttention(heads, width // heads, dropout=dropout)
        x = layers.LayerNormalization()(x + attention(x, x, attention_mask=mask))
        hidden = layers.Dense(4 * width, "gelu")(x)
        x = layers.LayerNormalization(epsilon=1e-12)(x + layers.Dense(width)(hidden))
    return keras.Model(ids, x)


def text_classifier(keras: Any, vocabulary: Sequence[str], width: int) -> Any:
    """From raw strings, through a bidirectional LSTM that skips the padding."""
    layers = keras.layers
    text = keras.Input((), dtype="string")
    ids = layers.TextVectorization(vocabulary=list(vocabulary))(text)
    x = layers.Embedding(len(vocabulary) + 2, width, mask_zero=True)(ids)
    x = layers.Dense(width, "relu")(layers.Bidirectional(layers.LSTM(width))(x))
    return keras.Model(text, layers.Dense(4)(x))


def make_lifelike(keras: Any, model: Any, batch: Any) -> None:
    """Fills the weights that start as 0 or 1, and measures the batch norms' statistics on `batch`.

    A new network would hide a lost bias, and its outputs would hardly depend on its input.
    """
    random = np.random.default_rng(0)

    def fill(weight: Any, low: float, high: float) -> None:
        weight.assign(random.uniform(low, high, tuple(weight.shape)).astype(np.float32))

    for weight in model.trainable_weights:
        if "bias" in weight.name:
            fill(weight, -0.2, 0.2)
        elif "gamma" in weight.name:
            fill(weight, 0.5, 1.5)
        elif "beta" in weight.name:
            fill(weight, 0, 1)
        elif "embeddings" in weight.name:
            fill(weight, -1.5, 1.5)
    norms = [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(batch, training=True)
