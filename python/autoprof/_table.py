"""Columns that data frames and databases take, with no dependency on any of them."""

import html
import importlib.util
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Row = Mapping[str, Any]

_TEXT_COLUMNS = {"dtype", "file", "kind", "module", "range", "shapes", "step_kind", "text"}


class Table:
    """`table["name"]` is a column, as a list of one type with None for what is unknown.

    Pass the table to `pandas.DataFrame` or `polars.DataFrame`, or name it in a query of DuckDB's.
    """

    # It is no dict, as DuckDB would then ask for NumPy's arrays. pandas reads it row by row.

    def __init__(self, columns: dict[str, list[Any]]) -> None:
        self.columns = columns

    def __getitem__(self, name: str) -> list[Any]:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), []))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in zip(*self.columns.values(), strict=True):
            yield dict(zip(self.columns, row, strict=True))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if importlib.util.find_spec("pyarrow"):
            frame = importlib.import_module("pyarrow").table(self.columns)
        elif importlib.util.find_spec("polars"):
            frame = _polars_frame(self.columns)
        else:
            raise ImportError(
                "a table needs pyarrow or polars to become an Arrow stream; install either, "
                "or pass pandas.DataFrame(table)"
            )
        return frame.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"<autoprof.Table: {len(self)} rows of {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[object]) -> str:
            texts = (html.escape("" if cell is None else str(cell)) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        shown = [line("td", row.values()) for row in itertools.islice(self, 20)]
        count = f"{len(shown)} of {len(self)} rows"
        return f"<table>{line('th', self.columns)}{''.join(shown)}</table><p>{count}</p>"


def _polars_frame(columns: dict[str, list[Any]]) -> Any:
    """Gives a type to each column that has only None, as DuckDB refuses Polars' untyped ones."""
    polars = importlib.import_module("polars")
    frame = polars.DataFrame(columns)
    untyped = [name for name, dtype in frame.schema.items() if dtype == polars.Null]
    return frame.cast({n: polars.String if n in _TEXT_COLUMNS else polars.Float64 for n in untyped})


def table_of(rows: Iterable[Row], first_columns: Iterable[str]) -> Table:
    """An object in a row gives a column for each of its members, as `metrics_flops`."""
    columns: dict[str, list[Any]] = {name: [] for name in first_columns}
    texts: dict[str, str] = {}
    count = 0

    def put(name: str, value: object) -> None:
        if isinstance(value, dict):
            for member, item in value.items():
                put(f"{name}_{member}", item)
            return
        column = columns.setdefault(name, [])
        if len(column) < count:
            column += [None] * (count - len(column))
        # A few names fill millions of rows.
        column.append(texts.setdefault(value, value) if isinstance(value, str) else value)

    for row in rows:
        for name, value in row.items():
            put(name, value)
        count += 1
    for column in columns.values():
        column += [None] * (count - len(column))
    return Table({name: _of_one_type(name, column) for name, column in columns.items()})


def _of_one_type(name: str, column: list[Any]) -> list[Any]:
    """Arrow refuses a mixed column, and integers that need more than 64 bits with a sign."""
    types = set(map(type, column)) - {type(None)}
    # JSON has an amount that happens to be whole as an integer.
    is_amount = name.endswith(("_us", "_pct", "_per_s")) or name.startswith("metrics_")
    convert: type
    if types == {int, float} or (types == {int} and (is_amount or name in ("value", "flops"))):
        convert = float
    elif len(types) > 1 or (types == {int} and max(filter(None, column), default=0) >= 2**63):
        convert = str
    else:
        return column
    return [None if value is None else convert(value) for value in column]
