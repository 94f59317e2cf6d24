"""Prints what a start-up hook could have changed."""

import subprocess
import sys
from pathlib import Path

mine = getattr(sys.modules.get("sitecustomize"), "mine", False)
print(f"mine: {mine}, runtime: {'libautoprof_rt' in Path('/proc/self/maps').read_text()}")
print(sys.path, flush=True)
if "child" in sys.argv:
    subprocess.run([sys.executable, __file__], check=True)
