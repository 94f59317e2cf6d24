import re
import sys

calls, handled = map(int, sys.stdin.readline().split())
summary = sys.stdin.read()


def count(word):
    found = re.search(rf"(?<!in )\b{word} +(\d+)", summary)
    return int(found[1]) if found else 0


assert count("work") == calls, summary
assert count("handler") + count("reentrant") == handled, summary
