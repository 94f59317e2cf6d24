# Under Lightning's own launchers, each rank knows its number and all save into one folder.
#
# REQUIRES: pytorch
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: export PYTHONPATH=%S/Inputs:$PYTHONPATH GLOO_SOCKET_IFNAME=lo
# RUN: %pytorch-python %s
# RUN: ls ddp/*/*/*.gz ddp-callback/*/*/*.gz ddp_spawn/*/*/*.gz | FileCheck %s
# RUN: %autoprof report ddp | FileCheck %s --check-prefix=JOB
# RUN: %autoprof report ddp_spawn | FileCheck %s --check-prefix=JOB
#
# CHECK:      ddp-callback/{{.*}}-train-1/rank1.
# CHECK-NEXT: [[FOLDER:ddp/.*-train-2]]/rank0.
# CHECK-NEXT: [[FOLDER]]/rank1.
# CHECK-NEXT: [[FOLDER:ddp_spawn/.*-train-2]]/rank0.
# CHECK-NEXT: [[FOLDER]]/rank1.
# CHECK-NOT:  rank
#
# JOB: steps 2-4 of "train", {{.*}} ranks 0-1

import os

import autoprof
import lightning.pytorch as pl
from lightning_job import QUIET, Steps, batches


class Model(Steps, pl.LightningModule):
    pass


def fit(strategy, **arguments):
    trainer = pl.Trainer(strategy=strategy, devices=2, max_epochs=1, **QUIET, **arguments)
    trainer.fit(Model(), batches(12))


if __name__ == "__main__":
    # The launcher of ddp runs this script again for rank 1.
    if "LOCAL_RANK" not in os.environ:
        fit("ddp_spawn", profiler=autoprof.lightning.Profiler("ddp_spawn"))
    fit("ddp", profiler=autoprof.lightning.Profiler("ddp"))
    fit("ddp", callbacks=autoprof.lightning.Callback(1, 2, ranks=[1], trace_dir="ddp-callback"))
