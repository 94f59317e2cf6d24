"""Scripts whose steps are not simply their optimizer's. The argument chooses one."""

import sys

import torch

model = torch.nn.Linear(2, 2)


def infers():
    for _ in range(4):
        model(torch.ones(2))


def marks():
    import autoprof

    optimizer = torch.optim.SGD(model.parameters())
    optimizer.step()
    optimizer.step()
    for number in range(4):
        with autoprof.step():
            autoprof.mark(f"iteration {number}")
            optimizer.step()
            optimizer.step()


def trains(rank):
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(2):
        model(torch.ones(2))
        optimizer.step()


def spawns():
    torch.multiprocessing.spawn(trains)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
