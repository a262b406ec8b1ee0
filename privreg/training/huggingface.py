"""A team's loop under the Hugging Face Trainer.

def train(loop):
    privreg.training.huggingface.Trainer(loop, warmup_steps=20).train()
"""

from collections.abc import Sequence
from typing import Any

import transformers
from torch import Tensor

from privreg.errors import InputError
from privreg.training.feed import Tensors
from privreg.training.network import SCHEDULES
from privreg.training.own_loop import Loop


class _Epochs(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, loop: Loop) -> None:
        self.loop = loop

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop |= self.loop.end_epoch()
        control.should_save = self.loop.checkpoint_is_due

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.loop.keep_checkpoint()


class Trainer(transformers.Trainer):  # type: ignore[misc]
    def __init__(self, loop: Loop, *, callbacks: Sequence[Any] = (), **arguments: Any) -> None:
        """`arguments` are `TrainingArguments`, less the ones that the approval decides."""
        self.loop, recipe = loop, loop.recipe
        if recipe.precision == "fp16":
            raise InputError("training.precision: under the Hugging Face Trainer it must be fp32 or bf16")
        # With no weight decay, the Trainer's AdamW is Adam, and it knows the built-in schedules by their names.
        built_in = recipe.optimizer == "adam" and recipe.schedule in SCHEDULES
        defaults = {"report_to": "none", "logging_strategy": "no", "disable_tqdm": True}
        defaults |= {"lr_scheduler_type": recipe.schedule} if built_in else {}
        settings = transformers.TrainingArguments(
            output_dir=str(loop.checkpoints),
            num_train_epochs=loop.epochs,
            per_device_train_batch_size=loop.batch_size,
            learning_rate=loop.learning_rate,
            seed=loop.seed,
            use_cpu=loop.device.type == "cpu",
            fp16=False,
            bf16=False,
            save_strategy="no",
            **defaults | arguments,
        )
        super().__init__(
            loop.module,
            settings,
            train_dataset=loop.dataset,
            callbacks=[*callbacks, _Epochs(loop)],
            optimizers=(None, None) if built_in else loop.optimizers(),
        )
        self.remove_callback(transformers.PrinterCallback)

    def get_train_dataloader(self) -> Any:
        return self.loop.batches

    def compute_loss(self, model: Any, inputs: Tensors, *_: Any, **__: Any) -> Tensor:
        return self.loop.loss(inputs)

    def train(self) -> Any:
        """Train, or resume."""
        return super().train(resume_from_checkpoint=self.loop.epoch > 0)
