"""What the cases here share: a folder each, and ways to run the program and the command."""

import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = os.environ["PROGRAM"]
COMMAND = os.environ["COMMAND"]
PATIENCE = 120
measures_memory = unittest.skipIf("SANITIZER" in os.environ, "a sanitizer keeps freed memory")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.01)
    return result


def step_numbers(trace):
    steps = [one.name for one in trace.slices() if one.name.startswith("ProfilerStep#")]
    return sorted(int(name.split("#")[1]) for name in steps)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=Path(PROGRAM).parent))

    def environment(self, options):
        """Names in lower case are options."""
        variables = {
            name if name.isupper() else f"AUTOPROF_{name.upper()}": str(value)
            for name, value in options.items()
        }
        return {**os.environ, "HOME": str(self.folder), **variables}

    def execute(self, *words, **options):
        return subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env=self.environment(options),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    def command(self, *words, status=0):
        result = self.execute(COMMAND, *words)
        self.assertEqual(result.returncode, status, result.stderr)
        return result
