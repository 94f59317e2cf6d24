"""Says what the chosen activities leave out of a PyTorch program, where tables would not tell."""

import functools
import re
import sys

from ._options import Pairs, get_option


@functools.cache
def _say_once(message: str) -> None:
    print(f"autoprof: {message}", file=sys.stderr)


def _words(activities: str) -> set[str]:
    return set(re.findall(r"\w+", activities.lower()))


def note_omissions(options: Pairs = ()) -> None:
    """Call it before these options apply."""
    texts = {name: value.decode(errors="replace") for name, value in options}
    quiet = _words(texts.get(b"quiet") or get_option("quiet"))
    if "torch" not in sys.modules or quiet & {"1", "true", "on", "yes"}:
        return
    chosen = _words(texts.get(b"activities") or get_option("activities"))
    if not chosen & {"auto", "torch"}:
        _say_once("PyTorch's operators and modules are left out; for them, add torch to activities")
