"""A team's own training loop. It is given one object, for the baseline, the candidate and each reference alike.

def train(loop):
    optimizer = torch.optim.AdamW(loop.module.parameters(), loop.learning_rate)
    while not loop.finished:
        for batch in loop.batches:
            optimizer.zero_grad()
            loop.loss(batch).backward()
            optimizer.step()
        loop.end_epoch()
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from privreg.contracts.replay import SCRIPT
from privreg.errors import InputError
from privreg.training.checkpoints import prefixed, under
from privreg.training.feed import Tensors
from privreg.training.loop import Lesson
from privreg.training.model import as_bytes, as_tensor
from privreg.training.modules import Single
from privreg.training.optimizers import make_optimizer, make_schedule
from privreg.training.own_loop_rows import EachEpoch, OwnRows, as_dict, collate, is_same
from privreg.training.own_loop_watch import Watch
from privreg.training.streams import Stream, seed_globals, stream
from privreg.training.trainer import Trainer

"""How `training.loop` ends when it names a script that the team runs, and not a function that privreg calls."""

_EACH_EPOCH = "Train on all of loop.batches and call loop.end_epoch(), until loop.finished."


class Loop:
    """It does not say which model this is, so that one piece of code trains them all."""

    collate = staticmethod(collate)

    def __init__(self, lesson: Lesson, checkpoints: Path) -> None:
        network = lesson.network
        assert isinstance(network, Single)
        ((number, places),), recipe = lesson.rows.items(), lesson.config.recipe
        self._lesson, self._network, self.recipe = lesson, network, recipe
        self.module, self.device = network.module.train(), network.device
        self.epochs, self.batch_size, self.learning_rate = recipe.epochs, recipe.batch_size, recipe.learning_rate
        self.steps, self.epoch, self.step, self.finished = lesson.steps, 0, 0, False
        self.checkpoints = checkpoints
        """A private folder for the framework's files. After a kill, it holds what `keep_checkpoint` last found."""

        rng = stream(lesson.config.seed, Stream.OWN_CODE, number)
        self.seed = int(rng.integers(2**31))
        seed_globals(rng, self.device)

        feed, an_epoch = lesson.feed, self.steps // self.epochs
        self.dataset = OwnRows(feed, places)
        self.sampler = EachEpoch(an_epoch, self._to_come, self.dataset.indices)
        """For a `DataLoader`'s `batch_sampler`."""
        self.batches = EachEpoch(an_epoch, self._to_come, lambda places: as_dict(feed, feed[places]))

        # A loss scaler halves its scale from 2**16 until it fits, and then tries a larger one now and then.
        self._watch = Watch(self.module, str(recipe.loop), (16 + self.steps // 1000) * (recipe.precision == "fp16"))
        self._resume()
        self._order = lesson.batches(self.epoch)

    def _to_come(self) -> Sequence[Tensor]:
        if self.finished:
            self._watch.refuse("went on training after its last epoch", _EACH_EPOCH)
        if not (left := self._order[self.step - self.epoch * len(self.batches) :]):
            self._watch.refuse(f"went past the end of epoch {self.epoch + 1}", _EACH_EPOCH)
        return left

    def optimizers(self) -> tuple[torch.optim.Optimizer, Any]:
        """What `training.optimizer` and `training.schedule` name. The schedule steps once a batch."""
        optimizer = make_optimizer(self.module, self.recipe, self._network.code)
        return optimizer, make_schedule(optimizer, self.recipe, self._network.code, self.steps)

    def loss(self, batch: Tensors) -> Tensor:
        """The next batch's loss, with `training.augment`, `training.precision` and the profile's mechanism."""
        lesson, watch = self._lesson, self._watch
        watch.settle()
        signed = lesson.feed[self._to_come()[0]]
        if not is_same(batch, as_dict(lesson.feed, signed)):
            watch.refuse(
                f"step {self.step + 1} was not given this model's next rows, unchanged and in the signed order",
                "Take them from loop.batches or loop.sampler, and move any change to them to training.augment.",
            )
        if self.recipe.precision == "fp32" and torch.is_autocast_enabled(self.device.type):
            watch.refuse("uses autocast, and the approved precision is fp32", "Set training.precision.")
        lesson.seed_own_code(self.step)
        with watch.in_loss():
            loss = lesson.network.loss(signed, lesson.change(self.step), lesson.objective)
        if not loss.isfinite():
            watch.refuse(
                f"the training loss stopped being finite in epoch {self.epoch + 1}",
                "Lower training.learning_rate or profile.strength, or scale the inputs.",
            )
        watch.expect_update(loss)
        self.step += 1
        lesson.advance(self.step / self.steps)
        return loss

    def end_epoch(self) -> bool:
        """Measures the learning curve, applies early stopping, and says whether training is finished."""
        self._watch.settle()
        if self.step != (due := (self.epoch + 1) * len(self.batches)):
            self._watch.refuse(f"ended epoch {self.epoch + 1} after {self.step} steps, not {due}", _EACH_EPOCH)
        self.epoch += 1
        self.finished = self._lesson.end_epoch(self.epoch) or self.epoch == self.epochs
        self._order = self._lesson.batches(self.epoch)
        self.module.train()
        return self.finished

    @property
    def checkpoint_is_due(self) -> bool:
        return not self.finished and self._lesson.checkpoint.is_due()

    def keep_checkpoint(self) -> None:
        """Between epochs: move the files in `checkpoints` to the cache, as one entry that a kill cannot tear."""
        lesson, folder = self._lesson, self.checkpoints
        if self.finished or self.step != self.epoch * len(self.batches):
            self._watch.refuse("kept a checkpoint that is not between two epochs", "Ask loop.checkpoint_is_due.")
        paths = filter(Path.is_file, folder.rglob("*"))
        files = {path.relative_to(folder).as_posix(): as_tensor(path.read_bytes()) for path in paths}
        at = {"epoch": torch.tensor(self.epoch), "sample": self._watch.sample, "skips": torch.tensor(self._watch.skips)}
        at |= {"curve": lesson.curve.points} if lesson.curve else {}
        lesson.checkpoint.save(
            prefixed(files=files, at=at, stopping=lesson.stopping.state() if lesson.stopping else {})
        )
        shutil.rmtree(folder)
        folder.mkdir(mode=0o700)

    def _resume(self) -> None:
        lesson = self._lesson
        if (saved := lesson.checkpoint.load()) is None:
            return
        for name, data in under("files", saved).items():
            if not (file := self.checkpoints / name).resolve().is_relative_to(self.checkpoints.resolve()):
                raise InputError("a checkpoint names a file outside its folder", "Delete the cache.")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(as_bytes(data))
        self._watch.sample, self._watch.skips = saved["at:sample"], int(saved["at:skips"])
        self.epoch = int(saved["at:epoch"])
        self.step = self.epoch * len(self.batches)
        if lesson.stopping:
            lesson.stopping.restore(under("stopping", saved))
        if lesson.curve:
            lesson.curve.points = saved["at:curve"]


@contextmanager
def lent(lesson: Lesson) -> Iterator[Loop]:
    """If the block ends with no error, the lesson was taught as its record will say."""
    if lesson.config.recipe.processes > 1:
        raise InputError("training.loop: runs in one process", "Set training.processes to 1.")
    with tempfile.TemporaryDirectory(prefix="privreg-checkpoints-") as folder:
        loop = Loop(lesson, Path(folder))
        with (watch := loop._watch).watching():
            yield loop
    # Lightning hands its module back on the CPU.
    loop.module.to(loop.device)
    watch.settle()
    if not loop.finished:
        took = f"took {loop.step} of its {loop.steps} steps through loop.loss"
        watch.refuse(f"{took}, and ended {loop.epoch} of its {loop.epochs} epochs", _EACH_EPOCH)
    lesson.end()


def fit_own(lesson: Lesson, trainer: Trainer) -> None:
    name = trainer.config.recipe.loop
    assert trainer.code and name
    if name.endswith(SCRIPT):
        raise InputError(
            f"training.loop: {name} is a script, which privreg cannot call to train a model or a reference",
            "Run it for each side and use `privreg score`, or name a function that takes the loop.",
        )
    with lent(lesson) as loop:
        trainer.code.call(name, loop)
