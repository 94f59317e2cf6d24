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
    cuda = sys.modules.get("torch.cuda")
    quiet = _words(texts.get(b"quiet") or get_option("quiet"))
    if not cuda or quiet & {"1", "true", "on", "yes"}:
        return
    so_far = _words(get_option("activities"))
    chosen = _words(texts.get(b"activities", "")) or so_far
    if not chosen & {"auto", "torch"}:
        _say_once("PyTorch's operators and modules are left out; for them, add torch to activities")
    # Older CUDA tensors are counted, from PyTorch's own totals.
    if "mem" in chosen - so_far and not cuda.is_initialized():
        _say_once(
            "tensors that exist already, such as a model's weights, are not counted; to count "
            "them, set AUTOPROF_ACTIVITIES=auto,mem and import autoprof before making them"
        )
