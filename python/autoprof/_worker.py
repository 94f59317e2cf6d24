"""What a Driver runs in each of its workers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._options import set_options, set_rank, text_of
from ._profile import Profile, profile
from ._steps import finish_step, next_step, set_step_counter

_KIND = "step"
_profile: Profile | None = None


def begin(options: dict[str, Any], rank: int, world_size: int) -> None:
    global _profile
    # A local worker has inherited the driver's variables, which must not apply twice.
    set_options(steps="off")
    set_rank(rank, world_size)
    # An asynchronous or threaded actor works on other threads than the one that takes the steps.
    metadata = options.get("metadata") or {}
    if isinstance(metadata, Mapping):
        metadata = {"step_scope": "process", **metadata}
    else:
        metadata = f"step_scope=process,{text_of(metadata)}"
    started = profile(**options | {"metadata": metadata})
    started.start(begins_step=False)
    _profile = started


def step(number: int) -> None:
    set_step_counter(_KIND, number)
    next_step(_KIND)


def finish_last_step() -> None:
    finish_step(_KIND)


def end() -> list[list[Path]]:
    global _profile
    ended, _profile = _profile, None
    if not ended:
        return []
    ended.stop()
    return ended._saved_windows()
