"""The step that checks a whole model against REFERENCE."""

from collections import Counter

from checking import Array, CheckError, Lines, SkipError, agreement
from model_files import MODEL_TOLERANCES, SEEDS, Model
from onnx_writer import tensor_proto
from tenon_command import WITH_CUDNN, Tenon, on_gpu

CUDNN_KERNEL = "cudnn_convolution"
# The seeds of the runs in one process. From the third run on, a recording is replayed, and it must
# read inputs that differ from those it was recorded with.
REPLAYED_SEEDS = [0, 0, 0, 1, 0, 1]


def cudnn_options(tenon: Tenon) -> list[str]:
    if tenon.machine.is_rehearsal:
        raise SkipError("the stand-in does not imitate cuDNN")
    return WITH_CUDNN


def check_replays(tenon: Tenon, model: Model, options: list[str], firsts: list[Array]) -> None:
    """`tenon test` is the command that shows more than one run of a loaded model.

    Its tolerance is per element and too tight for TF32, so it is given the first runs to expect.
    """
    case = tenon.folder / "replays"
    case.mkdir()
    (case / "model.onnx").hardlink_to(model.folder() / "model.onnx")
    for position, seed in enumerate(REPLAYED_SEEDS):
        folder = case / f"test_data_set_{position}"
        folder.mkdir()
        for i, values in enumerate(model.architecture.inputs(seed).values()):
            (folder / f"input_{i}.pb").write_bytes(tensor_proto(values))
        (folder / "output_0.pb").write_bytes(tensor_proto(firsts[seed]))
    tenon.call("test", case, *options)


def model_results(tenon: Tenon, model: Model, tf32: str, cudnn: bool = False) -> Lines:
    options = [*on_gpu(tf32), *(cudnn_options(tenon) if cudnn else [])]
    firsts = [tenon.run(*model.job(seed), *options)[0] for seed in SEEDS]
    for seed, actual, expected in zip(SEEDS, firsts, model.expected(tenon), strict=True):
        try:
            label = f"input {seed} against REFERENCE"
            yield agreement(label, actual, expected, MODEL_TOLERANCES[tf32])
        except CheckError:
            yield from first_wrong_node(tenon, [*model.job(seed), *options])
            raise
    check_replays(tenon, model, options, firsts)
    yield f"{len(REPLAYED_SEEDS)} runs of one loaded model, enough to replay, match those"

    steps = tenon.steps(*model.job(), *options)
    kernels = Counter(f"{step['kernel']} in {step['precision']}" for step in steps)
    yield f"{model.architecture}: " + ", ".join(f"{n} {name}" for name, n in kernels.most_common())
    if cudnn and all(step["kernel"] != CUDNN_KERNEL for step in steps):
        raise CheckError(f"no step ran {CUDNN_KERNEL}")
    if tf32 == "off" and any(step["precision"] == "tf32" for step in steps):
        raise CheckError("a step used TF32")


def first_wrong_node(tenon: Tenon, job: list[object]) -> Lines:
    try:
        yield from tenon.call("compare", *job, "--output", "reproducer").splitlines()
    except CheckError as finding:
        yield from f"tenon compare: {finding}".splitlines()
