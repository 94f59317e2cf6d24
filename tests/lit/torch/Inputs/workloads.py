"""Small models. Each function but `run` returns a function that takes one step."""

import torch
from torch import nn

STEPS = 2


def training(model, batch, optimizer):
    def step():
        optimizer.zero_grad()
        with torch.profiler.record_function("forward"):
            loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()

    return step


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    model = nn.Sequential(nn.Embedding(50, 16), nn.TransformerEncoder(layer, 2), nn.Linear(16, 50))
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    return training(model, torch.randint(50, (4, 6)), optimizer)


def convolution():
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(4, 6, 3, padding=1), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(6, 2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    return training(model, torch.randn(2, 3, 12, 12), optimizer)


def odd_inputs():
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(_context, tensor):
            return 2 * tensor

        @staticmethod
        def backward(_context, gradient):
            return 2 * gradient

    def step():
        leaf = torch.ones(3, requires_grad=True)
        Twice.apply(leaf).sum().backward()
        for count in (1, 30, 31):
            torch.cat([leaf] * count)
        torch.ones([1] * 31)
        for scalar in (True, -3, 0.1, 1e-20, 1e30, float("inf"), 1 - 2j):
            torch.full((2,), scalar)
        for dtype in (torch.bfloat16, torch.float16, torch.uint8, torch.complex64):
            torch.zeros(0, 2, dtype=dtype).neg()
        leaf[torch.tensor([0, 2])]
        leaf.detach().to_sparse().mul(2)
        with torch.profiler.record_function("a caught error"), torch.no_grad():
            try:
                torch.mm(leaf, leaf)
            except RuntimeError:
                leaf.neg()

    return step


def generation(folder):
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder)
    prompt = torch.tensor([[464, 1708, 318]])
    return lambda: model.generate(
        prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=2, pad_token_id=0
    )


def run(step):
    torch.manual_seed(0)
    for _ in range(STEPS):
        step()
