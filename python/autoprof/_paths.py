"""Where the rest of the installation is."""

from pathlib import Path

from . import _native


def prefix() -> Path:
    """The folder with bin/, include/ and lib/ for the runtime that is loaded."""
    return Path(_native.runtime_path).resolve().parent.parent


def command() -> Path:
    path = prefix() / "bin" / "autoprof"
    if not path.is_file():
        raise FileNotFoundError(
            f"the command {path} is missing; install autoprof again, "
            "with AUTOPROF_BUILD_COMMAND left on"
        )
    return path
