"""The cases of `./dev models`. One that cannot be had is skipped, with the reason."""

import importlib.util

import model_zoo
import numpy as np
import pytest
from models import all_cases
from models.measure import Comparison, differences

WITH_PEERS = importlib.util.find_spec("torch") is not None
CASES = [case for case in all_cases() if case.everyday or WITH_PEERS]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_model_matches_onnx_runtime_from_one_load(case):
    try:
        comparison = Comparison(case, threads=2)
        outcomes = {label: comparison.check(use) for label, use in case.uses.items()}
    except model_zoo.UnavailableError as error:
        pytest.skip(str(error))
    # The share of time in reference kernels is for `./dev models` to judge, on an idle machine.
    assert {label: o.error for label, o in outcomes.items() if o.error > case.bound} == {}


def test_cases_have_their_own_names_and_several_sizes():
    cases = all_cases()
    assert len({case.name for case in cases}) == len(cases)
    assert all(len(case.uses) >= 2 for case in cases)


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([1.0, -4.5], [1.0, -4.0], 0.125),
        ([1.0, -np.inf, np.nan], [1.0, -np.inf, np.nan], 0),
        ([1.0, np.nan], [1.0, 2.0], np.inf),
        ([1.0, 2.0], [1.0, np.inf], np.inf),
        ([1.0], [[1.0]], np.inf),
        ([1], [1.0], np.inf),
        ([50000, 7], [50000, 8], np.inf),
        ([50000, 7], [50000, 7], 0),
    ],
)
def test_the_measure_of_error(actual, expected, error):
    assert differences({"y": np.array(actual)}, {"y": np.array(expected)}) == {"y": error}
