"""The stand-in for NeMo's NsysCallback and PytorchProfilerCallback."""

import warnings
from pathlib import Path
from typing import Any

from .. import finish_step, next_step, set_step_counter
from ._bases import bases
from ._profiler import Profiler
from ._trainer_profile import TrainerProfile, adopt_rank

_KIND = "train"


class Callback(*bases("callbacks", "Callback")):  # type: ignore[misc]
    """Records some steps of training: to files, or under Nsight Systems to its report.

    Args:
        start_step: The Trainer's `global_step` at which recording starts.
        end_step: The last step that is recorded.
        ranks: The global ranks that record, in a job of several. By default, rank 0.
        gen_shape: Records the shapes of the operators' inputs.
        trace_dir: The folder of the traces. By default, `autoprof-out`.
        **options: Any other of autoprof's options.
    """

    def __init__(
        self,
        start_step: int,
        end_step: int,
        ranks: list[int] | None = None,
        gen_shape: bool = False,
        trace_dir: str | Path | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if type(start_step) is not int or type(end_step) is not int:
            raise TypeError(
                f"start_step={start_step!r} and end_step={end_step!r} must be integers, "
                "as in start_step=10, end_step=12"
            )
        if not 0 <= start_step <= end_step:
            raise ValueError(
                f"start_step={start_step} and end_step={end_step} choose no step: steps count from "
                "0 and the end is included, as in start_step=10, end_step=12"
            )
        for option, argument in [("steps", "start_step and end_step"), ("only_ranks", "ranks")]:
            if option in options:
                raise ValueError(f"the callback sets {option} itself; give it {argument} instead")
        self._ranks = [0] if ranks is None else list(ranks)
        own = {
            "steps": f"{_KIND}={start_step}-{end_step}",
            "shapes": gen_shape or None,
            "dir": trace_dir,
        }
        self._profile = TrainerProfile(own | options)
        self._step: int | None = None

    @property
    def paths(self) -> list[Path]:
        """The files that this process saved in the last fit."""
        return self._profile.paths

    def summary(self) -> str:
        """The report on those files."""
        return self._profile.summary()

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if stage != "fit":
            return
        if isinstance(trainer.profiler, Profiler):
            raise ValueError(
                "the Trainer has both autoprof's Callback and its Profiler, which would each "
                "count the steps; keep one, as the Profiler takes steps and only_ranks too"
            )
        self._finish()
        adopt_rank(trainer)
        ranks = self._ranks if trainer.world_size > 1 else [0]
        absent = [rank for rank in ranks if not 0 <= rank < trainer.world_size]
        if absent and trainer.global_rank == 0:
            warnings.warn(
                f"autoprof: ranks has {absent}, but the job's are 0 to {trainer.world_size - 1}",
                stacklevel=1,
            )
        # Otherwise each of the other ranks would say that it is left out.
        self._profile.start(
            {"only_ranks": ranks, "quiet": trainer.global_rank not in ranks or None}
        )

    def on_train_batch_start(self, trainer: Any, *_: Any) -> None:
        # With accumulated gradients, one step has several batches.
        if trainer.global_step != self._step:
            self._step = trainer.global_step
            set_step_counter(_KIND, trainer.global_step)
            next_step(_KIND)

    def on_validation_start(self, trainer: Any, *_: Any) -> None:
        self._finish_step_if_over(trainer)

    def on_train_epoch_end(self, trainer: Any, *_: Any) -> None:
        self._finish_step_if_over(trainer)

    def on_train_end(self, *_: Any) -> None:
        self._finish()

    def on_exception(self, *_: Any) -> None:
        self._finish()

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._finish()

    def _finish_step_if_over(self, trainer: Any) -> None:
        if self._step not in (None, trainer.global_step):
            self._step = None
            finish_step(_KIND)

    def _finish(self) -> None:
        self._step = None
        self._profile.stop()
