"""Counts the kernels in a folder's one trace, and the launches that it says it lost."""

import gzip
import json
import re
import sys
from pathlib import Path

(path,) = Path(sys.argv[1]).rglob("*.pt.trace.json.gz")
kernels, lost = 0, None
with gzip.open(path) as trace:
    for line in trace:
        kernels += line.count(b'"cat":"kernel"')
        if b'"lost":' in line:
            lost = json.loads(re.search(rb'"lost":(\{.*?\})', line)[1]).get("gpu_launches", 0)
print(f"{kernels} in the trace + {lost} lost = {kernels + lost}")
