"""A training script that knows nothing of autoprof. Its arguments are ways to start workers."""

import os
import sys

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(20, 8)
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(8, 20)

    def forward(self, tokens):
        return self.head(self.encoder(self.embed(tokens)))


def main():
    torch.manual_seed(0)
    model = Tagger()
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)
    data = TensorDataset(torch.randint(20, (8, 5)))
    for start in sys.argv[1:]:
        workers = {} if start == "none" else {"num_workers": 1, "multiprocessing_context": start}
        for (tokens,) in DataLoader(data, batch_size=2, **workers):
            optimizer.zero_grad()
            loss = nn.CrossEntropyLoss()(model(tokens).flatten(0, 1), tokens.flatten())
            loss.backward()
            optimizer.step()
            schedule.step()
    if "RANK" in os.environ:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
