"""Checks what a parent sees of a program under `autoprof run`. The argument is the command."""

import os
import signal
import subprocess
import sys

RUN = [sys.argv[1], "run", "--"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
WARNING = b"loaded no instrumented module"


def start_job(script):
    job = subprocess.Popen([*RUN, "sh", "-c", script], start_new_session=True, **PIPES)
    assert int(job.stdout.readline()) == job.pid
    return job


def streams_and_status_pass():
    data = bytes(range(256)) * 1000
    done = subprocess.run([*RUN, "sh", "-c", "cat; exit 7"], input=data, capture_output=True)
    assert (done.returncode, done.stdout) == (7, data)


def signals_end_it_and_the_warning_still_comes():
    for send in (os.kill, os.killpg):
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGUSR1):
            job = start_job("echo $$; exec cat")
            send(job.pid, number)
            assert job.wait() == -number
            assert WARNING in job.stderr.read()


def it_stops_and_continues():
    job = start_job("echo $$; exec cat")
    os.killpg(job.pid, signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(job.pid, os.WUNTRACED)[1])
    os.killpg(job.pid, signal.SIGCONT)
    assert job.communicate(b"again")[0] == b"again"


def a_closed_stdout_reaches_its_reader_at_once():
    job = start_job("echo $$; exec cat >/dev/null")
    assert job.stdout.read() == b""
    assert job.poll() is None
    job.stdin.close()
    assert job.wait() == 0


def it_inherits_nothing_extra():
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    probes = [
        ["grep", "-E", "^(Sig|Shd)(Pnd|Blk|Ign)", "/proc/self/status"],
        ["ls", "/proc/self/fd"],
    ]
    for probe in probes:
        plain, under = (
            subprocess.run([*prefix, *probe], preexec_fn=prepare, capture_output=True).stdout
            for prefix in ([], RUN)
        )
        assert plain and plain == under, (plain, under)
    childless = (
        "import os\ntry: os.waitpid(-1, os.WNOHANG)\nexcept ChildProcessError: print('none')"
    )
    assert subprocess.check_output([*RUN, sys.executable, "-c", childless]) == b"none\n"


signal.alarm(120)
streams_and_status_pass()
signals_end_it_and_the_warning_still_comes()
it_stops_and_continues()
a_closed_stdout_reaches_its_reader_at_once()
it_inherits_nothing_extra()
