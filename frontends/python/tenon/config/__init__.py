"""The process-wide configuration. Any thread may read or change it at any time."""

import atexit
import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from tenon import _core
from tenon._core import (
    DeviceInfo as DeviceInfo,
    KernelInfo as KernelInfo,
    PluginInfo as PluginInfo,
    disable_op_determinism as disable_op_determinism,
    enable_op_determinism as enable_op_determinism,
    enable_tensor_float_32_execution as enable_tensor_float_32_execution,
    find_device as find_device,
    get_log_device_placement as get_log_device_placement,
    get_memory_info as get_memory_info,
    get_soft_device_placement as get_soft_device_placement,
    intra_op_threads as intra_op_threads,
    is_op_determinism_enabled as is_op_determinism_enabled,
    limits as limits,
    list_devices as list_devices,
    list_plugins as list_plugins,
    max_threads as max_threads,
    reset_memory_stats as reset_memory_stats,
    set_intra_op_threads as set_intra_op_threads,
    set_limit as set_limit,
    set_log_device_placement as set_log_device_placement,
    set_max_threads as set_max_threads,
    set_soft_device_placement as set_soft_device_placement,
    set_verify_constants as set_verify_constants,
    tensor_float_32_execution_enabled as tensor_float_32_execution_enabled,
    verify_constants as verify_constants,
)

_LOG_LEVELS = (logging.INFO, logging.WARNING, logging.ERROR)


class PhysicalDevice(NamedTuple):
    """As in TensorFlow, a GPU has the type "GPU" here, whichever plugin provides it."""

    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice(*pair) for pair in _core.list_physical_devices(device_type or "")]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice(*pair) for pair in _core.get_visible_devices(device_type or "")]


def set_visible_devices(
    devices: PhysicalDevice | Iterable[PhysicalDevice], device_type: str | None = None
) -> None:
    """Hides the other devices of the type, or of all types. A loaded model keeps its device."""
    listed = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    _core.set_visible_devices(listed, device_type or "")


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    """`device_name`, and the capabilities that the device advertises, such as `tf32`."""
    info = _core.get_device_details(device.name, device.device_type)
    return {"device_name": info.description, **info.capabilities}


def load_plugin(path: str | os.PathLike[str]) -> PluginInfo:
    """Loads a plugin, whole or not at all. Loading a file again is harmless."""
    return _core.load_plugin(os.fsencode(path))


def set_plugin_option(name: str, value: str | int) -> None:
    """`name` is PLUGIN.KEY, such as "reference.emulate_tf32"."""
    _core.set_plugin_option(name, str(int(value) if isinstance(value, bool) else value))


def _policy(name: str) -> _core.Fallback:
    if name not in _core.Fallback.__members__:
        hint = _core.did_you_mean(str(name), list(_core.Fallback.__members__))
        raise ValueError(f"the fallback policy is 'warn', 'error' or 'allow', not {name!r}{hint}")
    return _core.Fallback[name]


def fallback() -> str:
    return _core.fallback().name


def set_fallback(policy: Literal["warn", "error", "allow"]) -> None:
    """What happens when the chosen device cannot run an op and the host could."""
    _core.set_fallback(_policy(policy))


@contextlib.contextmanager
def tensor_float_32_scope(enabled: bool) -> Iterator[None]:
    """Overrides the permission to use TF32, on this thread. A model's own option overrides this."""
    with contextlib.closing(_core.open_tf32_scope(enabled)):
        yield


def set_log_callback(callback: Callable[[int, str], object] | None) -> None:
    """Sends each message to `callback(level, message)` rather than to standard error.

    The levels are those of the `logging` module, so a logger's `log` method will do.
    """
    if callback is None:
        _core.set_log_callback(None)
    else:
        _core.set_log_callback(
            lambda level, text: callback(_LOG_LEVELS[level], text.decode(errors="replace"))
        )


atexit.register(set_log_callback, None)

# These take their names from this module.
from tenon.config import experimental as experimental, threading as threading  # noqa: E402
