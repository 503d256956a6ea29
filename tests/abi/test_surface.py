"""The ops, the APIs and the command against their record. docs/compatibility.md has the rules."""

import inspect
import pickle

import pytest
from support.abi import FROZEN
from support.surface import PARTS, breaks, function_facts, parse, recorded

SAMPLES = {
    "ops": ("Gather.axis", "int = 0"),
    "python": ("tenon.matmul(transpose_b)", "position 3"),
    "cpp": ("model.h ModelOptions::device", "position 0"),
    "kit": ("registrar.h Launch::run", "position 0"),
    "cli": ("tenon run --device", "takes a value"),
}


@pytest.mark.parametrize("part", PARTS)
def test_all_that_is_recorded_is_still_there(part):
    record = recorded(part)
    assert SAMPLES[part] in record.items()
    assert breaks(record, PARTS[part]()) == []


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda x, axis=0, name=None, *, exact=False, more=1: x, None),
        (lambda x=1, axis=0, exact=False: x, None),
        (lambda y, axis=0, *, exact=False: y, "f(x) is gone"),
        (lambda x, name=None, axis=0, *, exact=False: x, "f(axis) was 'position 1'"),
        (lambda x, *, axis=0, exact=False: x, "f(axis) was 'position 1'"),
        (lambda x, axis=1, *, exact=False: x, "f(axis) default was '0' and is '1'"),
        (lambda x, axis=0, *, exact=False, more: x, "f was 'needs x' and is 'needs x more'"),
    ],
)
def test_a_function_may_only_accept_more(function, problem):
    old = function_facts("f", inspect.signature(lambda x, axis=0, *, exact=False: x))
    problems = breaks(old, function_facts("f", inspect.signature(function)))
    assert problem in "; ".join(problems) if problem else not problems


@pytest.mark.parametrize(
    ("text", "is_allowed"),
    [
        ("A: revision 2, attributes 1\nA.x: int = 0\nB: revision 1, attributes 0", True),
        ("A: revision 3, attributes 2\nA.x: int = 0\nA.y: bool", True),
        ("A: revision 2, attributes 2\nA.x: int = 0\nA.y: bool", False),
        ("A: revision 3, attributes 1\nA.x: int = 1", False),
        ("A: revision 1, attributes 1\nA.x: int = 0", False),
        ("B: revision 2, attributes 1\nB.x: int = 0", False),
    ],
)
def test_an_op_grows_only_with_its_revision(text, is_allowed):
    old = parse("A: revision 2, attributes 1\nA.x: int = 0")
    assert (breaks(old, parse(text)) == []) == is_allowed


def test_what_the_first_release_stored_still_loads():
    """A model in graph text that doubles its input, a tensor and a type."""
    model, tensor, dtype = pickle.loads((FROZEN / "stored.pickle").read_bytes())
    assert (model.device, dtype.name) == ("REFERENCE:0", "bfloat16")
    assert model.run([tensor.numpy()])["output_0"].tolist() == [2, 4]
