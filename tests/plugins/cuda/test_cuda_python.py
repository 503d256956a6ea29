"""The Python API on the stand-in's GPUs. It needs a process of its own, to find the stand-in."""

import os
import subprocess
import sys

from support.command import BUILD
from support.cuda import stand_in

PROGRAM = """
import numpy as np, pytest, tenon
from tenon import config

old, new = gpus = config.list_physical_devices("GPU")
assert gpus == config.list_physical_devices("CUDA")
assert new == ("/physical_device:GPU:1", "GPU")
assert [config.get_device_details(gpu)["compute_capability"] for gpu in gpus] == [(7, 5), (9, 0)]

a, b = np.full((8, 1024), 1 + 2**-12, np.float32), np.ones((1024, 8), np.float32)
layer = tenon.function(lambda x, w: x @ tenon.guarantee_const(w))
with tenon.device("/gpu:0"):
    assert layer(a, b).numpy()[0, 0] == 1024.25
assert config.get_memory_info("GPU:0")["current"] >= b.nbytes
assert config.get_memory_info("GPU:1")["current"] == 0

config.set_visible_devices(new, "GPU")
with tenon.device("/gpu:0"):
    assert layer.profile(a, b)[1].device == "CUDA:1"
    assert layer(a, b).numpy()[0, 0] == tenon.matmul(a, b).numpy()[0, 0] == 1024
    with config.tensor_float_32_scope(False):
        assert layer(a, b).numpy()[0, 0] == tenon.matmul(a, b).numpy()[0, 0] == 1024.25

config.set_visible_devices([], "GPU")
with pytest.raises(tenon.errors.NotFoundError, match="hidden every GPU"):
    config.find_device("GPU")
"""


def test_gpus_are_listed_chosen_and_hidden():
    environment = os.environ | stand_in(gpus="7.5,9.0") | {"PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
