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
    """Where each thread of a session's processes is, if gdb is there to tell."""
    lines = []
    for process in Path("/proc").glob("[0-9]*") if shutil.which("gdb") else []:
        with contextlib.suppress(OSError):
            if os.getsid(int(process.name)) != session:
                continue
            # Once the main thread has ended, gdb finds the others only by their own ids.
            has_ended = "State:\tZ" in (process / "status").read_text()
            for target in list(process.glob("task/*")) if has_ended else [process]:
                words = ["gdb", "-nx", "-batch", "-p", target.name, "-ex", "thread apply all bt"]
                told = subprocess.run(words, capture_output=True, errors="replace")
                lines += told.stdout.splitlines()
    return "".join(f"{line[:160]}\n" for line in lines if line.startswith(("#", "Thread")))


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
