# A raw file whose entries for operators, modules and frames hold anything still gives valid JSON.
# REQUIRES: pytorch
# RUN: rm -rf %t && mkdir %t && cd %t && %pytorch-python %s %autoprof 12

import json
import random
import struct
import subprocess
import sys
from pathlib import Path

import autoprof
import torch

command, rounds = sys.argv[1:]
CHUNK, CONTEXT, LARGEST_SUBJECT = 12, 2, 2**22 - 1


def record():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Sequential(torch.nn.Linear(4, 2)))

    def step():
        with torch.profiler.record_function("annotation"):
            rows = torch.cat([torch.ones(2, 4), torch.ones(1, 4)])
            (model(rows).view(-1) * 1.5 + 1j).abs().sum().backward()

    options = {"shapes": True, "python_stacks": True, "outputs": "raw", "quiet": True}
    with autoprof.profile(activities="cpu,nvtx,torch", **options) as profiler:
        for _ in range(2):
            step()
            profiler.step()
    return bytearray(profiler.traces[0].read_bytes())


def open_entries(data):
    """Takes away the chunks' checksums. Yields each entry's place, and its second text's extent."""
    section = 24
    while section < len(data):
        kind, _, size, second_size = struct.unpack_from("<4I", data, section)
        place = section + 40
        while kind == CHUNK and place < section + 40 + size:
            struct.pack_into("<I", data, section + 4, 0)
            tag = data[place] & 15
            if tag < CONTEXT:
                place += 8
                continue
            first, second = struct.unpack_from("<2H", data, place + 20)
            if tag != CONTEXT:
                yield place, place + 24 + first, second
            place += 24 + (first + second + 7) // 8 * 8
        section += 40 + size + second_size


def scramble(data, place, details, size):
    (head,) = struct.unpack_from("<Q", data, place)
    number = random.choice([0, 1, 2**63 - 1, 2**64 - 1, random.randrange(300)])
    field = random.choice(["domain", "key", "extra", "details", "details"])
    if field == "domain":
        domain = LARGEST_SUBJECT - random.randrange(5)
        struct.pack_into("<Q", data, place, head & ~(LARGEST_SUBJECT << 4) | domain << 4)
    elif field == "key":
        struct.pack_into("<Q", data, place + 8, number)
    elif field == "extra":
        struct.pack_into("<I", data, place + 16, number % 2**32)
    elif size:
        data[details + random.randrange(size)] = random.choice([number % 256, random.randrange(8)])


sound = record()
entries = list(open_entries(sound))
assert len(entries) > 500
for seed in range(int(rounds)):
    random.seed(seed)
    data = sound.copy()
    for entry in random.sample(entries, random.choice([10, 100, 400])):
        scramble(data, *entry)
    Path("scrambled.dump").write_bytes(data)
    for words in (["merge"], ["report", "--format", "json", "--group-by", "module"]):
        output = Path(words[0] + ".json")
        subprocess.run([command, *words, "scrambled.dump", "-o", output], check=True)
        assert "aten::" in json.dumps(json.loads(output.read_text())), seed
