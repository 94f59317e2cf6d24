"""Fails unless two merged traces have the same events at the same times."""

import json
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path


def events_of(path):
    trace = json.loads(Path(path).read_text(), parse_float=Decimal)
    events = [event for event in trace["traceEvents"] if event["ph"] != "M"]
    for event in events:
        event["ts"] = trace["baseTimeNanoseconds"] + int(1000 * event["ts"])
    return events


first, second = map(events_of, sys.argv[1:])
texts = [
    Counter(json.dumps(e, sort_keys=True, default=str) for e in one) for one in (first, second)
]
assert texts[0] == texts[1], (texts[0] - texts[1], texts[1] - texts[0])
print(*sorted({event["cat"] for event in first}))
