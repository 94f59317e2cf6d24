"""The profile of one call of a Trainer, for the profiler and the callback alike."""

from pathlib import Path
from typing import Any

from .. import Profile, get_option, profile, set_rank
from .._options import check_options


def is_local(folder: str | Path) -> bool:
    return "://" not in str(folder)


def adopt_rank(trainer: Any) -> None:
    """The variables that Lightning's launchers set do not always give the global rank."""
    if trainer.world_size > 1:
        set_rank(trainer.global_rank, trainer.world_size)


class TrainerProfile:
    """Holds options from its construction on, and a running profile between start and stop."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = {name: value for name, value in options.items() if value is not None}
        # Otherwise a mistake would show only once the data and the model have been loaded.
        check_options(self.options)
        self.is_running = False
        self._profile: Profile | None = None

    def __getstate__(self) -> dict[str, Any]:
        # Each process that ddp_spawn starts would make up a folder of its own.
        options = {"run_id": get_option("run_id"), **self.options}
        return {"options": options, "is_running": False, "_profile": None}

    def start(self, defaults: dict[str, Any]) -> None:
        started = profile(**(defaults | self.options))
        started.start(begins_step=False)
        self._profile, self.is_running = started, True

    def stop(self) -> None:
        if self._profile and self.is_running:
            self.is_running = False
            self._profile.stop()

    def forget(self) -> None:
        self._profile = None

    @property
    def paths(self) -> list[Path]:
        return self._profile.paths if self._profile else []

    def summary(self) -> str:
        return self._profile.summary() if self._profile and self.paths else ""
