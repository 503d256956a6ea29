"""The arithmetic and the plumbing of `./dev bench`. No time that is measured here is judged."""

import math
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from bench import chart, costs, figures, rows, speed
from bench.machine import Peak
from bench.runtimes import OPENVINO, ORT, TENON
from bench.session import Session, errors_against
from model_zoo import UnavailableError
from models.decoding import empty_cache
from support.command import BUILD, ROOT

EXPORTED = ROOT / "tests/models/exported"
SVG = "{http://www.w3.org/2000/svg}"


def test_runtimes_take_turns_in_both_orders():
    calls = []
    samples = figures.alternate("abc", 3, lambda name: calls.append(name) or len(calls))
    assert "".join(calls) == "abccbaabc"
    assert samples == {"a": [1, 6, 7], "b": [2, 5, 8], "c": [3, 4, 9]}


def test_ratios_are_taken_within_a_round_and_means_over_medians():
    assert figures.ratios([2, 30, 4], [1, 10, 8]) == [2, 3, 0.5]
    assert figures.geometric_mean([[2, 3, 0.5], [8, 100, 7]]) == pytest.approx(4)


def test_a_prompt_is_not_counted_in_a_tokens_time():
    assert figures.time_of_a_run([[90, 1, 3], [80, 2, 4], [70, 50, 50]], untimed=1) == 3


@pytest.mark.parametrize(
    ("first", "repeat", "is_cheap"),
    [(3, 1, True), (3.1, 1, False), (114, 100, True), (116, 100, False)],
)
def test_the_allowance_for_a_first_run(first, repeat, is_cheap):
    assert figures.first_run_is_cheap(first, repeat) == is_cheap


def test_shares_of_the_peak():
    peak = Peak(gflop_per_s=200, gb_per_s=40)
    assert peak.arithmetic(3e9, milliseconds=20) == "150 GFLOP/s, 75%"
    assert peak.traffic(5e8, milliseconds=25) == "20.0 GB/s, 50%"


@pytest.mark.parametrize(
    ("result", "size"),
    [("float32[2, 5]", 40), ("int64[], bool[3]", 11), ("uint4[6]", 3), ("float8_e5m2[7]", 7)],
)
def test_the_size_of_a_result(result, size):
    assert figures.result_bytes(result) == size


def test_activations_live_until_their_last_reader():
    sizes, reads = [100, 10, 20, 105, 1], [[], [0], [0, 1], [2], [3]]
    steps = [{"result": f"uint8[{n}]", "reads": r} for n, r in zip(sizes, reads, strict=True)]
    assert figures.activation_bytes(steps) == 130
    assert figures.memory_allowance(1000, 130) == 1430


@pytest.mark.parametrize(
    ("ours", "error"),
    [
        ({"y": [1, -4.5]}, 0.125),
        ({"z": [1, -4]}, math.inf),
        ({"y": [[1, -4]]}, math.inf),
        ({"y": [1, math.nan]}, math.nan),
    ],
)
def test_the_measure_of_agreement(ours, error, tmp_path):
    np.savez(tmp_path / "ours.npz", same=[3.0], **ours)
    np.savez(tmp_path / "theirs.npz", same=[3.0], y=[1.0, -4.0])
    np.testing.assert_equal(
        figures.relative_error(tmp_path / "ours.npz", tmp_path / "theirs.npz"), error
    )


def test_bars_are_as_long_as_the_medians():
    drawn = chart.draw({"a <b>": {ORT: [9, 2, 1], OPENVINO: [0.5]}, "c": {ORT: [1]}}, "a processor")
    root = ElementTree.fromstring(drawn)
    first, second, third = (float(bar.get("width")) for bar in root.findall(f"{SVG}rect")[2:])
    assert (first / third, second / third) == (2, 0.5)
    assert {"a <b>", "2.00", "0.50"} <= {text.text for text in root.findall(f"{SVG}text")}


def small_decoding():
    feeds = [
        {
            "input_ids": np.arange(start, end)[None] + 5,
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end)[None],
        }
        for start, end in [(0, 3), (3, 4), (4, 5)]
    ]
    return [feeds[0] | empty_cache(1, (1, 2, 0, 8)), *feeds[1:]]


DECODER = rows.Row(
    "small", rows.Model(lambda: EXPORTED / "gpt2-optimum.onnx"), small_decoding, is_decoder=True
)


@pytest.fixture
def session():
    return Session(BUILD, threads=1, rounds=2, seconds=0, only=[], peers=[ORT])


@pytest.fixture(autouse=True)
def unmeasured_peak(monkeypatch):
    monkeypatch.setattr(Peak, "measure", lambda *_: Peak(1, 1))


def printed_rows(capsys):
    lines = capsys.readouterr().out.splitlines()
    return [line.removeprefix("| ").split(" | ") for line in lines if line.startswith("| ")]


def test_a_decoder_is_compared_with_its_cache_carried(session, capsys):
    found = speed.compare(session, "Title", [DECODER])
    header, row = printed_rows(capsys)
    assert session.faults == []
    assert len(found["small"][ORT]) == 2
    assert len(row) == len(header)
    assert "GB/s" in row[-2]


def test_results_that_differ_are_found(session, tmp_path):
    """In the last run alone."""
    job = DECODER.job(tmp_path, 1)
    np.savez(tmp_path / "other.npz", **small_decoding()[2] | {"input_ids": np.array([[20]])})
    other = job._replace(feeds=[*job.feeds[:2], str(tmp_path / "other.npz")])
    with session.start(ORT, job) as oracle, session.start(TENON, other) as worker:
        assert errors_against(oracle, [worker])[0] > 0.01


def test_a_row_that_fails_or_is_missing_does_not_stop_the_rest(session, capsys):
    def missing():
        raise UnavailableError("no hub")

    chosen = [
        replace(DECODER, name="missing", model=rows.Model(missing)),
        replace(DECODER, name="broken", model=rows.Model(lambda: Path(__file__))),
        replace(DECODER, name="inexact", model=replace(DECODER.model, bound=-1)),
        replace(DECODER, name="not chosen"),
    ]
    session.only = ["MISS", "broken", "exact"]
    assert list(speed.compare(session, "Title", chosen)) == ["inexact"]
    assert printed_rows(capsys)[1:3] == [["missing", "skipped: no hub |"], ["broken", "failed |"]]
    assert [fault.split(":")[0] for fault in session.faults] == ["broken", "inexact"]


@pytest.mark.parametrize("section", [costs.start, costs.new_shapes, speed.callers, speed.bfloat16])
def test_a_section_fills_its_tables(section, session, capsys, monkeypatch):
    monkeypatch.setattr(rows, "named", lambda *_: [DECODER])
    monkeypatch.setattr(rows, "NEW_SHAPES", [DECODER])
    section(replace(session, rounds=1, threads=2 if section is speed.callers else 1))
    printed = printed_rows(capsys)
    assert session.faults == []
    assert printed
    for header, row in zip(printed[::2], printed[1::2], strict=True):
        assert (row[0], len(row)) == ("small", len(header))


def test_sections_name_rows_that_exist():
    assert {*costs.STARTED, *speed.NARROWED, *speed.SHARED} <= {row.name for row in rows.SUITE}
