# pandas, Polars and DuckDB take every table, and their sums of the events agree with the report.
# REQUIRES: pytorch
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env AUTOPROF_QUIET=1 %pytorch-python %s
import math

import autoprof
import duckdb
import pandas
import polars

with autoprof.profile(steps="0:150") as profiler:
    for step in range(150):
        with autoprof.range("forward"), autoprof.range("layer"):
            # Polars guesses a column's type from its first rows, where these are missing.
            if step > 140:
                autoprof.arg("mixed", step if step % 2 else "text")
                autoprof.arg("hash", 2**64 - step if step % 2 else -1)
                autoprof.metric("flops", step / 2)
        profiler.step()
tables = profiler.load()

for name, table in tables.items():
    shape = (len(table), len(table.columns))
    assert polars.DataFrame(table).shape == shape, name
    assert len(duckdb.from_arrow(table).fetchall()) == len(table), name
    assert pandas.DataFrame(table if table else table.columns).shape == shape, name

events = tables.events
frame = pandas.DataFrame(events)
self_times = [
    frame[frame["name"] == "forward"]["self_us"].sum(),
    polars.DataFrame(events).filter(name="forward")["self_us"].sum(),
    duckdb.sql("select sum(self_us) from events where name = 'forward'").fetchall()[0][0],
]
(reported,) = [row["cpu_self_us"] for row in tables.ranges if row["name"] == "forward"]
assert all(math.isclose(time, reported) for time in self_times), (self_times, reported)
assert frame["start_ns"].tolist() == events["start_ns"]

callers = """select outside.name, count(*), sum(inside.metrics_flops)
    from events inside join events outside on inside.parent = outside.id
    where inside.name = 'layer' group by all"""
assert duckdb.sql(callers).fetchall() == [("forward", 150, sum(range(141, 150)) / 2)]
