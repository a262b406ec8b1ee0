"""Signals that need only the attacked model's outputs. All are in float64."""

import math

import numpy as np
from scipy.special import log_softmax

from privreg.data.encoder import UNKNOWN_CLASS
from privreg.evaluation.roc import Floats, Ints, Mask

FLOOR = 1e-30
LOWEST_MARGIN = math.log(FLOOR)


def _is_label(targets: Ints, classes: int) -> Mask:
    return targets[:, None] == np.arange(classes)


def margin(logits: Floats, targets: Ints) -> Floats:
    """The label's logit minus the log-sum-exp of the others: the log-odds of its probability."""
    is_label = _is_label(targets, logits.shape[-1])
    own = logits[..., np.arange(len(targets)), targets]
    # scipy's logsumexp is several times slower, for cases that logits do not have.
    others = np.where(is_label, -np.inf, logits)
    others -= (largest := others.max(axis=-1, keepdims=True))
    margins = own - largest[..., 0] - np.log(np.exp(others, out=others).sum(axis=-1))
    return np.where(targets == UNKNOWN_CLASS, LOWEST_MARGIN, margins)


def _log(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, FLOOR))


def probability_signals(probabilities: Floats, targets: Ints) -> dict[str, Floats]:
    is_label = _is_label(targets, probabilities.shape[1])
    confidence = (probabilities * is_label).sum(axis=1)
    others = (probabilities * _log(1 - probabilities) * ~is_label).sum(axis=1)
    return {
        "confidence": confidence,
        "correctness": (probabilities.argmax(axis=1) == targets).astype(np.float64),
        "entropy": -(probabilities * _log(probabilities)).sum(axis=1),
        "loss": -_log(confidence),
        "modified_entropy": -(1 - confidence) * _log(confidence) - others,
    }


def output_signals(logits: Floats, targets: Ints) -> dict[str, Floats]:
    return {**probability_signals(np.exp(log_softmax(logits, axis=1)), targets), "margin": margin(logits, targets)}
