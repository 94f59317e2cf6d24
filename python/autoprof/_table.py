"""Columns that data frames and databases take, with no dependency on any of them."""

import html
import importlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Row = Mapping[str, Any]


class Table(dict[str, list[Any]]):
    """Lists of one length, by the column's name. Each holds one type, and None for what is unknown.

    Pass it to `pandas.DataFrame` or `polars.DataFrame`, or name it in a query of DuckDB's.
    """

    @property
    def row_count(self) -> int:
        return len(next(iter(self.values()), []))

    def rows(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self, row, strict=True)) for row in zip(*self.values(), strict=True))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        for library, constructor in [("pyarrow", "table"), ("polars", "DataFrame")]:
            try:
                module = importlib.import_module(library)
            except ImportError:
                continue
            return getattr(module, constructor)(dict(self)).__arrow_c_stream__(requested_schema)
        raise ImportError(
            "a table needs pyarrow or polars to become an Arrow stream; install either, "
            "or pass pandas.DataFrame(table)"
        )

    def __repr__(self) -> str:
        return f"<autoprof.Table: {self.row_count} rows of {', '.join(self)}>"

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[object]) -> str:
            texts = (html.escape("" if cell is None else str(cell)) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        shown = [line("td", row.values()) for row in itertools.islice(self.rows(), 20)]
        count = f"{len(shown)} of {self.row_count} rows"
        return f"<table>{line('th', self)}{''.join(shown)}</table><p>{count}</p>"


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
