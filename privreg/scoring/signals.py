"""Every signal of an attack plan, for one model."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.attack import AttackPlan
from privreg.data.corpus import common_codes
from privreg.data.encoder import Encoder
from privreg.data.split import AUDITED, Role, Rows, Split
from privreg.evaluation.roc import Floats
from privreg.scoring.calibrated import ReferenceMargins, reference_attacks
from privreg.scoring.features import quantile_signal, raw_features
from privreg.scoring.queries import Queries
from privreg.training.network import Network
from privreg.training.references import reference_membership

VOCABULARY_DRAWS = 16


def vocabulary_signal(encoder: Encoder, split: Split, seed: int) -> Floats:
    """How many more of a record's categories the model knows than it would on average.

    Being trained on can lift a record's category into the vocabulary, and one query with the cell blanked out
    shows whether it is there. References share the model's vocabulary, so their signals cannot see this.
    """
    corpus, audited = split.corpus, split.one_row_each(*AUDITED)
    halves = reference_membership(len(audited), VOCABULARY_DRAWS, seed)
    trainings = [np.r_[split.one_row_each(Role.MEMBER), audited[half]] for half in halves]
    surprise = np.zeros(len(audited))
    for (name, values), codes in zip(corpus.categories.items(), corpus.category_codes.T, strict=True):
        known = np.isin(values, encoder.categories[name])[codes[audited]]
        surprise += known - np.mean([np.isin(codes[audited], common_codes(codes[rows])) for rows in trainings], axis=0)
    return surprise


def _features(queries: Queries, rows: Rows) -> NDArray[Any]:
    encoder, corpus = queries.encoder, queries.split.corpus
    if corpus.inputs or corpus.values is not None:
        return raw_features(corpus, rows)
    is_label = encoder.targets(corpus, rows)[:, None] == np.arange(len(encoder.classes))
    return np.hstack([*encoder.inputs(corpus, rows).values(), is_label])


def _compressed_sizes(split: Split, rows: Rows) -> Floats:
    assert split.corpus.inputs
    return np.array([len(zlib.compress(text.encode())) for text in split.corpus.inputs.texts(rows)], dtype=np.float64)


def compute_signals(
    queries: Queries, plan: AttackPlan, references: ReferenceMargins | None, initial: Callable[[], Network]
) -> dict[str, Floats]:
    """One value for each audited record, in the order of `split.one_row_each(*AUDITED)`.

    `initial` builds the model as it was before training, which for a fine-tune is the public one.
    """
    split, seed = queries.split, queries.seed
    audited, population = split.one_row_each(*AUDITED), split.one_row_each(Role.POPULATION)
    plain, known = queries.plain_signals(audited), cache(lambda: queries.margins(population)[0])
    attacks: dict[str, Callable[[], Floats]] = {
        "vocabulary": lambda: vocabulary_signal(queries.encoder, split, seed),
        "quantile": lambda: quantile_signal(
            _features(queries, audited), plain["margin"], _features(queries, population), known(), seed
        ),
        "label_only": lambda: queries.labels_kept(audited)[0],
        "zlib_ratio": lambda: plain["loss"] / _compressed_sizes(split, audited),
        "pretrained_ratio": lambda: (
            plain["loss"] / np.maximum(replace(queries, network=initial()).plain_signals(audited)["loss"], 1e-9)
        ),
    }
    if references:
        attacks |= reference_attacks(plain["margin"], known, lambda: queries.parts(audited)[0], references)
    return {name: plain[name] if name in plain else attacks[name]() for name in plan.signals}
