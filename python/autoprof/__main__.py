"""`python -m autoprof`, which becomes the command."""

import os
import signal
import sys
from typing import NoReturn

from . import _paths


def main() -> NoReturn:
    # Python ignores these, and the program that `autoprof run` starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        command = os.fspath(_paths.command())
        os.execv(command, [command, *sys.argv[1:]])
    except OSError as error:
        print(f"autoprof: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
