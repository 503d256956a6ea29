import model_zoo
import numpy as np
import pytest
from support.command import ROOT
from support.peer import peer
from support.real_models import fetch
from support.samples import Sample
from tokenizers import Tokenizer, Truncation

NOTES = ROOT / "samples" / "semantic_search" / "notes.txt"
LINES = [
    "The kitten is sitting down.",
    "",
    "Taxes (€1,200.50) are due\tin April—don't forget!",
    "Crème BRÛLÉE à Zürich, İstanbul and ΟΔΟΣ",
    "猫が座っている 고양이 кошка",
    "zero\u200bwidth soft\u00adhyphen no\u00a0break bell\x07 🐈 cat🐈",
    "antidisestablishmentarianism " + "x" * 101,
    "a long line about cats " * 80,
]


@pytest.fixture
def sample(tmp_path):
    return Sample("semantic_search", tmp_path)


@pytest.fixture
def folder():
    fetch(lambda: model_zoo.download(model_zoo.MINILM, "vocab.txt"))
    return fetch(model_zoo.minilm).parents[1]


def scores(output):
    rows = [line.split(":")[0].split() for line in output.splitlines()]
    return {int(number): float(score) for score, number in rows}


def test_the_demo_finds_advice_that_shares_no_word_with_the_query(sample):
    output = sample.online(NOTES, "How do I make my program faster?", "--top", 1).stdout
    assert output.endswith(" 2: Profile the code first, then optimise the hot loops.\n")


def test_scores_are_those_of_the_hubs_tokenizer_and_onnx_runtime(sample, folder, tmp_path):
    vocabulary = fetch(lambda: model_zoo.download(model_zoo.MINILM, "tokenizer.json"))
    tokenizer = Tokenizer.from_file(vocabulary).compile()
    run = peer(folder / "onnx" / "model.onnx")

    def embed(text):
        ids = np.array([tokenizer.encode(text, padding=None, truncation=Truncation(256)).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = run(inputs)["last_hidden_state"][0].mean(0)
        return mean / np.linalg.norm(mean)

    query = embed("A cat sat.")
    expected = {number: embed(line) @ query for number, line in enumerate(LINES, 1) if line}
    (tmp_path / "lines.txt").write_text("\r\n".join(LINES))
    found = scores(sample.text("lines.txt", "A cat sat.", "--model", folder, "--top", 99))
    assert found == pytest.approx(expected, abs=1e-4)
    assert list(found) == sorted(expected, key=expected.get, reverse=True)


def test_another_device_and_bytes_that_are_not_text(sample, folder, tmp_path):
    (tmp_path / "one.txt").write_text("cat")
    query = b"c\xffat".decode(errors="surrogateescape")
    result = sample.call("one.txt", query, "--model", folder, "--device", "REFERENCE")
    assert (scores(result.stdout), result.stderr) == ({1: 1}, "Ran on REFERENCE:0.\n")


def test_bad_input_is_named(sample, folder, tmp_path):
    (tmp_path / "blank.txt").write_text("\n \n")
    assert "blank.txt has no text" in sample.error("blank.txt", "cat", "--model", folder)
    assert "has no vocab.txt" in sample.error(NOTES, "cat", "--model", tmp_path)
    assert "the devices are CPU:0" in sample.error(NOTES, "cat", "--device", "NPU")
    assert sample.call(NOTES).returncode == 2
