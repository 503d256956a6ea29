"""Device scopes."""

import contextlib
from collections.abc import Iterator

from tenon import _core


@contextlib.contextmanager
def device(device_name: str | None) -> Iterator[None]:
    """Has this thread's eager ops and functions run on the device, and loads models for it.

    The name may have any spelling that TensorFlow accepts. None lifts the enclosing scopes. A
    device that is not there is an error, whatever the fallback policy.
    """
    with contextlib.closing(_core.open_device_scope(device_name)):
        yield
