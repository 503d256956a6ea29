"""The manual's pages, their blocks of code, and a place to run those as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from support import text_models
from support.command import BUILD, ROOT, Tenon

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
DIGITS = ROOT / "samples" / "digits"
TENSORFLOW = ROOT / "tests" / "frontends" / "libtensorflow" / "fixtures"

FENCED = re.compile(
    r"(?:<!-- not run: (?P<excuse>[^\n]+) -->\n|From \[(?P<source>\S+)\]\(\.\./(?P=source)\):\n\n)?"
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    code: str
    source: str | None  # the file that it is quoted from
    excuse: str | None


def blocks_of(page):
    text = (ROOT / page).read_text()
    return [
        Block(page, text.count("\n", 0, found.start("code")) + 1, **found.groupdict())
        for found in FENCED.finditer(text)
    ]


def prose_of(page):
    return FENCED.sub("", (ROOT / page).read_text())


class Reader:
    """A folder that looks like the root of a checkout, with the paths that the manual sets."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("samples", "tests"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").symlink_to(BUILD)
        paths = [str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
        self.environment = Tenon(folder).environment | {
            "PATH": os.pathsep.join(paths),
            "PYTHONPATH": str(BUILD / "python"),
            "PWD": str(folder),
        }

    def add_own_files(self):
        """Those that a reader is taken to have."""
        folder = self.folder
        for name, target in {
            "model.onnx": DIGITS / "digits.onnx",
            "inputs.npz": DIGITS / "examples.npz",
            "saved_model": TENSORFLOW / "saved_model",
            "frozen.pb": TENSORFLOW / "graph.pb",
            "libtenon_acme.so": BUILD / "samples" / "libtenon_minimal.so",
        }.items():
            (folder / name).symlink_to(target)
        images = np.load(DIGITS / "examples.npz")["images"]
        np.save(folder / "images.npy", images)
        np.save(folder / "x.npy", np.float32([[1, 2]]))
        text_models.unpack("inline", folder / "text_model")
        relu = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node" / "test_relu"
        shutil.copytree(relu, folder / "cases" / "relu")

    def call(self, *command):
        """Standard error is in `stdout` too."""
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *command):
        result = self.call(*command)
        assert result.returncode == 0, f"{command[-1]}\n{result.stdout}"
        return result.stdout
