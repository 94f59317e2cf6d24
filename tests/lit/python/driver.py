# A driver's steps are recorded in the workers that it chooses, here executors of one process each.
#
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %package-python %s
# RUN: env AUTOPROF_STEPS=1 AUTOPROF_ONLY_WORKERS=policy %package-python %s job 2>&1 \
# RUN:   | FileCheck %s --implicit-check-not=autoprof:
# CHECK: autoprof: saved {{.*}}/policy-step-1/rank0.{{.*}}.pt.trace.json.gz
# CHECK: autoprof: saved {{.*}}/policy-step-1/rank0.{{.*}}.summary.txt

import asyncio
import multiprocessing
import os
import sys
import threading
import time
import unittest
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import autoprof
import traces


def work(step):
    with autoprof.range(f"work {step}"):
        pass


def serve():
    with autoprof.range("serve"):
        end = time.thread_time() + 0.01
        while time.thread_time() < end:
            pass


@autoprof.range("request")
async def request():
    serve()


def serve_on_another_thread():
    thread = threading.Thread(target=asyncio.run, args=[request()])
    thread.start()
    thread.join()
    time.sleep(0.01)


def worker():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run(driver, workers, steps):
    with driver:
        for step in steps:
            driver.step(step)
            for one in workers:
                one.submit(work, step).result()
    return {
        f"{path.parent.name}/{path.name.split('.')[0]}": [
            one.name for one in traces.Trace(path).slices() if one.name.startswith("work")
        ]
        for path in driver.traces
    }


class DriverTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.all = [worker(), worker(), worker()]
        cls.roles = {"policy": cls.all[:2], "reward": cls.all[2:]}

    def test_pattern_chooses_roles(self):
        driver = autoprof.Driver(self.roles, steps="2:4", only_workers="pol*", quiet=True)
        self.assertEqual(
            run(driver, self.all, range(1, 6)),
            {f"policy-step-2/rank{rank}": ["work 2", "work 3"] for rank in (0, 1)},
        )
        self.assertEqual(len({path.parent for path in driver.paths}), 1)

    def test_variables_reach_workers_and_stop_saves_an_open_window(self):
        with mock.patch.dict(os.environ, AUTOPROF_STEPS="101:200", AUTOPROF_ONLY_RANKS="1"):
            driver = autoprof.Driver(self.roles, quiet=True)
        self.assertEqual(
            run(driver, self.all, range(100, 103)),
            {"policy-step-101/rank1": ["work 101", "work 102"]},
        )

    def test_budget_follows_the_thread_that_works(self):
        for activities, metadata in (("auto", {"job": "a"}), ("cpu", "job=a")):
            options = {"activities": activities, "metadata": metadata, "quiet": True}
            with autoprof.Driver({"server": self.all[:1]}, steps="0", **options) as driver:
                driver.step()
                self.all[0].submit(serve_on_another_thread).result()
                driver.step()
            tables = driver.load()
            work = {row["range"]: row["us"] for row in tables.budget if row["cause"] == "host"}
            self.assertGreater(work.get("serve", 0), 5000, list(tables.budget))
            self.assertEqual(tables.processes["metadata_job"], ["a"])

    def test_does_nothing_unless_asked(self):
        closed = worker()
        closed.shutdown()
        with mock.patch("warnings.warn") as warn:
            self.assertEqual(run(autoprof.Driver({"policy": [closed]}), [], range(5)), {})
        warn.assert_not_called()

    def test_dead_worker_costs_only_its_own_files(self):
        dying = worker()
        with self.assertWarnsRegex(UserWarning, "files of rank 1 of 'actor' may be missing"):
            driver = autoprof.Driver({"actor": [self.all[0], dying]}, steps="1", quiet=True)
            dying.submit(os._exit, 1).exception()
            windows = run(driver, self.all[:1], range(3))
        self.assertEqual(windows, {"actor-step-1/rank0": ["work 1"]})

    def test_mistakes_are_refused(self):
        with self.assertRaisesRegex(ValueError, r"'vllm\*' matches no worker.*'policy', 'reward'"):
            autoprof.Driver(self.roles, steps="1", only_workers="vllm*")
        with self.assertRaisesRegex(ValueError, '"5:3" is empty'):
            autoprof.Driver(self.roles, steps="5:3")
        with self.assertRaisesRegex(TypeError, "give a list of Ray actors"):
            autoprof.Driver({"policy": self.all[0]})


if __name__ == "__main__":
    if sys.argv[1:] == ["job"]:
        with worker() as policy:
            run(autoprof.Driver({"policy": [policy]}), [policy], range(3))
    else:
        unittest.main()
