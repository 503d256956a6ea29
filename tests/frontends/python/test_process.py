"""Exit and fork, with other threads at work. Each case needs a process of its own."""

import os
import subprocess
import sys

import pytest
from support.command import BUILD, ROOT

BUSY_THREAD = """
import os, sys, threading, time, tenon
tenon.config.set_intra_op_threads(1)
x = tenon.ones(4)
def work():
    while True:
        {}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
FORKS = """
for _ in range(100):
    if os.fork() == 0:
        try:
            os._exit(0 if float(tenon.reduce_sum(x + x)) == 8 else 1)
        except tenon.errors.FailedPreconditionError:
            os._exit(0)
    assert os.wait()[1] == 0
"""
LIVE_MODEL = f"""
import atexit, os, threading, time, numpy as np, tenon
model = tenon.load("{ROOT}/samples/digits/digits.onnx", "CPU")
images = np.tile(np.load("{ROOT}/samples/digits/examples.npz")["images"], (200, 1, 1, 1))
def check():
    assert model.run([images])["probabilities"].argmax(axis=1).tolist() == [*range(10)] * 200
check()
"""


def assert_ends_well(program):
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "work", ["x + x", "x[1:] + [1, 2, 3]", "tenon.function(lambda t: t * t.shape[0])(x)"]
)
def test_the_process_exits_while_a_daemon_thread_runs(work):
    assert_ends_well(BUSY_THREAD.format(work))


def test_a_forked_child_works_or_says_why_not():
    assert_ends_well(BUSY_THREAD.format("x + x") + FORKS)


def test_the_process_exits_with_live_models():
    assert_ends_well(
        LIVE_MODEL
        + """
def work():
    while True:
        check()
model.cycle = model
atexit.register(check)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    )


def test_a_cpp_program_exits_with_live_models():
    program, digits = BUILD / "tests/exit_with_live_models", ROOT / "samples/digits"
    for _ in range(20):
        subprocess.run(
            [program, digits / "digits.onnx", digits / "examples.npz"], check=True, timeout=120
        )


def test_a_child_runs_and_destroys_its_parents_model_on_all_threads():
    assert_ends_well(
        LIVE_MODEL
        + """
if os.fork() == 0:
    check()
    del model
else:
    assert os.wait()[1] == 0
    check()
"""
    )


def test_no_thread_is_left_to_spin_if_the_model_says_so():
    assert_ends_well(
        LIVE_MODEL
        + f"""
def threads():
    return len(os.listdir("/proc/self/task"))
helpers = tenon.config.find_device("CPU").capabilities["threads"] - 1
before = threads()
model = tenon.load("{ROOT}/samples/digits/digits.onnx", "CPU", spin=False)
check()
while threads() != before - helpers:
    time.sleep(0.01)
"""
    )
