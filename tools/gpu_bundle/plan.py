"""The steps in their order. What tells most comes first, in case the time runs out."""

from collections.abc import Callable
from functools import partial

import benchmark_steps
import conformance_steps
import device_steps
import product_steps
import python_steps
from benchmark_steps import TorchPeers
from chains import CHAINS
from checking import Lines
from machine import Machine
from model_files import Model
from model_steps import model_results
from sanitizer_steps import CLEAN_SUMMARIES, sanitize
from tenon_command import Tenon

Step = Callable[[Tenon], Lines]
TimedStep = Callable[[Tenon, float], Lines]

# A chain's tensors take 256 MiB each, five times an H100's cache.
PRODUCT_SIZES = {"full": 4096, "small": 128}
CHAIN_ROWS = {"full": 65536, "small": 16}


class Plan:
    def __init__(self, machine: Machine, filters: list[str], sanitizer: str | None) -> None:
        self._size = "small" if machine.is_rehearsal else "full"
        self._filters = filters
        self._sanitizer = sanitizer
        self._minilm = Model("MiniLM", self._size, machine.folder)
        self._resnet = Model("ResNet-50", self._size, machine.folder)
        self._peers = TorchPeers()

    def rehearsal_notes(self) -> list[str]:
        return [
            "REHEARSAL on the stand-in: no GPU was used, so the times and targets mean nothing.",
            f"Scaled down: MiniLM to {self._minilm.architecture};",
            f"  ResNet-50 to {self._resnet.architecture};",
            f"  the timed product to size {PRODUCT_SIZES[self._size]};",
            f"  the chains to {CHAIN_ROWS[self._size]} rows.",
            "PyTorch runs on the CPU, without CUDA graphs, and shares tensors with the CPU device.",
            "Not rehearsed: cuDNN, compute-sanitizer itself, nvidia-smi and the time limit.",
        ]

    def untimed(self) -> dict[str, Step]:
        """These may run side by side."""
        steps: dict[str, Step] = {
            "devices": device_steps.devices,
            "tenon check": partial(conformance_steps.conformance, filters=self._filters),
            "TF32": product_steps.tf32,
        }
        for model, tf32 in self._subjects():
            steps[f"{model.name}, TF32 {tf32}"] = partial(model_results, model=model, tf32=tf32)
        for precision in product_steps.TOLERANCES:
            steps[f"matmul in {precision}"] = partial(product_steps.products, precision=precision)
        steps["tenon check with cuDNN"] = conformance_steps.cudnn_conformance
        for tf32 in ("on", "off"):
            steps[f"ResNet-50 with cuDNN, TF32 {tf32}"] = partial(
                model_results, model=self._resnet, tf32=tf32, cudnn=True
            )
        for tool in CLEAN_SUMMARIES:
            steps[tool] = partial(sanitize, tool=tool, program=self._sanitizer)
        steps["tensors on the GPU"] = python_steps.resident_tensors
        steps["DLPack with PyTorch"] = python_steps.dlpack
        return steps

    def background(self) -> dict[str, Step]:
        """These are slow, and start at once."""
        subjects = self._subjects()
        return {"compiling for the benchmark": partial(self._peers.precompile, subjects=subjects)}

    def timed(self) -> dict[str, TimedStep]:
        """Each of these must have the GPU to itself."""
        steps: dict[str, TimedStep] = {}
        model_speed = partial(benchmark_steps.model_speed, peers=self._peers)
        for model, tf32 in self._subjects():
            steps[f"{model.name}, TF32 {tf32}"] = partial(model_speed, model=model, tf32=tf32)
        for tf32 in ("on", "off"):
            steps[f"matmul, TF32 {tf32}"] = partial(
                benchmark_steps.product_speed, size=PRODUCT_SIZES[self._size], tf32=tf32
            )
        for name, chain in CHAINS.items():
            steps[name] = partial(
                benchmark_steps.chain_speed, chain=chain, rows=CHAIN_ROWS[self._size]
            )
        for tf32 in ("on", "off"):
            steps[f"ResNet-50 with cuDNN, TF32 {tf32}"] = partial(
                model_speed, model=self._resnet, tf32=tf32, cudnn=True
            )
        return {f"benchmark of {title}": step for title, step in steps.items()}

    def _subjects(self) -> list[tuple[Model, str]]:
        return [(model, tf32) for tf32 in ("on", "off") for model in (self._minilm, self._resnet)]
