"""Given a trace's folder and its JSON report, checks that self times add up to totals: in the
report, to the nanosecond, and in the runtime's folded stacks, to their rounding."""

import json
import re
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path

import traces

trace = traces.load(sys.argv[1])
counts, totals, selves = Counter(), Counter(), Counter()
pending = [(root, set()) for row in trace.rows for root in row.roots]
while pending:
    piece, around = pending.pop()
    name = re.sub(r"#\d+", "*", piece.name)
    counts[name] += 1
    totals[name] += 0 if name in around else piece.duration
    selves[name] += piece.duration - sum(child.duration for child in piece.children)
    pending += [(child, around | {name}) for child in piece.children]
whole = sum(root.duration for row in trace.rows for root in row.roots)
assert len(trace.slices()) > 500, (
    f"the program is too small to test much: {len(trace.slices())} ranges"
)

(report,) = json.loads(Path(sys.argv[2]).read_text(), parse_float=Decimal)["traces"]
rows = {r["name"]: (r["count"], r["cpu_total_us"], r["cpu_self_us"]) for r in report["ranges"]}
assert rows == {name: (counts[name], totals[name], selves[name]) for name in counts}, rows
assert sum(row[2] for row in rows.values()) == whole

(folded,) = trace.path.parent.glob("*.folded")
micros = [int(line.split()[-1]) for line in folded.read_text().splitlines()]
assert abs(sum(micros) - whole) <= len(trace.slices()) / 2, (sum(micros), whole)
