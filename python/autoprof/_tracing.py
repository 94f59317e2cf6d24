"""Tells code that torch.compile is tracing it, without importing PyTorch.

A call of the extension would break the graph, so what only annotates is left out of it.
"""


def is_traced() -> bool:
    return False


def _as_dynamo_sees_it() -> bool:
    return True


# Dynamo traces the function in this attribute in place of its owner.
is_traced._torchdynamo_inline = _as_dynamo_sees_it  # type: ignore[attr-defined]
