"""The positive control for outputs that privreg did not ask for itself.

Predictions that slipped against their ids look perfectly private, and two files that slipped alike agree with each
other. So they are held against what the data says of each id: its label, and its features.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestRegressor

from privreg.data.corpus import Corpus
from privreg.data.predictions import Predictions
from privreg.data.split import TRAINED, Rows, Split
from privreg.evaluation.controls import is_flat
from privreg.evaluation.roc import Floats, Ints, Mask, Roc
from privreg.scoring.features import raw_features

# In standard errors. Chance gets this far about once in 700 times, and about three times in a million.
_SHOWN, _BEYOND_CHANCE = 3.0, 4.5
_STRETCHES = 10
_SHIFTS = (0, -1, 1, -2, 2, -3, 3)
_MOST_WITNESSED = 3000
_MOST_OUTPUTS = 20
# A stretch that slipped loses all of the file's skill. One that is only harder keeps much of it.
_LOST = 0.7


def _truth(corpus: Corpus, rows: Rows) -> Floats:
    if corpus.values is None:
        return (corpus.labels[rows, None] == np.arange(len(corpus.classes))).astype(np.float64)
    return corpus.values[rows]


def _answers(corpus: Corpus, outputs: Floats) -> Floats:
    if corpus.task == "regression":
        return outputs
    return expit(outputs) if corpus.task == "multilabel" else softmax(outputs, axis=1)


def _kinds(corpus: Corpus, truth: Floats) -> Ints:
    """A number that rows with the same label, or nearly, share."""
    if corpus.task == "regression":
        return (20 * rankdata(truth[:, 0]) / (len(truth) + 1)).astype(np.int64)
    return np.unique(truth, axis=0, return_inverse=True)[1].ravel()


def _errors_above_zero(values: Floats) -> float:
    return float(values.sum() / max(math.sqrt(np.square(values).sum()), 1e-300))


def _skill(corpus: Corpus, answers: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """For each row, how far its answer leans towards its label, which a slip makes 0 on average, and how bold it is."""
    scale = np.maximum(truth.std(axis=0), 1e-300) if corpus.task == "regression" else 1
    leaning, deserved = ((each - each.mean(axis=0)) / scale for each in (answers, truth))
    return (leaning * deserved).sum(axis=1), np.square(leaning).sum(axis=1)


def _has_slipped_stretch(skill: Floats, boldness: Floats, kinds: Ints) -> bool:
    """A file may be sorted by label or by answer, so a stretch must fall short of what is expected by each."""
    by_label = (np.bincount(kinds, skill) / np.maximum(np.bincount(kinds), 1))[kinds]
    by_answer = boldness * skill.sum() / max(boldness.sum(), 1e-300)
    return any(
        all(
            skill[part].sum() < (1 - _LOST) * expected[part].sum()
            and (expected - skill)[part].sum() > _BEYOND_CHANCE * (skill - expected).std() * math.sqrt(len(part))
            for expected in (by_label, by_answer)
        )
        for count in (2, _STRETCHES)
        for part in np.array_split(np.arange(len(skill)), count)
    )


def _follows_features(corpus: Corpus, rows: Rows, answers: list[Floats], is_member: Mask) -> bool:
    """Of two rows with one label, a forest of our own should favour the one that the model does.

    This sees a slip among rows that are sorted by label. Where the forest learns little, it has no say.
    `answers` are the rows' own, then those of their neighbours in the file.
    """
    truth = _truth(corpus, rows)
    kept = np.argsort(-truth.std(axis=0), kind="stable")[:_MOST_OUTPUTS]
    features = raw_features(corpus, rows)[:, : -1 if corpus.values is None else -truth.shape[1]]
    forest = RandomForestRegressor(40, max_features="sqrt", min_samples_leaf=3, oob_score=True, random_state=0)
    truth = truth[:, kept]
    witness = forest.fit(features, truth if len(kept) > 1 else truth[:, 0]).oob_prediction_.reshape(truth.shape)
    order = np.lexsort([*truth.T[::-1], is_member])[: len(rows) // 2 * 2]

    def favour(values: Floats) -> Floats:
        own = (values * truth).sum(axis=1, keepdims=True) if corpus.task == "classification" else values
        ranks = rankdata(own, axis=0)[order]
        return ranks[::2] - ranks[1::2]

    alike, *shifted = ((favour(each[:, kept]) * favour(witness)).sum(axis=1) for each in answers)
    # Neighbours in a file may be so similar that a slip keeps some of the likeness. Undoing it then gives more.
    if any(min(_errors_above_zero(each), _errors_above_zero(each - alike)) > _SHOWN for each in shifted):
        return False
    # A model that is all but always certain has no favourites.
    return forest.oob_score_ < 0.1 or (alike != 0).mean() < 0.1 or _errors_above_zero(alike) > _SHOWN


def slip_problems(predictions: Predictions, split: Split, needed: Rows, *, features: bool) -> Iterator[str]:
    corpus, used = split.corpus, np.isin(predictions.rows, needed)
    rows, answers = predictions.rows[used], _answers(corpus, predictions.outputs[used])
    truth, is_member = _truth(corpus, rows), np.isin(split.role[rows], TRAINED)
    for group, part in (("members", is_member), ("non-members", ~is_member)):
        skill, boldness = _skill(corpus, answers[part], truth[part])
        if _errors_above_zero(skill) < _SHOWN:
            yield f"{predictions.name}: its predictions for {group} are unrelated to the labels of their ids"
            return
        if _has_slipped_stretch(skill, boldness, _kinds(corpus, truth[part])):
            yield f"{predictions.name}: in one stretch of it, predictions for {group} do not fit their ids' labels"
            return
    # By id's row and not the file's, so that the file's order cannot change the outcome.
    some = np.argsort(rows)[np.random.default_rng(0).permutation(len(rows))[:_MOST_WITNESSED]]
    places = np.flatnonzero(used)[some]
    nearby = [_answers(corpus, predictions.outputs[(places + shift) % len(used)]) for shift in _SHIFTS]
    if features and not _follows_features(corpus, rows[some], nearby, is_member[some]):
        yield f"{predictions.name}: among rows with one label, its predictions do not follow their ids' features"


def reference_problems(
    margin: Floats, is_member: Mask, margins: Floats, is_in: Mask, names: list[str]
) -> Iterator[str]:
    """A reference trained on its own rows favours them about as much as the attacked model does its members."""
    if len(np.unique(margins, axis=0)) < len(margins) or (margins == margin).all(axis=1).any():
        yield f"{names[0]} to {names[-1]}: two of these, or one and the attacked model, give the same predictions"
        return
    lead, error = Roc.of(margin, is_member).auc - 0.5, 1 / math.sqrt(3 * len(margin))
    leads = np.array([Roc.of(own, rows).auc - 0.5 for own, rows in zip(margins, is_in, strict=True)])
    # A pair's difference cancels how hard each record is, so it shows at once if their rows were swapped.
    swapped = [
        _errors_above_zero(np.sign(a - b) * (2 * rows - 1))
        for a, b, rows in zip(margins[::2], margins[1::2], is_in[::2], strict=True)
    ]
    wrong = (leads < lead / 2 - _BEYOND_CHANCE * error) | (np.repeat(swapped, 2) < -_BEYOND_CHANCE)
    if leads.mean() < (lead - _BEYOND_CHANCE * error) / 2:
        wrong[:] = True
    wrong |= [is_flat(own) and not is_flat(margin) for own in margins]
    if wrong.any():
        shown = ", ".join(np.array(names)[wrong][:3]) + f" and {wrong.sum() - 3} more" * bool(wrong.sum() > 3)
        yield f"{shown}: does not favour its listed rows as the attacked model favours its members"
