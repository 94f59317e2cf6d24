"""Lightning is published twice, and each copy checks objects against classes of its own."""

import importlib
import importlib.util
import sys

_PACKAGES = {"lightning": "lightning.pytorch", "pytorch_lightning": "pytorch_lightning"}


def bases(module: str, name: str) -> list[type]:
    """The class from each copy that the program has imported, or else from each that it may."""
    packages = [package for package in _PACKAGES.values() if package in sys.modules] or [
        package for top, package in _PACKAGES.items() if importlib.util.find_spec(top)
    ]
    if not packages:
        raise ModuleNotFoundError(
            "autoprof.lightning needs Lightning, which this Python lacks; "
            "install it with `pip install lightning`",
            name="lightning",
        )
    return [getattr(importlib.import_module(f"{package}.{module}"), name) for package in packages]
