"""The live header against the kept one. docs/plugin_abi.md has the rules."""

import pytest
from support.abi import KEPT, LIVE, broken_promises, grown, read_abi, with_next_minor


def test_the_header_keeps_its_promises():
    problems = broken_promises(read_abi(KEPT.read_text()), read_abi(LIVE.read_text()))
    assert not problems, f"{problems}; before the first release only: cp {LIVE} {KEPT}"


@pytest.mark.parametrize("compiler", [("clang",), ("g++", "-xc++"), ("gcc", "-fshort-enums")])
def test_compilers_agree_on_it(compiler):
    assert read_abi(LIVE.read_text(), compiler) == read_abi(LIVE.read_text())


def test_growth_is_allowed_with_a_new_minor_version():
    old, new = read_abi(KEPT.read_text()), read_abi(grown(KEPT.read_text()))
    assert new.sizes["TenonKernel"] == old.sizes["TenonKernel"] + 24
    assert new.sizes["TenonAttr"] == old.sizes["TenonAttr"]
    assert broken_promises(old, new) == []
    new.constants["TENON_ABI_MINOR"] = old.constants["TENON_ABI_MINOR"]
    assert broken_promises(old, new) == ["there are changes, and TENON_ABI_MINOR has not risen"]


@pytest.mark.parametrize(
    ("before", "after", "problem"),
    [
        ("  void* queue;", "  void* stream;\n  void* queue;", "TenonCall.queue was"),
        (
            "  int32_t threads;",
            "  float threads;",
            "TenonSettings.threads was int32_t and is float",
        ),
        ("(*close)(void* device)", "(*close)(void* device, int)", "TenonDeviceType.close was"),
        ("  const char* libraries;", "", "TenonPluginInfo.libraries was const char * and is gone"),
        ("} TenonAttr;", "int64_t more; } TenonAttr;", "TenonAttr has no struct_size"),
        ("} TenonLoopProgram;", "int32_t more; } TenonLoopProgram;", "lies within the old size"),
        ("  X(NEG, Neg, 1)", "  X(CBRT, Cbrt, 1) X(NEG, Neg, 1)", "TENON_LOOP_NEG was"),
        ('TENON_OP_LOOP "Loop"', 'TENON_OP_LOOP "Loops"', "TENON_OP_LOOP was"),
        ("typedef int32_t TenonCode;", "typedef int64_t TenonCode;", "TenonCode was int32_t"),
    ],
)
def test_a_break_is_noticed(before, after, problem):
    text = KEPT.read_text()
    assert before in text
    changed = read_abi(with_next_minor(text.replace(before, after, 1)))
    assert problem in "; ".join(broken_promises(read_abi(text), changed))
