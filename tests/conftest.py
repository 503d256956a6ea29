import os
import signal

import pytest
from support.command import Tenon

# So that the devices are the same on a machine with a GPU. The stand-in does not read it.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
# A shell ignores Ctrl-C in a job that it starts in the background, and some tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def tenon(tmp_path):
    """The built `tenon` command, working in a temporary folder."""
    return Tenon(tmp_path)
