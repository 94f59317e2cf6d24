"""Connects the libraries that the program has imported, as a profile or a capture starts."""

import sys

from . import _native


def attach() -> None:
    """It costs little when repeated, and imports no library that the program has not."""
    if "torch" in sys.modules:
        _native.attach_torch()
