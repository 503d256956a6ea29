"""What is measured: the models, and their inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import model_zoo
import numpy as np
import onnx
from models import all_cases
from models.decoding import configuration
from models.families import quantized, text_decoders, transcription, vision

from bench.figures import ACCURACY
from bench.runtimes import Arrays, Job

PROMPT_TOKENS = 64
DECODED_TOKENS = 24
STREAM_SENTENCES = 24
CASES = {case.name: case for case in all_cases()}


@dataclass(frozen=True)
class Model:
    file: Callable[[], Path]
    bound: float = ACCURACY  # on the difference from ONNX Runtime, over the largest output
    may_round_inputs: bool = False  # see Job

    @staticmethod
    def of_case(name: str) -> "Model":
        """The first file of a case of `./dev models`, which for a pair is the encoder."""

        def file() -> Path:
            files = CASES[name].files()
            return files if isinstance(files, Path) else files[0]

        return Model(file, CASES[name].bound)


@dataclass(frozen=True)
class Row:
    name: str
    model: Model
    # The inputs of each run of one pass.
    feeds: Callable[[], list[Arrays]]
    # Then the first run takes the prompt and is not timed, and the others take a token each.
    is_decoder: bool = False

    @property
    def untimed(self) -> int:
        return 1 if self.is_decoder else 0

    def job(self, folder: Path, threads: int) -> Job:
        """Leaves the feeds in the folder. May raise `model_zoo.UnavailableError`."""
        model, feeds = self.model.file(), self.feeds()
        files = [str(folder / f"feed{index}.npz") for index in range(len(feeds))]
        for file, feed in zip(files, feeds, strict=True):
            np.savez(file, allow_pickle=False, **feed)
        past = [name for name in feeds[0] if name.startswith("past_key_values")]
        cache = {name.replace("past_key_values", "present"): name for name in past}
        return Job(str(model), files, cache, threads, may_round_inputs=self.model.may_round_inputs)


def tokens(batch: int, length: int, with_types: bool = True) -> Arrays:
    ids = np.random.default_rng(length).integers(1000, 30000, (batch, length))
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    return inputs | {"token_type_ids": np.zeros_like(ids)} if with_types else inputs


def image(batch: int = 1) -> Arrays:
    shape = (batch, *model_zoo.IMAGE_SHAPE)
    return {"image": np.random.default_rng(0).standard_normal(shape, np.float32)}


def sentences() -> list[Arrays]:
    """Most are short and a few long, as in prose: the median is 20 tokens."""
    lengths = np.random.default_rng(0).lognormal(np.log(20), 0.7, STREAM_SENTENCES)
    return [tokens(1, int(length)) for length in lengths.clip(4, 128)]


def decoding(repository: str) -> list[Arrays]:
    """The tokens are given rather than chosen, so that every runtime does the same work."""
    total = PROMPT_TOKENS + DECODED_TOKENS
    ids = tokens(1, total)["input_ids"]
    feeds: list[Arrays] = [
        {
            "input_ids": ids[:, start:end],
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end)[None],
        }
        for start, end in [(0, PROMPT_TOKENS), *((i, i + 1) for i in range(PROMPT_TOKENS, total))]
    ]
    feeds[0] |= text_decoders.cache_for(configuration(repository), batch=1)
    return feeds


def photograph(height: int, width: int, statistics: object) -> Arrays:
    return vision.photographs(["china"], height, width, statistics)


def quantized_photograph() -> Arrays:
    return {"image": photograph(224, 224, vision.DETR_STATISTICS)["pixel_values"]}


def write_level_4(folder: Path, source: str) -> None:
    """With this attribute, the peers take their faster and less exact kernels."""
    model = onnx.load(source)
    for node in model.graph.node:
        if node.op_type == "MatMulNBits":
            kept = [each for each in node.attribute if each.name != "accuracy_level"]
            node.ClearField("attribute")
            node.attribute.extend([*kept, onnx.helper.make_attribute("accuracy_level", 4)])
    onnx.save(model, folder / "model.onnx")


def single(inputs: Callable[..., Arrays], *arguments: object) -> Callable[[], list[Arrays]]:
    return lambda: [inputs(*arguments)]


MINILM = Model(model_zoo.minilm)
MOBILENET = Model(model_zoo.mobilenetv2)
SMOLLM2 = Model.of_case("smollm2-4bit")
SMOLLM2_LEVEL_4 = Model(
    quantized.converted("smollm2-4bit-level4", write_level_4, SMOLLM2.file),
    CASES["minilm-int8"].bound,  # as for any model whose activations are rounded to 8 bits
    may_round_inputs=True,
)
DETR = Model.of_case("detr")
GPT2 = Row(
    "GPT-2, a token", Model.of_case("gpt2"), partial(decoding, text_decoders.GPT2), is_decoder=True
)

FLOAT32 = [
    Row("MiniLM 1x16", MINILM, single(tokens, 1, 16)),
    Row("MiniLM 1x128", MINILM, single(tokens, 1, 128)),
    Row("MiniLM 8x128", MINILM, single(tokens, 8, 128)),
    Row("MiniLM, mixed lengths", MINILM, sentences),
    Row("BERT-base 1x128", Model.of_case("bert"), single(tokens, 1, 128)),
    Row("ViT-base", Model.of_case("vit"), single(photograph, 224, 224, vision.VIT_STATISTICS)),
    Row("ResNet-50", Model(model_zoo.resnet50), single(image)),
    Row("MobileNetV2", MOBILENET, single(image)),
    Row(
        "Whisper-tiny encoder",
        Model.of_case("whisper"),
        lambda: [{"input_features": transcription.spectrogram(0)[None]}],
    ),
    GPT2,
]
QUANTIZED = [
    Row("int8 MiniLM 1x128", Model.of_case("minilm-int8"), single(tokens, 1, 128)),
    Row(
        "4-bit SmolLM2, a token",
        SMOLLM2,
        partial(decoding, text_decoders.SMOLLM2),
        is_decoder=True,
    ),
    Row(
        "4-bit, accuracy_level 4",
        SMOLLM2_LEVEL_4,
        partial(decoding, text_decoders.SMOLLM2),
        is_decoder=True,
    ),
]
SUITE = FLOAT32 + QUANTIZED

# Unlike those of the suite, to show whether its gains come from general rules.
OUTSIDE = [
    Row("T5-small encoder 1x128", Model.of_case("t5"), single(tokens, 1, 128, False)),
    Row("DETR 320x480", DETR, single(photograph, 320, 480, vision.DETR_STATISTICS)),
    Row("wav2vec2-base, 2 s", Model.of_case("wav2vec2"), single(transcription.excerpts, [0], 2)),
    Row("int8 ResNet-50", Model.of_case("resnet50-qdq"), single(quantized_photograph)),
]


def new_lengths(first: int) -> Row:
    lengths = range(first, first + 7)
    name = f"MiniLM, {lengths[0]} to {lengths[-1]} tokens"
    return Row(name, MINILM, lambda: [tokens(1, length) for length in (2, *lengths)])


# The first feed of each starts the threads and touches the weights. The others have new shapes,
# and ascend, so that each has to grow the arena too.
NEW_SHAPES = [
    *map(new_lengths, (5, 13, 61, 125, 381)),
    Row("MobileNetV2, batches of 2 to 6", MOBILENET, lambda: [*map(image, range(1, 7))]),
    Row(
        "DETR, 160 to 288 pixels square",
        DETR,
        lambda: [photograph(side, side, vision.DETR_STATISTICS) for side in range(128, 289, 32)],
    ),
    GPT2,
]


def named(*names: str) -> list[Row]:
    by_name = {row.name: row for row in SUITE}
    return [by_name[name] for name in names]
