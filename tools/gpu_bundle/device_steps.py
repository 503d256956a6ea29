"""The step that says what the machine has."""

import importlib.metadata
import platform
import shutil

import cases
from checking import CheckError, Lines
from tenon_command import Tenon

GPU_FACTS = "name,driver_version,memory.total,memory.used,power.limit"


def package_version(name: str) -> str:
    try:
        return f"{name} {importlib.metadata.version(name)}"
    except importlib.metadata.PackageNotFoundError:
        return f"no {name}"


def describe_cards(tenon: Tenon) -> Lines:
    if shutil.which("nvidia-smi") is None:
        yield "there is no nvidia-smi to name the card and the driver"
        return
    try:
        words = ["nvidia-smi", f"--query-gpu={GPU_FACTS}", "--format=csv"]
        yield from tenon.execute(words, tenon.machine.environment).splitlines()
    except CheckError as error:
        yield f"nvidia-smi: {error}"


def devices(tenon: Tenon) -> Lines:
    yield from describe_cards(tenon)
    packages = ", ".join(map(package_version, ["numpy", "torch", "triton"]))
    yield f"Python {platform.python_version()}, {packages}"
    yield from tenon.script("cuda_libraries.py", environment=tenon.machine.environment)
    yield from tenon.call("devices").splitlines()
    tenon.capabilities()
    chosen = tenon.json("run", *tenon.save(cases.square_product(2)))["device"]
    yield f"auto chooses {chosen}"
    if not chosen.startswith("CUDA"):
        raise CheckError("auto should choose the GPU")
