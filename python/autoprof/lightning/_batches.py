"""Finds the steps in the actions that a Trainer reports, as its profilers have no hook for them."""

from collections.abc import Callable

from .. import finish_step, get_step_counter, next_step, set_step_counter

_PHASES = {"train": "train", "validation": "validate", "test": "test", "predict": "predict"}
_FETCHES = {
    "train_dataloader_next": "train",
    "val_next": "validate",
    "test_next": "test",
    "predict_next": "predict",
}
_BATCH_STARTS = {f"on_{phase}_batch_start": kind for phase, kind in _PHASES.items()}
_BATCH_ENDS = {f"on_{phase}_batch_end" for phase in _PHASES}
_EPOCH_ENDS = {f"on_{phase}_epoch_end" for phase in _PHASES} | {"run_training_epoch"}


def _hook_of(action: str) -> str:
    return action.rpartition(".")[2]


class Batches:
    """Makes each batch a step, from the fetch of its data to the logging of its metrics."""

    def __init__(self, before_step: Callable[[], bool]) -> None:
        """`before_step` returns whether the step counts."""
        self._before_step = before_step
        self._kind: str | None = None
        self._has_batch = False
        self._is_over = False

    def action_starts(self, action: str) -> None:
        hook = _hook_of(action)
        if self._is_over or hook in _EPOCH_ENDS:
            self.finish()
        # A batch may have been fetched ahead, or be fetched by the step itself.
        kind = _FETCHES.get(hook) or _BATCH_STARTS.get(hook)
        if kind and not self._kind and self._before_step():
            self._kind = kind
            next_step(kind)
        if self._kind and hook in _BATCH_STARTS:
            self._has_batch = True

    def action_stops(self, action: str) -> None:
        hook = _hook_of(action)
        if self._is_over or hook in _EPOCH_ENDS:
            self.finish()
        elif self._kind and hook in _BATCH_ENDS and action.startswith("[LightningModule]"):
            # Logging follows with no action of its own, so the next action ends the step.
            self._is_over = True

    def finish(self) -> None:
        if self._kind:
            finish_step(self._kind)
            # A loader may run out before its stated length, and that fetch is no batch.
            if not self._has_batch:
                set_step_counter(self._kind, get_step_counter(self._kind) - 1)
        self._kind, self._has_batch, self._is_over = None, False, False
