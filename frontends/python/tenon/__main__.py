"""The `tenon` command as pip installs it: the package's program, with the plugins of wheels."""

import os
import signal
import sys
from pathlib import Path

from tenon import _core, _installed


def main() -> None:
    program = Path(_core.__file__).parent / "bin" / "tenon"
    places = [os.environ.get("TENON_PLUGIN_PATH"), *map(str, _installed.plugins)]
    os.environ["TENON_PLUGIN_PATH"] = os.pathsep.join(filter(None, places))
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, ["tenon", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: FAILED_PRECONDITION: cannot run {program}: {error.strerror}")


if __name__ == "__main__":
    main()
