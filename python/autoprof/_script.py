"""What the start-up hook of `autoprof run` calls in a script that has imported torch."""

from . import _native, _optimizer_steps
from ._attach import attach
from ._omissions import note_omissions


def attach_script(is_at_import: bool) -> None:
    attach()
    if is_at_import:
        _native.note_no_older_tensors()
    note_omissions()
    _optimizer_steps.install()
