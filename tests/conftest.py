import os

import pytest
from support.command import Tenon

# So that the devices are the same on a machine with a GPU. The stand-in does not read it.
os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture
def tenon(tmp_path):
    """The built `tenon` command, working in a temporary folder."""
    return Tenon(tmp_path)
