"""The `lanesort` command."""

import os
import signal
import sys

from lanesort import _core


def main() -> int:
    # Python's own handling of these would keep them from ending the command.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([b"lanesort", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
