"""samples/common/hub.cc and hub.py, against a hub on loopback that fails in chosen ways."""

import contextlib
import hashlib
import http.server
import os
import pty
import re
import resource
import signal
import termios
import threading

import numpy as np
import onnx
import pytest
from support.command import parse_model
from support.samples import HUB_UNAVAILABLE, Sample

REPOSITORY = "acme/tiny"
TEXT = """(int64[1, n] input_ids, int64[1, n] attention_mask, int64[1, n] token_type_ids)
    => (float[1, n, 4] states) { states = Gather(table, input_ids) }"""


def tiny_model():
    model = parse_model(TEXT)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(65536, 4, 0, "f"), "table"))
    return model.SerializeToString()


MODEL = tiny_model()
VOCABULARY = b"[CLS]\n[SEP]\n[UNK]\ncat\n"


class Hub(http.server.BaseHTTPRequestHandler):
    """As huggingface.co: a small file has Git's id, and a large one is a redirect to storage."""

    def do_GET(self):
        self.server.requests += 1
        fault, is_head = self.server.fault, self.command == "HEAD"
        if self.path.endswith("/vocab.txt"):
            git_id = hashlib.sha1(b"blob %d\0" % len(VOCABULARY) + VOCABULARY).hexdigest()
            self.answer(200, VOCABULARY, {"ETag": f'W/"{git_id}"'} if is_head else {})
        elif self.path == "/storage":
            self.send_model(fault)
        elif not self.path.endswith("/model.onnx") or fault == "missing":
            self.answer(404, b"no such file")
        elif fault == "login page":
            self.answer(200, b"<html>Welcome to the hotel</html>")
        else:
            headers = {
                "Location": f"{self.server.address}/storage",
                "X-Linked-ETag": f'"{hashlib.sha256(MODEL).hexdigest()}"',
                "X-Linked-Size": len(MODEL),
            }
            self.answer(302, b"moved", headers)

    do_HEAD = do_GET  # noqa: N815

    def send_model(self, fault):
        body = MODEL[:5000] + b"rot" + MODEL[5003:] if fault == "altered" else MODEL
        headers = {"ETag": f'"{"0" * 64}"', "Content-Length": len(body)}
        headers["Content-Disposition"] = 'inline; filename="model.onnx";'
        if fault == "cut, with no length":
            headers["Content-Length"] = None
        is_whole = fault in (None, "altered")
        self.answer(200, body if is_whole else body[: len(body) // 2], headers)
        if fault == "stalls" and self.command == "GET":
            self.server.stalled.set()
            self.rfile.read()  # until the client is gone
        if fault == "pauses" and self.command == "GET":
            self.server.resumed.wait(60)
            self.wfile.write(body[len(body) // 2 :])

    def answer(self, status, body, headers=None):
        self.send_response(status)
        usual = {"Content-Length": len(body), "X-Repo-Commit": "1" * 40}
        for name, value in (usual | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.fault, server.requests = None, 0
        server.stalled, server.resumed = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["semantic_search", "device_report"])
def sample(request, hub, tmp_path):
    """One in each language, with the `arguments` of a run that needs the model."""
    sample = Sample(request.param, tmp_path)
    sample.environment = {k: v for k, v in sample.environment.items() if not k.startswith("HF_")}
    sample.environment |= {
        "HF_ENDPOINT": hub.address,
        "HF_HOME": str(tmp_path / "home"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "TENON_CACHE": str(tmp_path / "cache"),
        "no_proxy": "127.0.0.1",
    }
    (tmp_path / "lines.txt").write_text("cat")
    names = ("input_ids", "attention_mask", "token_type_ids")
    np.savez(tmp_path / "inputs.npz", **dict.fromkeys(names, np.ones((1, 2), np.int64)))
    own = {
        "semantic_search": ["lines.txt", "cat"],
        "device_report": ["--inputs", "inputs.npz", "--seconds", 0, "--device", "REFERENCE"],
    }
    sample.arguments = [*own[request.param], "--model", REPOSITORY]
    sample.cached = tmp_path / "cache" / "hub" / REPOSITORY / "onnx" / "model.onnx"
    return sample


def assert_recovers(sample, hub):
    assert not sample.cached.exists()
    hub.fault = None
    sample.text(*sample.arguments)
    assert sample.cached.read_bytes() == MODEL


def files(sample):
    return {path.name for path in (sample.folder / "cache").rglob("*") if path.is_file()}


def test_a_file_is_fetched_once_with_a_progress_bar(sample, hub):
    hub.fault = "pauses"
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with sample.start(*sample.arguments, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while chunk := os.read(reader, 4096):
                shown += chunk
                if re.search(rb"model\.onnx[^\r]* \d\d?%", shown):
                    hub.resumed.set()
    os.close(reader)
    assert process.returncode == 0, shown
    assert hub.resumed.is_set()
    assert re.search(rb"model\.onnx[^\r]*100%", shown)
    hub.requests = 0
    sample.text(*sample.arguments)
    assert hub.requests == 0


@pytest.mark.parametrize(
    "fault", ["missing", "login page", "altered", "cut", "cut, with no length"]
)
def test_a_broken_download_leaves_nothing(sample, hub, fault):
    hub.fault = fault
    result = sample.call(*sample.arguments)
    assert result.returncode == HUB_UNAVAILABLE, result.stderr
    assert f"error: cannot fetch onnx/model.onnx of {REPOSITORY}" in result.stderr
    assert files(sample) <= {"vocab.txt"}
    assert_recovers(sample, hub)


def test_a_killed_download_is_not_taken_for_the_file(sample, hub):
    hub.fault = "stalls"
    with sample.start(*sample.arguments) as process:
        has_stalled = hub.stalled.wait(60)
        process.kill()
    assert has_stalled
    assert_recovers(sample, hub)


def test_a_write_that_fails_leaves_nothing(sample, hub):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(MODEL) // 2,) * 2)

    with sample.start(*sample.arguments, preexec_fn=limit_files, restore_signals=False) as process:
        assert "File too large" in process.communicate()[1]
    assert files(sample) <= {"vocab.txt"}
    assert_recovers(sample, hub)


def test_names_cannot_leave_the_cache(sample):
    assert "neither a folder nor" in sample.error(*sample.arguments[:-1], "../nowhere")
    assert "not a path inside" in sample.error(*sample.arguments, "--onnx", "../../model.onnx")
