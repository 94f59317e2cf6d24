import sys

import traces

full, later = traces.load_all(sys.argv[1])
steps = full.rows[0].roots
assert [step.name for step in steps] == [f"ProfilerStep#{n}" for n in range(3)]
assert [child.name for child in steps[0].children] == ["branch"]
kept = len(full.slices(category="cpu_op"))
assert 50_000 < kept <= 2**20 // 16, kept
# Samples share the buffer, where the machine allows them.
full.lost.pop("cpu_records_over_cap", None)
assert full.lost == {"buffer_full": 3 * 100_001 - kept}, full.lost

# The memory comes back when the first window is saved.
assert len(later.slices("leaf")) == 1000
assert not later.lost
