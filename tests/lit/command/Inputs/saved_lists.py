"""Runs the given `tune` command on once.list without its last rule, saved in several ways."""

import subprocess
import sys
from pathlib import Path

*kept, last = Path("once.list").read_text().splitlines()
text = "\n".join(["# caf\N{LATIN SMALL LETTER E WITH ACUTE}", *kept, ""])
mark = "\N{BYTE ORDER MARK}"
forms = [
    ("utf-8", mark + text.replace("\n", "\r\n")),
    ("utf-8", text.replace("\n", "\r")),
    ("utf-8", text.replace("  #", "\N{NO-BREAK SPACE}\t#").rstrip()),
    ("cp1252", text),
    ("utf-16-le", mark + text.replace("\n", "\r\n")),
    ("utf-16-be", mark + text),
]
file = Path("saved.list")
for encoding, saved in forms:
    file.write_bytes(saved.encode(encoding))
    subprocess.run([*sys.argv[1:], file], check=True, capture_output=True)
    expected = f"{saved}\n# From autoprof tune --budget 0.1%\n{last}\n"
    assert file.read_bytes() == expected.encode(encoding), (encoding, file.read_bytes())

cut_short = (mark + text).encode("utf-16-le")[:-1]
file.write_bytes(cut_short)
assert subprocess.run([*sys.argv[1:], file], check=False, capture_output=True).returncode == 2
assert file.read_bytes() == cut_short
