"""What the start-up hook of `autoprof run` calls in a script that has imported torch."""

from . import _optimizer_steps
from ._attach import attach


def attach_script() -> None:
    attach()
    _optimizer_steps.install()
