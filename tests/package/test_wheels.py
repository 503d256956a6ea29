"""The wheel, the sdist and a git URL, each installed by pip into a new environment."""

import itertools
import os
import re
import shutil
import sysconfig
from pathlib import Path

import pytest
from support import packages
from support.command import ROOT
from support.cuda import needs_cuda_plugin
from support.kit import scratch
from support.packages import DIGITS, VERSION, Environment, build_setting, built_package, run

pytestmark = packages.needs_packages

USE = """
import importlib.metadata, sys
import numpy as np
import tenon

assert tenon.__file__.startswith(sys.prefix)
assert tenon.__version__ == importlib.metadata.version("tenon-runtime")
assert importlib.metadata.metadata("tenon-runtime")["License-Expression"] == "Apache-2.0"
outputs = tenon.load(sys.argv[1], device="CPU").run(dict(np.load(sys.argv[2])))
print(tenon.__version__, *np.asarray(outputs["probabilities"]).argmax(axis=1))
"""

# Each library runs a threaded product as soon as it is imported, and again after the others.
BESIDE = """
import importlib, sys
import numpy as np

def multiply(name):
    module = importlib.import_module(name)
    x = np.ones((512, 512), np.float32)
    if name == "onnxruntime":
        return module.InferenceSession(sys.argv[1]).run(None, {"x": x})[0]
    x = (module.tensor if name == "torch" else module.constant)(x)
    return ((x @ x) + x).numpy()

for name in sys.argv[2:] * 2:
    assert (multiply(name) == 513).all(), name
import tenon
assert tenon.config.find_device("auto").name == "CPU:0"
assert all(plugin.error is None for plugin in tenon.config.list_plugins())
try:
    tenon.ones(2) + tenon.ones(3)
    sys.exit("no error was raised")
except tenon.errors.InvalidArgumentError:
    pass
for library in ("libtenon", "libdnnl", "libabsl_status", "libfarmhash"):
    mapped = {line.split()[-1] for line in open("/proc/self/maps") if library in line}
    assert mapped and all(path.startswith(sys.prefix) for path in mapped), mapped
"""


def assert_works(environment):
    packages.assert_command_works(environment.tenon, environment.site)
    output = run(environment.python, "-c", USE, DIGITS / "digits.onnx", DIGITS / "examples.npz")
    assert output.split() == [VERSION, *map(str, packages.expected_digits().argmax(axis=1))]
    assert {"py.typed", "_core.pyi"} <= {file.name for file in environment.site.glob("tenon/*")}


@pytest.fixture(scope="module")
def clean():
    environment = Environment("clean")
    environment.install(built_package("*.whl"))
    return environment


@pytest.fixture(scope="module")
def crowded():
    """The wheel, with the peers' packages on its path rather than installed again."""
    environment = Environment("crowded")
    environment.install("--no-deps", built_package("*.whl"))
    (environment.site / "peers.pth").write_text(sysconfig.get_path("platlib"))
    return environment


def test_the_wheel_works_alone(clean):
    assert_works(clean)


def test_the_wheel_carries_its_libraries_and_their_notices(clean):
    packages.assert_carries_its_libraries(clean.site / "tenon", clean.site)
    for name in ("nanobind", "robin_map"):
        assert "Copyright" in next(clean.site.rglob(f"third_party/{name}.txt")).read_text()


@pytest.mark.parametrize(
    "order",
    list(itertools.permutations(["tenon", "torch", "tensorflow", "onnxruntime"])),
    ids="-".join,
)
def test_the_wheel_works_beside_others_in_any_order(order, crowded, tenon):
    model = tenon.save("(float[N, N] x) => (float[N, N] y) { p = MatMul(x, x) y = Add(p, x) }")
    run(crowded.python, "-c", BESIDE, model, *order)


@needs_cuda_plugin
def test_the_cuda_plugin_finds_nvidias_own_wheels(crowded):
    """Those that PyTorch brought."""
    wheels = Path(sysconfig.get_path("platlib")) / "nvidia"
    log = packages.call(crowded.tenon, "devices", LD_DEBUG="libs").stderr
    (runtime,) = re.findall(r"calling init: (\S*/libcudart\S*)", log)
    assert Path(runtime).is_relative_to(wheels)


def test_a_new_plugin_installs_as_a_wheel(clean):
    source, wheels = scratch() / "acme", scratch() / "acme-wheels"
    run(clean.tenon, "new-plugin", "acme_2", source)
    clean.pip("wheel", "--no-deps", "--wheel-dir", wheels, source)
    shutil.rmtree(source)
    (wheel,) = wheels.glob("tenon_acme_2_plugin-0.1.0-py3-none-*.whl")
    clean.install("--no-index", wheel)

    plugin = packages.loaded_plugins(clean.tenon)["acme_2"]["path"]
    run(clean.tenon, "check", plugin)
    program = """
import tenon
tenon.config.set_fallback("error")
with tenon.device("ACME_2"):
    print(tenon.relu(tenon.constant([-1.0, 2.0])).numpy().tolist())
"""
    assert run(clean.python, "-c", program) == "[0.0, 2.0]\n"
    clean.pip("uninstall", "--yes", "tenon-acme_2-plugin")
    assert "acme_2" not in packages.loaded_plugins(clean.tenon)


def test_cmake_finds_the_kit_of_an_active_environment(clean):
    source = scratch() / "npu"
    run(clean.tenon, "new-plugin", "npu", source)
    path = f"{clean.prefix / 'bin'}:{os.environ['PATH']}"
    run("cmake", "-S", source, "-B", source / "build", PATH=path)
    run("cmake", "--build", source / "build")
    assert str(clean.tenon) in run("ctest", "--test-dir", source / "build", "--verbose")


def install_from_source(name, requirement):
    """In pip's own isolated build. The settings only make its commands those that ccache has."""
    settings = ["--config-settings=build-dir=build"]
    for variable in ("nanobind_DIR", "TENON_WARNINGS_AS_ERRORS", "TENON_CUDA_INCLUDE_DIR"):
        settings.append(f"--config-settings=cmake.define.{variable}={build_setting(variable)}")
    environment = Environment(name)
    compiler = build_setting("CMAKE_CXX_COMPILER")
    # pip would keep the wheel that it builds.
    environment.install(*settings, requirement, CXX=compiler, PIP_NO_CACHE_DIR=1)
    return environment


def test_the_sdist_installs():
    assert_works(install_from_source("from_sdist", built_package("tenon_runtime-*.tar.gz")))


def test_a_git_url_installs():
    """From a new repository, which has the changes that are not committed too."""
    repository = scratch() / "repository"
    listing = run("git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard", "-z")
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Tenon"]):
        run(*git, *command)
    assert_works(install_from_source("from_git", f"git+{repository.as_uri()}"))
