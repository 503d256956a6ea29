"""The wheel that `./dev wheel` built, in processes that have other large libraries too."""

import importlib.util
import itertools
import subprocess
import sys

import pytest
from support.command import BUILD

# Each library runs a threaded product as soon as it is imported, and again after the others.
PROGRAM = """
import importlib, sys
import numpy as np

def multiply(name):
    module = importlib.import_module(name)
    x = (module.tensor if name == "torch" else module.constant)(np.ones((512, 512), np.float32))
    assert ((x @ x) + x).numpy().min() == 513, name

for name in sys.argv[2:] * 2:
    multiply(name)
import tenon
assert tenon.config.find_device("auto").name == "CPU:0"
assert all(plugin.error is None for plugin in tenon.config.list_plugins())
try:
    tenon.ones(2) + tenon.ones(3)
except tenon.errors.InvalidArgumentError:
    pass
for library in ("libtenon", "libdnnl", "libabsl_status", "libfarmhash"):
    mapped = {line.split()[-1] for line in open("/proc/self/maps") if library in line}
    assert mapped and all(path.startswith(sys.argv[1]) for path in mapped), mapped
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    wheels = list((BUILD / "wheel").glob("*.whl"))
    if not wheels or not all(map(importlib.util.find_spec, ("torch", "tensorflow"))):
        pytest.skip("needs ./dev test --peers")
    folder = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "--quiet", "--no-deps", "--no-index", "--target", folder, *wheels]
    subprocess.run([sys.executable, "-m", *install], check=True)
    return folder


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["tenon", "torch", "tensorflow"])), ids="-".join
)
def test_it_works_beside_pytorch_and_tensorflow_in_any_order(site, order):
    command = [sys.executable, "-c", PROGRAM, site, *order]
    result = subprocess.run(command, cwd=site, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_it_has_its_types(site):
    assert {"py.typed", "_core.pyi"} <= {path.name for path in (site / "tenon").iterdir()}
