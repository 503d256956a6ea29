"""Runs the bundle's `tenon` command and its Python scripts for one step."""

import json
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cases import Program
from checking import Array, Arrays, CheckError
from machine import HERE, Environment, Machine

ON_REFERENCE = ["--device", "REFERENCE", "--no-optimize"]
WITH_CUDNN = ["--option", "cuda.cudnn=on"]


def on_gpu(tf32: str) -> list[str]:
    return ["--device", "CUDA", "--fallback", "error", "--tf32", tf32]


def save_arrays(path: Path, arrays: Arrays) -> None:
    named: dict[str, Any] = arrays
    np.savez(path, **named)


class Tenon:
    def __init__(self, machine: Machine, deadline: float) -> None:
        """Programs run in a new folder, and are stopped at `deadline` on the monotonic clock."""
        if time.monotonic() >= deadline:
            raise CheckError("no time was left")
        self.machine = machine
        self.deadline = deadline
        self.folder = Path(tempfile.mkdtemp(dir=machine.folder))

    def execute(self, words: Sequence[object], environment: Environment) -> str:
        return self.machine.execute(words, self.folder, environment, self.deadline)

    def script(self, name: str, *arguments: object, environment: Environment) -> list[str]:
        """The lines that one of the bundle's scripts prints."""
        return self.execute([sys.executable, HERE / name, *arguments], environment).splitlines()

    def call(self, *arguments: object, under: Sequence[object] = (), **variables: str) -> str:
        words = [*under, self.machine.folder / "bin" / "tenon", *arguments]
        return self.execute(words, self.machine.environment | variables)

    def json(self, *arguments: object, **variables: str) -> Any:
        return json.loads(self.call(*arguments, "--json", **variables))

    def capabilities(self) -> Any:
        """Those of the first GPU."""
        report = self.json("devices")
        for device in report["devices"]:
            if device["name"] == "CUDA:0":
                return device["capabilities"]
        reason = report["unavailable"].get("CUDA", "the plugin did not load")
        raise CheckError(f"there is no CUDA device: {reason}")

    def save(self, program: Program) -> list[str]:
        """The arguments that name the program and its inputs, until the next is saved."""
        (self.folder / "model.txt").write_text(program.text())
        save_arrays(self.folder / "inputs.npz", program.inputs)
        return ["model.txt", "--inputs", "inputs.npz"]

    def run(self, *arguments: object, **variables: str) -> list[Array]:
        """The outputs, in order."""
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            path = Path(name) / "outputs.npz"
            self.call("run", *arguments, "--output", path, **variables)
            with np.load(path) as outputs:
                return [outputs[f"output_{i}"] for i in range(len(outputs))]

    def steps(self, *arguments: object, **variables: str) -> list[Any]:
        """The kernels that ran on the GPU, as `explain` gives them."""
        steps = self.json("explain", *arguments, **variables)["steps"]
        return [step for step in steps if step["device"] == "CUDA:0" and step["op"] != "Copy"]
