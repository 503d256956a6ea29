"""The marker `requires_xla`, for tests that need the compiler.

An installed Tenon registers this plugin. Otherwise run pytest with `-p tenon.pytest_plugin`.
"""

import pytest

from tenon import test


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "requires_xla: skip unless Tenon is built with its compiler")


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("requires_xla") and not test.is_built_with_xla():
        pytest.skip("Tenon is built without its compiler")
