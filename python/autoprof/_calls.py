"""Has the interpreter report calls of modules and of Python functions, while a window wants them.

No hook is put on a model and no class is changed, so torch.compile, fast paths and pickling see
the same objects in a window as outside one. native/calls.cpp turns the reports into ranges.
"""

import atexit
import functools
import os
import sys
import threading
import weakref
from types import CodeType
from typing import Any

from . import _native
from ._module_names import class_name_of, free_names, name_model_of

_OWN_FOLDER = os.path.dirname(__file__) + os.sep

# By the id of a module or a code object. None is for one that gets no range.
_names: dict[int, str | None] = {}
_references: dict[int, tuple[object, object]] = {}
_shows_modules = True
# The profiles and captures that are open.
_scopes: set[object] = set()
# The ids of the modules that have names, or None once any was named outside those.
_named_in_scopes: list[int] | None = []
_last_series: object = None


def _remember(owner: object, name: str | None) -> None:
    key = id(owner)
    _names[key] = name
    # These callbacks run no Python code, which torch.compile could come upon.
    _references[key] = (
        weakref.ref(owner, functools.partial(_names.pop, key)),
        weakref.ref(owner, functools.partial(_references.pop, key)),
    )


def _name_function(code: CodeType) -> None:
    """As in PyTorch's traces, the file is given from its entry in `sys.path`."""
    file = code.co_filename
    folders = [os.path.join(entry, "") for entry in sys.path if isinstance(entry, str)]
    start = max((len(folder) for folder in folders if file.startswith(folder)), default=0)
    name = f"{file[start:]}({code.co_firstlineno}): {code.co_name}"
    _remember(code, None if file.startswith(_OWN_FOLDER) else name)


def _name(owner: object) -> None:
    global _named_in_scopes
    if type(owner) is CodeType:
        _name_function(owner)
        return
    # A module that cannot be named is not asked again.
    _remember(owner, "nn.Module: " + class_name_of(owner))
    if not _scopes:
        _named_in_scopes = None
    for module, name in name_model_of(owner, sys._getframe(1)):
        _remember(module, name)
        if _named_in_scopes is not None:
            _named_in_scopes.append(id(module))


def enter_scope(scope: object, series: object) -> None:
    """A model of an earlier profile or capture gives up its names, as it may not be in this one.

    Windows of the whole process keep theirs, so that they agree with each other. So do the scopes
    of one series, such as the calls of a captured function.
    """
    global _last_series
    is_new, _last_series = series != _last_series, series
    if _named_in_scopes and is_new and not _scopes:
        free_names()
        while _named_in_scopes:
            _names.pop(_named_in_scopes.pop(), None)
    _scopes.add(scope)


def leave_scope(scope: object) -> None:
    _scopes.discard(scope)


@functools.cache
def _say_once(message: str) -> None:
    print(f"autoprof: modules and Python functions are not recorded, as {message}", file=sys.stderr)


class _Monitoring:
    """From Python 3.12 on. For modules alone, only the watched functions are slowed."""

    def __init__(self) -> None:
        self._api: Any = vars(sys)["monitoring"]
        self._tool: int | None = None
        self._watched: list[CodeType] = []

    def switch(self, watched: list[CodeType], functions: bool) -> None:
        api, events = self._api, self._api.events
        if self._tool is not None:
            api.set_events(self._tool, 0)
            for code in self._watched:
                api.set_local_events(self._tool, code, 0)
            api.free_tool_id(self._tool)
        self._tool, self._watched = None, watched
        if not (watched or functions):
            return
        # The other numbers are meant for debuggers, coverage, cProfile and optimisers.
        self._tool = next((tool for tool in (4, 3) if api.get_tool(tool) is None), None)
        if self._tool is None:
            _say_once("other tools hold the ids 3 and 4 of sys.monitoring; stop one of them")
            return
        api.use_tool_id(self._tool, "autoprof")
        starts = (events.PY_START, events.PY_RESUME, events.PY_THROW)
        ends = (events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND)
        for event in starts + ends:
            callback = _native.call_started if event in starts else _native.call_ended
            api.register_callback(self._tool, event, callback)
        api.set_events(self._tool, sum(starts + ends) if functions else events.PY_UNWIND)
        for code in watched:
            api.set_local_events(self._tool, code, events.PY_START | events.PY_RETURN)


class _ProfileFunction:
    """Before Python 3.12. Each thread drops the function at its first call after the window."""

    def switch(self, watched: list[CodeType], functions: bool) -> None:
        ours = _native.profile_thread
        if not (watched or functions):
            if threading.getprofile() is ours:
                threading.setprofile(None)
        elif {sys.getprofile(), threading.getprofile()} <= {None, ours}:
            threading.setprofile(ours)
            _native.profile_all_threads(ours)
        else:
            _say_once("another profiler holds sys.setprofile; stop it, or use Python 3.12")


_reporter = _Monitoring() if hasattr(sys, "monitoring") else _ProfileFunction()


def _follow(modules: bool, functions: bool) -> None:
    base = getattr(sys.modules.get("torch.nn.modules.module"), "Module", None)
    # torch.fx replaces `__call__` while it traces.
    call = base and getattr(base, "_wrapped_call_impl", base.__call__)
    module_call = getattr(call, "__code__", None) if modules and _shows_modules else None
    # Both `backward` and `autograd.grad` call this.
    run_engine = getattr(sys.modules.get("torch.autograd.graph"), "_engine_run_backward", None)
    backward = getattr(run_engine, "__code__", None) if module_call else None
    _native.record_calls(module_call, backward, functions)
    _reporter.switch([code for code in (module_call, backward) if code], functions)


def notice_torch() -> None:
    """A window may have opened before torch was imported."""
    dynamo = getattr(getattr(sys.modules["torch"], "_C", None), "_dynamo", None)
    if switch := getattr(getattr(dynamo, "eval_frame", None), "set_eval_frame", None):
        _native.set_compiler_switch(switch)
    _native.follow_calls()


def show_modules(shows: bool) -> None:
    """With False, windows have operators but no modules."""
    global _shows_modules
    _shows_modules = shows
    _native.follow_calls()


_native.watch_calls(_follow, _name, _names)
os.register_at_fork(after_in_child=_native.follow_calls)
atexit.register(_native.stop_watching_calls)
