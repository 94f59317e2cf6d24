"""What the start-up hook of `autoprof run` calls in a script that has imported torch."""

from . import _optimizer_steps
from ._attach import attach
from ._omissions import note_omissions


def attach_script() -> None:
    attach()
    note_omissions()
    _optimizer_steps.install()
