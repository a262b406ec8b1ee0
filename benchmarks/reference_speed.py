"""16 references on Location30, trained and scored, against Privacy Meter's own loader, trainer and signal code.

Both train a 446-128-30 MLP in float32 on the same rows, for 20 epochs in batches of 256, on all cores. Privacy Meter is
given the quicker of its default loader workers and none, and is spared its test pass after each epoch. Its RMIA then
attacks one model with each set of references. Exits 1 below 5x, or if privreg's references make the weaker attack.

    python benchmarks/reference_speed.py --privacy-meter CHECKOUT --data ../shared/data
"""

import argparse
import contextlib
import io
import multiprocessing
import runpy
import sys
import tempfile
import warnings
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import torch
from scipy.special import expit
from timing import row, show, timed
from workloads import trainer_of

import privreg
from privreg.data.split import AUDITED, TRAINED, Role
from privreg.evaluation.roc import Roc
from privreg.project.draft import draft_approval
from privreg.scoring.queries import Queries
from privreg.training.model import Model
from privreg.training.modules import mlp_module
from privreg.training.references import reference_membership, train_references

TARGET, AUC_TOLERANCE = 5, 0.01
RECIPE = {"hidden": [128], "batch_size": 256, "learning_rate": 0.003, "class_weights": "none"}
# Its schedule multiplies the rate by 0.071 on average, and privreg's by 0.5.
_PEER_RATE = 7 * RECIPE["learning_rate"]


def rmia_scores(checkout, audited, population, is_in):
    """Privacy Meter's scores at each `a`. Chances are (models, records), with the attacked model first."""
    rmia = runpy.run_path(str(checkout / "attacks.py"))["run_rmia"]
    # It expects the target and a model that it never uses in the first two columns.
    signals = [np.vstack([chances[0], chances]).T for chances in (audited, population)]
    return [rmia(0, *signals, np.vstack([is_in[:2], is_in]).T, len(is_in) // 2, a) for a in np.linspace(0, 1, 11)]


def with_privreg(trainer, membership, queried):
    def keep(network):
        return {"margins": Queries(network, trainer.encoder, trainer.split).margins(queried)}

    return expit(train_references(trainer, membership, range(len(membership)), keep)["margins"])


def privacy_meter(checkout):
    """A function like `with_privreg`, which also takes the number of loader workers."""
    sys.path.insert(0, str(checkout))
    from transformers import AutoTokenizer, PreTrainedModel  # noqa: F401

    # It imports these for pictures and text. Its loader's workers inherit the stand-ins by forking.
    multiprocessing.set_start_method("fork", force=True)
    for unused in ("torchvision", "torchvision.transforms", "datasets", "trainers.fast_train"):
        sys.modules[unused] = MagicMock()
    from dataset import TabularDataset
    from dataset.utils import get_dataloader
    from get_signals import get_softmax
    from trainers.default_trainer import train

    def run(trainer, membership, queried, workers):
        split, encoder, recipe, found = trainer.split, trainer.encoder, trainer.config.recipe, []
        everything, audited = np.arange(len(split.corpus)), split.one_row_each(*AUDITED)
        x, y = encoder.inputs(split.corpus, everything)["inputs"], encoder.targets(split.corpus, everything)
        settings = {"optimizer": "Adam", "learning_rate": _PEER_RATE, "epochs": recipe.epochs}
        asked = torch.from_numpy(x[queried]), torch.from_numpy(y[queried])
        torch.manual_seed(0)
        for is_in in membership:
            own = torch.utils.data.Subset(TabularDataset(x, y), np.r_[split.rows(Role.MEMBER), audited[is_in]])
            loader = get_dataloader(own, recipe.batch_size, num_workers=workers)
            model = train(mlp_module(encoder.layer_widths(recipe.hidden)), loader, settings)
            found.append(get_softmax(model, *asked, 5000, "cpu")[:, 0])
        return np.array(found, np.float64)

    return run


def measure(checkout, data, references=16, epochs=20):
    """The row, and how far the attack with privreg's references is behind."""
    with tempfile.TemporaryDirectory() as temporary:
        project = privreg.init(Path(temporary, "location"), data=data / "location30.csv.gz", label="label")
        trainer = trainer_of(draft_approval(project), epochs=epochs, **RECIPE)
    split, peer = trainer.split, privacy_meter(checkout)
    audited = split.one_row_each(*AUDITED)
    queried, membership = (
        np.r_[audited, split.one_row_each(Role.POPULATION)],
        reference_membership(len(audited), references, 0),
    )
    network = Model.from_bytes(trainer.train().model, trainer.device).network
    target = expit(Queries(network, trainer.encoder, split).margins(queried))
    times, (ours, *_) = zip(*(timed(with_privreg, trainer, membership, queried) for _ in range(3)), strict=True)
    quiet = io.StringIO()
    with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet), warnings.catch_warnings(action="ignore"):
        # The first also pays for PyTorch's imports.
        workers = min((0, 0, 4), key=lambda count: timed(peer, trainer, membership[:1], queried, count)[0])
        seconds, theirs = timed(peer, trainer, membership, queried, workers)

    def auc(chances):
        parts = np.split(np.vstack([target, chances]), [len(audited)], axis=1)
        is_member = np.isin(split.role[audited], TRAINED)
        return max(Roc.of(scores, is_member).auc for scores in rmia_scores(checkout, *parts, membership))

    work = f"{references} references on Location30, trained and scored (RMIA's AUC {auc(ours):.3f})"
    return row(work, f"Privacy Meter ({auc(theirs):.3f})", np.median(times), seconds), auc(theirs) - auc(ours)


def compare(checkout, data, references=16, epochs=20):
    return [measure(checkout, data, references, epochs)[0]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--privacy-meter", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    options = parser.parse_args()
    result, behind = measure(options.privacy_meter, options.data)
    show([result])
    sys.exit(result.ratio < TARGET or bool(behind > AUC_TOLERANCE))


if __name__ == "__main__":
    main()
