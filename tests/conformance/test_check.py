"""`tenon check`: our plugins pass, and each fault of faulty_plugin.cc is caught for what it is."""

import json
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from support.command import BUILD

FAULTY = BUILD / "tests" / "libtenon_faulty.so"


def installed(name):
    return BUILD / "lib" / "tenon" / f"libtenon_{name}.so"


def check(tenon, plugin, *options):
    result = tenon.call("check", plugin, "--json", *options)
    report = json.loads(result.stdout)
    assert result.returncode == (1 if report["failed"] else 0), result.stderr
    return report


def cases(report, outcome):
    return {case["name"]: case for case in report["cases"] if case["outcome"] == outcome}


def assert_conforms(report):
    assert {name: case["message"] for name, case in cases(report, "failed").items()} == {}
    assert {kernel["status"] for kernel in report["kernels"]} == {"reached"}


def with_fault(fault):
    return [FAULTY, "--option", f"faulty.fault={fault}"]


@pytest.mark.parametrize("name", ["tiny", "deferred"])
def test_the_test_plugins_conform(tenon, name):
    report = check(tenon, BUILD / "tests" / f"libtenon_{name}.so")
    assert_conforms(report)
    assert report["passed"] > 0 == report["excused"]


def test_the_reference_conforms(tenon):
    report = check(tenon, installed("reference"), "--option", "reference.emulate_tf32=1")
    assert_conforms(report)
    assert (report["plugin"], report["device"]) == ("reference", "REFERENCE:0")
    assert report["excused"] == 0
    # It has two kernels for each of these, of which one takes strings.
    declined = [name.rsplit("/", 1)[0] for name in cases(report, "declined")]
    assert declined == ["ArgSort/string/ascending", "Equal/string/plain"]
    assert cases(report, "passed")["MatMul/float32/plain+tf32"]["precision"] == "tf32"


def test_the_cpu_conforms_but_for_what_it_declares(tenon):
    # Spinning threads make thousands of small runs crawl on a busy machine.
    tenon.environment["OMP_WAIT_POLICY"] = "passive"
    report = check(tenon, installed("cpu"))
    assert_conforms(report)
    assert "MaxPool" in report["capabilities"]["assumes_finite"]
    for name in cases(report, "excused"):
        assert name.startswith(("Fused", "MaxPool/")) or name.endswith("/winograd")
    passed = cases(report, "passed").values()
    assert {"float16", "int8", "uint64"} <= {c["dtype"] for c in passed if c["op"] == "Add"}
    for case in cases(report, "declined").values():
        assert case["op"] not in ("Relu", "Gelu", "Exp") or case["dtype"] != "float32"
    assert any(c["op"] == "Fusion" for c in passed) == (report["capabilities"]["xla"] == "true")


def test_a_graph_compiler_is_probed_at_the_precision_that_it_needs(tenon, tmp_path):
    tenon.environment["TENON_KERNEL_CACHE"] = str(tmp_path / "cache")
    report = check(tenon, BUILD / "tests" / "libtenon_checked_graph_compiler.so")
    assert_conforms(report)
    passed = cases(report, "passed")
    assert passed["Graph/float32/perceptron+bfloat16"]["precision"] == "bfloat16"
    assert {"Tanh/float32/plain+bfloat16", "Graph/determinism"} <= set(passed)
    assert "Exp/float32/plain+bfloat16" in cases(report, "declined")


def test_an_op_of_the_plugins_own_is_unchecked(tenon):
    report = check(tenon, BUILD / "tests" / "libtenon_checked_custom_op.so")
    assert [(k["op"], k["status"]) for k in report["kernels"]] == [
        ("com.example.SwiGlu", "unchecked")
    ]
    assert report["cases"] == []


def test_a_copy_of_an_installed_plugin_is_the_one_that_is_checked(tenon, tmp_path):
    copy = shutil.copy(installed("reference"), tmp_path / "copy.so")
    options = ["--filter", "MatMul/tf32", "--option", "reference.emulate_tf32=1"]
    report = check(tenon, copy, *options, "--device", "reference:0")
    assert "(tf32) with TF32 on" in cases(report, "passed")["MatMul/tf32"]["message"]
    report = check(tenon, shutil.copy(installed("cpu"), tmp_path / "cpu.so"), "--filter", "Iota")
    assert report["passed"] > 0


def test_without_a_fault_it_passes_and_says_what_did_not_run(tenon):
    report = check(tenon, FAULTY)
    assert report["failed"] == 0
    assert cases(report, "declined")["Add/float32/broadcast"]["message"] == "no broadcasting"
    assert [k["name"] for k in report["kernels"] if k["status"] == "unreached"] == ["shy"]
    text = tenon.text("check", FAULTY)
    assert "kernel 'shy' (Abs, float32): no case reached it" in text
    assert ["Relu", "10", "-", "-", "-", "float32"] in [line.split() for line in text.splitlines()]


# The fault, a case that must catch it, the kind of failure, and a part of its message.
FAULTS = [
    ("wrong_tail", "Add/float32/plain", "wrong_result", "3 of 899 elements differ"),
    ("16_bit_index", "Add/float32/plain", "wrong_result", "at [0, 65536]"),
    ("ignored_attribute", "MatMul/float32/transpose_b", "wrong_result", "elements differ"),
    ("empty_input", "MatMul/float32/plain", "wrong_result", "k = 0"),
    ("lost_nan", "Relu/float32/plain", "special_values", "expected nan, got 0"),
    ("tf32_when_forbidden", "MatMul/float32/plain", "precision", "reports float32"),
    ("sticky_tf32", "MatMul/tf32", "precision", "turned off"),
    ("bfloat16_unasked", "MatMul/float32/plain", "precision", "bfloat16, which is not permitted"),
    ("false_determinism", "Reduce/determinism", "determinism", "other bits"),
    ("write_past_end", "Add/float32/plain", "overrun", "4 bytes past the end of output 0"),
    ("ignored_offset", "Add/float32/plain", "overrun", "before the start of output 0"),
    ("small_scratch", "MatMul/float32/plain", "overrun", "past the end of the scratch"),
    ("changed_input", "Add/float32/plain", "overrun", "changed input 1"),
    ("padded_upload", "Device/copies", "overrun", "an upload of 1 bytes"),
    ("unsafe_in_place", "Add/float32/plain", "in_place", "overwrites input 0"),
    ("ignored_strides", "MatMul/float32/plain", "gaps", "when inputs have gaps"),
    ("restores_from_host", "MatMul/float32/constant", "restore", "input 1 with byte 0 changed"),
    ("restores_no_sign", "MatMul/float32/constant", "restore", "byte 3 changed, if it has -0"),
    ("restores_too_much", "MatMul/float32/constant", "restore", "writes outside input 1"),
    ("unreported_index", "Gather/float32/rows", "missed_fault", "past the end"),
    ("32_bit_index", "Gather/float32/rows", "missed_fault", "2^32"),
    ("missing_wait", "Device/queue_order", "ordering", "after the wait"),
    ("jumps_queue", "Add/float32/plain", "ordering", "waited for after each step"),
    ("copy_from_start", "Device/copies_within", "wrong_result", "within the device"),
    ("short_replay", "Replay/products", "wrong_result", "after 1 replays"),
    ("race", "Reduce/concurrency", "race", "threads at once"),
    ("unchecked_allocation", "Device/exhaustion", "allocation", "got OK"),
    ("leak", "MatMul/leaks", "leak", "bytes of heap"),
    ("leaked_file", "Relu/leaks", "leak", "1 open files"),
    ("leaked_device_memory", "Device/leaks", "leak", "advertised memory"),
    ("run_fails", "Add/float32/plain", "error", "INTERNAL"),
    ("crash", "Relu/float32/scalar", "crash", "scalars: the process was ended by signal 11"),
    ("exits", "Relu/float32/scalar", "crash", "exited with status 0"),
    ("crash_at_start", "Plugin/load", "crash", "signal 6"),
    ("crash_at_exit", "Plugin/exit", "crash", "signal 6"),
]


@pytest.mark.parametrize(("fault", "name", "kind", "words"), FAULTS, ids=[f[0] for f in FAULTS])
def test_a_fault_is_caught_and_its_command_repeats_it(tenon, fault, name, kind, words):
    op = "Relu" if name.startswith("Plugin") else name.split("/")[0]
    failure = cases(check(tenon, *with_fault(fault), "--filter", op), "failed")[name]
    assert failure["kind"] == kind
    assert words in failure["message"]

    again = subprocess.run(
        [*shlex.split(failure["repeat"]), "--json"], env=tenon.environment, capture_output=True
    )
    report = json.loads(again.stdout)
    assert again.returncode == 1
    assert [(c["name"], c["kind"]) for c in cases(report, "failed").values()] == [(name, kind)]
    assert len(report["cases"]) == 1 or name == "Plugin/exit"


def test_the_rest_goes_on_after_a_crash(tenon):
    sound = check(tenon, FAULTY)
    report = check(tenon, *with_fault("crash"))
    assert [case["name"] for case in report["cases"]] == [case["name"] for case in sound["cases"]]
    others = {name for name in cases(sound, "passed") if not name.startswith("Relu/float32/scalar")}
    assert set(cases(report, "passed")) == others


def test_the_rest_goes_on_after_a_hang(tenon):
    filters = ["--filter", "Relu/float32/scalar", "--filter", "Relu/leaks"]
    report = check(tenon, *with_fault("hang"), *filters, "--timeout", "5")
    assert {name: case["kind"] for name, case in cases(report, "failed").items()} == {
        "Relu/float32/scalar": "hang"
    }
    assert report["cases"][-1]["outcome"] == "passed"


def test_a_capability_excuses_special_values_and_nothing_else(tenon):
    def outcome(fault, names, case):
        options = ["--option", f"faulty.assumes_finite={names}", "--filter", case]
        return check(tenon, *with_fault(fault), *options)["cases"][0]["outcome"]

    assert outcome("lost_nan", "Add, Relu", "Relu/float32/plain") == "excused"
    assert outcome("lost_nan", "Add", "Relu/float32/plain") == "failed"
    assert outcome("wrong_tail", "Add", "Add/float32/plain") == "failed"


def test_a_failure_is_printed_with_its_graph_and_its_command(tenon):
    result = tenon.call("check", *with_fault("lost_nan"), "--filter", "Re*", "--device", "faulty:1")
    assert result.returncode == 1
    assert "device FAULTY:1" in result.stdout
    assert "FAILED Relu/float32/plain (special_values)" in result.stdout
    assert "%y = Relu(%a)" in result.stdout
    assert (
        f"repeat: {tenon.program} check {FAULTY} --device faulty:1 --option faulty.fault=lost_nan"
        " --filter Relu/float32/plain\n"
    ) in result.stdout
    assert "] Reduce\n" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("error: FAILED_PRECONDITION: 6 of ")


def test_what_a_plugin_prints_stays_out_of_the_report(tenon):
    result = tenon.call("check", *with_fault("chatter"), "--filter", "Relu", "--json")
    assert json.loads(result.stdout)["failed"] == 0
    assert "a plugin may print" in result.stderr


def test_junit_has_every_case_whatever_the_plugin_says(tenon, tmp_path):
    report = check(tenon, *with_fault("run_fails"), "--filter", "Add", "--junit", "report.xml")
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    assert [case.get("name") for case in suite] == [case["name"] for case in report["cases"]]
    assert len(suite.findall("*/failure")) == int(suite.get("failures")) == report["failed"]
    assert len(suite.findall("*/skipped")) == int(suite.get("skipped")) == report["declined"]
    failure = suite.find("*/failure")
    assert failure.get("type") == "error"
    assert 'the <adder> & its "carry"' in failure.get("message")
    assert failure.text.endswith("--filter Add/float32/plain")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.so"], "missing.so: cannot open the file"),
        ([BUILD / "lib" / "libtenon.so"], "does not export tenon_plugin_init"),
        ([FAULTY, "--device", "REFERENCE"], "belongs to the plugin 'reference', not to 'faulty'"),
        ([FAULTY, "--device", "FAULTY:2"], "there is no device 'FAULTY:2'"),
        ([FAULTY, "--option", "faulty.colour=red"], "there is no such option"),
        ([FAULTY, "--filter", "Conv"], "no case matches Conv"),
        ([FAULTY, "--filter", "Abs"], "nothing was checked"),
        ([FAULTY, "--junit", "missing/report.xml"], "missing/report.xml: cannot write"),
    ],
)
def test_a_check_that_cannot_be_made_is_an_error(tenon, arguments, words):
    result = tenon.call("check", *arguments)
    assert result.returncode == 1
    assert words in result.stderr.splitlines()[-1]
