"""Saves one trace in many forms, and prints those whose report is that of the first."""

import gzip
import json
import os
import subprocess
import sys
import termios
import time
from fcntl import ioctl
from pathlib import Path
from struct import pack

REPORT = [sys.argv[1], "report", "--format", "json"]
OLD_NAMES = {"cpu_op": "Operator", "cuda_runtime": "Runtime", "kernel": "Kernel"}


def span(category, name, ts, dur, **args):
    pid, tid = (0, 7) if category == "kernel" else (9, 9)
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": ts,
        "dur": dur,
        "args": args,
    }


EVENTS = [span("user_annotation", "ProfilerStep#3", 0, 100.5)]
for start in (0, 40):
    EVENTS += [
        span("cpu_op", "größe", start, 15.001),
        span("cuda_runtime", "cudaLaunchKernel", start + 1, 4, correlation=start + 1),
        span("kernel", "gemm", start + 8, 20, correlation=start + 1, stream=7),
    ]


def saved(events, **style):
    return json.dumps({"traceEvents": events}, **{"ensure_ascii": False, **style}).encode()


def edges():
    for event in EVENTS:
        begin = {key: value for key, value in event.items() if key != "dur"}
        yield begin | {"ph": "B"}
        yield {
            "ph": "E",
            "pid": event["pid"],
            "tid": event["tid"],
            "ts": event["ts"] + event["dur"],
        }


def report(data, path="trace"):
    if path == "trace":
        Path(path).write_bytes(data)
    result = subprocess.run([*REPORT, path], input=data, capture_output=True, check=True)
    assert not result.stderr, result.stderr
    (trace,) = json.loads(result.stdout)["traces"]
    return {key: value for key, value in trace.items() if key not in ("file", "files")}


def stderr_of_slow_read(ours, theirs):
    command = [*REPORT, "/dev/stdin"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=theirs
    ) as child:
        # This is more than a pipe holds, so the reading has begun when the wait does.
        child.stdin.write(b" " * 500_000)
        time.sleep(0.55)
        child.stdin.write(b" " * 500_000 + CLEAN)
    os.write(theirs, b"$")
    text = b""
    while not text.endswith(b"$"):
        text += os.read(ours, 4096)
    return text[:-1].decode()


CLEAN = saved(EVENTS)
FORMS = {
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "crlf-and-tabs": saved(EVENTS, indent="\t").replace(b"\n", b"\r\n") + b"\r\n",
    "escapes": saved(EVENTS, ensure_ascii=True, sort_keys=True),
    "bare-array": json.dumps(EVENTS).encode(),
    "reversed": saved(EVENTS[::-1]),
    "pairs": saved(list(edges())),
    "sorted-pairs": saved(sorted(edges(), key=lambda edge: edge["ts"])),
    "text-ids": saved([e | {"pid": str(e["pid"]), "tid": f"row {e['tid']}"} for e in EVENTS]),
    "float-ids": saved([e | {"pid": float(e["pid"])} for e in EVENTS]),
    "old-names": saved([e | {"cat": OLD_NAMES.get(e["cat"], "Operator")} for e in EVENTS]),
    "gzip": gzip.compress(CLEAN),
    "members": gzip.compress(CLEAN[:99]) + gzip.compress(CLEAN[99:]) + bytes(512),
}

wanted = report(CLEAN)
print(wanted["steps"][0]["name"], wanted["steps"][0]["dur_us"])
(op,) = (row for row in wanted["ranges"] if row["category"] == "cpu_op")
print(op["name"], op["count"], op["cpu_total_us"], "GPU", op["gpu_total_us"])
print(*(wanted["kernels"][0][key] for key in ("name", "count", "total_us")))
got = {name: report(data) for name, data in FORMS.items()} | {"pipe": report(CLEAN, "/dev/stdin")}
print("same:", *(name for name, one in got.items() if one == wanted))

terminal = os.openpty()
ioctl(terminal[1], termios.TIOCSWINSZ, pack("4H", 24, 80, 0, 0))
print("terminal:", repr(stderr_of_slow_read(*terminal)))
print("pipe:", repr(stderr_of_slow_read(*os.pipe())))
