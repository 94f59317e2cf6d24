"""Finds the path of a module that is being called, such as `encoder.layers.0.self_attn`."""

import sys
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

# These hold the real module, which has their place in the model.
_WRAPPED = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
_PARALLEL = ("DataParallel", "DistributedDataParallel")
_CO_OPTIMIZED = 1

_holders: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
# Modules of this class that this code calls belong to no model, like a loss made on the spot.
_loose: set[tuple[str, CodeType]] = set()


def free_names() -> None:
    _holders.clear()


def class_name_of(module: object) -> str:
    """torch.fx names a graph's class after the function that it traced, which may be `<lambda>`."""
    name = type(module).__name__
    return "GraphModule" if name == "<lambda>" else name


def name_model_of(module: Any, call: FrameType) -> list[tuple[Any, str | None]]:
    """Names each module of the model that has this one. None is for a module without a range."""
    place = (type(module).__qualname__, (call.f_back or call).f_code)
    root = module if place in _loose else _largest_owner(module, call)
    if root is module:
        _loose.add(place)
    members = _members(root)
    ours = {id(member) for member, _ in members}

    def is_free(name: str) -> bool:
        holder = _holders.get(name)
        return holder is None or id(holder) in ours

    def title_of(member: Any) -> str:
        inner = dict(member._modules.items()).get("_orig_mod")
        kind = class_name_of(member) if inner is None else f"{class_name_of(inner)} (compiled)"
        title, number = kind, 1
        while not is_free(title):
            number += 1
            title = f"{kind}#{number}"
        _holders[title] = member
        return title

    titles = [(member, title_of(member)) for member, path in members if path == ""]
    # A second model may have the same paths as the first.
    prefix = "" if all(is_free(path) for _, path in members if path) else titles[-1][1] + "."
    paths = [(member, path and prefix + path) for member, path in members if path != ""]
    _holders.update({path: member for member, path in paths if path})
    return [(member, name and "nn.Module: " + name) for member, name in [*titles, *paths]]


def _members(root: Any) -> list[tuple[Any, str | None]]:
    """Each module once, with its path. That of the root and its wrappers is empty."""
    members: list[tuple[Any, str | None]] = []
    seen = set()
    waiting = [(root, "", False)]
    while waiting:
        module, path, is_wrapped = waiting.pop()
        if id(module) in seen:
            continue
        seen.add(id(module))
        members.append((module, None if is_wrapped and path else path))
        for name, child in reversed(list(module._modules.items())):
            wraps = name in _WRAPPED or (name == "module" and type(module).__name__ in _PARALLEL)
            if child is not None:
                waiting.append((child, path if wraps else f"{path}.{name}".lstrip("."), wraps))
    return members


def _largest_owner(module: Any, call: FrameType) -> Any:
    """The model itself may never be called, as when `training_step` calls its parts."""
    base = sys.modules["torch"].nn.Module
    candidates = {
        id(value): value
        for value in _variables_from(call)
        if issubclass(type(value), base) and "_modules" in vars(value)
    }
    owner, size = module, 0
    for candidate in candidates.values():
        members = _members(candidate)
        if len(members) > size and any(member is module for member, _ in members):
            owner, size = candidate, len(members)
    return owner


def _variables_from(call: FrameType) -> Iterator[object]:
    frame = call.f_back
    while frame:
        variables = frame.f_locals
        code = frame.f_code
        if code.co_flags & _CO_OPTIMIZED or type(variables) is dict:
            yield from list(variables.values())
        # Before Python 3.13 this is a copy, which would keep the frame's tensors alive. A count
        # above three means that the program holds it too, through locals() or a debugger.
        is_copy = code.co_flags & _CO_OPTIMIZED and type(variables) is dict
        if is_copy and sys.getrefcount(variables) <= 3 and not sys.gettrace():
            for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
                variables.pop(name, None)
        frame = frame.f_back
