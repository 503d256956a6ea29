"""Packs a build into one folder that checks the CUDA plugin on another machine.

usage: make.py BUILD FOLDER
"""

import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SCRIPTS = sorted(path.name for path in HERE.glob("*.py") if path.name != "make.py")
PLUGINS = ["cpu", "cuda", "reference"]
ARCHIVE = "runtime.tar.gz"
MAX_SIZE = 50 << 20
# These stay behind: the other machine's are compatible if they are no older, and its driver and
# tools may need them to be its own.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def libraries_of(binary: Path) -> dict[str, Path]:
    """All that the file needs, directly or not, by the name that the loader looks for."""
    listing = subprocess.run(["ldd", binary], check=True, capture_output=True, text=True).stdout
    if "not found" in listing:
        sys.exit(f"error: {binary} lacks a library:\n{listing}")
    found = re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.MULTILINE)
    return {name: Path(path) for name, path in found if not SYSTEM_LIBRARY.match(name)}


def runtime_files(build: Path) -> dict[str, Path]:
    names = ["bin/tenon", *(f"lib/tenon/libtenon_{plugin}.so" for plugin in PLUGINS)]
    # A build may lack the Python package. The steps that need it then say so.
    package = [str(path.relative_to(build)) for path in build.glob("python/tenon/**/*.py")]
    names += [str(path.relative_to(build)) for path in build.glob("python/tenon/*.so")]
    files = {name: build / name for name in (*names, *package)}
    for name in names:
        if not files[name].exists():
            sys.exit(f"error: {files[name]} was not built")
        files |= {f"lib/{soname}": path for soname, path in libraries_of(files[name]).items()}
    return files


def main() -> None:
    build, folder = (Path(argument) for argument in sys.argv[1:])
    files = runtime_files(build)
    folder.mkdir(parents=True, exist_ok=True)
    # Uncompressed, oneDNN alone would take most of the room.
    with tarfile.open(folder / ARCHIVE, "w:gz", compresslevel=1, dereference=True) as archive:
        for name, path in sorted(files.items()):
            archive.add(path, name)
    for script in SCRIPTS:
        shutil.copy(HERE / script, folder)
    size = sum((folder / name).stat().st_size for name in (ARCHIVE, *SCRIPTS))
    if size >= MAX_SIZE:
        sys.exit(f"error: {folder} takes {size >> 20} MiB, and must be under {MAX_SIZE >> 20}")
    print(f"{folder} takes {size / 2**20:.1f} MiB. Copy it, and there run: python3 check.py")


if __name__ == "__main__":
    main()
