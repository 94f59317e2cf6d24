"""Prints the NVTX ranges in each of nsys's SQLite exports, in the order of their starts."""

import sqlite3
import sys
from pathlib import Path

PUSH_POP, START_END, DOMAIN_CREATED = 59, 60, 75
RANGES = f"""
    SELECT domain.text, coalesce(string.value, event.text), event.int64Value,
           string.value IS NOT NULL, event.end >= event.start
    FROM NVTX_EVENTS event
    LEFT JOIN StringIds string ON string.id = event.textId
    LEFT JOIN NVTX_EVENTS domain
        ON domain.eventType = {DOMAIN_CREATED} AND domain.domainId = event.domainId
    WHERE event.eventType IN ({PUSH_POP}, {START_END}) ORDER BY event.start"""

for path in sys.argv[1:]:
    print("report", Path(path).name)
    for domain, name, number, registered, closed in sqlite3.connect(path).execute(RANGES):
        words = [f"{domain or 'default'}:", f"[{name}]" if registered else name]
        words += [] if number is None else [number]
        print(*words, *([] if closed else ["(open)"]))
print("end")
