"""Turns the arguments of PyTorchProfiler and torch.profiler into the runtime's options."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from ._saved_window import WindowHandler

_RENAMED = {
    "dirpath": "dir",
    "filename": "name",
    "port": "listen",
    "group_by_input_shapes": "group_by_shape",
    "sort_by_key": "sort_by",
    "record_shapes": "shapes",
    "with_stack": "python_stacks",
    "metric": "folded_metric",
}

_WITHOUT_EFFECT = {
    "with_flops": "FLOPs are not estimated from shapes; autoprof.metric('flops', n) records yours",
    "experimental_config": "it configures Kineto, which autoprof does not use",
    "execution_trace_observer": "autoprof writes no execution trace; start the observer yourself",
    "custom_trace_id_callback": "traces have no id; use run_id or metadata",
    "post_processing_timeout_s": "a window is always saved whole, on a thread of its own",
}

_SCHEDULE_NUMBERS = ("wait", "warmup", "active", "repeat", "skip_first", "skip_first_wait")


def _note(argument: str, reason: str) -> None:
    warnings.warn(f"autoprof: {argument} has no effect: {reason}", stacklevel=4)


def options_for(arguments: Mapping[str, Any], table: Mapping[str, Any]) -> dict[str, Any]:
    """Any other argument is passed on, so the runtime refuses those that are not its options."""
    options = {name: value for name, value in arguments.items() if value is not None}
    for theirs, ours in _RENAMED.items():
        if theirs in options:
            if ours in options:
                raise ValueError(f"{theirs} and {ours} are the same option; give only one")
            options[ours] = options.pop(theirs)
    for name, reason in _WITHOUT_EFFECT.items():
        if options.pop(name, None):
            _note(name, reason)
    # Modules are ranges already, and the summary always adds up all windows.
    options.pop("with_modules", None)
    options.pop("acc_events", None)
    for name, value in table.items():
        if name == "max_name_column_width":
            options["name_width"] = value
        elif name != "header":
            _note(
                f"table_kwargs[{name!r}]", "the table takes only max_name_column_width and header"
            )
    if "schedule" in options:
        options["schedule"] = _as_option(options["schedule"])
    if callable(options.get("on_trace_ready")):
        options["on_trace_ready"] = WindowHandler(options["on_trace_ready"])
    _choose_activities(options)
    _choose_outputs(options)
    return options


def _choose_activities(options: dict[str, Any]) -> None:
    given = options.pop("activities", ())
    names = given.split(",") if isinstance(given, str) else list(given)
    use_cpu, use_cuda = options.pop("use_cpu", True), options.pop("use_cuda", None)
    if not names and (not use_cpu or use_cuda is not None):
        names = ["CPU"] * bool(use_cpu) + ["CUDA"] * (use_cuda is not False)
    if options.pop("profile_memory", False):
        names = [*(names or ["auto"]), "mem"]
    if names:
        options["activities"] = names


def _as_option(schedule: Any) -> Any:
    """Takes the numbers out of a torch.profiler.schedule, which ddp_spawn could not pickle."""
    if getattr(schedule, "__module__", None) != "torch.profiler.profiler":
        return schedule
    closure = inspect.getclosurevars(schedule).nonlocals
    numbers = {name: int(closure[name]) for name in _SCHEDULE_NUMBERS if name in closure}
    if "active" not in numbers:
        return schedule
    # PyTorchProfiler stops after one cycle, so its users leave out `repeat` and expect an end.
    return numbers | {"repeat": numbers.get("repeat") or 1}


def _choose_outputs(options: dict[str, Any]) -> None:
    trace, folded = options.pop("export_to_chrome"), options.pop("export_to_flame_graph", False)
    if trace and not folded:
        return
    if "outputs" in options:
        raise ValueError(
            "outputs cannot be given with export_to_chrome=False or export_to_flame_graph=True; "
            'use outputs alone, as in outputs="summary,folded"'
        )
    options["outputs"] = ["summary"] + ["trace"] * bool(trace) + ["folded"] * bool(folded)
