"""What may depend on what, in the sources and in the binaries."""

import re
import subprocess

import pytest
from support.command import BUILD, ROOT

PLUGINS = sorted((BUILD / "lib" / "tenon").glob("*.so"))
SYSTEM_LIBRARIES = (
    "libc.",
    "libm.",
    "libdl.",
    "libpthread.",
    "libgcc_s.",
    "libstdc++.",
    "ld-linux",
)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def needed_libraries(file):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", file))


def symbols(file, kind):
    lines = output_of("nm", "--dynamic", "--demangle", "--format=just-symbols", kind, file)
    return set(lines.splitlines())


def test_both_plugins_were_built():
    assert {"libtenon_cpu.so", "libtenon_reference.so"} <= {plugin.name for plugin in PLUGINS}


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda plugin: plugin.name)
def test_a_plugin_exports_one_symbol_and_imports_none_from_the_core(plugin):
    assert symbols(plugin, "--defined-only") == {"tenon_plugin_init"}
    assert not [
        name for name in symbols(plugin, "--undefined-only") if re.search("tenon|absl", name)
    ]
    assert not [name for name in needed_libraries(plugin) if re.search("tenon|absl", name)]


def test_the_core_links_only_abseil_and_the_system():
    libraries = needed_libraries(BUILD / "lib" / "libtenon.so")
    assert not [name for name in libraries if not name.startswith(("libabsl_", *SYSTEM_LIBRARIES))]


def test_the_command_links_no_plugin_or_vendor_library():
    assert not re.search("dnnl|gomp|hwy|tenon_cpu", output_of("ldd", BUILD / "bin" / "tenon"))


def owner(include):
    """The top folder that holds an included file, or the library that it belongs to."""
    for folder in ("plugin_api", "core", "frontends"):
        if (ROOT / folder / "include" / include).exists():
            return folder
    if (ROOT / "frontends" / "libtensorflow" / "include" / include).exists():
        return "frontends"
    return include.split("/")[0]


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("plugin_api", {"plugin_api"}),
        ("core", {"core", "plugin_api", "absl", "boost", "sys"}),
        ("plugins", {"plugins", "plugin_api", "CL", "hwy", "oneapi", "re2", "sys", "xbyak"}),
        (
            "frontends",
            {
                "frontends",
                "core",
                "absl",
                "CLI",
                "nanobind",
                "nlohmann",
                "protozero",
                "sys",
                "tensorflow",
            },
        ),
    ],
)
def test_dependencies_point_one_way(folder, allowed):
    sources = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cc")]
    assert sources
    for source in sources:
        includes = re.findall(r'#include ["<](.*/.*)[">]', source.read_text())
        assert {owner(include) for include in includes} <= allowed, source
