"""Makes the bundle, and rehearses its script on the stand-in."""

import importlib.util
import itertools
import os
import re
import shutil
import string
import subprocess
import sys
import tarfile
from fnmatch import fnmatchcase

import numpy as np
import onnx
import onnxruntime
import pytest
from support.command import BUILD, ROOT
from support.cuda import STAND_IN, needs_cuda_plugin

pytestmark = needs_cuda_plugin

SOURCES = ROOT / "tools" / "gpu_bundle"
HAS_TORCH = importlib.util.find_spec("torch") is not None
HAS_PACKAGE = (BUILD / "python" / "tenon").exists()
CLEAN_SANITIZER = """
tool=$2
shift 6
"$@" || exit
if [ "$tool" = memcheck ]; then echo "========= ERROR SUMMARY: 0 errors"
else echo "========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"; fi
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    subprocess.run([sys.executable, SOURCES / "make.py", BUILD, folder], check=True)
    return folder


@pytest.fixture
def module(monkeypatch):
    """Imports one of the bundle's scripts."""
    monkeypatch.syspath_prepend(SOURCES)
    return importlib.import_module


def command(bundle, *options):
    return [sys.executable, bundle / "check.py", "--stand-in", STAND_IN, *options]


def rehearse(bundle, folder, *options, **variables):
    """The exit status, the outcome of each step, and the report."""
    result = subprocess.run(command(bundle, *options), cwd=folder, env=os.environ | variables)
    report = (folder / "report.txt").read_text()
    headings = re.findall(r"^(PASSED|FAILED|SKIPPED) (.*) \(", report, re.MULTILINE)
    return result.returncode, {title: outcome for outcome, title in headings}, report


def sanitizer(folder, script):
    """The options that put a shell script in the place of compute-sanitizer."""
    path = folder / "sanitizer"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return ["--sanitizer", path]


def test_the_bundle_needs_only_the_c_and_cpp_runtimes(bundle, tmp_path):
    subprocess.run(["tar", "-xzf", bundle / "runtime.tar.gz", "-C", tmp_path], check=True)
    command = ["ldd", tmp_path / "bin" / "tenon", *(tmp_path / "lib" / "tenon").iterdir()]
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path / "lib")}
    listing = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    found = re.findall(r"(\S+)\.so\S* => (\S+)", listing)
    outside = {name for name, path in found if not path.startswith(str(tmp_path))}
    assert outside == {"libc", "libm", "libgcc_s", "libstdc++"}
    assert not list(tmp_path.rglob("libcu*"))


def test_a_rehearsal_passes(bundle, tmp_path):
    options = ["--filter", "Device", "--filter", "Add/float32/plain"]
    options += sanitizer(tmp_path, CLEAN_SANITIZER)
    status, outcomes, report = rehearse(bundle, tmp_path, *options)

    skipped = ["*cuDNN*"]
    if not HAS_TORCH:
        skipped += ["DLPack*", "compiling*", "benchmark of MiniLM*", "benchmark of ResNet*"]
    if not HAS_PACKAGE:
        skipped += ["DLPack*", "tensors*"]
    assert len(outcomes) == 31
    assert outcomes == {
        title: "SKIPPED" if any(fnmatchcase(title, glob) for glob in skipped) else "PASSED"
        for title in outcomes
    }
    assert "REHEARSAL" in report
    assert report.count("the stand-in does not imitate cuDNN") == 5
    summary = report.partition("\nSummary\n")[2]
    assert len(re.findall(r"target \S+ (met|missed):", summary)) == (13 if HAS_TORCH else 5)
    assert status == 0


def test_a_rehearsal_goes_on_past_failures(bundle, tmp_path):
    only = ["devices", "tenon check", "Mini*", "matmul*", "*check", "benchmark of [Mms]*"]
    options = [word for glob in only for word in ("--only", glob)]
    status, outcomes, report = rehearse(bundle, tmp_path, *options, TENON_STAND_IN_GPUS="")
    assert list(outcomes.values()) == ["FAILED"] * 16
    assert "no CUDA-capable device" in report
    assert status == 1


def test_a_failed_conformance_case_is_named(bundle, tmp_path):
    options = ["--only", "tenon check", "--filter", "MatMul/float32/plain", "--filter", "None"]
    status, outcomes, report = rehearse(bundle, tmp_path, *options, TENON_STAND_IN_FAULT_AT="1")
    assert (status, outcomes) == (1, {"tenon check": "FAILED"})
    assert "MatMul/float32/plain (error)" in report


def test_a_check_that_runs_nothing_fails_with_the_reason(bundle, tmp_path):
    status, _, report = rehearse(bundle, tmp_path, "--only", "tenon check", "--filter", "Conv")
    assert status == 1
    assert "declined: the option cuda.cudnn is off" in report


def test_a_fault_in_a_replay_is_noticed(bundle, tmp_path):
    # The small ResNet has 13 products, so this is in the fifth run of a process.
    settings = {"TENON_STAND_IN_FAULT_AT": "60", "TENON_STAND_IN_LOG": str(tmp_path / "log")}
    status, _, report = rehearse(bundle, tmp_path, "--only", "ResNet-50, TF32 off", **settings)
    assert status == 1
    assert "graph made" in (tmp_path / "log").read_text()
    assert "input 1 against REFERENCE" in report
    assert "1 of 1 cases did not pass" in report


def test_a_sanitizers_warning_fails_its_step(bundle, tmp_path):
    warning = "RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"
    options = sanitizer(tmp_path, f"echo '{warning}'")
    status, outcomes, report = rehearse(bundle, tmp_path, "--only", "racecheck", *options)
    assert (status, outcomes) == (1, {"racecheck": "FAILED"})
    assert report.count(warning) == 2


def test_a_program_that_hangs_is_stopped_at_the_time_limit(bundle, tmp_path):
    options = ["--only", "memcheck", "--seconds", "3", *sanitizer(tmp_path, "sleep infinity")]
    status, outcomes, report = rehearse(bundle, tmp_path, *options)
    assert (status, outcomes) == (1, {"memcheck": "FAILED"})
    assert "no time was left" in report


def test_a_script_that_is_terminated_leaves_no_process(bundle, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    options = sanitizer(tmp_path, f"exec >{pipe}; echo started; sleep infinity")
    words = command(bundle, "--only", "memcheck", *options)
    with subprocess.Popen(words, cwd=tmp_path) as script, pipe.open() as said:
        assert said.readline() == "started\n"
        script.terminate()
        # The pipe ends when the sanitizer and its child have.
        assert said.read() == ""


def test_a_package_for_another_python_is_skipped_with_the_remedy(bundle, tmp_path):
    other = shutil.copytree(bundle, tmp_path / "other")
    with tarfile.open(other / "runtime.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("python/tenon/_core.cpython-39-x86_64-linux-gnu.so"))
    status, outcomes, report = rehearse(other, tmp_path, "--only", "DLPack*")
    assert (status, outcomes) == (0, {"DLPack with PyTorch": "SKIPPED"})
    assert "cannot import _core.cpython-39" in report
    assert "make the bundle from a build whose python3 is" in report


def test_each_conformance_case_is_in_one_part(module):
    parts = module("conformance_steps").PARTS
    for letters in itertools.product(string.ascii_letters, repeat=2):
        name = f"{''.join(letters)}/float32/plain"
        assert sum(fnmatchcase(name, part) for part in parts) == 1, name


def test_contenders_take_turns_in_both_orders(module):
    turns = []
    timers = {name: lambda name=name: turns.append(name) or len(turns) for name in "ab"}
    assert module("rounds").alternate(timers, enough=0) == {"a": [1, 4, 5], "b": [2, 3, 6]}


@pytest.mark.parametrize(("target", "verdict"), [(2, "2.00 met"), (2.1, "2.10 missed")])
def test_a_target_is_judged_by_the_median_of_the_rounds(module, target, verdict):
    assert module("rounds").against_target("X", [2, 30, 4], [1, 10, 4], target) == (
        f"target {verdict}: 2.000 times the speed of X (1.000 to 3.000 in 3 rounds)"
    )


@pytest.mark.parametrize(("name", "weights"), [("MiniLM", 22_565_376), ("ResNet-50", 25_557_032)])
def test_a_full_model_has_its_size_and_tells_its_inputs_apart(module, name, weights):
    models = module("model_files")
    architecture = models.ARCHITECTURES["full"][name]
    graph = architecture.graph()
    assert sum(x.size for key, x in graph.weights.items() if "running" not in key) == weights
    onnx.checker.check_model(graph.model_proto(), full_check=True)
    session = onnxruntime.InferenceSession(graph.model_proto())
    first, second = (session.run(None, architecture.inputs(seed))[0] for seed in models.SEEDS)
    # Otherwise a device that ignored its input could pass.
    assert np.abs(first - second).max() > 10 * models.MODEL_TOLERANCES["on"] * np.abs(first).max()
