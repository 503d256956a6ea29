import pytest
from support.command import BUILD

import tenon


@pytest.fixture(autouse=True)
def default_config():
    """Each test starts from the default config, on the CPU."""
    with tenon.device("CPU"):
        yield
    config = tenon.config
    config.set_visible_devices(config.list_physical_devices())
    config.enable_tensor_float_32_execution(True)
    config.set_plugin_option("reference.emulate_tf32", 0)
    config.set_fallback("warn")
    config.set_log_device_placement(False)
    config.set_log_callback(None)
    config.set_verify_constants(False)
    config.set_intra_op_threads(0)
    config.set_max_threads(0)
    config.disable_op_determinism()


@pytest.fixture
def deferred():
    """The name of a strict device with its own memory, which has MatMul, Add and Gather."""
    tenon.config.load_plugin(BUILD / "tests" / "libtenon_deferred.so")
    return "DEFERRED:0"


@pytest.fixture
def messages():
    """What is logged during the test, with its level."""
    logged = []
    tenon.config.set_log_callback(lambda level, text: logged.append((level, text)))
    return logged
