"""Exit and fork, with other threads at work. Each case needs a process of its own."""

import os
import subprocess
import sys

import pytest
from support.command import BUILD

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
