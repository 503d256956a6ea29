"""How the samples end on an error."""

import sys
from collections.abc import Callable

from hub import DownloadError

import tenon


def run(main: Callable[[], None]) -> None:
    """Prints what a user can mend without a traceback. The status is 3 if a download failed."""
    try:
        main()
    except (OSError, ValueError, tenon.errors.OpError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(3 if isinstance(error, DownloadError) else 1)
