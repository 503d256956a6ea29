"""Keras's text layers in each mode, with their vocabularies in the graph and in assets/."""

import numpy as np
import pytest
from support import text_models

import tenon as runtime

KINDS = ["inline", "assets"]


def check(folder, answers, seed=0, **options):
    for signature, expected in answers.items():
        model = runtime.load(folder, signature=signature, **options)
        for x, wanted in zip(text_models.inputs_for(signature, seed), expected, strict=True):
            try:
                actual = text_models.as_json(model.run({"x": x})["y"])
            except runtime.errors.InvalidArgumentError as error:
                actual = error.error_code
            assert actual == wanted, (signature, x)


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_kept_models_answer_as_tensorflow_did(kind, device, tmp_path):
    check(*text_models.unpack(kind, tmp_path), device=device)


def test_no_step_is_fallback_on_a_device_without_scans_and_scatters(tmp_path):
    if not runtime.config.list_physical_devices("OPENCL"):
        pytest.skip("there is no OPENCL device")
    folder, answers = text_models.unpack("inline", tmp_path)
    chosen = ("sentences_padded", "sentences_tf_idf", "words_strict", "numbers_count")
    check(folder, {name: answers[name] for name in chosen}, device="OPENCL", fallback="error")


@pytest.mark.parametrize("kind", KINDS)
def test_fresh_exports_answer_as_tensorflow_does(kind, tmp_path):
    pytest.importorskip("tensorflow", reason="needs ./dev test --peers")
    text_models.export(tmp_path, kind == "assets")
    check(tmp_path, text_models.answers(tmp_path, seed=5), seed=5, device="CPU")


def test_the_command_takes_unicode_and_bytes(tenon):
    folder, answers = text_models.unpack("assets", tenon.folder / "model")
    x = text_models.inputs_for("sentences_padded")[0].astype(str)
    for given in (x, np.char.encode(x)):
        y = tenon.run(folder, {"x": given}, "--signature", "sentences_padded")["y"]
        assert text_models.as_json(y) == answers["sentences_padded"][0]


def test_the_vocabulary_is_read_once_at_load(tmp_path):
    folder, answers = text_models.unpack("assets", tmp_path)
    model = runtime.load(folder, signature="sentences_padded")
    (folder / "assets" / "words.txt").unlink()
    x = text_models.inputs_for("sentences_padded")[0]
    assert text_models.as_json(model.run({"x": x})["y"]) == answers["sentences_padded"][0]
    with pytest.raises(runtime.errors.NotFoundError, match=r"words\.txt"):
        runtime.load(folder, signature="sentences_padded")
