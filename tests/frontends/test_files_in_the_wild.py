"""Files as people have them: in odd places, under any locale, and not always what they seem."""

import io
import os
import pickle
import resource
import shutil
import signal
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from support.command import ROOT, floats, parse_model

SCALE = "(float[2] x) => (float[2] y) { y = LeakyRelu<alpha=0.25>(x) }"
X = {"x": floats(-10, 3)}
PLAIN = ROOT / "tests/frontends/tensorflow_models/plain"
MISTAKES = {
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    "web page": b"<!DOCTYPE html><html><body>404</body></html>",
    "pickle": pickle.dumps({"w": 1}),
    "empty": b"",
}


def outputs_of_saved_model(tenon, path):
    specs = tenon.json("inspect", PLAIN)["inputs"]
    sizes = [
        [size if isinstance(size, int) and size > 0 else 2 for size in spec["shape"]]
        for spec in specs
    ]
    inputs = {
        spec["name"]: np.ones(shape, spec["dtype"])
        for spec, shape in zip(specs, sizes, strict=True)
    }
    return {name: array.tolist() for name, array in tenon.run(path, inputs).items()}


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip64_archive(compression, tenon, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)  # so that a small file gets every such record
    with zipfile.ZipFile(tenon.folder / "x.npz", "w", compression) as archive:
        for name, array in {"w": floats(1, 2), "x": floats(5, 7)}.items():
            npy = io.BytesIO()
            np.save(npy, array)
            archive.writestr(f"{name}.npy", npy.getvalue())
    monkeypatch.undo()
    assert b"PK\6\6" in (tenon.folder / "x.npz").read_bytes()
    model = tenon.save("(float[2] w, float[2] x) => (float[2] y) { y = Sub(x, w) }")
    tenon.text("run", model, "--inputs", "x.npz", "--output", "y.npz")
    assert np.load(tenon.folder / "y.npz")["y"].tolist() == [4, 5]


@pytest.mark.parametrize("locale", ["C", "de_DE.UTF-8", "tr_TR.ISO-8859-9", "nonesuch"])
def test_any_locale_and_any_path(locale, tenon):
    if "." in locale:
        language, encoding = locale.split(".")
        command = ["localedef", "-i", language, "-f", encoding, tenon.folder / locale]
        subprocess.run(command, check=True)
    tenon.environment |= {"LOCPATH": str(tenon.folder), "LC_ALL": locale}
    folder = tenon.folder / "mes modèles, 日本=1"
    folder.mkdir()
    onnx.save(parse_model(SCALE), folder / "é è.onnx")
    np.save(folder / "entrée x.npy", X["x"])
    printed = tenon.text(
        "run",
        folder / "é è.onnx",
        "--input",
        f"x={folder}/entrée x.npy",
        "--output",
        folder / "résultat y.npz",
    )
    assert "-2.5, 3" in printed
    assert np.load(folder / "résultat y.npz")["y"].tolist() == [-2.5, 3]


@pytest.mark.parametrize("name", ["cpu", "Cpu:0", "/device:cpu:0", "reference", "AUTO"])
def test_device_names_in_any_case(name, tenon):
    assert tenon.run(SCALE, X, "--device", name)["y"].tolist() == [-2.5, 3]


def test_a_saved_model_in_a_hubs_cache_of_links(tenon):
    snapshot = shutil.copytree(PLAIN, tenon.folder / "snapshots" / "à jour")
    (tenon.folder / "blobs").mkdir()
    for i, file in enumerate([path for path in snapshot.rglob("*") if path.is_file()]):
        blob = file.rename(tenon.folder / "blobs" / str(i))
        file.symlink_to(os.path.relpath(blob, file.parent))
    expected = outputs_of_saved_model(tenon, PLAIN)
    assert outputs_of_saved_model(tenon, snapshot) == expected
    assert outputs_of_saved_model(tenon, snapshot / "saved_model.pb") == expected


@pytest.mark.parametrize(("given", "due"), [("float64", "float"), ("int32", "int64")])
def test_another_type_is_refused_with_the_remedy(given, due, tenon):
    error = tenon.refusal(
        f"({due}[2] x) => ({due}[2] y) {{ y = Neg(x) }}", {"x": np.ones(2, given)}
    )
    assert f"got {given}[2]; convert it to {due}" in error


@pytest.mark.parametrize("cause", MISTAKES)
@pytest.mark.parametrize("option", ["--input=x=wrong", "--inputs=wrong"])
def test_a_mistake_for_an_input(option, cause, tenon):
    (tenon.folder / "wrong").write_bytes(MISTAKES[cause])
    assert cause in tenon.call("run", tenon.save(SCALE), option).stderr


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_for_external_data(cause, tenon):
    model = parse_model("(float[2] x) => (float[16, 2] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((16, 2), "f4"), "w"))
    path = tenon.folder / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    (tenon.folder / "m.data").write_bytes(MISTAKES[cause])
    assert cause in tenon.refusal(path, X)


@pytest.mark.parametrize("cause", [*MISTAKES, "cut short", "No such file"])
@pytest.mark.parametrize(
    "file",
    ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"],
)
def test_a_mistake_in_a_saved_model(file, cause, tenon):
    path = shutil.copytree(PLAIN, tenon.folder / "model") / file
    if cause == "No such file":
        path.unlink()
        cause = "no saved_model.pb" if path.suffix == ".pb" else "is missing"
    else:
        path.write_bytes(MISTAKES.get(cause, path.read_bytes()[:3]))
    error = tenon.call("run", "model").stderr.replace(str(tenon.folder), "")
    assert cause in error
    assert path.name in error


@pytest.mark.parametrize("words", ["run --output", "explain --html", "bench --seconds 0 --trace"])
def test_a_full_disk_leaves_the_older_file(words, tenon):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    command, *options = words.split()
    job = [tenon.program, command, *tenon.job(SCALE, X)[1:4], *options, "result"]
    (tenon.folder / "result").write_text("older")
    before = set(tenon.folder.iterdir())
    result = subprocess.run(
        job,
        cwd=tenon.folder,
        env=tenon.environment,
        capture_output=True,
        text=True,
        preexec_fn=fill_disk,
    )
    assert result.returncode == 1
    assert "cannot write the file" in result.stderr
    assert (tenon.folder / "result").read_text() == "older"
    assert set(tenon.folder.iterdir()) == before
