"""Brings autoprof into a script of `autoprof run` as it imports torch.

Importing the package loads the runtime, so until then this uses none of it but `_after_import`.
"""

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# Each imports torch only to start or serve the processes that run the model.
_HELPER_PROGRAMS = ("torchrun", "accelerate", "deepspeed", "tensorboard")
_HELPER_MODULES = (
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate.commands.launch",
    "deepspeed.launcher.launch",
)


def start(folder: str) -> None:
    package = _find_package(folder)
    sys.meta_path.insert(0, _PackageFinder(package))
    path = os.path.join(package, "_after_import.py")
    module = ModuleType("autoprof._after_import")
    SourceFileLoader(module.__name__, path).exec_module(module)
    module.after_import("torch", _on_torch)


def _is_our_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "_script.py"))


def _find_package(startup: str) -> str:
    """It lies beside this folder, or in a wheel around the prefix."""
    for way in ("../autoprof", "../../../.."):
        if _is_our_package(package := os.path.normpath(os.path.join(startup, way))):
            return package
    raise FileNotFoundError(f"the package is missing beside {startup}; install autoprof again")


class _PackageFinder:
    """Serves the command's own package, as another copy would load a second runtime."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "autoprof":
            return None
        other = PathFinder.find_spec(name)
        # The astronomers have a package of this name.
        if other and other.origin and not _is_our_package(os.path.dirname(other.origin)):
            return None
        return PathFinder.find_spec(name, [os.path.dirname(self._package)])


def _may_be_helper() -> bool:
    main = getattr(sys.modules.get("__main__"), "__spec__", None)
    program = sys.argv[0] if sys.argv else ""
    # A DataLoader's workers cannot yet be told from those of torch.multiprocessing.spawn.
    is_child = any(
        word.startswith(("from multiprocessing.spawn ", "from multiprocessing.forkserver "))
        for word in sys.orig_argv
    )
    return (
        is_child
        or os.path.basename(program) in _HELPER_PROGRAMS
        or "/torch/_inductor/" in program
        or getattr(main, "name", None) in _HELPER_MODULES
        or ("-m" in sys.orig_argv and program == "-m" and _module_being_run() in _HELPER_MODULES)
    )


def _module_being_run() -> str:
    """For `python -m a.b`, while the package `a` is imported and `sys.argv[0]` is still "-m"."""
    return sys.orig_argv[-len(sys.argv)]


def _on_torch() -> None:
    _or_say_why(_attach_at_first_model if _may_be_helper() else _attach)


def _attach_at_first_model() -> None:
    """A helper then neither loads the runtime, nor saves a run or takes a port of its own."""
    import multiprocessing

    torch = sys.modules["torch"]
    methods = [
        (torch.nn.Module, "register_parameter"),
        (torch.optim.Optimizer, "_patch_step_function"),
    ]
    originals = {name: getattr(owner, name) for owner, name in methods if hasattr(owner, name)}

    def watch(owner: type, name: str) -> None:
        def method(*args: object, **kwargs: object) -> object:
            # A spawned child runs the script's top level again, and unpickles its arguments.
            if getattr(multiprocessing.current_process(), "_inheriting", False):
                return originals[name](*args, **kwargs)
            if getattr(owner, name) is not method:
                return originals[name](*args, **kwargs)
            for other, other_name in methods:
                if other_name in originals:
                    setattr(other, other_name, originals[other_name])
            _or_say_why(lambda: _attach(is_at_import=False))
            return getattr(owner, name)(*args, **kwargs)

        setattr(owner, name, method)

    for owner, name in methods:
        if name in originals:
            watch(owner, name)


def _attach(is_at_import: bool = True) -> None:
    from autoprof._script import attach_script

    attach_script(is_at_import)


def _or_say_why(attach: Callable[[], None]) -> None:
    """It runs inside the script's own code, which must not get its errors."""
    try:
        attach()
    except Exception as error:
        is_other = getattr(error, "name", None) == "autoprof._script"
        reason = "another package is called autoprof; uninstall it" if is_other else repr(error)
        print(f"autoprof: this script is not recorded: {reason}", file=sys.stderr)
