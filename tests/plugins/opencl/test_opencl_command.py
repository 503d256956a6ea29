"""The OpenCL device as a user of the command meets it: listing, the disk cache, real models."""

import re
import shutil
from collections import Counter

import model_zoo
import pytest
from support.command import BUILD, Tenon, assert_close, floats
from support.real_models import fetch, images, tokens

PLUGIN = BUILD / "lib" / "tenon" / "libtenon_opencl.so"
STRICT = ["--device", "OPENCL", "--fallback", "error"]
NEG = "(float[N] x) => (float[N] y) { y = Neg(x) }"

pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="the OpenCL plugin was not built")


def with_drivers(tenon):
    tenon.environment.pop("OCL_ICD_VENDORS", None)
    tenon.environment.pop("TENON_KERNEL_CACHE_MB", None)
    tenon.environment["TENON_KERNEL_CACHE"] = str(tenon.folder / "cache")
    tenon.environment["POCL_CACHE_DIR"] = str(BUILD / "tests" / "pocl_cache")
    return tenon


@pytest.fixture
def opencl(tenon):
    return with_drivers(tenon)


def negate(tenon, *values):
    assert_close(tenon.run(NEG, {"x": floats(*values)}, *STRICT)["y"], -floats(*values), 0)


def entries(tenon):
    """Each file of the cache with its inode, which changes when it is written again."""
    return {path: path.stat().st_ino for path in (tenon.folder / "cache").glob("opencl/*")}


def test_it_conforms_on_a_part_of_the_suite(opencl):
    """The whole suite has PoCL compile hundreds of kernels; docs/opencl.md has the command."""
    parts = ["Device", "MatMul/float32", "Gather/float32", "Reduce/int32", "Tanh/float32"]
    filters = [word for part in parts for word in ("--filter", part)]
    report = opencl.json("check", PLUGIN, "--timeout", 300, *filters)
    passed = {case["op"] for case in report["cases"] if case["outcome"] == "passed"}
    assert passed == {part.split("/")[0] for part in parts}


def test_it_is_listed_with_its_capabilities(opencl):
    devices = {device["name"]: device for device in opencl.json("devices")["devices"]}
    capabilities = devices["OPENCL:0"]["capabilities"]
    assert capabilities["xla"]
    assert capabilities["memory"] > 0
    assert not capabilities.get("tf32")
    assert list(devices).index("CPU:0") < list(devices).index("OPENCL:0")


def test_auto_takes_the_cpu_and_without_it_no_processor_behind_opencl(tmp_path):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, tmp_path / folder)
    tenon = with_drivers(Tenon(tmp_path, tmp_path / "bin" / "tenon"))
    assert tenon.json("explain", tenon.save(NEG))["device"] == "CPU:0"
    (tmp_path / "lib" / "tenon" / "libtenon_cpu.so").unlink()
    best = tenon.json("devices")["devices"][0]
    assert best["name"] == "REFERENCE:0" or best["capabilities"]["gpu"]


def test_with_no_platform_there_is_no_device_and_a_reason(opencl):
    (opencl.folder / "no_drivers").mkdir()
    opencl.environment["OCL_ICD_VENDORS"] = str(opencl.folder / "no_drivers")
    assert "there is no OpenCL platform" in opencl.text("devices")
    assert "there is no OpenCL platform" in opencl.refusal(NEG, {"x": floats(1)}, *STRICT)
    assert opencl.run(NEG, {"x": floats(1)})["y"] == [-1]


@pytest.mark.parametrize(("device", "loads"), [("CPU", False), ("OPENCL", True)])
def test_no_driver_is_loaded_before_it_is_needed(device, loads, opencl):
    opencl.environment["LD_DEBUG"] = "files"
    log = opencl.call(*opencl.job(NEG, {"x": floats(1, 2)}), "--device", device).stderr
    assert PLUGIN.name in log
    # The loader itself is no sign: some builds of oneDNN link it.
    assert bool(re.search(r"dynamically loaded by \S*libOpenCL", log)) == loads
    assert "libclblast" not in log


def test_a_later_process_with_another_shape_compiles_nothing(opencl):
    negate(opencl, 1, 2)
    first = entries(opencl)
    assert len(first) == 1
    negate(opencl, *range(1000))
    assert entries(opencl) == first


def with_checksum(body):
    digest = 0xCBF29CE484222325
    for byte in body:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return body + b"%016x" % digest


def refused_by_the_driver(entry):
    header, _, rest = entry.partition(b"\n")
    assert with_checksum(entry[:-16]) == entry
    return with_checksum(header + b"\n" + rest[: int(header.split()[-1])] + b"not a program" * 9)


@pytest.mark.parametrize("damage", [lambda entry: entry[:-999], refused_by_the_driver])
def test_a_damaged_entry_is_rebuilt(damage, opencl):
    negate(opencl, 1, 2)
    [path] = entries(opencl)
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    negate(opencl, 1, 2)
    assert path.read_bytes() != damaged
    rebuilt = entries(opencl)
    negate(opencl, 1, 2)
    assert entries(opencl) == rebuilt


def test_a_cache_that_cannot_be_written_is_no_error_but_a_bad_cap_is(opencl):
    (opencl.folder / "cache").write_text("a file, not a folder")
    negate(opencl, 1, 2)
    opencl.environment["TENON_KERNEL_CACHE_MB"] = "lots"
    assert "TENON_KERNEL_CACHE_MB is 'lots'" in opencl.refusal(NEG, {"x": floats(1)}, *STRICT)


@pytest.mark.parametrize(
    ("model", "inputs"),
    [(model_zoo.minilm, tokens(2, 19)), (model_zoo.resnet50, images(1))],
    ids=["minilm", "resnet50"],
)
def test_a_model_matches_the_cpu_and_transfers_only_inputs_and_outputs(model, inputs, opencl):
    path = fetch(model)
    expected = opencl.run(path, inputs, "--device", "CPU")
    actual = opencl.run(path, inputs, *STRICT)
    for name in expected:
        assert_close(actual[name], expected[name])

    steps = opencl.json("explain", path, *STRICT)["steps"]
    assert {step["device"] for step in steps} == {"OPENCL:0"}
    copies = Counter(step["kernel"] for step in steps if step["op"] == "Copy")
    assert copies == {"upload": len(inputs), "download": len(expected)}
    assert all(step["precision"] == "float32" for step in steps if step["op"] == "MatMul")
