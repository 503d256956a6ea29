"""Plugins that fail: each gives its precise cause, and the other devices keep working."""

import json
from pathlib import Path

import onnx
import pytest
from support.abi import GNU_CXX, LLVM_CXX
from support.command import BUILD, floats, parse_model
from support.kit import build_file, built_plugin, installed_kit, run

HERE = Path(__file__).parent
NEG = "(float[N] x) => (float[N] y) { y = Neg(x) }"


def build_failing(folder, *flags):
    flags = [f"-I{installed_kit() / 'include'}", "-shared", *flags]
    return build_file(HERE / "failing_plugin.c", folder / "failing.so", "gcc", *flags)


def assert_only_it_fails(plugin, cause, tenon):
    """With a good plugin before it on the path, and the installed ones after."""
    tenon.environment["TENON_PLUGIN_PATH"] = f"{BUILD / 'tests' / 'libtenon_tiny.so'}:{plugin}"
    listing = tenon.json("devices")
    (failure,) = (entry for entry in listing["plugins"] if not entry["loaded"])
    assert failure["path"] == str(plugin)
    assert cause in failure["error"]
    assert "FAILING" not in [device["type"] for device in listing["devices"]]
    for device in ("auto", "TINY", "CPU", "REFERENCE"):
        assert tenon.run(NEG, {"x": floats(1)}, "--device", device)["y"] == [-1]
    assert cause in tenon.refusal(NEG, {"x": floats(1)}, "--device", "FAILING")


def test_the_plugin_would_be_chosen_if_it_loaded(tenon):
    error = tenon.refusal(NEG, {"x": floats(1)}, "--plugin", build_failing(tenon.folder))
    assert "this kernel was registered" in error


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-DMAJOR=2", "the plugin needs ABI 2.0, and this host has 1."),
        ("-DMAJOR=0", "the plugin needs ABI 0.0, and this host has 1."),
        ("-Dtenon_plugin_init=init", "the shared object does not export tenon_plugin_init"),
        ("-DNEEDS_VENDOR", "undefined symbol: vendor_start"),
        ("-DHALFWAY", "the licence has run out"),
        ('-DNAME="tiny"', f"named 'tiny' is already loaded from {BUILD}/tests/libtenon_tiny.so"),
    ],
)
def test_a_plugin_that_does_not_load(flag, cause, tenon):
    assert_only_it_fails(build_failing(tenon.folder, flag), cause, tenon)


def test_a_missing_dependency(tenon):
    (tenon.folder / "vendor.c").write_text("void vendor_start(void) {}")
    run("gcc", "-shared", "-fPIC", "vendor.c", "-o", "libvendor.so", cwd=tenon.folder)
    plugin = build_failing(tenon.folder, "-DNEEDS_VENDOR", f"-L{tenon.folder}", "-lvendor")
    (tenon.folder / "libvendor.so").unlink()
    assert_only_it_fails(plugin, "libvendor.so: cannot open shared object file", tenon)


def test_a_plugin_for_another_processor(tenon):
    plugin = build_failing(tenon.folder)
    contents = bytearray(plugin.read_bytes())
    contents[18:20] = (243).to_bytes(2, "little")  # e_machine, now RISC-V
    plugin.write_bytes(contents)
    assert_only_it_fails(plugin, "is for another kind of processor (ELF machine 243", tenon)


def write_case(folder, graph, x, y):
    (folder / "test_data_set_0").mkdir(parents=True)
    onnx.save(parse_model(f"(float[1] x) => (float[1] y) {{ {graph} }}"), folder / "model.onnx")
    for name, value in (("input", x), ("output", y)):
        tensor = onnx.numpy_helper.from_array(floats(value))
        onnx.save_tensor(tensor, folder / "test_data_set_0" / f"{name}_0.pb")
    return folder


@pytest.mark.parametrize("compiler", [GNU_CXX, LLVM_CXX], ids=["libstdc++", "libc++"])
def test_an_exception_in_a_kernel(compiler, tenon):
    plugin = built_plugin(HERE / "kit_plugin.cc", *compiler)
    cases = [write_case(tenon.folder / str(kind), "y = Abs(x)", kind, kind) for kind in range(4)]
    # In the same process, after the exceptions: the plugin's other kernel, and the CPU's.
    cases.append(write_case(tenon.folder / "after", "n = Neg(x) y = Mul(n, x)", 3, -9))
    result = tenon.call("test", *cases, "--plugin", plugin, "--device", "KIT", "--json")
    *failures, after = json.loads(result.stdout)["cases"]
    assert after["outcome"] == "passed"
    expected = [
        ("ABORTED", "the device is too hot"),
        ("INTERNAL", "vector"),
        ("RESOURCE_EXHAUSTED", "out of host memory"),
        ("INTERNAL", "an exception of unknown type"),
    ]
    for failure, (code, message) in zip(failures, expected, strict=True):
        assert failure["message"].startswith(f"{code}: node 'y' (Abs) on KIT:0: {message}")
