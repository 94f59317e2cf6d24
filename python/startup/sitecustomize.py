# `autoprof run` puts this folder first in PYTHONPATH, so every Python of the job runs this file in
# place of its own sitecustomize. It must therefore parse and do no harm in any version, 2.7 too.

import os
import sys


def _start():  # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    try:
        if sys.version_info[:2] >= (3, 10) and sys.implementation.name == "cpython":
            __import__("_autoprof_startup").start(folder)
    except Exception as error:
        sys.stderr.write("autoprof: this Python is not recorded: " + repr(error) + "\n")
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    _run_hidden_sitecustomize()


def _run_hidden_sitecustomize():  # type: () -> None
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        # Python 2's error has no name.
        if getattr(error, "name", str(error).rpartition(" ")[2]) != __name__:
            raise
    finally:
        # The import that is running this file expects to find a module.
        sys.modules.setdefault(__name__, this)


_start()
