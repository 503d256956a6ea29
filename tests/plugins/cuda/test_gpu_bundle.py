"""Makes the bundle, and rehearses its script on the stand-in."""

import importlib.util
import os
import re
import subprocess
import sys

import pytest
from support.command import BUILD, ROOT
from support.cuda import STAND_IN, needs_cuda_plugin

pytestmark = needs_cuda_plugin


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    script = ROOT / "tools" / "gpu_bundle" / "make.py"
    subprocess.run([sys.executable, script, BUILD, folder], check=True)
    return folder


def rehearse(bundle, folder, *options, **variables):
    """The exit status, the outcome of each step, and the report."""
    command = [sys.executable, bundle / "check.py", "--stand-in", STAND_IN, *options]
    status = subprocess.run(command, cwd=folder, env=os.environ | variables).returncode
    report = (folder / "report.txt").read_text()
    headings = re.findall(r"^(PASSED|FAILED|SKIPPED) (.*) \(", report, re.MULTILINE)
    return status, {title: outcome for outcome, title in headings}, report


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
    sanitizer = tmp_path / "sanitizer"
    sanitizer.write_text('#!/bin/sh\nshift 6\n"$@" && echo "========= ERROR SUMMARY: 0 errors"\n')
    sanitizer.chmod(0o755)
    status, outcomes, report = rehearse(bundle, tmp_path, "--sanitizer", sanitizer)
    assert "REHEARSAL" in report
    benchmarks = [outcomes.pop(title) for title in list(outcomes) if "benchmark" in title]
    assert benchmarks == ["PASSED" if importlib.util.find_spec("torch") else "SKIPPED"] * 2
    assert list(outcomes.values()) == ["PASSED"] * 10
    assert status == 0


def test_a_rehearsal_goes_on_past_failures(bundle, tmp_path):
    status, outcomes, report = rehearse(bundle, tmp_path, TENON_STAND_IN_GPUS="")
    assert outcomes.pop("compute-sanitizer") == "SKIPPED"
    assert list(outcomes.values()) == ["FAILED"] * 11
    assert "no CUDA-capable device" in report
    assert status == 1
