"""pick.py EXPRESSION [FILE...]: prints its value, with `it` the JSON in each, or on stdin."""

import json
import sys
from pathlib import Path


def refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def pick(text):
    return eval(sys.argv[1], {"it": json.loads(text, parse_constant=refuse)})


for file in map(Path, sys.argv[2:]):
    print(file.stem, pick(file.read_text()))
if not sys.argv[2:]:
    print(pick(sys.stdin.read()))
