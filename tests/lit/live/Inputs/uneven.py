import unittest

import traces
from case import PROGRAM, Case, measures_memory, step_numbers


class SlowSteps(Case):
    def saved_steps(self):
        return [step_numbers(trace) for trace in traces.load_all(self.folder)]

    def test_ratio_waits_for_the_median_to_settle(self):
        result = self.execute(PROGRAM, 20, 10_000, 1, 15, trigger=" Slow: 40.5X ")
        self.assertEqual(self.saved_steps(), [[13, 14, 15]])
        self.assertRegex(result.stderr, r'step 15 of "train" took \d+ ms, [\d.]+ times the median')
        self.assertRegex(result.stderr, r"Excess in .*\nfetch +\d+ ms")

    def test_each_has_the_steps_before_it_up_to_max_triggers(self):
        result = self.execute(
            PROGRAM, 20, 0, 10, 11, 12, trigger="slow:0.5s", keep_steps=5, max_triggers=2
        )
        self.assertEqual(self.saved_steps(), [[6, 7, 8, 9, 10], [7, 8, 9, 10, 11]])
        self.assertIn("max_triggers=2 of them were saved; of the others, step 12 of", result.stderr)

    def test_outer_step_is_kept_whole(self):
        result = self.execute(PROGRAM, 5, 0, "epochs", 3, trigger="slow:1150ms")
        [epoch] = traces.load(self.folder).slices("ProfilerStep#3")
        self.assertEqual(
            [step.name for step in epoch.children], [f"train#{n}" for n in range(30, 40)]
        )
        self.assertRegex(result.stderr, r"Excess in .*\nfetch +1\.\d+ s")

    def test_inner_steps_leave_the_outer_a_baseline(self):
        self.execute(PROGRAM, 5, 0, "epochs", 3, trigger="slow:1150ms")
        self.assertEqual(self.saved_steps(), [[1, 2, 3]])

    def test_steady_work_of_other_threads_is_not_blamed(self):
        result = self.execute(PROGRAM, 9, 5000, "pollers", 5, trigger="slow:500ms")
        self.assertRegex(result.stderr, r"Excess in .*\nfetch +\d+ ms")

    def test_without_a_baseline_nothing_is_called_an_excess(self):
        result = self.execute(PROGRAM, 9, 0, 5, trigger="slow:500ms", keep_steps=1)
        self.assertRegex(result.stderr, r"raise keep_steps\n\nTime in it .*\nfetch")

    def test_schedule_runs_beside_it_and_in_a_forked_child(self):
        self.execute(PROGRAM, 9, 0, "fork", 5, trigger="slow:500ms", steps="4:7")
        self.assertEqual(self.saved_steps(), [[3, 4, 5], [4, 5, 6]])

    @measures_memory
    def test_memory_is_flat_over_a_million_steps(self):
        result = self.execute(PROGRAM, 1_000_000, 0, trigger="slow:1h,crash")
        early, late = map(int, result.stdout.split())
        self.assertLess(late - early, 512)
        self.assertIn('never fired: the run had 1000000 steps of "train"', result.stderr)

    def test_oom_saves_the_steps_beside_the_snapshot(self):
        self.execute(PROGRAM, 10, 0, "oom", 2, trigger="oom,slow:500ms", max_triggers=1)
        trace = traces.load(next(self.folder.glob("*/*/*-oom-*")))
        self.assertEqual(step_numbers(trace), [7, 8, 9])
        self.assertTrue(trace.slices("runOut")[0].args["cut"])
        self.assertEqual(trace.path.parent.name, "uneven-oom-0")
        self.assertEqual(len(list(trace.path.parent.glob("*.memory.pickle"))), 1)

    def test_bad_values_name_the_way_out(self):
        for option, value, reason in [
            ("trigger", "slow:3", 'write "slow:3x" or "slow:250ms"'),
            ("trigger", "slow:0.5x", "a ratio above 1"),
            ("trigger", "hang", "is not slow:3x, slow:250ms, oom, crash or term"),
            ("listen", "70000", "a port up to 65535"),
            ("keep_steps", "0", "from 1 to 100000"),
        ]:
            result = self.execute(PROGRAM, 1, 0, strict=1, **{option: value})
            self.assertEqual(result.returncode, 2)
            self.assertIn(reason, result.stderr)


unittest.main()
