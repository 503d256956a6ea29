"""Devices, their names and scopes, and the rest of the config."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.command import BUILD, parse_model

import tenon
from tenon import config, errors

MODEL = parse_model("(float[n] x) => (float[n] y) { y = Tanh(x) }").SerializeToString()
X = np.ones(2, np.float32)
# Python's DeviceSpec accepts all of these, and C++'s ParseFullName the rest.
PYTHON_SPELLINGS = [
    *[
        "CPU",
        "cpu",
        "cpu:0",
        "CPU:0",
        "/Cpu:0",
        "device:CPU:0",
        "/cpu:0",
        "/cpu:*",
        "/CPU",
        "/device:cpu:0",
        "/device:CPU:*",
    ],
    *["/cpu:0/", "//cpu:0", "cpu:00", "/device:CPU:0/job:localhost", "job:localhost/cpu:0"],
    "/job:localhost/replica:0/task:0/device:CPU:0",
]
CPP_SPELLINGS = [
    "/device:CPU",
    "/gpu:0/cpu:0",
    "/job:*/replica:*/task:*/cpu:0",
    "/job:a/job:localhost/cpu:0",
]


def device_now():
    return tenon.function(tenon.tanh).profile(X)[0].device


@pytest.mark.parametrize("name", PYTHON_SPELLINGS + CPP_SPELLINGS)
def test_every_spelling_of_a_name(name):
    with tenon.device("REFERENCE"), tenon.device(name):
        assert device_now() == tenon.load(MODEL).device == "CPU:0"


def test_tensorflow_reads_those_spellings_alike():
    tf = pytest.importorskip("tensorflow", reason="needs ./dev test --peers")
    for name in PYTHON_SPELLINGS:
        spec = tf.DeviceSpec.from_string(name)
        assert (spec.device_type, spec.device_index or 0) == ("CPU", 0)


@pytest.mark.parametrize("name", ["", "/", "auto", "/job:localhost", "/device:*:0", "/device:*:*"])
def test_what_a_name_leaves_open_comes_from_the_enclosing_scope(name):
    with tenon.device("/device:REFERENCE:0"), tenon.device(name):
        assert device_now() == "REFERENCE:0"


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("/cpu:7", errors.NotFoundError, "no device '/cpu:7'; the devices are .*CPU:0"),
        ("/TPU:0", errors.NotFoundError, "no device '/TPU:0'"),
        ("/job:worker/cpu:0", errors.NotFoundError, "not a device of this process"),
        ("/task:1", errors.NotFoundError, "not a device of this process"),
        ("cpu:x", errors.InvalidArgumentError, "not an index"),
        ("CPU:0:1", errors.InvalidArgumentError, "expected a name"),
        ("/physical_device:CPU:0", errors.InvalidArgumentError, "expected a name"),
    ],
)
def test_a_named_device_is_never_replaced_by_another(name, kind, message):
    assert config.get_soft_device_placement()
    with pytest.raises(kind, match=message), tenon.device(name):
        pass


def test_scopes_nest_and_belong_to_their_thread():
    preferred = config.list_devices()[0].name
    with tenon.device("REFERENCE"), ThreadPoolExecutor() as pool:
        assert pool.submit(device_now).result() == preferred
        with pytest.raises(KeyError), tenon.device(None):
            assert device_now() == preferred
            raise KeyError
        assert device_now() == "REFERENCE:0"
        assert tenon.load(MODEL, "CPU").device == "CPU:0"


def test_scopes_may_close_in_any_order():
    first, second = tenon.device("REFERENCE"), tenon.device(None)
    off, on = config.tensor_float_32_scope(False), config.tensor_float_32_scope(True)
    for scope in (first, second, off, on):
        scope.__enter__()
    for scope in (first, second, off, on):
        scope.__exit__(None, None, None)
    assert (device_now(), config.tensor_float_32_execution_enabled()) == ("CPU:0", True)


def test_physical_devices_and_their_details():
    cpu = config.PhysicalDevice("/physical_device:CPU:0", "CPU")
    assert config.list_physical_devices("CPU") == [cpu]
    assert cpu in config.list_physical_devices()
    assert config.list_physical_devices("FOO") == []
    details = config.experimental.get_device_details(cpu)
    assert details["device_name"]
    assert (details["tf32"], details["determinism"]) == (False, True)
    has_plugin = (BUILD / "lib" / "tenon" / "libtenon_cuda.so").exists()
    assert tenon.test.is_built_with_cuda() == tenon.test.is_built_with_gpu_support() == has_plugin


def test_hidden_devices_cannot_be_chosen():
    loaded = tenon.load(MODEL)
    config.set_visible_devices(config.list_physical_devices("REFERENCE"))
    with tenon.device(None):
        assert device_now() == "REFERENCE:0"
        with pytest.raises(errors.NotFoundError, match="set_visible_devices has hidden 'CPU'"):
            tenon.load(MODEL, "CPU")
    assert loaded.profile([X])[0].device == "CPU:0"
    config.set_visible_devices(config.list_physical_devices("CPU")[0], "CPU")
    assert [device.device_type for device in config.get_visible_devices()] == ["CPU", "REFERENCE"]
    with pytest.raises(errors.InvalidArgumentError, match="of the type CPU"):
        config.set_visible_devices(config.list_physical_devices("REFERENCE"), "CPU")


def test_soft_placement_is_the_fallback_policy(deferred, messages):
    with tenon.device(deferred):
        for _ in range(2):
            assert tenon.sqrt([4.0]).numpy().tolist() == [2]
        assert messages == [
            (logging.WARNING, "DEFERRED:0 cannot run Sqrt (no kernel); the host runs these instead")
        ]
        config.set_soft_device_placement(False)
        assert config.fallback() == "error"
        with pytest.raises(errors.UnimplementedError, match="DEFERRED:0 cannot run Sqrt"):
            tenon.sqrt([4.0])
        assert (tenon.constant(X) + X).numpy().tolist() == [2, 2]
        assert bool(tenon.constant("a") == "a")  # strings live on the host


def test_placement_is_logged_while_it_is_asked_for(messages):
    tenon.tanh(X)
    tenon.debugging.set_log_device_placement(True)
    tenon.tanh(X)
    config.set_log_device_placement(False)
    tenon.tanh(X)
    text = "Executing op Tanh in device /job:localhost/replica:0/task:0/device:CPU:0"
    assert messages == [(logging.INFO, text)]
    assert config.get_soft_device_placement()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_failing_log_callback_does_not_fail_the_run():
    config.set_log_callback(lambda level, text: 1 / 0)
    config.set_log_device_placement(True)
    assert float(tenon.abs(-1.0)) == 1


def test_determinism_is_kept_or_refused(deferred):
    a = np.random.default_rng(0).normal(size=(300, 300)).astype(np.float32)
    with tenon.device(deferred):
        tenon.add(X, X)
        config.experimental.enable_op_determinism()
        with pytest.raises(errors.UnimplementedError, match="DEFERRED:0 does not advertise it"):
            tenon.add(X, X)
    assert len({tenon.reduce_sum(tenon.softmax(a) @ a).numpy().tobytes() for _ in range(20)}) == 1


def test_threads():
    config.threading.set_intra_op_parallelism_threads(1)
    assert config.intra_op_threads() == config.threading.get_intra_op_parallelism_threads() == 1
    assert float(tenon.reduce_sum(tenon.ones((1000, 1000)))) == 1e6


def test_memory_is_counted_for_each_memory(deferred):
    tenon.release_memory()
    config.reset_memory_stats(deferred)
    before = config.get_memory_info(deferred)
    assert before["peak"] == before["current"]
    large = np.ones(100_000, np.float32)
    with tenon.device(deferred):
        tenon.add(large, large)
    tenon.release_memory()
    after = config.experimental.get_memory_info(deferred)
    assert after["current"] == before["current"]
    assert after["peak"] >= before["current"] + 2 * large.nbytes


def test_plugins_and_their_options():
    plugin = config.load_plugin(BUILD / "tests" / "libtenon_deferred.so")
    assert (plugin.name, plugin.device_types, plugin.error) == ("deferred", ["DEFERRED"], None)
    assert {kernel.op for kernel in plugin.kernels} == {"Add", "Gather", "MatMul"}
    for name, value, kind, message in [
        ("reference.emulate_tf32", "yes", errors.InvalidArgumentError, "expected 0 or 1"),
        ("reference.speed", 1, errors.InvalidArgumentError, "only option is emulate_tf32"),
        ("deferred.speed", 1, errors.InvalidArgumentError, "has no options"),
        ("acme.speed", 1, errors.NotFoundError, "no plugin named 'acme'"),
        ("speed", 1, errors.InvalidArgumentError, "PLUGIN.KEY"),
    ]:
        with pytest.raises(kind, match=message):
            config.set_plugin_option(name, value)
