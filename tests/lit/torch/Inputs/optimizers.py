"""Trains for four iterations in each of several ways, and marks the begin of each iteration."""

import pickle

import autoprof
import torch
from torch.optim import LBFGS, SGD, Optimizer


class Subclass(SGD):
    def step(self):
        super().step()


class Lookahead(Optimizer):
    def __init__(self, inner):
        super().__init__(inner.param_groups, {})
        self.inner = inner

    def step(self):
        self.inner.step()


class Failing(SGD):
    def step(self, fails):
        if fails:
            raise KeyError


weight = torch.ones(1, requires_grad=True)


def iterations(name):
    for number in range(4):
        autoprof.mark(name)
        yield number


def stepping(name, *optimizers):
    for _ in iterations(name):
        for optimizer in optimizers:
            optimizer.step()


def scaled():
    optimizer, scaler = SGD([weight]), torch.amp.GradScaler("cpu")
    for number in iterations("scaled"):
        optimizer.zero_grad()
        scaler.scale(weight * (float("inf") if number % 2 else 1)).backward()
        scaler.step(optimizer)
        scaler.update()
    assert scaler.get_scale() == 2**14


def with_closure():
    optimizer = LBFGS([weight])
    for _ in iterations("closure"):
        optimizer.step(lambda: weight.sum())


def failing():
    optimizer = Failing([weight])
    for _ in iterations("failing"):
        try:
            optimizer.step(fails=True)
        except KeyError:
            optimizer.step(fails=False)


stepping("one", SGD([weight]))
stepping("two", SGD([weight]), SGD([weight]))
stepping("subclass", Subclass([weight]))
stepping("wrapped", Lookahead(SGD([weight])))
stepping("unpickled", pickle.loads(pickle.dumps(SGD([weight]))))
scaled()
with_closure()
failing()
idle = SGD([weight])
stepping("beside-idle", SGD([weight]), SGD([weight]))
lasting = SGD([weight])
for _ in iterations("beside-fleeting"):
    SGD([weight]).step()
    lasting.step()
