"""Ends a step as a script's optimizers step, until the script marks steps of its own."""

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from . import _native
from ._tracing import is_traced


class Rounds:
    """Finds the optimizer whose step ends an iteration. Optimizers are known by their ids."""

    def __init__(self) -> None:
        # A WeakValueDictionary could not be read while another thread makes an optimizer.
        self._alive: dict[int, object] = {}
        self._stepped: set[int] = set()
        self._latest = 0
        self._last_of_round = 0
        self._iterations = 1

    def add(self, optimizer: object) -> None:
        forget = functools.partial(self._alive.pop, id(optimizer))
        self._alive[id(optimizer)] = weakref.ref(optimizer, forget)
        # One that is gone may have had this id.
        self._stepped.discard(id(optimizer))
        if self._last_of_round == id(optimizer):
            self._last_of_round = 0

    def note(self, optimizer: int) -> None:
        """For an optimizer that steps inside another's step."""
        self._stepped.add(optimizer)

    def advance(self, optimizer: int, repeats: bool) -> int:
        """Returns how many iterations end with this step: more than one if an end was missed."""
        if repeats:
            # The round was over without some optimizer, which is idle or steps less often.
            # If that choice has failed once, the latest is one of many that each step only once.
            self._last_of_round = self._latest if self._iterations == 1 else optimizer
            self._stepped.clear()
            self._iterations += 1
        self._stepped.add(optimizer)
        self._latest = optimizer
        if optimizer != self._last_of_round and not self._alive.keys() <= self._stepped:
            return 0
        self._last_of_round = optimizer
        self._stepped.clear()
        iterations, self._iterations = self._iterations, 1
        return iterations

    def has_stepped(self, optimizer: int) -> bool:
        return optimizer in self._stepped


class _Nesting(threading.local):
    depth = 0
    repeats = False


_rounds = Rounds()
_nesting = _Nesting()
_has_begun = False


def _begin() -> None:
    global _has_begun
    if not _has_begun:
        _has_begun = True
        _native.next_optimizer_step(0)


def _enter(optimizer: object) -> None:
    # A forked child may step an optimizer that its parent made.
    _begin()
    if _nesting.depth == 0:
        _nesting.repeats = _rounds.has_stepped(id(optimizer))
    _nesting.depth += 1


def _leave(optimizer: object, has_stepped: bool) -> None:
    _nesting.depth -= 1
    if not has_stepped:
        return
    if _nesting.depth > 0:
        _rounds.note(id(optimizer))
    elif iterations := _rounds.advance(id(optimizer), _nesting.repeats):
        _native.next_optimizer_step(iterations - 1)


def _ending_step(step: Callable[..., Any], position: int) -> Callable[..., Any]:
    """PyTorch's own hooks would end the step inside the optimizer's range, and are compiled.

    cloudpickle may copy the result with its class, so it refers only to what pickles by name.
    """

    @functools.wraps(step)
    def step_and_end(*args: Any, **kwargs: Any) -> Any:
        if is_traced():
            return step(*args, **kwargs)
        optimizer = args[position] if position < len(args) else kwargs.get("optimizer")
        has_stepped = False
        _native.call_unasked(_enter, optimizer)
        try:
            result = step(*args, **kwargs)
            has_stepped = True
        finally:
            _native.call_unasked(_leave, optimizer, has_stepped)
        return result

    vars(step_and_end)["_autoprof_ends_step"] = True
    return step_and_end


@functools.cache
def _keep_from_compiler() -> None:
    """An optimizer's step breaks the graph, and Dynamo would then compile our frame around it."""
    # Every optimizer imports this as it is made.
    frames = __import__("torch._dynamo.eval_frame", fromlist=["skip_code"])
    if skip_code := getattr(frames, "skip_code", None):
        skip_code(_ending_step(print, 0).__code__)
        skip_code(is_traced.__code__)


def _adopt(optimizer: Any) -> None:
    kind = type(optimizer)
    if not hasattr(kind.step, "_autoprof_ends_step"):
        kind.step = _ending_step(kind.step, 0)
    _rounds.add(optimizer)
    _keep_from_compiler()
    _begin()


def _restart_in_child() -> None:
    global _has_begun
    _has_begun = False


def install() -> None:
    """Step 0 begins as the first optimizer is made."""
    _native.allow_optimizer_steps()
    torch = sys.modules["torch"]
    # Both making and unpickling an optimizer call this.
    patch = getattr(torch.optim.Optimizer, "_patch_step_function", None)
    if not patch:
        print(
            f"autoprof: the optimizers of PyTorch {torch.__version__} cannot be followed; "
            'mark each step with "with autoprof.step():"',
            file=sys.stderr,
        )
        return

    @functools.wraps(patch)
    def patch_and_adopt(optimizer: object) -> None:
        patch(optimizer)
        if not is_traced():
            _native.call_unasked(_adopt, optimizer)

    torch.optim.Optimizer._patch_step_function = patch_and_adopt
    # It leaves out the optimizer's step when a gradient overflows. It moved in PyTorch 2.3.
    scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
    scaler.step = _ending_step(scaler.step, 1)
    os.register_at_fork(after_in_child=_restart_in_child)
