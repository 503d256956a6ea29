"""The timed steps. On every side the inputs are on the GPU beforehand and the outputs stay there.

`enough` is when a step should stop adding rounds. A missed target does not fail a step.
"""

import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import cases
import product_steps
from chains import Chain
from checking import CheckError, Lines, SkipError, agreement, expect_torch
from model_files import MODEL_TOLERANCES, Model
from model_steps import cudnn_options
from peer import Peer
from rounds import Timer, against_target, alternate
from tenon_command import Tenon, on_gpu

# For each of PyTorch's runs, its name in the report and the least speed beside it. The compiler
# comes first, since a process in which it stalls has to be replaced.
MODEL_TARGETS = {"compiled": ("torch.compile", 1.0), "eager": ("eager PyTorch", 2.0)}
PRODUCT_TARGET = 1 / 1.03
BANDWIDTH_TARGET = 0.8
CHAIN_COLUMNS = 1024
CHAIN_TOLERANCE = 1e-5


def seconds_a_turn(tenon: Tenon) -> float:
    return 0.001 if tenon.machine.is_rehearsal else 0.4


def tenon_timer(tenon: Tenon, job: list[object]) -> Timer:
    words = ["bench", *job, "--resident", "--seconds", seconds_a_turn(tenon)]
    return lambda: float(tenon.json(*words)["median_ms"])


def peer_timer(tenon: Tenon, peer: Peer, run: str) -> Timer:
    return partial(peer.time, run, seconds_a_turn(tenon), tenon.deadline)


def cuda_peer(tenon: Tenon, *arguments: object) -> Peer:
    machine = tenon.machine
    return Peer(machine, ["cuda_peer.py", *arguments], machine.environment, tenon.deadline)


def time_by_kernel(tenon: Tenon, job: list[object]) -> str:
    """From a run that waits after each step, so the sum is more than a plain run takes."""
    totals: dict[str, float] = {}
    counts: Counter[str] = Counter()
    for step in tenon.steps(*job):
        totals[step["kernel"]] = totals.get(step["kernel"], 0) + step["ms"]
        counts[step["kernel"]] += 1
    ranked = sorted(totals, key=lambda kernel: -totals[kernel])
    return ", ".join(f"{counts[kernel]} {kernel} {totals[kernel]:.3f} ms" for kernel in ranked)


class TorchPeers:
    """One process for each model and TF32 setting, which lives until the script ends."""

    def __init__(self) -> None:
        self._peers: dict[tuple[Model, str], Peer] = {}

    def get(self, tenon: Tenon, model: Model, tf32: str) -> Peer:
        peer = self._peers.get((model, tf32))
        if peer is None or not peer.is_running():
            machine = tenon.machine
            arguments = [model.name, model.size, model.folder(), machine.torch_device, tf32]
            words: list[object] = ["torch_peer.py", *arguments]
            peer = Peer(machine, words, machine.torch_environment, tenon.deadline)
            self._peers[model, tf32] = peer
        return peer

    def precompile(self, tenon: Tenon, subjects: list[tuple[Model, str]]) -> Lines:
        """A step that fills torch.compile's cache while the untimed steps run.

        cuDNN and Triton choose kernels by timing them, which is unfair on a shared GPU. So these
        processes are replaced by ones that run nothing until they are timed.
        """
        expect_torch()

        def compile_one(model: Model, tf32: str) -> str:
            with closing(self.get(tenon, model, tf32)) as peer:
                peer.time("compiled", 0, tenon.deadline)
            self.get(tenon, model, tf32)
            return f"compiled {model.name} with TF32 {tf32}"

        with ThreadPoolExecutor(tenon.machine.jobs) as pool:
            futures = [pool.submit(compile_one, *subject) for subject in subjects]
        yield from (future.result() for future in futures)


def model_speed(
    tenon: Tenon, enough: float, model: Model, tf32: str, peers: TorchPeers, cudnn: bool = False
) -> Lines:
    job = [*model.job(), *on_gpu(tf32), *(cudnn_options(tenon) if cudnn else [])]
    (output,) = tenon.run(*job)
    yield f"step by step: {time_by_kernel(tenon, job)}"
    # A recording that fails costs only speed, so this is how it shows.
    unrecorded = tenon_timer(tenon, [*job, "--option", "cuda.graphs=off"])
    yield f"Tenon without CUDA graphs, in one turn: {unrecorded():.3f} ms"
    timers = {"Tenon": tenon_timer(tenon, job)}
    # Without one rival, the other figures are still worth having.
    problems: list[CheckError | SkipError] = []
    for run, (rival, _) in MODEL_TARGETS.items():
        try:
            expect_torch()
            peer = peers.get(tenon, model, tf32)
            halfway = (time.monotonic() + tenon.deadline) / 2
            peer.time(run, 0, halfway)
            yield agreement(f"against {rival}", output, peer.result(run), MODEL_TOLERANCES[tf32])
            timers[rival] = peer_timer(tenon, peer, run)
        except (CheckError, SkipError) as problem:
            problems.append(problem)

    times = alternate(timers, enough)
    yield from (f"{name}: {statistics.median(ms):.3f} ms" for name, ms in times.items())
    for rival, target in MODEL_TARGETS.values():
        if rival in times:
            yield against_target(rival, times[rival], times["Tenon"], target)
    if problems:
        raise problems[0]


def product_speed(tenon: Tenon, enough: float, size: int, tf32: str) -> Lines:
    job: list[object] = [*tenon.save(cases.square_product(size)), *on_gpu(tf32)]
    (output,) = tenon.run(*job)
    with closing(cuda_peer(tenon, "product", tenon.folder / "inputs.npz", tf32)) as peer:
        timers = {"Tenon": tenon_timer(tenon, job), "cuBLASLt": peer_timer(tenon, peer, "product")}
        times = alternate(timers, enough)
    tolerance = product_steps.TOLERANCES["tf32" if tf32 == "on" else "float32"]
    yield agreement("against cuBLASLt", output, peer.result("product"), tolerance)
    for name, rounds in times.items():
        ms = statistics.median(rounds)
        yield f"{name}: {ms:.4f} ms, {2 * size**3 / ms / 1e9:.1f} TFLOP/s"
    yield against_target("cuBLASLt", times["cuBLASLt"], times["Tenon"], PRODUCT_TARGET)


def chain_speed(tenon: Tenon, enough: float, chain: Chain, rows: int) -> Lines:
    """The copy reads and writes as many bytes as the chain must, so their times compare."""
    program, expected = chain(rows, CHAIN_COLUMNS)
    job: list[object] = [*tenon.save(program), *on_gpu("off")]
    yield agreement("against NumPy", tenon.run(*job)[0], expected, CHAIN_TOLERANCE)
    moved = expected.nbytes + sum(values.nbytes for values in program.inputs.values())
    with closing(cuda_peer(tenon, "copy", moved // 2)) as peer:
        timers = {"Tenon": tenon_timer(tenon, job), "a copy": peer_timer(tenon, peer, "copy")}
        times = alternate(timers, enough)
    for name, rounds in times.items():
        ms = statistics.median(rounds)
        yield f"{name}: {ms:.4f} ms, {moved / ms / 1e6:.1f} GB/s"
    yield against_target("a copy", times["a copy"], times["Tenon"], BANDWIDTH_TARGET)
