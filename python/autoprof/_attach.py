"""Connects PyTorch, as soon as the program has imported it."""

import atexit
import sys

from . import _calls, _native
from ._after_import import after_import


def attach() -> None:
    """It costs little when repeated, and imports no library that the program has not."""
    if sys.modules.get("torch"):
        _native.attach_torch()
        _calls.notice_torch()


@atexit.register
def _finish_script() -> None:
    data = sys.modules.get("torch.utils.data")
    is_loader = bool(data and data.get_worker_info())
    error = getattr(sys, "last_value", None)
    _native.finish_script(error is not None, is_loader)
    # After this error Python ends itself with SIGINT, and so runs no exit handler of C's.
    if isinstance(error, KeyboardInterrupt) and not hasattr(sys, "ps1"):
        _native.finish()


after_import("torch", attach)
