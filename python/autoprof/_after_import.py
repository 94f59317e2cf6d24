"""Calls a function once the program has imported a library.

The start-up hook runs this file by itself, so it imports nothing of the package.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType


def after_import(name: str, callback: Callable[[], None]) -> None:
    """Calls it at once if the import has begun already. `name` is a top-level module."""
    if sys.modules.get(name):
        callback()
    else:
        sys.meta_path.insert(0, _Watcher(name, callback))


class _Watcher:
    def __init__(self, name: str, callback: Callable[[], None]) -> None:
        self._name = name
        self._callback = callback
        self._is_finding = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_finding:
            return None
        import importlib.util

        self._is_finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec and hasattr(spec.loader, "exec_module") and hasattr(spec.loader, "__dict__"):
            self._watch(spec)
        return spec

    def _watch(self, spec: ModuleSpec) -> None:
        """The module keeps its own loader, as libraries look at that. It may also never run."""
        assert spec.loader
        attributes = vars(spec.loader)
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            if module.__name__ != self._name:
                return execute(module)
            attributes.pop("exec_module", None)
            execute(module)
            if self in sys.meta_path:
                sys.meta_path.remove(self)
                self._callback()

        attributes["exec_module"] = exec_module
