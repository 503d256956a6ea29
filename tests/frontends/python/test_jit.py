"""jit_compile, the debug switches, and the pages that generated code lives in."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.command import BUILD, parse_model

import tenon

pytestmark = pytest.mark.requires_xla

X = np.linspace(-3, 3, 35, dtype=np.float32).reshape(5, 7)
SOFTMAX = np.exp(X) / np.exp(X).sum(-1, keepdims=True)
generates_code = pytest.mark.skipif(
    tenon.config.find_device("CPU").capabilities["generated_code"] == "portable",
    reason="no code is generated for this processor",
)


def softmax(x):
    powers = tenon.exp(x - tenon.reduce_max(x, -1, keepdims=True))
    return powers / tenon.reduce_sum(powers, -1, keepdims=True)


def test_add():
    @tenon.function(jit_compile=True)
    def add(x, y):
        return x + y

    assert add(tenon.ones(()), tenon.ones(())).numpy() == 2


@pytest.mark.parametrize(
    ("mode", "steps", "kernel"),
    [(None, 1, "loop_compiler"), (True, 1, "loop_compiler"), (False, 5, "loop_evaluator")],
)
def test_each_mode(mode, steps, kernel):
    traced = tenon.function(softmax, jit_compile=mode)
    assert_allclose(traced(X), SOFTMAX, rtol=1e-6)
    assert [step.kernel for step in traced.profile(X)] == [kernel] * steps


def test_a_region_shows_its_source_nodes():
    (step,) = tenon.function(softmax).profile(X)
    assert (step.op, step.fused_ops) == ("Fusion", ["Reduce", "Sub", "Exp", "Reduce", "Div"])
    assert [name.split("_")[0] for name in step.sources] == ["Max", "Sub", "Exp", "Sum", "Div"]
    text = "(float[n] x) => (float[n] y) { a = Abs(x) y = Sqrt(a) }"
    model = tenon.load(parse_model(text).SerializeToString(), jit_compile=True)
    assert [len(step.sources) for step in model.explain()] == [2]


def test_guarantee_const_and_library_calls_work_in_a_compiled_function():
    @tenon.function(jit_compile=True)
    def layer(x, w):
        return softmax(x @ tenon.abs(tenon.guarantee_const(w)))

    w = -np.eye(7, dtype=np.float32)
    assert_allclose(layer(X, w), SOFTMAX, rtol=1e-6)
    assert [step.kernel for step in layer.profile(X, w)] == ["packed_matmul", "loop_compiler"]


def test_on_never_falls_back(deferred):
    compiled = tenon.function(lambda x: x @ x, jit_compile=True)
    for call in (compiled, tenon.function(lambda x: compiled(x) + 1)):
        with pytest.raises(tenon.errors.InvalidArgumentError, match=r"\(MatMul\): no kernel"):
            call(np.eye(2, dtype=np.complex64))
    with tenon.device(deferred), pytest.raises(tenon.errors.InvalidArgumentError, match="xla"):
        tenon.function(tenon.add, jit_compile=True)(X, X)


@generates_code
def test_the_dump_has_each_pass_and_the_code_and_a_new_shape_compiles_nothing(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TENON_DUMP", str(tmp_path))
    traced = tenon.function(softmax)
    for shape in [(5, 7), (1, 7), (900, 1000), (3, 1), (0, 2)]:
        traced(np.ones(shape, np.float32))
    (program,) = tmp_path.iterdir()
    assert len(list(program.glob("[0-9]*.txt"))) >= 7
    assert "Exp(" in (program / "0_traced.txt").read_text()
    assert "Reduce float32" in (program / "step_1.loops.txt").read_text()
    assert (program / "step_1.x86-64.bin").stat().st_size > 100


def test_broadcast_arguments_cost_no_extra_compilation(tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_DUMP", str(tmp_path))
    traced = tenon.function(lambda x, a, b: x * a + b)
    for width, programs in [(1, 1), (3, 2)]:
        for rows in (5, 9):
            x = np.full((rows, 3), 2, np.float32)
            a = np.arange(rows * width, dtype=np.float32).reshape(rows, width)
            assert traced(x, a, a).numpy().tolist() == (x * a + a).tolist()
        assert len(list(tmp_path.iterdir())) == programs


def test_optimising_can_be_stopped_after_any_rewrite(monkeypatch, messages):
    for limit in range(5):
        monkeypatch.setenv("TENON_MAX_REWRITES", str(limit))
        traced = tenon.function(softmax)
        assert_allclose(traced(X), SOFTMAX, rtol=1e-6)
        assert len(traced.profile(X)) == 5 - limit
    assert messages[-1][1] == "the last rewrite was by fusion, of node 'Max_1' (Reduce)"
    monkeypatch.setenv("TENON_MAX_REWRITES", "few")
    with pytest.raises(tenon.errors.InvalidArgumentError, match="must be a count"):
        tenon.function(softmax)(X)


@generates_code
def test_no_page_of_code_is_writable():
    def anonymous_code():
        lines = map(str.split, Path("/proc/self/maps").read_text().splitlines())
        return [(line[0], line[1]) for line in lines if "x" in line[1] and len(line) == 5]

    before = anonymous_code()
    traced = tenon.function(softmax, jit_compile=True)
    traced(X)
    assert {permissions for _, permissions in set(anonymous_code()) - set(before)} == {"r-xp"}


REFUSED = """
import ctypes, sys, numpy as np, pytest, tenon
x = np.arange(20, dtype=np.float32)
if sys.argv[1] == "late":
    assert tenon.config.find_device("CPU").has("xla")
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, ctypes.c_ulong(REFUSE_EXEC_GAIN), *[ctypes.c_ulong(0)] * 3):
    sys.exit(77)
assert tenon.config.find_device("CPU").has("xla") == (sys.argv[1] == "late")
assert np.array_equal(tenon.function(lambda x: x * x + 1)(x), x * x + 1)
with pytest.raises(tenon.errors.InvalidArgumentError, match="refuses executable memory"):
    tenon.function(lambda x: x * x + 1, jit_compile=True)(x)
"""


@generates_code
@pytest.mark.parametrize("when", ["early", "late"])
def test_where_executable_memory_is_refused_auto_carries_on(when):
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-c", REFUSED, when]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode == 77:
        pytest.skip("this kernel cannot refuse it; that needs Linux 6.3")
    assert result.returncode == 0, result.stderr
