"""Fourier transforms, windows and mel filters."""

import numpy as np
import pytest
from support.onnx_layers import by_evaluator, compare, each, known, model_of, noise, refusal

LENGTHS = {"short": np.array(5), "long": np.array(14), "first": np.array(0)}


def test_every_form_of_the_transform(tenon):
    nodes = each(
        "DFT<{form}, {length}, {axis})",
        form=[
            "inverse=0>(real",
            "inverse=1>(real",
            "onesided=1>(real",
            "inverse=0>(pairs",
            "inverse=1>(pairs",
            "inverse=1, onesided=1>(pairs",
        ],
        length=['""', "short", "long"],
        axis=["first", "last"],
    )
    inputs = {"real": noise(6, 2, 9, 1), "pairs": noise(6, 2, 9, 2)}
    compare(tenon, nodes, inputs, LENGTHS | {"last": np.array(-2)}, oracle=by_evaluator)


@pytest.mark.parametrize(("opset", "axis"), [(17, 1), (20, 2)])
def test_the_default_axis(opset, axis, tenon):
    x = noise(2, 3, 4, 1)
    y = np.fft.fft(x, axis=axis)
    expected = known(np.concatenate([y.real, y.imag], -1))
    compare(tenon, ["DFT(x)"], {"x": x}, opset=opset, oracle=expected)


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
@pytest.mark.parametrize(("dtype", "bound"), [(np.float32, 1e-7), (np.float64, 1e-14)])
def test_accuracy_at_any_length(device, dtype, bound, tenon):
    lengths = [1, 2, 61, 67, 400, 2 * 3 * 5 * 7 * 11, 4096, 65537]
    inputs = {f"x{n}_": noise(1, n, 2).astype(dtype) for n in lengths}
    model = model_of([f"DFT({name})" for name in inputs], inputs)
    actual = tenon.run(model, inputs, "--device", device)
    for i, x in enumerate(inputs.values()):
        expected = np.fft.fft(x.astype(np.float64) @ [1, 1j])
        assert np.abs(actual[f"y{i}"] @ [1, 1j] - expected).max() <= bound * np.abs(expected).max()


def test_short_time_transforms(tenon):
    nodes = [
        "STFT(real, short, window)",
        "STFT<onesided=0>(real, long, , long)",
        "STFT<onesided=0>(pairs, short, , long)",
    ]
    inputs = {"real": noise(2, 50, 1), "pairs": noise(2, 14, 2)}
    compare(tenon, nodes, inputs, LENGTHS | {"window": noise(9)}, oracle=by_evaluator)


def test_windows(tenon):
    nodes = each(
        "{w}Window<periodic={p}, output_datatype={t}>(long)",
        w=["Hann", "Hamming", "Blackman"],
        p=[0, 1],
        t=[1, 11],
    )
    compare(tenon, nodes, {}, LENGTHS, oracle=by_evaluator)


@pytest.mark.parametrize("sizes", [(80, 400, 16000), (8, 16, 16000), (64, 1024, 22050)])
def test_mel_weights(sizes, tenon):
    given = dict(zip(["bands", "length", "rate"], map(np.array, sizes), strict=True))
    given |= {"low": np.array(20, np.float32), "high": np.array(7600, np.float32)}
    compare(tenon, ["MelWeightMatrix(bands, length, rate, low, high)"], {}, given)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("DFT(three)", "expected 1 or 2 parts"),
        ("DFT<onesided=1>(pairs)", "takes a real signal"),
        ("DFT(pairs, first)", "dft_length of at least 1"),
        ("DFT(pairs, , minus)", "the last axis holds the parts"),
        ("STFT(pairs, short)", "takes a real signal"),
        ("STFT<onesided=0>(pairs, first)", "frame_step of at least 1"),
        ("STFT<onesided=0>(pairs, short, , long)", "does not fit"),
        ("HannWindow(minus)", "size of at least 0"),
    ],
)
def test_bad_nodes(node, message, tenon):
    inputs = {"pairs": noise(1, 8, 2), "three": noise(1, 8, 3)}
    assert message in refusal(tenon, node, inputs, LENGTHS | {"minus": np.array(-1)})
