"""The archive that CPack made."""

import re
from pathlib import Path

import pytest
from support import packages
from support.kit import scratch
from support.packages import VERSION, built_package, libraries_of

pytestmark = packages.needs_packages


@pytest.fixture(scope="module")
def prefix():
    return packages.unpack(built_package(f"tenon-{VERSION}-*.tar.gz"), scratch() / "unpacked")


def assert_needs_only(prefix, application):
    packages.assert_application_works(application, prefix)
    assert not [file for file in libraries_of(application) if not file.is_relative_to(prefix)]
    # So that a program's own use of libcrypto, say, gets the system's.
    (path,) = re.findall(r"PATH\).*\[(.*)\]", packages.run("readelf", "--dynamic", application))
    visible = [file.name for folder in path.split(":") for file in Path(folder).glob("*.so*")]
    assert visible
    assert all(name.startswith(("libtenon", "libabsl_")) for name in visible)


def test_the_command_works(prefix):
    packages.assert_command_works(prefix / "bin" / "tenon", prefix)


def test_it_carries_its_libraries_and_their_notices(prefix):
    packages.assert_carries_its_libraries(prefix, prefix)


def test_a_cmake_project_needs_no_other_abseil(prefix):
    folder = packages.write_application("archive_cmake")
    application = packages.build_with_cmake(folder, prefix, "-DCMAKE_DISABLE_FIND_PACKAGE_absl=ON")
    assert_needs_only(prefix, application)
    headers = packages.run("ninja", "-C", folder / "build", "-t", "deps").split()
    abseil = [header for header in headers if "/absl/" in header]
    assert abseil
    assert all("tenon-libs" in header for header in abseil)


def test_a_cmake_project_may_bring_the_same_abseil(prefix):
    folder = packages.write_application("archive_own", "find_package(absl REQUIRED)")
    packages.assert_application_works(packages.build_with_cmake(folder, prefix), prefix)


def test_pkg_config_needs_no_other_abseil(prefix):
    folder = packages.write_application("archive_pc")
    application = packages.build_with_pkg_config(folder, prefix, PKG_CONFIG_LIBDIR=folder)
    assert_needs_only(prefix, application)
