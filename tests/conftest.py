import pytest
from support.command import Tenon


@pytest.fixture
def tenon(tmp_path):
    """The built `tenon` command, working in a temporary folder."""
    return Tenon(tmp_path)
