"""Spells Python's values as the runtime's options. The runtime alone checks them."""

import enum
import os
import sys
from collections.abc import Iterable, Mapping

from . import _native

Pairs = tuple[tuple[bytes, bytes], ...]


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, range) and value.step == 1 and value.start >= 0 and value:
        return f"{value.start}-{value.stop - 1}"
    if isinstance(value, slice) and value.step in (None, 1):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop))
    if isinstance(value, Mapping):
        return ",".join(
            f"{key}={text_of(item)}" for key, items in value.items() for item in _items(items)
        )
    if isinstance(value, Iterable):
        # An empty text would unset the option, and so choose its default.
        return ",".join(map(text_of, value)) or "[]"
    return str(value)


def _items(value: object) -> Iterable[object]:
    if value is None:
        return []
    return value if isinstance(value, list | tuple | set) else [value]


def _activity(item: object) -> str:
    """Takes the names that PyTorch and cache-dit use too. Their CPU includes the operators."""
    name = item.name if isinstance(item, enum.Enum) else text_of(item).rpartition(".")[2]
    if name == "CPU":
        # Without thread states, the budget would count every wait as work.
        return "cpu,nvtx,sched,torch" if "torch" in sys.modules else "cpu,nvtx,sched"
    return "gpu" if name == "CUDA" else name


def _encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a null character, which no option may; remove it")
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def option_pairs(options: Mapping[str, object]) -> Pairs:
    """Leaves out those that are None."""
    pairs = []
    for name, value in options.items():
        if name == "activities" and isinstance(value, enum.Enum):
            value = [value]
        if name == "activities" and isinstance(value, list | tuple | set | frozenset):
            value = [_activity(item) for item in value]
        if value is not None:
            pairs.append((_encode(name), _encode(text_of(value))))
    return tuple(pairs)


def split_metadata(options: Mapping[str, object]) -> tuple[Pairs, Pairs]:
    """The options and the metadata. A mapping of that bypasses the option, so may hold commas."""
    metadata = options.get("metadata")
    if not isinstance(metadata, Mapping):
        return option_pairs(options), ()
    pairs = tuple((_encode(str(key)), _encode(str(value))) for key, value in metadata.items())
    return option_pairs({**options, "metadata": None}), pairs


def set_options(**options: object) -> None:
    """Sets options of the process, over any AUTOPROF_* variable. None unsets one.

    Raises ValueError if any is wrong, and then none changes.
    """
    pairs, metadata = split_metadata(
        {name: "" if value is None else value for name, value in options.items()}
    )
    _native.set_options(pairs)
    for key, value in metadata:
        _native.set_metadata(key, value)


def check_options(options: Mapping[str, object]) -> bool:
    """Raises as a profile with these options would. Returns whether it would record here."""
    texts = {
        name: value for name, value in options.items() if name != "enabled" and not callable(value)
    }
    # They are one decision, so either replaces what the process has of the other.
    if texts.keys() & {"steps", "schedule"}:
        texts = {"steps": "", "schedule": ""} | texts
    return _native.check_options(split_metadata(texts)[0])


def get_option(name: str) -> str:
    """The option's value as the runtime has resolved it."""
    return _native.get_option(name)


def set_metadata(key: str, value: object) -> None:
    """Stores a pair in every trace that is saved from now on."""
    _native.set_metadata(_encode(key), _encode(str(value)))


def set_rank(rank: int, world_size: int) -> None:
    """Overrides the launcher's variables."""
    _native.set_rank(rank, world_size)
