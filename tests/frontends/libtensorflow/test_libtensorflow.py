"""Our libtensorflow, as its clients build against it and call it."""

import ctypes
import importlib.util
import re
import shutil

import pytest
from support.command import BUILD, ROOT
from support.kit import WARNINGS, run
from support.libtensorflow import FIXTURES, build_client, ours, real_tensorflow, transcript

PREFIX = BUILD / "libtensorflow"
LIBRARY = PREFIX / "lib" / "libtensorflow.so.2"
SOURCES = ROOT / "frontends" / "libtensorflow"
HEADERS = sorted((PREFIX / "include").rglob("*.h"))
EXPECTED = (FIXTURES / "transcript.txt").read_text().splitlines()
needs_tensorflow = pytest.mark.skipif(
    importlib.util.find_spec("tensorflow") is None, reason="needs ./dev test --peers"
)


def functions_in(path):
    """The parameters of each function that a file declares or defines, but for the inline ones."""
    found = re.findall(
        r"^(?!static)\w[\w *]* (TFE?_\w+)\(([^;{]*)\)\s*[;{]", path.read_text(), re.M
    )
    return {name: parameters.split(",") for name, parameters in found}


def test_the_client_prints_what_it_does_with_tensorflow(tmp_path):
    assert transcript(build_client(tmp_path / "client", *ours(PREFIX))).splitlines() == EXPECTED


@needs_tensorflow
@pytest.mark.parametrize("library", ["TensorFlow's", "ours"])
def test_the_client_with_tensorflows_headers(library, tmp_path):
    compiling, linking = real_tensorflow()
    client = build_client(
        tmp_path / "client", compiling, ours(PREFIX)[1] if library == "ours" else linking
    )
    assert transcript(client).splitlines() == EXPECTED


@needs_tensorflow
def test_our_declarations_agree_with_tensorflows(tmp_path):
    # C lets a function be declared again, with the same type.
    text = "".join(re.sub(r"//.*", "", header.read_text()) for header in HEADERS)
    declarations = re.findall(r"^(?!static|typedef)\w[\w *]* TFE?_\w+\([^;{]*\);", text, re.M)
    assert len(declarations) > 200
    includes = "".join(f'#include "{path.relative_to(PREFIX / "include")}"\n' for path in HEADERS)
    (tmp_path / "both.c").write_text(includes + "\n".join(declarations))
    run("cc", "-fsyntax-only", *real_tensorflow()[0], tmp_path / "both.c")


@needs_tensorflow
def test_the_table_of_outputs_is_tensorflows():
    import tensorflow_op_outputs

    assert tensorflow_op_outputs.TABLE.read_text() == tensorflow_op_outputs.table()


@pytest.mark.parametrize("language", [("c", "-std=c99"), ("c++", "-std=c++11")], ids=["C", "C++"])
def test_each_header_stands_alone(language):
    run("cc", "-x", *language, "-fsyntax-only", "-pedantic", *WARNINGS, *ours(PREFIX)[0], *HEADERS)


def test_it_exports_what_the_headers_declare_and_nothing_else():
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split()
    assert set(exported) == {name for header in HEADERS for name in functions_in(header)}
    assert "[libtensorflow.so.2]" in run("readelf", "--dynamic", LIBRARY)


def test_it_is_installed_on_request_and_can_be_moved(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "tenon")
    assert not [path for path in (tmp_path / "tenon").rglob("*") if "tensorflow" in path.name]
    run("cmake", "--install", BUILD, "--component", "libtensorflow", "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "second")
    client = build_client(tmp_path / "client", *ours(prefix))
    assert str(BUILD) not in run("ldd", client)
    assert transcript(client).splitlines() == EXPECTED


class Output(ctypes.Structure):
    _fields_ = (("oper", ctypes.c_void_p), ("index", ctypes.c_int))


class Large(ctypes.Structure):
    """Room for any struct that is returned through memory."""

    _fields_ = (("words", ctypes.c_void_p * 9),)


class Api:
    """Calls with the status last. Pointers and integers are passed and returned as words."""

    def __init__(self):
        self.library = ctypes.CDLL(str(LIBRARY))
        self.status = self.call("TF_NewStatus")

    def call(self, name, *arguments, result=ctypes.c_void_p):
        function = self.library[name]
        function.restype = result
        return function(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))

    def outcome(self):
        code = self.call("TF_GetCode", self.status, result=ctypes.c_int)
        return code, self.call("TF_Message", self.status, result=ctypes.c_char_p).decode()

    def __getattr__(self, name):
        return lambda *arguments: self.call(name, *arguments, self.status)


@pytest.fixture(scope="module")
def api():
    return Api()


def test_the_docs_list_what_is_unsupported():
    page = (ROOT / "docs" / "libtensorflow.md").read_text()
    listed = re.findall(r"`(TFE?_\w+)`", page.split("## Unsupported")[1].split("|---")[-1])
    assert sorted(listed) == sorted(functions_in(SOURCES / "unsupported.cc"))


def test_unsupported_calls_say_so(api):
    for name, parameters in functions_in(SOURCES / "unsupported.cc").items():
        special = {"TF_Status* status": api.status, "TF_Output": Output()}
        arguments = [special.get(parameter.strip()) for parameter in parameters]
        api.call(
            name, *arguments, result=Large if name in ("TF_NewWhile", "TF_GetOpList") else None
        )
        if api.status in arguments:
            code, message = api.outcome()
            assert (code, message.split()[0]) == (12, name)


class Session:
    """On a SavedModel's folder, or else on the client's GraphDef."""

    def __init__(self, api, folder=None):
        self.api = api
        self.graph = api.call("TF_NewGraph")
        options = api.call("TF_NewSessionOptions")
        if folder:
            tags = (ctypes.c_char_p * 1)(b"serve")
            self.session = api.TF_LoadSessionFromSavedModel(
                options, None, bytes(folder), tags, 1, self.graph, None
            )
            return
        data = (FIXTURES / "graph.pb").read_bytes()
        buffer = api.call("TF_NewBufferFromString", data, len(data))
        api.TF_GraphImportGraphDef(self.graph, buffer, api.call("TF_NewImportGraphDefOptions"))
        self.session = api.TF_NewSession(self.graph, options)

    def output(self, name):
        return Output(self.api.call("TF_GraphOperationByName", self.graph, name.encode()))

    def run(self, fetch, feed=None, value=None):
        result = ctypes.c_void_p()
        feeds = (None, None, 0)
        if feed:
            feeds = (ctypes.byref(self.output(feed)), ctypes.byref(ctypes.c_void_p(value)), 1)
        fetches = (ctypes.byref(self.output(fetch)), ctypes.byref(result), 1)
        self.api.TF_SessionRun(self.session, None, *feeds, *fetches, None, 0, None)
        return result.value


def floats_of(api, tensor):
    return (ctypes.c_float * 2).from_address(api.call("TF_TensorData", tensor))


def test_a_result_shares_no_memory_with_the_session_or_a_feed(api):
    session = Session(api)
    x = api.call("TF_AllocateTensor", 1, (ctypes.c_int64 * 2)(1, 2), 2, 8)
    floats_of(api, x)[:] = [3, 4]
    target = ctypes.byref(ctypes.c_void_p(session.output("set").oper))
    feeds = (ctypes.byref(session.output("x")), ctypes.byref(ctypes.c_void_p(x)), 1)
    api.TF_SessionRun(session.session, None, *feeds, None, None, 0, target, 1, None)
    floats_of(api, x)[:] = [5, 6]
    for fetch, expected in [("w", [1, 2]), ("get", [3, 4]), ("x", [5, 6]), ("sum", None)]:
        floats_of(api, session.run(fetch, "x", x))[:] = [-1, -1]
        again = session.run("get" if fetch == "sum" else fetch, "x", x)
        assert floats_of(api, again)[:] == (expected or [8, 10])


def test_a_saved_models_files_may_go_once_it_is_loaded(api, tmp_path):
    folder = shutil.copytree(FIXTURES / "saved_model", tmp_path / "model")
    session = Session(api, folder)
    (folder / "saved_model.pb").write_bytes(b"")
    shutil.rmtree(folder)
    x = api.call("TF_AllocateTensor", 1, (ctypes.c_int64 * 2)(1, 2), 2, 8)
    calls = session.run("StatefulPartitionedCall", "serving_default_x", x)
    assert ctypes.c_int.from_address(api.call("TF_TensorData", calls)).value == 11


@pytest.mark.parametrize(
    ("fetch", "feed", "code", "cause"),
    [
        ("absent", None, 3, "an operation is null"),
        ("y", "x", 3, "the feed 'x:0': the tensor is null"),
        ("total", None, 12, "'total:0' is a resource"),
    ],
)
def test_runs_that_are_refused(api, fetch, feed, code, cause):
    assert Session(api).run(fetch, feed) is None
    assert api.outcome()[0] == code
    assert cause in api.outcome()[1]


def test_an_op_without_a_rule_is_refused_by_name(api):
    session = Session(api)
    session.run("image", "png", api.call("TF_AllocateTensor", 7, None, 0, 24))
    assert api.outcome()[0] == 12
    assert "DecodePng" in api.outcome()[1]
    api.TFE_NewOp(api.TFE_NewContext(api.call("TFE_NewContextOptions")), b"DecodePng")
    assert api.outcome() == (12, "the op 'DecodePng' is not supported")


@pytest.mark.parametrize(
    ("op", "dtype", "code", "cause"),
    [(b"VarHandleOp", 1, 12, "only inside a graph"), (b"Const", 99, 3, "the number 99")],
)
def test_eager_ops_that_are_refused(api, op, dtype, code, cause):
    op = api.TFE_NewOp(api.TFE_NewContext(api.call("TFE_NewContextOptions")), op)
    api.call("TFE_OpSetAttrType", op, b"dtype", dtype)
    api.TFE_Execute(op, ctypes.byref(ctypes.c_void_p()), ctypes.byref(ctypes.c_int(1)))
    assert api.outcome()[0] == code
    assert cause in api.outcome()[1]
