"""Each rule for a TensorFlow op, against what TensorFlow gave for the same graph."""

import importlib.util
import itertools
import math
import os
import re
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
from support.tensorflow_ops import fixtures

import tenon

BY_OP = defaultdict(list)
for recorded in fixtures.read_all():
    BY_OP[recorded.op].append(recorded)

WAYS = [
    ("unknown", {"device": "CPU"}),
    ("known", {"device": "CPU"}),
    ("fed", {"device": "CPU", "optimize": False}),
    ("constant", {"device": "CPU"}),
    ("known", {"device": "REFERENCE", "optimize": False}),
]

# TensorFlow rounds each step of a formula to a narrow type, and we only the last.
TOLERANCES = {
    "bfloat16": 2**-6,
    "float16": 2**-9,
    "float32": 1e-5,
    "complex64": 1e-5,
    "float64": 1e-12,
    "complex128": 1e-12,
}


# Where TensorFlow's code for a bad value is another than INVALID_ARGUMENT, and ours is not.
OTHER_CODES = {
    ("CropAndResize", tenon.errors.OUT_OF_RANGE),
    ("TruncateDiv", tenon.errors.INTERNAL),
    ("TruncateMod", tenon.errors.INTERNAL),
}

# The ops that give a model its structure and state, which only whole models can test.
STRUCTURAL = re.compile(
    r"(Stateless)?(If|Case|While)|(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond|ToBool"
    r"|.*(PartitionedCall|TensorList|TensorArray|Variable).*|Var[A-Z].*|Assign.*|Resource.*"
    r"|Scatter(Update|Add|Sub|Mul|Min|Max)|DisableCopyOnRead|RefIdentity|Placeholder.*|Const|NoOp"
    r"|ScatterNd(Update|Add|Sub)|StridedSliceAssign|Assert|.*Table.*"
)


def assert_matches(actual, expected, compare):
    if expected.dtype == object:
        as_bytes = np.vectorize(lambda s: s.encode() if isinstance(s, str) else s, "O")
        actual = as_bytes(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    tolerance = TOLERANCES.get(expected.dtype.name)
    if compare == "shape":
        return
    if tolerance is None:
        np.testing.assert_array_equal(actual, expected)
        return
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    actual, expected = actual.astype(wide), expected.astype(wide)
    if compare == "each":
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=0)
    else:
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)


def check(fixture, form, options):
    def run():
        return tenon.load(fixture.graph(form), threads=1, **options).run(fixture.inputs(form))

    if fixture.refusal:
        with pytest.raises(tenon.errors.UnimplementedError, match=fixture.refusal):
            run()
    elif fixture.code:
        differs = (fixture.op, fixture.code) in OTHER_CODES
        code = tenon.errors.INVALID_ARGUMENT if differs else fixture.code
        with pytest.raises(tenon.errors.exception_type_from_error_code(code)) as caught:
            run()
        assert "node '" in str(caught.value)
    else:
        outputs = run()
        for i, expected in enumerate(fixture.outputs):
            assert_matches(outputs[f"y{i}"], expected, fixture.compare)


@pytest.mark.parametrize("op", BY_OP)
def test_an_op_does_as_in_tensorflow(op):
    faults = []
    for fixture in BY_OP[op]:
        for form, options in WAYS:
            try:
                check(fixture, form, options)
            except (AssertionError, tenon.errors.OpError, pytest.fail.Exception) as error:
                faults.append(f"{fixture.title}, {form}, {options}: {error}")
                break
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_each_rule_has_a_case_that_runs(tenon):
    covered = {op for op, cases in BY_OP.items() if any(case.outputs for case in cases)}
    rules = tenon.json("ops")["tensorflow"]
    assert [op for op in rules if op not in covered and not STRUCTURAL.fullmatch(op)] == []


def loaded(op, form="fed", index=0):
    return tenon.load(BY_OP[op][index].graph(form), device="CPU")


def test_erfc_keeps_its_relative_accuracy():
    for fixture in BY_OP["Erfc"]:
        dtype = fixture.operands[0].dtype
        if dtype in (np.float32, np.float64):
            x = np.linspace(-6, 9 if dtype == np.float32 else 26, 20001).astype(dtype)
            y = tenon.load(fixture.graph(), device="CPU").run({"x0": x})["y0"]
            exact = [math.erfc(value) for value in x]
            np.testing.assert_allclose(y, exact, rtol=8 * np.finfo(dtype).eps, atol=0)


def test_subscripts_that_are_fed_follow_each_run():
    model = loaded("StridedSlice", index=1)
    for size, start, stop, step in itertools.product(
        (0, 1, 4), (-6, -2, 0, 1, 5), (-6, -1, 0, 3, 9), (1, 2, -1, -3)
    ):
        x = np.arange(size, dtype=np.float32)
        y = model.run([x, *(np.array([n], np.int32) for n in (start, stop, step))])["y0"]
        np.testing.assert_array_equal(y, x[start:stop:step])


def normal_cdf(x):
    return np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2


@pytest.mark.parametrize(
    ("op", "cdf"),
    [
        ("RandomUniform", lambda x: x),
        ("RandomStandardNormal", normal_cdf),
        ("TruncatedNormal", lambda x: (normal_cdf(x) - normal_cdf(-2)) / (1 - 2 * normal_cdf(-2))),
    ],
)
def test_random_floats_have_their_distribution(op, cdf):
    count = 40000
    shape = {"x0": np.array([count], np.int32)}
    model = loaded(op)
    first = model.run(shape)["y0"]
    ranks = cdf(np.sort(first).astype(np.float64))
    # Kolmogorov's distance, which by chance is larger once in a thousand seeds.
    assert np.abs(ranks - (np.arange(count) + 0.5) / count).max() < 1.95 / math.sqrt(count)
    assert ranks[0] >= 0
    assert ranks[-1] <= 1
    assert not np.array_equal(model.run(shape)["y0"], first)
    np.testing.assert_array_equal(loaded(op).run(shape)["y0"], first)


def test_random_choices_have_their_frequencies():
    count = np.array(40000, np.int32)
    whole = loaded("RandomUniformInt").run(
        [count.reshape(1), *(np.array(n, np.int32) for n in (2, 6))]
    )
    np.testing.assert_allclose(
        np.bincount(whole["y0"]) / count, [0, 0, 0.25, 0.25, 0.25, 0.25], atol=0.01
    )
    logits = np.array([[0, -np.inf, math.log(3), np.nan]], np.float32)
    classes = loaded("Multinomial").run([logits, count])["y0"][0]
    np.testing.assert_allclose(np.bincount(classes) / count, [0.25, 0, 0.75], atol=0.01)
    rows = np.arange(200, dtype=np.float32).reshape(100, 2)
    shuffled = loaded("RandomShuffle").run([rows])["y0"]
    assert sorted(shuffled.tolist()) == rows.tolist() != shuffled.tolist()


@pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="needs ./dev test --peers")
def test_the_fixtures_are_what_tensorflow_gives(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "support.tensorflow_ops.record", "--folder", tmp_path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    assert fixtures.families(tmp_path) == fixtures.families()
    for family in fixtures.families():
        for stored, fresh in zip(
            fixtures.read(family), fixtures.read(family, tmp_path), strict=True
        ):
            # The last bits of a result depend on the processor.
            no_outputs = {"outputs": []}
            assert fixtures.to_json(stored) | no_outputs == fixtures.to_json(fresh) | no_outputs
            for ours, theirs in zip(stored.outputs, fresh.outputs, strict=True):
                assert_matches(ours, theirs, stored.compare)
