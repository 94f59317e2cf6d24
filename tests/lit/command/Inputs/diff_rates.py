"""diff_rates.py AUTOPROF TRIALS: prints how often `diff --fail-over 10%` fails on generated runs.

A step calls 20 ranges of 500 us. Each call and each step has a log-normal noise of 5%, and one
step in 20 is held up by as much as half of its time. In the case "noisy" nothing changes, but the
noise is 30%, so that only the test, and not the limit of 10%, keeps the gate open.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

from planted import Trace

RANGES = 20
# For each case, the factor on the first range and on the others.
CASES = {
    "noisy": (1, 1),
    "same": (1, 1),
    "step+20%": (1.2, 1.2),
    "step+100%": (2, 2),
    "range+100%": (2, 1),
}


def record(folder, noise, steps, factors, trials, sigma):
    """Each trial is a kind of step, so that one command compares them all."""
    for trial in range(trials):
        trace = Trace()
        for number in range(steps):
            speed = noise.lognormvariate(0, sigma)
            if noise.random() < 0.05:
                speed *= noise.uniform(1, 1.5)
            with trace.step(number):
                for index in range(RANGES):
                    time = 500 * factors[index > 0] * speed * noise.lognormvariate(0, sigma)
                    trace.work(f"layer{index}", round(time))
        trace.save(Path(folder, str(trial)), kind=f"trial{trial}")


def main():
    autoprof, trials = sys.argv[1], int(sys.argv[2])
    noise = random.Random(1)
    print("steps", *CASES, "silent")
    for steps in (2, 3, 5, 10, 30):
        rates, silent = [], 0
        for case, factors in CASES.items():
            sigma = 0.3 if case == "noisy" else 0.05
            if factors == (1, 1):
                record("a", noise, steps, factors, trials, sigma)
            record("b", noise, steps, factors, trials, sigma)
            command = [autoprof, "diff", "a", "b", "--fail-over", "10%", "--format", "json"]
            diff = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
            assert len(diff["comparisons"]) == trials
            failures = 0
            for found in diff["comparisons"]:
                fails = any(row["fails"] for row in [found["step"], *found["ranges"]])
                failures += fails
                warns = any(f'"{found["step_kind"]}": ' in note for note in diff["notes"])
                silent += factors != (1, 1) and not fails and not warns
            rates.append(100 * failures / trials)
        # The last figure is of the regressions that passed without a note.
        print(steps, *(f"{rate:.1f}" for rate in rates), f"{100 * silent / trials / 3:.1f}")


if __name__ == "__main__":
    main()
