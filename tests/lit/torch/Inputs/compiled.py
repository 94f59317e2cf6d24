"""Trains with torch.compile, and prints what Dynamo has done."""

import torch
from torch import nn
from torch._dynamo.utils import counters

graphs = []


def backend(graph, inputs):
    graphs.append(len(graph.graph.nodes))
    return graph.forward


class Broken(nn.Module):
    """The loop's graph break leaves `inner` to be called from a frame that is not compiled."""

    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(2, 2)

    def forward(self, x):
        for _ in range(1):
            torch._dynamo.graph_break()
            x = self.inner(x)
        return x


torch.manual_seed(0)
model = nn.ModuleDict({"whole": nn.Linear(2, 2), "broken": Broken(), "late": nn.Tanh()})
optimizer = torch.optim.SGD(model.parameters(), foreach=False)
model["whole"] = torch.compile(model["whole"], backend=backend, fullgraph=True)
model["broken"] = torch.compile(model["broken"], backend=backend)
model["late"].compile(backend=backend)
loss_of = torch.compile(nn.MSELoss(), backend=backend)
update = torch.compile(lambda: optimizer.step(), backend=backend)

for number in range(8):
    x = model["broken"](model["whole"](torch.ones(2)))
    # This one is first compiled inside the window.
    loss = loss_of(model["late"](x) if number > 3 else x, torch.ones(2))
    loss.backward()
    update()
    optimizer.zero_grad()
    print(number, loss.item(), graphs, sorted(counters["graph_break"].values()))
