import os
import resource
import signal
import subprocess
import sys
import unittest
from pathlib import Path

import traces
from case import PROGRAM, Case, step_numbers

CRASHES = {
    "segv": "SIGSEGV",
    "abort": "SIGABRT",
    "bus": "SIGBUS",
    "fpe": "SIGFPE",
    "ill": "SIGILL" if os.uname().machine == "x86_64" else None,
    "together": "SIGSEGV",
}


def cut_ranges(row):
    return [one.name for one in row.walk() if one.args.get("cut")]


class Signals(Case):
    def run_like_plain(self, *words, **options):
        """Checks that the program ends as it does without autoprof."""
        plain = self.execute(PROGRAM, *words)
        result = self.execute(PROGRAM, *words, **options)
        self.assertEqual((result.returncode, result.stdout), (plain.returncode, plain.stdout))
        return result

    def dumps(self):
        return sorted(self.folder.glob("autoprof-out/*/*/*.dump"))

    def take_dump(self, cause):
        [dump] = self.dumps()
        self.assertEqual(dump.parent.name, f"doomed-{cause}-0")
        merged = self.folder / "merged.json"
        merged.unlink(missing_ok=True)
        self.command("merge", dump, "-o", merged)
        self.report = self.command("report", dump).stdout
        dump.unlink()
        return traces.Trace(merged)

    def test_crash_on_a_second_thread_ends_in_its_range(self):
        for end, name in CRASHES.items():
            with self.subTest(end):
                if not name:
                    self.skipTest("a trap is no SIGILL here")
                result = self.run_like_plain(end, trigger="crash")
                self.assertEqual(result.returncode, -signal.Signals[name])
                self.assertIn(f"{name}: saved {self.dumps()[0]}", result.stderr)
                trace = self.take_dump("crash")
                self.assertEqual(step_numbers(trace), [7, 8, 9])
                self.assertIn(["load", "decode"], [cut_ranges(row) for row in trace.rows])
                self.assertRegex(
                    self.report, rf'{name} came to thread "loader"[^>]*in\s+load\s+>\s+decode'
                )

    def test_ranges_older_than_the_kept_steps_are_shown_open(self):
        self.execute(PROGRAM, "segv", trigger="crash", keep_steps=1)
        trace = self.take_dump("crash")
        self.assertEqual(step_numbers(trace), [9])
        self.assertEqual(cut_ranges(trace.row("sleeper")), ["waitForEver", "pushed long ago"])

    def test_stack_overflow(self):
        self.run_like_plain("overflow", trigger="crash")
        ranges = cut_ranges(self.take_dump("crash").row("loader"))
        self.assertEqual(ranges[:2], ["load", "decode"])
        self.assertGreater(ranges.count("recurse"), 1000)

    def test_full_buffer_keeps_the_newest(self):
        self.run_like_plain("flood", trigger="crash", buffer_mb=1)
        self.assertLess(self.dumps()[0].stat().st_size, 1 << 20)
        trace = self.take_dump("crash")
        self.assertEqual(cut_ranges(trace.row("loader")), ["load", "decode"])
        self.assertGreater(len(trace.slices("tiny")), 10_000)
        self.assertIn("chunks_overwritten", self.report)
        self.assertNotIn("buffer_full", self.report)

    def test_core_dump_is_as_it_would_be(self):
        def status(options):
            limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
            with subprocess.Popen(
                [PROGRAM, "segv"],
                cwd=self.folder,
                env=self.environment(options),
                stderr=subprocess.DEVNULL,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (limit, limit)),
            ) as process:
                return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_code

        if status({}) != os.CLD_DUMPED:
            self.skipTest("this machine makes no core dumps")
        self.assertEqual(status({"trigger": "crash"}), os.CLD_DUMPED)
        for core in self.folder.glob("core*"):
            core.unlink()

    def test_handlers_of_the_program_run_as_they_would(self):
        for end, handler in [
            ("segv", "own"),
            ("segv", "restore"),
            ("term", "own"),
            ("term", "chain"),
            ("term", "restore"),
        ]:
            with self.subTest(end=end, handler=handler):
                result = self.run_like_plain(end, handler, trigger="crash,term")
                self.assertTrue(result.stdout)
                trace = self.take_dump("term" if end == "term" else "crash")
                self.assertEqual(cut_ranges(trace.row("loader")), ["load", "decode"])

    def test_handler_that_came_after_ours_may_pass_the_signal_on(self):
        result = self.execute(PROGRAM, "segv", "chain", "late", trigger="crash")
        self.assertEqual(result.returncode, -signal.SIGSEGV)
        self.assertEqual(result.stdout.count("passing on"), 1)
        self.take_dump("crash")
        result = self.execute(PROGRAM, "term", "restore", "late", trigger="term")
        self.assertEqual(result.returncode, -signal.SIGTERM)
        self.take_dump("term")

    def test_handler_goes_with_the_last_window(self):
        result = self.run_like_plain("nothing", "none", "look", steps="2:4")
        self.assertIn("default later: 1", result.stdout)

    def test_handler_that_was_put_back_by_signal(self):
        self.run_like_plain("fpe", "none", "put-back", trigger="crash")
        self.take_dump("crash")

    def test_stalled_stderr_does_not_keep_the_process_alive(self):
        self.run_like_plain("term", "none", "full-stderr", trigger="term")
        self.take_dump("term")

    def test_forked_child_needs_no_step(self):
        self.run_like_plain("abort", "none", "fork", trigger="crash")
        self.assertEqual(cut_ranges(self.take_dump("crash").row("loader")), ["load", "decode"])

    def test_report_of_a_job_leads_with_the_crash(self):
        for rank, end in enumerate(["term", "segv"]):
            self.execute(PROGRAM, end, trigger="crash,term", run_id=1, RANK=rank, WORLD_SIZE=2)
        self.assertRegex(self.command("report").stdout, r"Findings\n- Crash.*rank 1.*SIGSEGV")

    def test_term_and_int(self):
        for end, number in {"term": signal.SIGTERM, "int": signal.SIGINT}.items():
            self.assertEqual(self.run_like_plain(end, trigger="term").returncode, -number)
            self.assertEqual(step_numbers(self.take_dump("term")), [7, 8, 9])

    def test_only_named_and_fatal_signals_dump(self):
        self.run_like_plain("segv", trigger="term")
        self.run_like_plain("term", trigger="crash", steps=100)
        self.run_like_plain("term", "ignore", trigger="term")
        self.assertEqual(self.dumps(), [])

    def test_open_window_is_saved_with_no_trigger(self):
        for end, number in {"term": signal.SIGTERM, "int": signal.SIGINT}.items():
            self.assertEqual(self.run_like_plain(end, steps="4:100").returncode, -number)
            self.assertEqual(step_numbers(self.take_dump("term")), [4, 5, 6, 7, 8, 9])

    def test_program_that_shuts_down_well_leaves_only_its_trace(self):
        self.run_like_plain("term", "own", steps="4:100")
        self.assertEqual(self.dumps(), [])
        self.assertEqual(step_numbers(traces.load(self.folder)), [4, 5, 6, 7, 8, 9])

    @unittest.skipIf(os.environ.get("SANITIZER") == "tsan", "TSan writes a file as it starts")
    def test_unwritable_dump_changes_nothing(self):
        script = f"ulimit -f 0; exec '{PROGRAM}' segv"
        result = self.execute("sh", "-c", script, trigger="crash")
        self.assertEqual(result.returncode, -signal.SIGSEGV)
        self.assertIn("SIGSEGV: cannot write", result.stderr)
        self.assertEqual([path for path in self.folder.rglob("*") if path.is_file()], [])

    @unittest.skipIf("SANITIZER" in os.environ, "Python has no sanitizer")
    def test_python_keeps_its_own_ways(self):
        script = "import signal; print(signal.getsignal(2), signal.getsignal(15))"
        runtime = Path(os.environ["COMMAND"]).parent.parent / "lib/libautoprof_rt.so"
        plain = self.execute(sys.executable, "-c", script)
        result = self.execute(sys.executable, "-c", script, trigger="term", LD_PRELOAD=runtime)
        self.assertIn("never fired", result.stderr)
        self.assertEqual(result.stdout, plain.stdout)

    def test_cut_off_and_future_dumps(self):
        self.execute(PROGRAM, "segv", trigger="crash")
        whole = self.dumps()[0].read_bytes()
        (self.folder / "cut.dump").write_bytes(whole[:-50])
        result = self.command("report", "cut.dump")
        self.assertIn("cut off", result.stdout + result.stderr)
        (self.folder / "future.dump").write_bytes(whole[:16] + b"\x63" + whole[17:])
        self.assertIn("format version 99", self.command("report", "future.dump", status=2).stderr)


signal.signal(signal.SIGINT, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
unittest.main()
