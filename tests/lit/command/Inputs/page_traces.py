"""Writes traces for the HTML report: page_traces.py CASE... makes a folder for each."""

import sys
from pathlib import Path

from planted import Trace, job, loop

HOSTILE = [
    "</script><b>",
    "<!--<script>",
    '"><img src=http://example.invalid/x onerror=alert(1)>',
    '"@data@" ${1} \\u003c \u2028 &lt;',
]


def rich():
    """Something for every section, and hostile text in every place. Step 2 is the slowest."""

    def body(trace, number):
        with trace.range("forward"):
            trace.allocate(4096 + number, 1 << 20)
            trace.work("gemm", 9000 if number == 2 else 3000)
            trace.launch(HOSTILE[0], 500)
        trace.work(f"only in {number}", 400)
        for name in HOSTILE:
            with trace.range(name):
                trace.work("tiny", 10)

    loop("rich", body, steps=4, worker=HOSTILE[0], host=HOSTILE[1], notes=[HOSTILE[2]])


def bare():
    trace = Trace()
    trace.work("alone", 100)
    trace.save("bare")


def straggler():
    job("straggler", 4, {2: 5000})


def ranks():
    job("ranks", 256, {200: 5000})


def names():
    """Each row and box has a long name of its own."""
    trace = Trace()
    for number in range(6000):
        trace.work(f"{number}{'<é' * 300}", 1 + number)
    trace.save("names")


def million():
    """1,000 steps of 1,000 slices each."""
    Path("million").mkdir()
    with open("million/rank0.pt.trace.json", "w") as file:
        event = '{"ph":"X","cat":"%s","name":"%s","pid":1,"tid":1,"ts":%d,"dur":%d}'
        for step in range(1000):
            start = 10_000 * step
            file.write("," if step else '{"traceEvents":[')
            file.write(event % ("user_annotation", f"ProfilerStep#{step}", start, 10_000))
            for i in range(999):
                file.write(",\n" + event % ("cpu_op", f"op{i % 50}", start + 10 * i, 1 + i % 9))
        file.write("]}")


if __name__ == "__main__":
    for case in sys.argv[1:]:
        globals()[case]()
