"""The start-up hook of `autoprof run` imports this into a script that has imported torch."""

from . import _optimizer_steps
from ._attach import attach

attach()
_optimizer_steps.install()
