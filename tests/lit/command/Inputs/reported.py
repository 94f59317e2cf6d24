"""Runs the command, which is the first argument, and gives the parts of its JSON report."""

import json
import subprocess
import sys

AUTOPROF = sys.argv[1]


def traces_of(*arguments, **options):
    command = [AUTOPROF, "report", "--format", "json", *arguments]
    run = subprocess.run(command, stdout=subprocess.PIPE, check=True, **options)
    return json.loads(run.stdout)["traces"]


def trace_of(*arguments, **options):
    (trace,) = traces_of(*arguments, **options)
    return trace


def column(rows, key):
    return {row["name"]: row[key] for row in rows}


def expect(found, wanted):
    assert found == wanted, f"\nfound  {found}\nwanted {wanted}"
