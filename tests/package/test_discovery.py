"""How the Python package and its command find what other wheels bring."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from support.command import BUILD
from support.cuda import STAND_IN, needs_cuda_plugin
from support.packages import VERSION, call, run

TINY = BUILD / "tests" / "libtenon_tiny.so"
LIST = """
import json, tenon
print(json.dumps({plugin.path: plugin.error for plugin in tenon.config.list_plugins()}))
"""


class Site:
    """A folder on Python's path, with what pip would leave there."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {"PYTHONPATH": f"{BUILD / 'python'}:{folder}"}

    def declare(self, name, value):
        info = self.folder / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[tenon.plugins]\n{name} = {value}\n")

    def add(self, path, source=None, text=""):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(source.read_bytes() if source else text.encode())
        return str(file)

    def python(self, *arguments, **variables):
        return call(sys.executable, *arguments, **self.variables, **variables)

    def plugins(self, **variables):
        """The error of each file, if any, and the warnings. Python and the command must agree."""
        inside = self.python("-c", LIST, **variables)
        command = self.python("-m", "tenon", "devices", "--json", **variables)
        assert (inside.returncode, command.returncode) == (0, 0), inside.stderr + command.stderr
        errors = json.loads(inside.stdout)
        listed = json.loads(command.stdout)["plugins"]
        assert [(one["path"], one["loaded"]) for one in listed] == [
            (path, error is None) for path, error in errors.items()
        ]
        assert command.stderr == inside.stderr
        return errors, inside.stderr


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_a_plugin_is_found_without_running_its_package(site):
    site.declare("acme", "acme.devices")
    plugin = site.add("acme/devices/libtenon_tiny.so", TINY)
    site.add("acme/devices/__init__.py", text="raise SystemExit(1)")
    site.add("acme/devices/libvendor.so")
    errors, warnings = site.plugins()
    assert next(iter(errors)) == plugin  # before Tenon's own
    assert (set(errors.values()), warnings) == ({None}, "")


def test_the_plugin_path_comes_first(site):
    site.declare("acme", "acme")
    plugin = site.add("acme/libtenon_tiny.so", TINY)
    errors, _ = site.plugins(TENON_PLUGIN_PATH=TINY)
    assert errors[str(TINY)] is None
    assert "already loaded" in errors[plugin]


def test_bad_entry_points_are_named_and_take_no_other_down(site):
    causes = {
        "missing": "there is no such package",
        "empty": "there is no libtenon_*.so in",
        "good:function": "it must be the name of a package",
        "raising.inner": "out of order",
    }
    for index, value in enumerate([*causes, "cut", "good"]):
        site.declare(f"plugin{index}", value)
    site.add("empty/__init__.py")
    site.add("raising/__init__.py", text="raise RuntimeError('out of order')")
    cut, good = site.add("cut/libtenon_cut.so"), site.add("good/libtenon_tiny.so", TINY)
    errors, warnings = site.plugins()
    assert errors[good] is None
    assert "not a shared object" in errors[cut]
    for value, cause in causes.items():
        assert f" = {value}' in tenon.plugins is ignored: {cause}" in warnings


def test_importing_loads_no_plugin(site):
    site.declare("acme", "acme")
    site.add("acme/libtenon_tiny.so", TINY)
    maps = site.python("-c", "import tenon; print(open('/proc/self/maps').read())").stdout
    assert "libtenon.so" in maps
    assert not re.search("libtenon_(tiny|cpu)", maps)


def test_the_command_keeps_its_status_and_signals(site):
    assert site.python("-m", "tenon", "--version").stdout.strip() == VERSION
    assert site.python("-m", "tenon", "inspect", "missing.onnx").returncode == 1
    assert site.python("-m", "tenon", "no-such-command").returncode == 2
    reader, writer = os.pipe()
    os.close(reader)
    statuses = [
        subprocess.call([*command, "ops"], stdout=writer, env=os.environ | site.variables)
        for command in ([BUILD / "bin" / "tenon"], [sys.executable, "-m", "tenon"])
    ]
    os.close(writer)
    assert statuses == [-signal.SIGPIPE] * 2


@needs_cuda_plugin
def test_nvidias_wheels_come_after_the_library_path_and_before_the_system(site):
    (stand_in,) = STAND_IN.glob("libcudart.so.*")
    in_wheel = site.add(f"nvidia/cu{stand_in.suffix[1:]}/lib/{stand_in.name}", stand_in)
    earlier = shutil.copy(stand_in, site.folder)

    def runtime(*arguments, **variables):
        log = site.python(*arguments, LD_DEBUG="libs", **variables).stderr
        return re.findall(r"calling init: (\S*/libcudart\S*)", log)

    listing = "import tenon; tenon.config.list_devices()"
    assert runtime("-c", listing) == [in_wheel]
    assert runtime("-m", "tenon", "devices") == [in_wheel]
    assert runtime("-c", listing, LD_LIBRARY_PATH=STAND_IN) == [str(stand_in)]
    assert runtime("-c", f"import ctypes; ctypes.CDLL('{earlier}'); {listing}") == [earlier]
    devices = run(BUILD / "bin" / "tenon", "devices", TENON_NVIDIA_WHEELS=site.folder / "nvidia")
    assert "CUDA:0" in devices
