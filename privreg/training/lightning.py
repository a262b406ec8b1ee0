"""A team's loop under Lightning.

def train(loop):
    privreg.training.lightning.fit(Module(loop), gradient_clip_val=1.0)
"""

import logging
from collections.abc import Sequence
from typing import Any

from lightning import pytorch as lightning
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from torch import Tensor

from privreg.errors import InputError
from privreg.training.feed import Tensors
from privreg.training.own_loop import Loop

_FILE = "last.ckpt"


class Module(lightning.LightningModule):
    """Override `configure_optimizers`, or any hook. A `training_step` of your own must use `self.loop.loss`."""

    def __init__(self, loop: Loop) -> None:
        super().__init__()
        self.loop, self.model = loop, loop.module

    def training_step(self, batch: Tensors, batch_idx: int) -> Tensor:
        return self.loop.loss(batch)

    def configure_optimizers(self) -> Any:
        optimizer, schedule = self.loop.optimizers()
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


class _Epochs(lightning.Callback):
    def __init__(self, loop: Loop) -> None:
        self.loop = loop

    def on_train_epoch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        trainer.should_stop |= self.loop.end_epoch()
        if self.loop.checkpoint_is_due:
            trainer.save_checkpoint(self.loop.checkpoints / _FILE, weights_only=False)
            self.loop.keep_checkpoint()


def fit(module: Module, *, callbacks: Sequence[lightning.Callback] = (), **arguments: Any) -> lightning.Trainer:
    """Train, or resume. `arguments` are those of Lightning's `Trainer`, less the ones that the approval decides."""
    loop = module.loop
    if loop.recipe.precision == "fp16":
        raise InputError("training.precision: under Lightning it must be fp32 or bf16")
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    quiet: dict[str, Any] = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator=loop.device.type,
        devices=1,
        plugins=[LightningEnvironment()],
        max_epochs=loop.epochs,
        default_root_dir=loop.checkpoints,
        enable_checkpointing=False,
        callbacks=[*callbacks, _Epochs(loop)],
        **quiet | arguments,
    )
    trainer.fit(module, loop.batches, ckpt_path=loop.checkpoints / _FILE if loop.epoch else None, weights_only=True)
    return trainer
