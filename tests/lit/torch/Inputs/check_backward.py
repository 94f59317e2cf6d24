"""Reads a report on two steps of train.py."""

import json
import sys

(trace,) = json.load(sys.stdin)["traces"]
rows = {row["name"]: row for row in trace["ranges"]}
for path in ("Tagger", "embed", "encoder.layers.0.self_attn", "encoder.layers.1.linear2"):
    module, backward = rows[f"nn.Module: {path}"], rows[f"nn.Module backward: {path}"]
    assert module["count"] == backward["count"] == 2, (module, backward)
    # The range has the gaps between the nodes too.
    assert 0 < module["cpu_backward_us"] <= backward["cpu_total_us"], (module, backward)

# The call tree has the whole pass as one branch.
tree = trace["call_tree"]
nodes = [node for node in tree if node["name"].startswith("autograd::engine::")]
assert {tree[node["parent"]]["name"] for node in nodes} == {"Backward pass"}
assert rows["Backward pass"]["count"] == 2
