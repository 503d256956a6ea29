"""Runs the `tenon` command as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENON_BUILD", ROOT / "build")).resolve()


class Tenon:
    def __init__(self, folder, program=BUILD / "bin" / "tenon"):
        self.folder = folder
        self.program = program
        self.environment = {k: v for k, v in os.environ.items() if k != "TENON_PLUGIN_PATH"}
        # So that the devices are the same on any machine, and nothing goes to the user's cache.
        self.environment["OCL_ICD_VENDORS"] = str(folder / "no_drivers")
        self.environment["TENON_KERNEL_CACHE"] = "off"

    def call(self, *arguments):
        command = [str(word) for word in (self.program, *arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

    def text(self, *arguments):
        result = self.call(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))

    def save(self, model):
        """The path of a model that is given as a path, or in ONNX's textual syntax."""
        if isinstance(model, Path):
            return model
        onnx.save(
            parse_model(model) if isinstance(model, str) else model, self.folder / "model.onnx"
        )
        return self.folder / "model.onnx"

    def job(self, model, inputs):
        np.savez(self.folder / "inputs.npz", **(inputs or {}))
        (self.folder / "outputs.npz").unlink(missing_ok=True)
        return ["run", self.save(model), "--inputs", "inputs.npz", "--output", "outputs.npz"]

    def run(self, model, inputs=None, *options):
        self.text(*self.job(model, inputs), *options)
        return dict(np.load(self.folder / "outputs.npz"))

    def refusal(self, model, inputs=None, *options):
        """The one-line error of a run that must fail and leave no file behind."""
        job = self.job(model, inputs)
        before = set(self.folder.iterdir())
        result = self.call(*job, *options)
        assert result.returncode == 1, result.stderr
        assert result.stderr.startswith("error: ")
        assert result.stderr.count("\n") == 1
        assert set(self.folder.iterdir()) == before
        return result.stderr


def parse_model(graph, opset=17, ir_version=8):
    header = f'<ir_version: {ir_version}, opset_import: ["": {opset}, "acme": 1]>'
    return onnx.parser.parse_model(f"{header} model {graph}")


def floats(*values):
    return np.array(values, np.float32)


def assert_close(actual, expected, tolerance=1e-4):
    """The same type and shape, and no error over `tolerance` times the largest element."""
    bound = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound, strict=True)
