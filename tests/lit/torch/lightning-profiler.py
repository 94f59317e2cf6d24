# The profiler and the callback in a real Trainer, beside the PyTorchProfiler that they replace.
#
# REQUIRES: pytorch
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env PYTHONPATH=%S/Inputs:$PYTHONPATH %pytorch-python %s %autoprof

import collections
import contextlib
import json
import logging
import pickle
import socket
import subprocess
import sys
import time
import unittest
import warnings
from pathlib import Path

import autoprof
import torch
import traces
from lightning_job import QUIET, Steps, batches, steps_in, windows_in
from torch.profiler import ProfilerActivity

assert "lightning" not in sys.modules
Profiler, Callback = autoprof.lightning.Profiler, autoprof.lightning.Callback

import lightning.pytorch as pl  # noqa: E402
import pytorch_lightning  # noqa: E402
from lightning.pytorch.cli import LightningCLI  # noqa: E402

COMMAND = sys.argv.pop()
for package in "lightning.pytorch", "pytorch_lightning", "lightning_fabric":
    logging.getLogger(package).setLevel(logging.ERROR)


class Model(Steps, pl.LightningModule):
    def train_dataloader(self):
        return batches(8)


class OtherModel(Steps, pytorch_lightning.LightningModule):
    pass


def fit(profiler=None, train=8, validate=0, model=None, **arguments):
    trainer = pl.Trainer(profiler=profiler, **{"max_epochs": 1, **QUIET, **arguments})
    loader = batches(train) if isinstance(train, int) else train
    trainer.fit(model or Model(), loader, batches(validate) if validate else None)
    return trainer


def names_below(step):
    return [one.name for one in step.walk()]


class Case(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self._testMethodName).resolve()
        self.dir.mkdir()
        self.enterContext(contextlib.chdir(self.dir))
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "autoprof")


class ProfilerTest(Case):
    def test_each_kind_counts_apart_and_sanity_checks_do_not(self):
        profiler = Profiler("out")
        trainer = fit(profiler, validate=6, num_sanity_val_steps=4)
        self.assertIn("FIT Profiler Report", profiler.summary())
        self.assertRegex(profiler.summary(), r"\n\[Strategy\]\S+validation_step +3 ")
        trainer.test(Model(), batches(6), verbose=False)
        trainer.predict(Model(), batches(6))
        kinds = ["predict", "test", "train", "validate"]
        self.assertEqual(windows_in("out"), [f"{k}#2 {k}#3 {k}#4" for k in kinds])
        train, validate = traces.load_all("out")[2:]
        self.assertLess(steps_in(train)["train#4"].end, steps_in(validate)["validate#2"].start)
        for step in steps_in(train).values():
            hooks = [child.name for child in step.children]
            self.assertEqual(hooks[0], "[_TrainingEpochLoop].train_dataloader_next")
            self.assertEqual(hooks[-1], "[LightningModule]Model.on_train_batch_end")
            self.assertRegex("\n".join(names_below(step)), r"\nnn.Module: \S*head\n")

    def test_hooks_and_operators_are_those_of_pytorch_profiler(self):
        fit(pl.profilers.PyTorchProfiler("theirs", record_shapes=True))
        fit(Profiler("ours", record_shapes=True))

        def calls(events):
            return collections.Counter(
                (name, str(event["args"].get("Input Dims")) if name == "aten::addmm" else "")
                for event in events
                if (name := event["name"].removeprefix("[pl][profile]")).startswith(("[", "aten::"))
                and not name.startswith(("[pl][module]", "[memory]"))
            )

        theirs = json.loads(traces.find("theirs")[0].read_text())["traceEvents"]
        ours = calls(traces.load("ours").events)
        self.assertEqual(ours["aten::addmm", "[[2], [4, 8], [8, 2], [], []]"], 3)
        self.assertEqual(calls(theirs) - ours, {})
        self.assertEqual({name for name, _ in ours - calls(theirs) if "aten" in name}, set())

    def test_short_run_is_saved_whole(self):
        fit(Profiler("short"), train=2, validate=6)
        self.assertEqual(
            windows_in("short"), ["train#0 train#1 " + " ".join(f"validate#{n}" for n in range(6))]
        )
        self.assertEqual(len(traces.load("short").slices("aten::addmm")), 8)
        pl.Trainer(profiler=Profiler("test"), **QUIET).test(Model(), batches(2), verbose=False)
        self.assertEqual(windows_in("test"), ["test#0 test#1"])

    def test_steps_are_batches_whatever_the_loader(self):
        class Stream(torch.utils.data.IterableDataset):
            def __iter__(self):
                return iter(torch.ones(3, 4, 8))

        class Overstated(Stream):
            def __len__(self):
                return 5

        class Fetching(Model):
            def training_step(self, dataloader_iter):
                return super().training_step(next(dataloader_iter)[0])

        for name, data, model in [
            ("stream", Stream(), Model()),
            ("overstated", Overstated(), Model()),
            ("fetching", torch.ones(3, 4, 8), Fetching()),
        ]:
            loader = torch.utils.data.DataLoader(data, batch_size=None)
            fit(Profiler(name, steps="4:6"), loader, model=model, max_epochs=2)
            self.assertEqual(windows_in(name), ["train#4 train#5"], name)
            for step in steps_in(traces.load(name)).values():
                self.assertEqual(names_below(step).count("aten::addmm"), 1, name)

    def test_schedule_of_torch(self):
        once = torch.profiler.schedule(wait=1, warmup=1, active=1)
        fit(pickle.loads(pickle.dumps(Profiler("once", schedule=once))))
        self.assertEqual(windows_in("once"), ["train#2"])
        twice = torch.profiler.schedule(wait=0, warmup=1, active=2, repeat=2, skip_first=1)
        tables = []
        handlers = [
            torch.profiler.tensorboard_trace_handler("board"),
            lambda window: tables.append(window.key_averages().table(row_limit=-1)),
        ]
        ready = lambda window: [handler(window) for handler in handlers]  # noqa: E731
        fit(Profiler("twice", schedule=twice, on_trace_ready=ready))
        self.assertEqual(windows_in("twice"), ["train#2 train#3", "train#5 train#6"])
        self.assertEqual(
            [len(one.slices("aten::addmm")) for one in traces.load_all("board")], [2, 2]
        )
        self.assertEqual(["aten::addmm" in table for table in tables], [True, True])

    def test_arguments_shape_the_files(self):
        profiler = Profiler(
            filename="perf",
            export_to_chrome=False,
            export_to_flame_graph=True,
            group_by_input_shapes=True,
            row_limit=-1,
            sort_by_key="count",
            record_module_names=False,
            table_kwargs={"header": "My table"},
            activities=[ProfilerActivity.CPU],
            profile_memory=True,
        )
        fit(profiler, default_root_dir="logs")
        endings = sorted(path.name.split(".", 2)[2] for path in profiler.paths)
        self.assertEqual(endings, ["folded", "memory.pickle", "memory.txt", "summary.txt"])
        self.assertEqual({path.parent.name for path in profiler.paths}, {"perf-train-2"})
        self.assertEqual({path.parents[2] for path in profiler.paths}, {self.dir / "logs"})
        text = Path("logs/fit-perf.txt").read_text()
        self.assertEqual(text, profiler.summary())
        self.assertTrue(text.startswith("My table\n"))
        self.assertRegex(text, r"aten::addmm.*\[4, ?8\]")
        self.assertNotIn("nn.Module", text)

    def test_no_argument_is_ignored_in_silence(self):
        for arguments, message in [
            ({"sort_by_key": "speed"}, "speed"),
            ({"wait": 2}, "wait"),
            ({"port": 70000}, "70000"),
            ({"activities": [ProfilerActivity.XPU]}, "XPU"),
            ({"record_shapes": True, "shapes": False}, "the same option"),
        ]:
            self.assertRaisesRegex(ValueError, message, Profiler, **arguments)
        for arguments, message in [
            ({"with_flops": True}, "with_flops has no effect"),
            ({"table_kwargs": {"time_unit": "s"}}, "time_unit"),
        ]:
            self.assertWarnsRegex(UserWarning, message, Profiler, **arguments)
        with self.assertWarnsRegex(UserWarning, "emit_nvtx=True found no NVTX tool"):
            fit(Profiler("out", emit_nvtx=True), train=4)
        self.assertEqual(windows_in("out"), ["train#0 train#1 train#2 train#3"])
        fit(Profiler("off", enabled=False))
        self.assertFalse(Path("off").exists())

    def test_steps_of_the_process_replace_the_default(self):
        self.addCleanup(autoprof.set_options, steps=None)
        for steps, windows in [("train=6", ["train#6"]), ("off", [])]:
            autoprof.set_options(steps=steps)
            fit(Profiler(steps))
            self.assertEqual(windows_in(steps), windows)

    def test_failure_passes_through_and_saves_the_window(self):
        model, profiler = Model(), Profiler("failed")
        model.fails_at = 3
        self.assertRaisesRegex(ArithmeticError, "planted", fit, profiler, model=model)
        self.assertEqual(windows_in("failed"), ["train#2 train#3"])
        fit(Profiler("next"))
        self.assertEqual(windows_in("next"), ["train#2 train#3 train#4"])

    def test_works_without_a_trainer(self):
        profiler = Profiler("out")
        with profiler.profile("mine"):
            torch.ones(2).add(1)
        self.assertRegex(profiler.summary(), r"\nmine +1 ")
        self.assertIn("aten::add", names_below(traces.load("out").slices("mine")[0]))

    def test_port_serves_live_capture(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]

        class Client(pl.Callback):
            process = None

            def on_train_batch_end(self, trainer, *_):
                command = [COMMAND, "capture", f"127.0.0.1:{port}", "--next=2", "--dir=live"]
                self.process = self.process or subprocess.Popen(command, stdout=subprocess.DEVNULL)
                time.sleep(0.01)
                trainer.should_stop = self.process.poll() is not None

        client = Client()
        fit(Profiler("out", port=port), train=10_000, callbacks=client)
        self.assertEqual(client.process.returncode, 0)
        steps = steps_in(traces.load("live")).values()
        self.assertEqual([names_below(step).count("aten::addmm") for step in steps], [1, 1])
        self.assertEqual(windows_in("out"), [])

    def test_other_package(self):
        for name, arguments in [
            ("profiler", {"profiler": Profiler("profiler")}),
            ("callback", {"callbacks": Callback(2, 4, trace_dir="callback", quiet=True)}),
        ]:
            trainer = pytorch_lightning.Trainer(max_epochs=1, **QUIET, **arguments)
            trainer.fit(OtherModel(), batches(6))
            self.assertEqual(windows_in(name), ["train#2 train#3 train#4"])


class CallbackTest(Case):
    def run_cli(self, trainer):
        Path("job.yaml").write_text(json.dumps({"trainer": {"max_epochs": 1, **QUIET, **trainer}}))
        LightningCLI(Model, args=["fit", "--config=job.yaml"], seed_everything_default=False)

    def test_yaml_builds_both(self):
        callback = {
            "class_path": "autoprof.lightning.Callback",
            "init_args": {"start_step": 3, "end_step": 4, "ranks": [0], "gen_shape": True},
            "dict_kwargs": {"dir": "nemo", "name": "nemo", "quiet": True},
        }
        self.run_cli({"callbacks": [callback]})
        self.assertEqual(windows_in("nemo"), ["train#3 train#4"])
        trace = traces.load("nemo")
        self.assertEqual(trace.path.parent.name, "nemo-train-3")
        self.assertEqual(trace.slices("aten::addmm")[0].args["Input Dims"][1], [4, 8])
        self.assertIn("class_path: autoprof.lightning.Callback", Path("config.yaml").read_text())

        Path("config.yaml").unlink()
        init_args = {"dirpath": "out", "steps": "5:7"}
        self.run_cli(
            {"profiler": {"class_path": "autoprof.lightning.Profiler", "init_args": init_args}}
        )
        self.assertEqual(windows_in("out"), ["train#5 train#6"])

    def test_steps_are_global_across_accumulation_epochs_and_checkpoints(self):
        fit(accumulate_grad_batches=2).save_checkpoint("at-4.ckpt")
        callback = Callback(7, 8, trace_dir="out", quiet=True)
        trainer = pl.Trainer(max_epochs=3, accumulate_grad_batches=2, callbacks=callback, **QUIET)
        trainer.fit(Model(), batches(8), batches(3), ckpt_path="at-4.ckpt")
        self.assertEqual(windows_in("."), ["train#7 train#8"])
        for step in steps_in(traces.load(".")).values():
            self.assertEqual(names_below(step).count("aten::addmm"), 2)
            self.assertEqual(names_below(step).count("Optimizer.step#SGD.step"), 1)
        self.assertIn("train#8", callback.summary())

    def test_failure_saves_the_window(self):
        model = Model()
        model.fails_at = 3
        callback = Callback(2, 6, trace_dir="out", quiet=True)
        self.assertRaises(ArithmeticError, fit, model=model, callbacks=callback)
        self.assertEqual(windows_in("."), ["train#2 train#3"])

    def test_bad_arguments(self):
        self.assertRaisesRegex(ValueError, "choose no step", Callback, 5, 3)
        self.assertRaisesRegex(TypeError, "must be integers", Callback, "5", 6)
        self.assertRaisesRegex(ValueError, "gen_shapes", Callback, 5, 6, gen_shapes=True)
        self.assertRaisesRegex(ValueError, "keep one", fit, Profiler(), callbacks=Callback(5, 6))


unittest.main()
