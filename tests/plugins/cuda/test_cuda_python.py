"""A process finds the stand-in only as it starts, so the cases run in another."""

import os
import subprocess
import sys
from pathlib import Path

from support.command import ROOT
from support.cuda import stand_in


def test_the_python_api_on_gpus():
    cases = Path(__file__).with_name("python_cases.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    environment = os.environ | stand_in(gpus="7.5,9.0")
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "CUDA stand-in:" not in result.stdout + result.stderr
