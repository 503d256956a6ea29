"""Runs under `./dev test --peers`, which installs Ray."""

import importlib.util
import itertools
import json
import subprocess
import tempfile

import model_zoo
import numpy as np
import pytest
from support import ray_cluster
from support.real_models import fetch
from support.samples import Sample
from tokenizers import Tokenizer, Truncation

import tenon

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("ray") is None, reason="needs Ray: run ./dev test --peers"
)

FILES = 4
SUBJECTS = ["The joiner", "A cat", "Our oldest neighbour", "Nobody", "The new apprentice", "Zoë"]
VERBS = ["cut", "sat on", "has never seen", "carefully measured"]
THINGS = ["a tenon", "the oak table by the window", "it", "twelve pegs"]


def texts():
    parts = itertools.product(range(4), SUBJECTS, VERBS, THINGS)
    sentences = [f"{who} {did} {what} on day {day}." for day, who, did, what in parts]
    return [None, "", "word " * 400, *sentences[3:]]


@pytest.fixture(scope="module")
def folder():
    fetch(lambda: model_zoo.download(model_zoo.MINILM, "tokenizer.json"))
    return fetch(model_zoo.minilm).parents[1]


@pytest.fixture(scope="module")
def expected(folder):
    """From this process, a row at a time."""
    model = tenon.load(folder / "onnx" / "model.onnx", "CPU", threads=1)
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()

    def embed(text):
        ids = np.array([tokenizer.encode(text or "", padding=None, truncation=Truncation(256)).ids])
        mean = model.run([ids, ids * 0 + 1, ids * 0])["last_hidden_state"][0].mean(0)
        return mean / np.linalg.norm(mean)

    return np.stack([embed(text) for text in texts()])


def test_every_row_comes_once_though_a_worker_dies(folder, expected, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    if subprocess.run([*ray_cluster.ISOLATED, "true"]).returncode != 0:
        pytest.skip("this user may not make a network namespace")
    table = pa.table({"id": range(len(expected)), "text": texts()})
    (tmp_path / "in").mkdir()
    size = len(table) // FILES
    for index in range(FILES):
        pq.write_table(table.slice(index * size, size), tmp_path / "in" / f"{index:02}.parquet")

    sample = Sample("embed_dataset", tmp_path)
    cluster, settings = ray_cluster.command_and_environment(tmp_path)
    job = [*sample.command, "in", "out", "--model", folder, "--device", "CPU", "--block-rows", 32]
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as short:
        result = subprocess.run(
            [*cluster, "out", *map(str, job)],
            cwd=tmp_path,
            env=sample.environment | settings | {"RAY_TMPDIR": short},
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout.splitlines()[-1])
    assert report["status"] == 0, result.stderr
    assert 0 < report["files_at_kill"] < len(list((tmp_path / "out").iterdir()))
    hosts = {address.rpartition(":")[0] for address in report["listening"]}
    assert hosts <= {"127.0.0.1", "[::ffff:127.0.0.1]"}

    rows = pq.read_table(tmp_path / "out").sort_by("id")
    assert rows.select(["id", "text"]).to_pydict() == table.to_pydict()
    assert set(rows["device"].to_pylist()) == {"CPU:0"}
    np.testing.assert_allclose(rows["embedding"].to_pylist(), expected, rtol=0, atol=1e-5)
