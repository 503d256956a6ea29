import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support.command import parse_model
from support.samples import Sample

# Grace Hopper in uniform, from Debian's python-matplotlib-data.
PHOTOGRAPH = Path("/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg")
# From transformers 4.57.6 with microsoft/resnet-50, for the PNG that the test makes of it.
EXPECTED = {
    "military uniform": 42.046,
    "suit, suit of clothes": 11.378,
    "bearskin, busby, shako": 10.646,
    "bow tie, bow-tie, bowtie": 7.236,
    "academic gown, academic robe, judge's robe": 4.676,
}


@pytest.fixture
def sample(tmp_path):
    return Sample("classify_image", tmp_path)


def percentages(output):
    rows = [line.split("%  ") for line in output.splitlines()]
    return {label: float(percent) for percent, label in rows}


@pytest.mark.skipif(not PHOTOGRAPH.exists(), reason="python-matplotlib-data is not installed")
def test_resnet_reads_a_photograph(sample, tmp_path):
    # At this size there is nothing to resample, so both sides see the same pixels.
    Image.open(PHOTOGRAPH).resize((256, 300), Image.Resampling.BOX).save(tmp_path / "small.png")
    found = percentages(sample.online("small.png", "--device", "CPU").stdout)
    assert list(found) == list(EXPECTED)
    assert found == pytest.approx(EXPECTED, abs=0.01)
    assert list(percentages(sample.online(PHOTOGRAPH, "--top", 1).stdout)) == list(EXPECTED)[:1]


@pytest.fixture
def colours(tmp_path):
    """The options for a model whose logits are the means of the normalised channels."""
    folder = tmp_path / "colours"
    folder.mkdir()
    text = """(float[n, 3, 8, 8] pixels) => (float[n, 3] logits) {
        logits = ReduceMean<axes = [2, 3], keepdims = 0>(pixels) }"""
    onnx.save(parse_model(text), folder / "net.onnx")
    labels = {"id2label": dict(enumerate(["red", "green", "blue"]))}
    (folder / "config.json").write_text(json.dumps(labels))
    recipe = {
        "size": {"height": 8, "width": 8},
        "image_mean": [0, 0.5, 0],
        "image_std": [1, 2, 0.5],
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(recipe))
    return ["--model", folder, "--onnx", "net.onnx"]


@pytest.mark.parametrize(
    ("file", "mode", "size", "device"),
    [
        ("a.png", "RGB", (90, 30), "CPU:0"),
        ("a.png", "RGBA", (1, 5000), "REFERENCE:0"),
        ("a.png", "L", (3, 3), "CPU:0"),
        ("a.jpg", "RGB", (64, 48), "CPU:0"),
    ],
)
def test_an_onnx_model_in_a_folder(sample, colours, tmp_path, file, mode, size, device):
    image = Image.new("RGB", size, (51, 102, 204))
    if size == (90, 30):
        image.paste((255, 0, 0), (0, 0, 30, 30))  # outside the middle square
    image.convert(mode).save(tmp_path / file)
    middle = Image.open(tmp_path / file).convert("RGB").getpixel((size[0] // 2, size[1] // 2))
    odds = np.exp((np.array(middle) / 255 - [0, 0.5, 0]) / [1, 2, 0.5])
    expected = dict(zip(["red", "green", "blue"], 100 * odds / odds.sum(), strict=True))
    result = sample.call(file, *colours, "--device", device)
    assert result.stderr == f"Ran on {device}.\n"
    assert percentages(result.stdout) == pytest.approx(expected, abs=0.01)


def test_bad_input_is_named(sample, colours, tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:100])
    assert "cannot read cut.png" in sample.error("cut.png", *colours)
    assert "the devices are CPU:0" in sample.error("a.png", *colours, "--device", "NPU")
    assert "has no other.onnx" in sample.error("a.png", *colours[:3], "other.onnx")
    (colours[1] / "model.safetensors").touch()
    assert "name its ONNX file with --onnx" in sample.error("a.png", *colours[:2])
    assert sample.call("missing.png").returncode == 2
