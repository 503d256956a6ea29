"""The parts of `tenon.config` that TensorFlow has under this name."""

from tenon._core import get_log_device_placement, set_log_device_placement

__all__ = ["get_log_device_placement", "set_log_device_placement"]
