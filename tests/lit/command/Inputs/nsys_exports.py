"""Writes databases with the tables of Nsight Systems, and checks their reports."""

import gzip
import os
import sqlite3
import subprocess
from pathlib import Path

from reported import AUTOPROF, column, expect, trace_of, traces_of

MARK, PUSH_POP, START_END, DOMAIN = 34, 59, 60, 75
OWN = 1  # the id of our domain
US = 1000


class Export:
    """Its tables have only the columns that are used, as old versions lack some."""

    def __init__(self):
        self.tables = {}
        self.strings = {"": 0}

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table, start=None, length=None, **row):
        if start is not None:
            row |= {"start": start * US, "end": None if length is None else (start + length) * US}
        self.tables.setdefault(table, []).append(row)

    def nvtx(self, pid, text, start, length, kind=PUSH_POP, **row):
        row |= {"globalTid": global_id(pid, pid), "eventType": kind, "text": text}
        self.add("NVTX_EVENTS", start, length, **row)

    def launch(self, pid, device, call, at, table, start, length, **row):
        # Each process counts its calls from 1, so here they have the same ids.
        ids = {"correlationId": at + 1}
        call = {"globalTid": global_id(pid, pid), "nameId": self.string(call)}
        self.add("CUPTI_ACTIVITY_KIND_RUNTIME", at, 2, **ids, **call)
        row |= {"globalPid": global_id(pid, 0), "deviceId": device, "streamId": 7}
        self.add("CUPTI_ACTIVITY_KIND_" + table, start, length, **ids, **row)

    def save(self, path):
        strings = [{"id": index, "value": text} for text, index in self.strings.items()]
        Path(path).parent.mkdir(exist_ok=True)
        database = sqlite3.connect(path)
        database.execute("PRAGMA synchronous = OFF")
        for table, rows in {"StringIds": strings, **self.tables}.items():
            keys = sorted({key for row in rows for key in row})
            database.execute(f"CREATE TABLE {table} ({', '.join(keys)})")
            values = ([row.get(key) for key in keys] for row in reversed(rows))
            insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(keys))})"
            database.executemany(insert, values)
        database.commit()
        database.close()


def global_id(pid, tid):
    return 1 << 48 | pid << 24 | tid


def train(export, pid, device, kernel_us, steps=3):
    gemm = {"demangledName": export.string("void gemm<float>(float*)"), "gridX": 4}
    for step in range(steps):
        at, op = 1000 * step, f"op_id = {step + 50}"
        export.nvtx(pid, f"ProfilerStep#{step}, {op}", at, 990)
        export.nvtx(pid, f"aten::mm, seq = {step}, {op}, sizes = [[2, 3], [3, 4]]", at + 5, 20)
        export.launch(
            pid, device, "cudaLaunchKernel_v7000", at + 10, "KERNEL", at + 20, kernel_us, **gemm
        )


def error_of(*arguments):
    run = subprocess.run([AUTOPROF, *arguments], capture_output=True, text=True, check=False)
    expect(run.returncode, 2)
    return run.stderr


def one_process():
    export = Export()
    train(export, 40, 0, 500)
    copy = {"bytes": 4096, "copyKind": 1, "srcKind": 0, "dstKind": 2}
    export.nvtx(40, None, 3000, 100, textId=export.string("upload"), domainId=2)
    export.launch(40, 0, "cuMemcpyHtoD_v2", 3010, "MEMCPY", 3020, 30, **copy)
    export.launch(40, 0, "cudaMemset_v3020", 3020, "MEMSET", 3060, 5, bytes=64, memKind=2)
    export.launch(40, 0, "cudaGraphLaunch_v10000", 3030, "GRAPH_TRACE", 3070, 20, graphId=2)
    export.nvtx(40, "request", 2500, 550, START_END)
    export.nvtx(40, "a mark", 3001, None, MARK)
    export.nvtx(40, "never popped", 3150, None)
    export.nvtx(40, "last", 3160, 40)
    export.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="node7")
    export.save("one/rank3.sqlite")
    Path("one/rank3.nsys-rep").write_text("NVIDIA Tegra Profiler Report")
    packed = gzip.compress(Path("one/rank3.sqlite").read_bytes())

    subprocess.run([AUTOPROF, "merge", "one", "-o", "one.json"], check=True)
    plain = trace_of("one")
    expect((plain["host"], plain["pid"], plain["rank"]), ("node7", 40, 3))
    expect(plain["lost"], {"ranges_cut": 1})
    assert "--cuda-graph-trace=node" in plain["notes"][0]
    both = trace_of("one/rank3.nsys-rep", "one/rank3.sqlite")
    for trace in plain, both, trace_of("-", input=packed), trace_of("one.json"):
        expect(column(trace["steps"], "gpu_busy_us"), {f"ProfilerStep#{n}": 500 for n in range(3)})
        kernels = {"void gemm<float>(float*)": 1500, "CUDA graph 2": 20}
        expect(column(trace["kernels"], "total_us"), kernels)
        expect(column(trace["copies"], "bytes"), {"Memcpy HtoD (Pageable -> Device)": 4096})
        expect(column(trace["fills"], "bytes"), {"Memset (Device)": 64})
        on_gpu = column(trace["ranges"], "gpu_total_us")
        expect((on_gpu["aten::mm"], on_gpu["upload"], on_gpu["request"]), (1500, 55, 0))
        categories = column(trace["ranges"], "category")
        expect(categories["cudaLaunchKernel"], "cuda_runtime")
        expect(categories["cuMemcpyHtoD_v2"], "cuda_driver")
        expect(column(trace["ranges"], "cpu_total_us")["never popped"], 50)
    rows = trace_of("one", "--group-by-shape")["ranges"]
    expect([row["shapes"] for row in rows if row["name"] == "aten::mm"], ["[2, 3], [3, 4]"])


def own_steps():
    export = Export()
    export.nvtx(40, "autoprof", 0, None, DOMAIN, domainId=OWN)
    export.nvtx(40, "window", 0, 900, START_END, domainId=OWN)
    for step, kind in (5, PUSH_POP), (6, START_END):
        at = 100 * step
        export.nvtx(40, "train", at, 90, kind, domainId=OWN, int64Value=step)
        export.nvtx(40, f"layer[a](x=[{step}, 8], k=2)", at + 1, 50, domainId=OWN)
        export.nvtx(40, f"Batch {step + 10}", at + 2, 10, int64Value=1)
    export.save("own.sqlite")
    trace = trace_of("own.sqlite")
    expect(column(trace["steps"], "dur_us"), {"train#5": 90, "train#6": 90})
    times = {"train*": 80, "layer[a]": 80, "Batch 15": 10, "Batch 16": 10}
    expect(column(trace["ranges"], "cpu_self_us"), times)
    rows = trace_of("own.sqlite", "--group-by-shape")["ranges"]
    shapes = {row["shapes"] for row in rows if row["name"] == "layer[a]"}
    expect(shapes, {"x=[5, 8], k=2", "x=[6, 8], k=2"})
    trace = trace_of("own.sqlite", env={**os.environ, "AUTOPROF_NVTX_STEP": "Batch *"})
    assert {"ProfilerStep#15", "ProfilerStep#16"} <= set(column(trace["steps"], "dur_us"))


def several_processes():
    export = Export()
    train(export, 41, 1, 700)
    train(export, 42, 0, 500)
    export.nvtx(7, "decode", 0, 100)
    export.save("job.sqlite")
    found = {
        t["pid"]: (t["rank"], column(t["kernels"], "total_us")) for t in traces_of("job.sqlite")
    }
    gemm = "void gemm<float>(float*)"
    expect(found, {42: (0, {gemm: 1500}), 41: (1, {gemm: 2100}), 7: (0, {})})
    expect(trace_of("job.sqlite#41")["pid"], 41)
    assert "give one of 42, 41, 7" in error_of("report", "job.sqlite#5")
    subprocess.run([AUTOPROF, "merge", "job.sqlite", "-o", "job.json"], check=True)
    expect(column(trace_of("job.json")["kernels"], "total_us"), {gemm: 3600})

    for pid, rank in (41, 4), (42, 5):
        export.add("MPI_RANKS", globalTid=global_id(pid, pid), rank=rank)
    export.save("mpi.sqlite")
    expect({t["pid"]: t["rank"] for t in traces_of("mpi.sqlite")}, {41: 4, 42: 5, 7: 0})


def bad_files():
    export = Export()
    train(export, 40, 0, 500, steps=1000)
    export.save("long.sqlite")
    whole = Path("long.sqlite").read_bytes()
    Path("cut.sqlite").write_bytes(whole[:-10000])
    trace = trace_of("cut.sqlite")
    expect(trace["lost"]["file_damaged"], 1)
    assert 0 < trace["kernels"][0]["count"] < 1000
    Path("stub.sqlite").write_bytes(whole[:60])
    assert "stub.sqlite is an SQLite file that cannot be read" in error_of("report", "stub.sqlite")

    for table, name in ("rocpd_op", "a database of rocprofv3"), ("users", "no export of Nsight"):
        sqlite3.connect(f"{table}.db").execute(f"CREATE TABLE {table} (id)")
        assert name in error_of("report", f"{table}.db")


one_process()
own_steps()
several_processes()
bad_files()
