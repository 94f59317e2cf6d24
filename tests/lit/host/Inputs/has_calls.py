"""usage: has_calls.py AUTOPROF FOLDER NAME=COUNT...

Fails unless `autoprof report` finds that many calls of each range, in all of the folder's runs.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

command, folder, *claims = sys.argv[1:]
calls = Counter()
for run in Path(folder).glob("*"):
    report = subprocess.check_output([command, "report", run, "--format", "json"])
    for trace in json.loads(report)["traces"]:
        for row in trace["ranges"]:
            calls[row["name"]] += row["count"]
for name, count in (claim.split("=") for claim in claims):
    if calls[name] != int(count):
        sys.exit(f"{folder} has {calls[name]} calls of {name}, not {count}")
