"""Runs a program that may hang, for the drivers here."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
PATIENCE = float(os.environ.get("PATIENCE", "30"))

# Some runs crash on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@dataclass
class Outcome:
    status: int | None  # negative for a signal, and None for a hang
    output: str
    errors: str
    stacks: str = ""

    def details(self):
        return self.errors[-600:] + self.stacks

    def ending(self):
        if self.status is None:
            return "a hang"
        return signal.Signals(-self.status).name if self.status < 0 else f"status {self.status}"


def stacks(session):
    """Where each thread of a session's processes is, as far as gdb can tell."""
    text = ""
    for process in Path("/proc").glob("[0-9]*") if shutil.which("gdb") else []:
        with contextlib.suppress(ProcessLookupError, ValueError):
            if os.getsid(int(process.name)) == session:
                # The main thread may have ended, and gdb needs one that has not.
                thread = max(task.name for task in process.glob("task/*"))
                words = ["gdb", "-nx", "-batch", "-p", thread, "-ex", "thread apply all bt"]
                text += subprocess.run(words, capture_output=True, errors="replace").stdout
    return "".join(
        line[:160] + "\n" for line in text.splitlines() if line.startswith(("#", "Thread"))
    )


def run(words, folder, variables):
    """Waits for the program and for every process that has inherited its output."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("AUTOPROF_")}
    with subprocess.Popen(
        words,
        cwd=folder,
        env=inherited | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=PATIENCE)
            return Outcome(process.returncode, output, errors)
        except subprocess.TimeoutExpired as hang:
            places = stacks(process.pid)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            texts = [(text or b"").decode(errors="replace") for text in (hang.stdout, hang.stderr)]
            return Outcome(None, *texts, places)


def as_variables(options):
    """Names in lower case are options."""
    return {k if k.isupper() else f"AUTOPROF_{k.upper()}": str(v) for k, v in options.items()}
