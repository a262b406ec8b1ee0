"""Training one side of an approved project in a team's own script.

with privreg.open_loop("income", "candidate", out="models") as loop:
    train(loop)
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from privreg import storage
from privreg.contracts.document import Side
from privreg.contracts.replay import SCRIPT
from privreg.errors import AlreadyExistsError, InputError, PolicyError
from privreg.project.approved import check_approved
from privreg.project.config import Project, load_project
from privreg.project.draft import draft_approval
from privreg.signing.trust import load_trust
from privreg.steps import train
from privreg.steps.approval import Approval, as_side, open_approval
from privreg.training.device import choose_device
from privreg.training.learning import epochs_of
from privreg.training.loop import TARGET
from privreg.training.model import Model
from privreg.training.own_loop import Loop, lent
from privreg.training.trainer import Trained, Trainer

_OPEN = threading.Lock()


def _check_script(approval: Approval) -> None:
    """The record will say that the approved script trained the model, so it must be the one that is running."""
    name, policy = approval.job.recipe.loop or "", approval.policy
    running = Path(getattr(sys.modules["__main__"], "__file__", "script.py"))
    if not (approval.code and name.endswith(SCRIPT)):
        raise PolicyError(
            f"the approval has {name or 'the built-in loop'} train this model, and not a script",
            f"Use `privreg run`, or set training.loop to {running.stem}{SCRIPT} and approve again.",
        )
    if policy.attack_plan.references or policy.replay_required:
        raise PolicyError(
            "the policy needs references or a replay, and privreg cannot train those as a script does",
            "Name a function in training.loop and use `privreg run`. Or, for a far weaker audit, "
            "set attack.references to 0 and require_replay to false.",
        )
    file = name.removesuffix(SCRIPT).replace(".", "/") + ".py"
    if not running.is_file() or storage.read(running) != approval.code.read(file):
        raise PolicyError(f"the running script is not the approved {file}", "Run that file, with `python`.")


@contextmanager
def _trained(project: Project, side: Side, out: Path) -> Iterator[Loop]:
    if taken := [name for name in (f"{side}_model.safetensors", f"{side}_replay.json") if (out / name).exists()]:
        raise AlreadyExistsError(f"{out}: already holds {taken[0]}", "Choose another folder.")
    check_approved(draft := draft_approval(project, local=True), load_trust(project.path(project.config.trust)))
    _check_script(approval := open_approval(draft.folder, draft.policy.digest()))
    storage.make_folder(out)
    trainer = Trainer(draft.split, approval.training_config(side), choose_device(project.config.device), approval.code)
    initial, members = trainer.initial_weights_sha256, trainer.members
    lesson = trainer.lesson(trainer.feed(members), {TARGET: np.arange(len(members))})
    with lent(lesson) as loop:
        yield loop
    assert approval.code
    approval.code.check_imports()
    model = Model(lesson.network, trainer.encoder, trainer.config.outputs).to_bytes()
    learning = epochs_of(lesson.curve.points if lesson.curve else torch.zeros(0))
    train.write_model(approval, side, trainer, Trained(model, initial, lesson.steps, learning), out)


@contextmanager
def open_loop(project: storage.PathLike | Project, side: str, *, out: str | Path) -> Iterator[Loop]:
    """Verify the approval and lend its loop. A block that trains as approved leaves a model and its record in `out`."""
    if not _OPEN.acquire(blocking=False):
        raise InputError(
            "a loop is already open in this process",
            'privreg imports the script to find its functions, so open the loop under `if __name__ == "__main__":`.',
        )
    try:
        with _trained(load_project(project), as_side(side), Path(out)) as loop:
            yield loop
    finally:
        _OPEN.release()
