"""Writes a dump of format version 1, which every later autoprof must read. Never change it."""

import struct
import sys

PROCESS, OPTION, METADATA, START, END, SIGNAL, LOSS = range(1, 8)
SITE, THREAD, OPEN_RANGE, OPEN_PUSH, CHUNK, FINISH = range(8, 14)
BEGIN, CLOSE, CONTEXT, DESCRIBED, PUSH, POP, SPAN_START, SPAN_END = range(8)
MARK, COUNTER, SCOPED_STEP, LOOSE_STEP, STEP_END = range(8, 13)


def record(kind, numbers=(), text=b"", second=b""):
    return (
        struct.pack("<4I3Q", kind, 0, len(text), len(second), *[*numbers, 0, 0, 0][:3])
        + text
        + second
    )


def entry(ticks, tag, subject=0, value=0, extra=0, text=b"", second=b""):
    head = struct.pack("<Q", ticks << 26 | subject << 4 | tag)
    if tag < CONTEXT:
        return head
    texts = text + second
    body = struct.pack("<QIHH", value, extra, len(text), len(second))
    return head + body + texts + bytes(-len(texts) % 8)


shapes = struct.pack("<5Q", 2 << 40 | 1 << 32 | 4, 32, 784, 1 << 40 | 1 << 33 | 5, 7)
half = struct.unpack("<Q", struct.pack("<d", 0.5))[0]
chunk = [
    entry(0, CONTEXT, 1, 1_000_000, 77),
    entry(2_000, SCOPED_STEP, 2, 5, 1, b"train"),
    entry(4_000, DESCRIBED, 3, 0, 0, b"fc1", shapes),
    entry(6_000, PUSH, 0, 9, 0, b"pushed"),
    entry(8_000, MARK, 0, 0, 0, b"marked"),
    entry(10_000, POP, 0, 9),
    entry(12_000, CLOSE, 2),
    entry(14_000, COUNTER, 0, half, 0, b"loss"),
    entry(16_000, STEP_END, 0, 0, 1),
    entry(18_000, SPAN_START, 0, 3, 0, b"span"),
    entry(20_000, SPAN_END, 0, 3),
    entry(22_000, LOOSE_STEP, 2, 6, 2, b"train"),
    entry(24_000, BEGIN, 3),
]
records = [
    record(PROCESS, [1, 4, 77], b"node7", b"learner"),
    record(OPTION, [], b"trigger", b"crash"),
    record(METADATA, [], b"model", b"mlp"),
    record(START, [1_000_000, 5_000, 1_800_000_000 * 10**9], b"train"),
    record(END, [1_030_000, 20_000, 1_800_000_000 * 10**9 + 15_000]),
    record(SIGNAL, [77], b"SIGSEGV"),
    record(LOSS, [3], b"texts_cut"),
    record(SITE, [2, 10], b"train", b"train.cpp"),
    record(SITE, [3, 20], b"forward", b"train.cpp"),
    record(SITE, [4, 0], b"x", b"Matrix"),
    record(SITE, [5, 0], b"k", b"int"),
    record(SITE, [6, 30], b"run", b"train.cpp"),
    record(THREAD, [0, 77], b"main"),
    record(OPEN_RANGE, [0, 1, 6]),
    record(OPEN_RANGE, [0, 2, 3]),
    record(OPEN_PUSH, [0, 8, 1 << 32], b"older push"),
    record(CHUNK, [0, 2], b"".join(chunk)),
    record(FINISH),
]
sys.stdout.buffer.write(b"autoprof dump\n\x1a\n" + struct.pack("<Q", 1) + b"".join(records))
