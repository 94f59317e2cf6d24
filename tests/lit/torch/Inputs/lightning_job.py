"""A small job for either of Lightning's packages, and ways to look at its traces."""

import torch
import traces

QUIET = {
    "accelerator": "cpu",
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "enable_progress_bar": False,
    "logger": False,
}


class Steps:
    """The methods of a LightningModule."""

    fails_at = None

    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(8, 2)

    def training_step(self, batch):
        if self.global_step == self.fails_at:
            raise ArithmeticError("planted")
        return self.head(batch).sum()

    def validation_step(self, batch):
        return self.head(batch)

    test_step = predict_step = validation_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def batches(count):
    return torch.utils.data.DataLoader(torch.ones(4 * count, 8), batch_size=4)


def steps_in(trace):
    """Its steps, with a window's own called by their kind too."""
    kind = trace.info["window"]["step_kind"]
    steps = [one for one in trace.slices() if one.name.rpartition("#")[2].isdigit()]
    return {
        step.name.replace("ProfilerStep", kind): step
        for step in sorted(steps, key=lambda step: step.start)
    }


def windows_in(folder):
    """The names of the steps in each window."""
    return sorted(" ".join(steps_in(trace)) for trace in traces.load_all(folder))
