"""SavedModels and GraphDefs give what TensorFlow gave for the same calls."""

import importlib.util
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.command import ROOT, assert_close, floats

import tenon
from tenon import errors

MODELS = ROOT / "tests" / "frontends" / "tensorflow_models"
CASES = json.loads((MODELS / "cases.json").read_text())


def decode(tensors):
    return {
        name: np.array(tensor["values"], tensor["dtype"]).reshape(tensor["shape"])
        for name, tensor in tensors.items()
    }


def replay(folder, case, **options):
    model = tenon.load(folder / case["model"], **case["options"], **options)
    for call in case["calls"]:
        if "error" in call:
            with pytest.raises(getattr(errors, call["error"])):
                model.run(decode(call["inputs"]))
            continue
        actual = model.run(decode(call["inputs"]))
        assert actual.keys() == call["outputs"].keys()
        for name, expected in decode(call["outputs"]).items():
            if expected.dtype.kind == "S":
                assert actual[name].tolist() == expected.tolist()
            elif expected.dtype.kind == "f":
                assert_close(actual[name], expected, 1e-5)
            else:
                assert_array_equal(actual[name], expected, strict=True)


def label(case):
    return "-".join([case["model"], *map(str, case["options"].values())])


def load(model, signature="", **options):
    return tenon.load(MODELS / model, signature=signature, **options)


@pytest.mark.parametrize("case", CASES, ids=label)
def test_recorded_calls(case):
    replay(MODELS, case)
    replay(MODELS, case, device="REFERENCE", optimize=False, jit_compile=False)


def test_models_from_the_installed_tensorflow(tmp_path):
    if importlib.util.find_spec("tensorflow") is None:
        pytest.skip("needs ./dev test --peers")
    script = ROOT / "tests" / "support" / "tensorflow_models.py"
    subprocess.run([sys.executable, script, tmp_path / "models"], check=True)
    for case in json.loads((tmp_path / "models" / "cases.json").read_text()):
        replay(tmp_path / "models", case)


def test_a_later_result_of_a_nested_call():
    assert load("plain").run([np.float32(2)]) == {"product": 6, "sum": 5}


def test_a_constant_repeats_its_last_value():
    assert load("constants.pb", fetches=["repeated"]).run({})["repeated"].tolist() == [1, 2, 2, 2]


def test_nodes_are_sorted_and_a_cycle_is_named():
    model = tenon.load((MODELS / "unsorted.pb").read_bytes())
    assert model.run([floats(-1, 2)])["y"].tolist() == [0, -2]
    with pytest.raises(errors.InvalidArgumentError, match=r"cycle through node '[ab]'"):
        load("cycle.pb")


def test_each_model_has_its_own_state_and_hides_it():
    first, second = load("stateful", "counter"), load("stateful", "counter")
    assert (first.inputs, [spec.name for spec in first.outputs]) == ([], ["output_0", "output_1"])
    assert [model.run({})["output_1"] for model in (first, first, second)] == [11, 12, 11]


def test_concurrent_runs_lose_no_assignment():
    model = load("stateful", "counter")
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: int(model.run({})["output_1"]), range(400))
    assert sorted(counts) == list(range(11, 411))


def test_a_run_that_fails_assigns_nothing():
    model = load("stateful", "may_fail")
    with pytest.raises(errors.InvalidArgumentError, match=r"assertion failed: \[-4\]"):
        model.run([np.int32(-4)])
    target = np.zeros((), np.int64)
    model.run([np.int32(1)], targets={"output_0": target})
    assert target == 11
    target[...] = 0
    assert model.run([np.int32(1)])["output_0"] == 12


def test_an_assertion_shows_its_data():
    with pytest.raises(errors.InvalidArgumentError, match=r"\[x must be positive:\] \[1 -2 3...\]"):
        load("plain", "checked").run([floats(1, -2, 3, 4)])


def test_variables_that_nothing_assigns_are_constants():
    steps = load("plain", "guaranteed").explain()
    assert [step.op for step in steps] == ["MatMul"]


@pytest.mark.parametrize(
    ("model", "signature", "name", "shape"),
    [("flow", "recurrent", "xs", (5, 2, 3)), ("version_1", "loops", "rows", (5, 3))],
)
def test_a_loop_does_not_copy_a_list_that_it_only_writes(model, signature, name, shape):
    steps = load(model, signature).profile({name: np.ones(shape, np.float32)})
    deepest = max(step.depth for step in steps)
    scatters = [step.depth for step in steps if "Scatter" in (step.op, *step.fused_ops)]
    assert scatters
    assert max(scatters) < deepest


def test_assets_are_bound_to_the_folder():
    path = load("plain", "asset_path").run({})["output_0"].item()
    assert path == bytes(MODELS / "plain" / "assets" / "note.txt")


def test_a_function_that_must_compile_sets_jit_compile():
    with pytest.raises(errors.InvalidArgumentError, match=r"as the graph asks.*cannot compile"):
        load("plain", "compiled", device="REFERENCE")
    assert load("plain", "compiled", device="REFERENCE", jit_compile=False)


def test_a_device_that_the_graph_names_is_used_or_an_error():
    with pytest.raises(errors.OpError, match="the graph asks for GPU:7; name a device"):
        load("plain", "on_gpu")
    assert load("plain", "on_gpu", device="CPU").run([floats(2)])["output_0"] == 4


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        ("plain", {"signature": "other"}, "NotFound", "the model has asset_path, checked"),
        ("plain", {"tags": ["train"]}, "NotFound", "it has {serve}"),
        ("plain", {"signature": "unsupported"}, "Unimplemented", "MatchingFiles .*, Timestamp"),
        ("frozen.pb", {"fetches": ["absent"]}, "NotFound", "no node 'absent'"),
        ("frozen.pb", {"fetches": ["product:1"]}, "OutOfRange", "has no output 1"),
        ("frozen.pb", {"signature": "serving_default"}, "InvalidArgument", "no signatures"),
        (".", {}, "InvalidArgument", "no saved_model.pb, but"),
    ],
)
def test_refusals(model, options, error, message):
    with pytest.raises(getattr(errors, f"{error}Error"), match=message):
        load(model, **options)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(MODELS / "plain", tmp_path / "plain")


def damage(path, old):
    contents = path.read_bytes()
    assert old in contents
    path.write_bytes(contents.replace(old, bytes(len(old)), 1))


def test_the_files_are_not_needed_after_loading(copy):
    model = tenon.load(copy / "saved_model.pb", signature="lookup")
    for path in copy.rglob("*.*"):
        path.write_bytes(b"")
    assert model.run([np.array([1], np.int32)])["output_1"].tolist() == [b"short"]


def test_only_what_is_reached_is_read_and_checked(copy):
    data = copy / "variables" / "variables.data-00000-of-00001"
    damage(data, floats(11, 12, 13, 14).tobytes())
    damage(data, b"short")
    assert tenon.load(copy).run([np.float32(2)])["product"] == 6
    with pytest.raises(errors.DataLossError, match=r"'words/.*does not match its checksum"):
        tenon.load(copy, signature="lookup")
    damage(data, floats(3).tobytes())
    with pytest.raises(errors.DataLossError, match=r"'v/.*does not match its checksum"):
        tenon.load(copy)


def test_a_damaged_index(copy):
    damage(copy / "variables" / "variables.index", b"kernel")
    with pytest.raises(errors.DataLossError, match=r"variables\.index"):
        tenon.load(copy)


@pytest.mark.parametrize(
    "name",
    ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"],
)
def test_files_that_are_cut_short_or_missing(copy, name):
    contents = (copy / name).read_bytes()
    for size in (0, 3, min(len(contents) // 2, 100)):
        (copy / name).write_bytes(contents[:size])
        with pytest.raises(errors.DataLossError):
            tenon.load(copy, signature="lookup")
    (copy / name).unlink()
    with pytest.raises(errors.OpError, match=name.split("/")[-1]):
        tenon.load(copy)
