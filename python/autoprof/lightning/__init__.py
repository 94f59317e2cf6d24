"""A profiler and a callback for Lightning's Trainer, from either of its packages."""

from ._callback import Callback
from ._profiler import Profiler

__all__ = ["Callback", "Profiler"]

# LightningCLI writes these names into the configuration that it saves.
Callback.__module__ = Profiler.__module__ = __name__
