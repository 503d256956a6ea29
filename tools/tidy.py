"""Runs clang-tidy on every file of a build, except those that have passed before unchanged.

A pass is remembered under a hash of all that decides it: the tool, its configuration, the compile
command and the contents of every file that the compiler reads. The checkout's own path is left out,
so a fresh clone finds the results of the last one.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From this version on it passes over system headers, and takes under half the time.
TOOL = "clang-tidy-22"
KEEP_SECONDS = 30 * 24 * 3600


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tool_version() -> str:
    text = subprocess.run([TOOL, "--version"], check=True, capture_output=True, text=True)
    # The other lines name the processor.
    return next(line for line in text.stdout.splitlines() if "version" in line)


def files_read(entry: dict[str, str]) -> list[Path]:
    words = shlex.split(entry["command"])
    output = words.index("-o")
    del words[output : output + 2]
    listing = subprocess.run([*words, "-M"], cwd=entry["directory"], capture_output=True, text=True)
    names = shlex.split(listing.stdout.replace("\\\n", " "))[1:]
    configurations = [folder / ".clang-tidy" for folder in Path(entry["file"]).parents]
    return [
        Path(entry["file"]),
        *(Path(entry["directory"], name) for name in names),
        *(path for path in configurations if path.is_relative_to(ROOT) and path.exists()),
    ]


def key_of(entry: dict[str, str]) -> str:
    facts = [tool_version(), entry["command"]]
    facts += [f"{path} {digest(path)}" for path in files_read(entry)]
    return hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def passes(entry: dict[str, str], build: Path, cache: Path) -> bool:
    stamp = cache / key_of(entry)
    if not stamp.exists():
        command = [TOOL, "--quiet", "-p", str(build), entry["file"]]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
    stamp.touch()
    return True


def main() -> None:
    build, cache = (Path(argument) for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    database = json.loads((build / "compile_commands.json").read_text())
    # clang-tidy checks each of a file's compile commands by itself.
    entries = {
        entry["file"]: entry for entry in database if Path(entry["file"]).is_relative_to(ROOT)
    }.values()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(entry, build, cache), entries))
    for stamp in cache.iterdir():
        if stamp.stat().st_mtime < time.time() - KEEP_SECONDS:
            stamp.unlink()
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
