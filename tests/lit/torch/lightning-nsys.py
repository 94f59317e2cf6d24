# Under the real Nsight Systems, the callback brackets its steps, and operators are NVTX ranges.
#
# REQUIRES: pytorch, nsys, sqlite
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env TMPDIR=%t PYTHONPATH=%S/Inputs:$PYTHONPATH %nsys profile --trace=nvtx --sample=none \
# RUN:   --cpuctxsw=none --export=sqlite --capture-range=nvtx --nvtx-capture=window@autoprof \
# RUN:   --capture-range-end=stop -o job %pytorch-python %s
# RUN: %python %S/../nvtx/Inputs/nsys_ranges.py job.sqlite \
# RUN:   | FileCheck %s --implicit-check-not=aten::addmm --implicit-check-not='[train]'
# RUN: test -e finished && not test -e autoprof-out
#
# CHECK: autoprof: [window]
# CHECK: autoprof: [train] 3
# CHECK: aten::addmm{{.*}}[4, 8]
# CHECK: AddmmBackward0
# CHECK: autoprof: [train] 4
# CHECK: aten::addmm{{.*}}[4, 8]
# CHECK: AddmmBackward0

from pathlib import Path

import autoprof
import pytorch_lightning as pl
from lightning_job import QUIET, Steps, batches


class Model(Steps, pl.LightningModule):
    pass


callback = autoprof.lightning.Callback(start_step=3, end_step=4, gen_shape=True)
pl.Trainer(max_epochs=1, callbacks=callback, **QUIET).fit(Model(), batches(8))
Path("finished").touch()
