"""`tenon compare`, on devices that agree and on one with known faults (suspect_plugin.cc)."""

import json
import shlex
import subprocess
from pathlib import Path

import model_zoo
import numpy as np
import pytest
from support.command import BUILD, ROOT, floats

TF32 = ["--device", "REFERENCE", "--option", "reference.emulate_tf32=1"]
# Softmax runs on the host, which keeps the ops around it from fusing.
CHAIN = """input %x: float32[n, 8]
    %first = Softmax(%x) {axis = 1}
    %tanh = Tanh(%first)
    %last = Softmax(%tanh) {axis = 1}
    return %last"""
WEIGHTS = ", ".join(str(np.float32(np.sin(i))) for i in range(9 * 8))
LAYER = f"""input %x: float32[n, 9]
    %product = MatMul(%x, float32[9, 8]{{{WEIGHTS}}})
    %biased = Add(%product, float32[8]{{1, 2, 3, 4, 5, 6, 7, 8}})
    return %biased"""


def suspect(fault):
    plugin = BUILD / "tests" / "libtenon_suspect.so"
    return ["--plugin", plugin, "--device", "SUSPECT", "--option", f"suspect.fault={fault}"]


@pytest.fixture
def tenon(tenon):
    tenon.environment["TMPDIR"] = str(tenon.folder)
    return tenon


def call(tenon, model, *options):
    if isinstance(model, str):
        (tenon.folder / "model.tenon").write_text(f"tenon_graph 1\n{model}")
        model = "model.tenon"
    return tenon.call("compare", model, *options)


def compare(tenon, model, *options):
    result = call(tenon, model, "--json", *options)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["agree"] else 1), result.stderr
    return report


def shell(tenon, command):
    return subprocess.run(
        command, shell=True, cwd=tenon.folder, env=tenon.environment, capture_output=True, text=True
    )


def assert_reproduces(tenon, report, ops):
    """The printed commands work in a shell, and show the same fault in just these ops."""
    reproducer = report["first"]["reproducer"]
    assert (reproducer["ops"], reproducer["fails"]) == (ops, True)
    assert shell(tenon, reproducer["run"]).returncode == 0
    again = shell(tenon, reproducer["compare"] + " --json")
    assert again.returncode == 1
    assert json.loads(again.stdout)["cause"] == "own"
    return reproducer


def fetch(model):
    try:
        return model()
    except model_zoo.UnavailableError as error:
        pytest.skip(str(error))


def test_devices_that_agree(tenon):
    digits = ROOT / "samples" / "digits"
    job = [digits / "digits.onnx", "--inputs", digits / "examples.npz", "--device", "CPU"]
    report = compare(tenon, *job)
    assert (report["device"], report["against"]) == ("CPU:0", "REFERENCE:0")
    assert report["cause"] == "none"
    steps = tenon.json("explain", *job)["steps"]
    assert [step["kernel"] for step in report["steps"]] == [step["kernel"] for step in steps]

    inputs = dict(np.load(digits / "examples.npz"))
    actual = tenon.run(job[0], inputs, "--device", "CPU")["probabilities"]
    expected = tenon.run(job[0], inputs, "--device", "REFERENCE", "--no-optimize")["probabilities"]
    error = np.abs(actual.astype(float) - expected).max() / np.abs(expected).max()
    assert report["outputs"][0]["error"] == pytest.approx(error, rel=1e-9)

    text = tenon.text("compare", *job)
    assert f"largest own error         {max(s['error'] for s in report['steps']):.2g} " in text
    assert text.endswith("The devices agree.\n")
    assert not list(tenon.folder.glob("tenon-compare-*"))


def test_a_wrong_op_is_found_and_reproduced(tenon):
    x = np.random.default_rng(0).standard_normal((3, 8), np.float32)
    np.save(tenon.folder / "x.npy", x)
    assert compare(tenon, CHAIN, "--input", "x=x.npy", *suspect("none"))["agree"]
    report = compare(tenon, CHAIN, "--input", "x=x.npy", *suspect("tail"), "--output", "it's here")
    first = report["first"]
    assert (report["cause"], first["sources"], first["device"]) == ("own", ["tanh"], "SUSPECT:0")
    assert not first["only_when_optimised"]
    operand = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    wrong_by = operand[-1, -1] - np.tanh(operand[-1, -1])
    assert first["own_error"] == pytest.approx(wrong_by / np.tanh(operand).max(), rel=1e-2)
    assert first["inherited_error"] < 1e-6

    reproducer = assert_reproduces(tenon, report, ["Tanh"])
    assert tenon.json("inspect", reproducer["model"])["ops"] == {"Tanh": 1}
    assert Path(reproducer["inputs"]).parent.name == "it's here"
    np.testing.assert_allclose(np.load(tenon.folder / reproducer["inputs"])["x0"], operand, 1e-5)


def test_the_text_names_the_node_the_element_and_the_commands(tenon):
    result = call(tenon, CHAIN, *suspect("nan"))
    assert result.returncode == 1
    assert "that of node 'tanh' (Tanh)" in result.stdout
    assert "inf: element 7 is nan, expected 0." in result.stdout
    assert result.stderr.endswith("SUSPECT:0 differs from REFERENCE:0 at node 'tanh' (Tanh)\n")
    commands = result.stdout.splitlines()[-2:]
    assert [shlex.split(command)[1] for command in commands] == ["compare", "run"]
    assert [shell(tenon, command).returncode for command in commands] == [1, 0]


def test_a_fault_in_a_merged_step_is_traced_to_one_node(tenon):
    report = compare(tenon, LAYER, *suspect("depth"))
    assert report["steps"][-1]["op"] == "FusedMatMul"
    assert (report["first"]["op"], report["first"]["sources"]) == ("MatMul", ["product"])
    reproducer = assert_reproduces(tenon, report, ["MatMul"])
    # The weights are still constant, and are not in the text.
    assert tenon.json("inspect", reproducer["model"])["ops"] == {"GuaranteeConst": 1, "MatMul": 1}


def test_a_fault_of_the_merged_step_alone(tenon):
    report = compare(tenon, LAYER, *suspect("bias"))
    assert report["first"]["only_when_optimised"]
    assert sorted(report["first"]["sources"]) == ["biased", "product"]
    assert_reproduces(tenon, report, ["FusedMatMul"])
    assert "Only the fused or optimised step" in call(tenon, LAYER, *suspect("bias")).stdout
    assert compare(tenon, LAYER, *suspect("bias"), "--no-optimize")["agree"]


@pytest.mark.requires_xla
def test_a_fault_of_fusion_is_cut_down_to_the_ops_that_it_needs(tenon):
    region = """input %x: float32[8]
        %a = Tanh(%x)  %b = Mul(%a, %x)  %c = Exp(%b)  %d = Neg(%c)  %e = Add(%d, %a)  %f = Tanh(%e)
        return %f"""
    report = compare(tenon, region, *suspect("neg_of_exp"))
    assert (report["first"]["op"], len(report["first"]["sources"])) == ("Fusion", 6)
    assert report["first"]["only_when_optimised"]
    assert assert_reproduces(tenon, report, ["Exp", "Neg"])["sources"] == ["c", "d"]


def test_a_fault_that_needs_shared_memory_keeps_its_neighbours(tenon):
    model = """input %x: float32[8]
        %a = Neg(%x)  %b = Exp(%a)  %c = Tanh(%b)  %d = Neg(%c)  %e = Exp(%d)
        return %e"""
    report = compare(tenon, model, *suspect("in_place"), "--jit", "off")
    assert report["first"]["sources"] == ["c"]
    # Neither a model's input nor its output is ever shared.
    assert_reproduces(tenon, report, ["Exp", "Tanh", "Neg"])


def test_a_fault_that_does_not_come_back_is_not_claimed_to(tenon):
    first = compare(tenon, CHAIN, *suspect("once"))["first"]
    assert (first["sources"], first["reproducer"]["fails"]) == (["tanh"], False)
    assert not first["only_when_optimised"]
    assert "The fault does not show" in call(tenon, CHAIN, *suspect("once")).stdout


def test_a_fault_that_waiting_hides(tenon):
    model = "input %x: float32[8]  %a = Exp(%x)  %b = Tanh(%a)  return %b"
    assert compare(tenon, model, *suspect("order"), "--jit", "off")["cause"] == "order"


def test_an_inherited_error_is_not_blamed_on_the_node_that_shows_it(tenon):
    model = """input %x: float32[8]
        %tanh = Tanh(%x)  %rest = Sub(%tanh, %x)  %sine = Sin(%rest)
        return %sine"""
    np.save(tenon.folder / "x.npy", np.linspace(0.01, 0.1, 8, dtype=np.float32))
    job = [model, "--input", "x=x.npy", *suspect("slightly"), "--jit", "off"]
    report = compare(tenon, *job)
    first = report["first"]
    assert (report["cause"], first["sources"], first["own_error"]) == ("inherited", ["rest"], 0)
    assert first["inherited_error"] == pytest.approx(5e-5 * 0.1 / (0.1**3 / 3), rel=0.02)
    assert "reproducer" not in first

    stricter = compare(tenon, *job, "--tolerance", "1e-5")
    assert (stricter["cause"], stricter["first"]["sources"]) == ("own", ["tanh"])
    assert_reproduces(tenon, stricter, ["Tanh"])


def test_a_difference_that_a_rewrite_makes(tenon):
    # The scale moves into the weights, where it overflows.
    model = """input %x: float32[1, 2]
        %product = MatMul(%x, float32[2, 2]{1e30, 1e30, 1e30, 1e30})
        %scaled = Mul(%product, float32[2]{1e30, 1e30})
        return %scaled"""
    np.save(tenon.folder / "x.npy", floats([1e-35, 1e-35]))
    job = [model, "--input", "x=x.npy", "--device", "CPU"]
    assert compare(tenon, *job)["cause"] == "rewrite"
    assert compare(tenon, *job, "--no-optimize")["agree"]


def test_a_mask_does_not_hide_an_error(tenon):
    model = """input %x: float32[2]  input %mask: float32[2]
        %tanh = Tanh(%x)  %masked = Add(%tanh, %mask)
        return %masked"""
    np.savez(tenon.folder / "in.npz", x=floats(1, 1), mask=floats(-3e38, 0))
    assert_reproduces(
        tenon, compare(tenon, model, "--inputs", "in.npz", *suspect("tail")), ["Tanh"]
    )


def test_an_operand_of_a_type_that_numpy_lacks(tenon):
    model = """input %x: bfloat16[8]
        %wide = Cast(%x) {to = float32}  %exp = Exp(%wide)
        return %exp"""
    report = compare(tenon, model, *suspect("widening"))
    assert np.load(assert_reproduces(tenon, report, ["Cast"])["inputs"])["x0"].dtype == np.float32


def test_tolerance_follows_the_precision_that_a_step_reports(tenon):
    permitted = compare(tenon, LAYER, "--shape", "x=64x9", *TF32)
    product = permitted["steps"][0]
    assert permitted["agree"]
    assert (product["precision"], product["tolerance"]) == ("tf32", 1e-2)
    assert 1e-4 < product["error"] < 2**-10
    assert [step["tolerance"] for step in permitted["steps"][1:]] == [1e-4]

    forbidden = compare(tenon, LAYER, "--shape", "x=64x9", *TF32, "--tf32", "off")
    assert [(step["error"], step["tolerance"]) for step in forbidden["steps"]] == [(0, 1e-4)] * 2

    strict = compare(tenon, LAYER, "--shape", "x=64x9", *TF32, "--tolerance", "1e-4")
    assert strict["first"]["precision"] == "tf32"
    assert_reproduces(tenon, strict, ["MatMul"])


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        ("(float[N] x) => (float[N] y) { y = Identity(x) }", {"x": floats(1)}),
        ("(float[N] x) => (float[N] y) { y = Exp(x) }", {"x": floats()}),
        ("(float[N] x) => (float[N] y) { y = Log(x) }", {"x": floats(-1, 0, np.inf)}),
        (
            "(float[N] x, float[M] z) => (float[N] y) { e = Exp(x) y = Add(e, z) }",
            {"x": floats(1, 2), "z": floats(3)},
        ),
        (
            """(float[N] x, int64[2] s, int64[1] a) => (float[R] y) {
                two = Constant<value = int64[1] {1}>()
                t = Mul(s, two) e = Exp(x) m = Reshape(e, t) y = ReduceSum<keepdims = 0>(m, a) }""",
            {"x": floats(1, 2, 3, 4, 5, 6), "s": np.array([2, -1]), "a": np.array([1])},
        ),
        (
            """(float[N] x) => (float[N] y, bool[N] b) {
                s = Shape(x) n = Cast<to = 1>(s) y = Div(x, n) b = Less(x, y) }""",
            {"x": floats(1, -2, 3)},
        ),
    ],
    ids=["no step", "empty", "not finite", "failed guard", "sizes from data", "sizes as data"],
)
def test_awkward_models_agree(model, inputs, tenon):
    np.savez(tenon.folder / "in.npz", **inputs)
    for options in ([], ["--const", "x"]):
        report = compare(tenon, tenon.save(model), "--inputs", "in.npz", *options)
        assert report["agree"]
        assert report["outputs"]


def test_results_are_read_from_a_devices_own_memory(tenon):
    deferred = ["--plugin", BUILD / "tests" / "libtenon_deferred.so", "--device", "DEFERRED"]
    report = compare(tenon, LAYER, "--shape", "x=5x9", *deferred)
    assert report["agree"]
    assert report["steps"][0]["device"] == "DEFERRED:0"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--against", "NPU"], "there is no device 'NPU'"),
        (["--shape", "x=2x3"], "input 'x': expected float32[n, 8]"),
        ([*suspect("none"), "--fallback", "error"], "the fallback policy is 'error'"),
        ([*suspect("tail"), "--output", "model.tenon"], "cannot make the folder"),
    ],
)
def test_refusals(options, cause, tenon):
    result = call(tenon, CHAIN, *options)
    assert result.returncode == 1
    assert cause in result.stderr


def test_minilm(tenon):
    model = fetch(model_zoo.minilm)
    np.save(tenon.folder / "ids.npy", np.random.default_rng(0).integers(1000, 30000, (1, 9)))
    job = [model, "--input", "input_ids=ids.npy"]
    report = compare(tenon, *job, "--device", "CPU")
    assert report["agree"]
    assert sum(step["op"] == "Attention" for step in report["steps"]) == 6

    report = compare(tenon, *job, *suspect("depth"))
    assert report["first"]["sources"] == ["/encoder/layer.0/attention/self/query/MatMul"]
    assert_reproduces(tenon, report, ["MatMul"])
