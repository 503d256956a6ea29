"""Runs the bundle's `tenon` command, and other programs, within one deadline."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cases import Arrays, Program

# So that one program that hangs leaves time for the rest.
SECONDS_PER_CALL = 120


class CheckError(Exception):
    """Something did not work. The message says what."""


class Tenon:
    def __init__(self, folder: Path, environment: dict[str, str], seconds: float) -> None:
        """`folder` holds the unpacked runtime, and gets the models and tensors."""
        self.folder = folder
        self.environment = environment
        self.deadline = time.monotonic() + seconds

    def execute(self, words: Sequence[object], environment: dict[str, str] | None = None) -> str:
        """What a program prints. Without `environment`, it gets this process's own."""
        seconds = min(SECONDS_PER_CALL, self.deadline - time.monotonic())
        if seconds <= 0:
            raise CheckError("no time was left")
        with subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                output, errors = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                raise CheckError(f"{words[0]} did not finish in {seconds:.0f} s") from None
            finally:
                # The whole group, since compute-sanitizer has children.
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            raise CheckError(
                f"exit status {process.returncode}: {(output + errors)[:3000].strip()}"
            )
        return output

    def call(self, *arguments: object, under: Sequence[object] = (), **variables: str) -> str:
        words = [*under, self.folder / "bin" / "tenon", *arguments]
        return self.execute(words, self.environment | variables)

    def json(self, *arguments: object, **variables: str) -> Any:
        return json.loads(self.call(*arguments, "--json", **variables))

    def save(self, program: Program) -> list[str]:
        """The arguments that name the program and its inputs, until the next is saved."""
        (self.folder / "model.txt").write_text(program.text())
        inputs: dict[str, Any] = program.inputs
        np.savez(self.folder / "inputs.npz", **inputs)
        constants = [word for name in program.constants for word in ("--const", name)]
        return ["model.txt", "--inputs", "inputs.npz", "--fallback", "allow", *constants]

    def run(self, *arguments: object, **variables: str) -> list[Any]:
        """The outputs, in order."""
        self.call("run", *arguments, "--output", "outputs.npz", **variables)
        outputs: Arrays = dict(np.load(self.folder / "outputs.npz"))
        return [outputs[f"output_{i}"] for i in range(len(outputs))]

    def products(self, *arguments: object, **variables: str) -> list[Any]:
        """The steps that multiply, as `explain` gives them. All must have run on the GPU."""
        steps = self.json("explain", *arguments, **variables)["steps"]
        products = [step for step in steps if step["op"].endswith("MatMul")]
        for step in products:
            if not step["device"].startswith("CUDA"):
                raise CheckError(f"a product ran on {step['device']}: {step.get('refusal')}")
        if not products:
            raise CheckError("no step is a product")
        return products
