"""privreg's deciding attack against Privacy Meter's RMIA and SACRO-ML's LiRA, on the same models and test rows.

Every attack has 16 references, trained with the attacked model's profile. Privacy Meter scores privreg's
references, which are complementary halves as its own are. SACRO-ML is run both on those and on shadow
models that it samples itself. Each peer is credited with its best setting on the test rows.

Needs `sacroml` importable and a checkout of privacytrustlab/ml_privacy_meter. Exits 1 if a peer is ahead
by more than two standard errors of the paired difference.

    python benchmarks/attack_strength.py --privacy-meter CHECKOUT --data ../shared/data [--only Location30]
"""

import argparse
import contextlib
import io
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from inprocess import run_steps
from reference_speed import rmia_scores
from sacroml.attacks import utils as sacro_utils
from sacroml.attacks.likelihood_attack import LIRAAttack
from scipy.special import expit, softmax

import privreg
from privreg.contracts.document import SIDES
from privreg.contracts.scores import read_scores
from privreg.data.split import AUDITED, TRAINED, Role
from privreg.evaluation.attackers import attack_scores
from privreg.evaluation.bounds import tpr_figure
from privreg.evaluation.partition import is_test_row
from privreg.evaluation.roc import Roc
from privreg.project.demo import demo_config, write_digits
from privreg.project.draft import draft_approval
from privreg.project.init import write_project
from privreg.scoring.queries import Queries
from privreg.steps.approval import open_approval
from privreg.steps.train import open_model, open_references, open_trainer
from privreg.training.checkpoints import Saved
from privreg.training.loop import silent

CPU = torch.device("cpu")
METRICS = {"AUC": lambda roc: roc.auc, "TPR at 1% FPR": lambda roc: tpr_figure(roc, 0.01) or 0.0}


class Shadow:
    """privreg's trainer, in the shape of the classifier that SACRO-ML expects."""

    trainer = None
    """Set on the class, since SACRO-ML pickles every shadow model."""

    def set_params(self, random_state):
        self.number = 1000 + random_state

    def fit(self, rows, targets):
        """Its "inputs" are the numbers of the table's rows."""
        feed = self.trainer.feed(rows[:, 0])
        self.network = self.trainer.teach(feed, {self.number: np.arange(len(feed))}, silent, Saved()).network

    def get_classes(self):
        return range(len(self.trainer.encoder.classes))

    def predict_proba(self, rows):
        return softmax(Queries(self.network, self.trainer.encoder, self.trainer.split).outputs(rows[:, 0])[0], axis=1)


def privacy_meter(checkout, queries, references):
    audited, population = (
        queries.margins(queries.split.one_row_each(*roles)) for roles in (AUDITED, [Role.POPULATION])
    )
    margins = np.vstack([audited, references.audited]), np.vstack([population, references.population])
    return rmia_scores(checkout, *map(expit, margins), references.is_in)


def sacro_ml(folder, trainer, queries, references):
    split, Shadow.trainer = trainer.split, trainer
    audited = split.one_row_each(*AUDITED)
    members, others = split.rows(*TRAINED), split.rows(Role.NON_MEMBER)
    rows = np.r_[members, others]
    inputs, targets = rows[:, None], trainer.encoder.targets(split.corpus, rows)
    attack = LIRAAttack(output_dir=str(folder), write_report=False, n_shadow_models=len(references.audited))
    sacro_utils.train_shadow_models(Shadow(), inputs, targets, len(members), attack.n_shadow_models, attack.shadow_path)
    place = {row: index for index, row in enumerate(rows)}
    wanted = [place[row] for row in audited]
    own = [dict(enumerate(side[index] for index in wanted)) for side in attack._get_shadow_signals(inputs, targets)]
    ours = [dict(enumerate(references.side(trained).T.tolist())) for trained in (False, True)]
    found, chances = [], softmax(queries.outputs(audited)[0], axis=1)
    for confidences in (own, ours):
        for attack.mode, attack.fix_variance in [(m, f) for m in ("offline", "online-carlini") for f in (False, True)]:
            scores, _ = attack._compute_scores(targets[wanted], chances, *confidences)
            found.append(np.array(scores)[:, 1])
    return found


def best(candidates, is_member, metric):
    return max((sign * s for s in candidates for sign in (1, -1)), key=lambda s: metric(Roc.of(s, is_member)))


def compare(name, project, folder, checkout):
    with contextlib.redirect_stdout(io.StringIO()):
        verdict = run_steps(project, folder)
    draft, behind = draft_approval(project), False
    approval, split, policy = open_approval(draft.folder, verdict.policy_sha256), draft.split, draft.policy
    for side in SIDES:
        model, _ = open_model(approval, side, folder / side, CPU)
        references, _ = open_references(approval, [folder / f"{side}_references"])
        trainer, queries = (
            open_trainer(approval, side, folder / "dataset", "cpu"),
            Queries(model.network, model.encoder, split),
        )
        scores = read_scores((folder / "evidence" / f"{side}_scores.csv").read_bytes(), side)
        test = is_test_row(scores.ids.to_pylist(), policy.split_salt, policy.test_fraction)
        is_member = scores.is_member[test]
        attacks = list(attack_scores(scores.signals, scores.is_member, ~test, policy.bootstrap_seed).values())
        peers = [
            privacy_meter(checkout, queries, references),
            sacro_ml(folder / f"{side}_sacro", trainer, queries, references),
        ]
        resamples = np.random.default_rng(0).integers(0, len(is_member), (200, len(is_member)))
        cells = []
        for metric in METRICS.values():
            ours = best(attacks, is_member, metric)
            cells.append(f"**{metric(Roc.of(ours, is_member)):.3f}**")
            for peer in peers:
                theirs = best([found[test] for found in peer], is_member, metric)
                gaps = [
                    metric(Roc.of(ours[r], is_member[r])) - metric(Roc.of(theirs[r], is_member[r])) for r in resamples
                ]
                figure, error = metric(Roc.of(theirs, is_member)), np.std(gaps)
                cells.append(f"{figure:.3f} ± {error:.3f}")
                behind |= figure - metric(Roc.of(ours, is_member)) > 2 * error
        print("|", " | ".join([f"{name}, {side}", *cells]), "|", flush=True)
    return behind


def mnist(folder, data):
    write_digits(folder / "mnist.parquet", 0)
    return write_project(folder, demo_config("input_noise", 0))


PROJECTS = {
    "MNIST": mnist,
    "Location30": lambda folder, data: privreg.init(folder, data=data / "location30.csv.gz", label="label"),
    "Adult": lambda folder, data: privreg.init(folder, data=data / "adult.csv", label="income"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--privacy-meter", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=PROJECTS)
    options = parser.parse_args()
    logging.disable(logging.INFO)
    print("| model |", *(f"{metric} | Privacy Meter | SACRO-ML |" for metric in METRICS))
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        projects = {name: PROJECTS[name](Path(temporary, name), options.data) for name in options.only or PROJECTS}
        behind = [
            compare(name, project, project.folder / "out", options.privacy_meter) for name, project in projects.items()
        ]
    sys.exit(int(any(behind)))


if __name__ == "__main__":
    main()
