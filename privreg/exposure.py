"""What a caller gets of a classifier's answer. The server and the attacker are both fed from here.

answer = shape(logits, OutputPolicy(top_k=2, bands=10))
assert no_wider(served=OutputPolicy(label_only=True), judged=verdict.outputs)
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from privreg.contracts.outputs import FULL_OUTPUTS, OutputPolicy
from privreg.errors import RunError


@dataclass(frozen=True)
class Answer:
    """All that a caller may learn. Classes keep the model's order, so nothing ranks those that share a band."""

    labels: NDArray[np.int64]
    """(rows,): the likeliest class, which is never withheld."""
    probabilities: NDArray[np.float64] | None
    """(rows, classes), with NaN where a class is withheld, and not scaled up to sum to 1. None for label only."""


def shape(logits: NDArray[np.floating], policy: OutputPolicy | None) -> Answer:
    """Temperature, then top-k, then bands. No policy is full outputs."""
    policy = policy or FULL_OUTPUTS
    if not np.isfinite(logits).all():
        raise RunError("the model's outputs are not all finite")
    labels = logits.argmax(axis=1).astype(np.int64)
    if policy.label_only:
        return Answer(labels, None)
    probabilities = softmax(logits.astype(np.float64), axis=1)
    if policy.temperature != 1:
        # Not from the logits: a high temperature would bring back what full outputs round to zero.
        with np.errstate(divide="ignore"):
            probabilities = softmax(np.log(probabilities) / policy.temperature, axis=1)
    if policy.top_k:
        precedence = np.where(np.arange(logits.shape[1]) == labels[:, None], np.inf, probabilities)
        withheld = np.argsort(-precedence, axis=1, kind="stable")[:, policy.top_k :]
        np.put_along_axis(probabilities, withheld, np.nan, axis=1)
    if policy.bands:
        # Equal fractions give equal floats, so coarse edges are exactly among the fine ones.
        band = np.searchsorted(np.arange(1, policy.bands) / policy.bands, probabilities, side="right")
        probabilities = np.where(np.isnan(probabilities), np.nan, (band + 0.5) / policy.bands)
    return Answer(labels, probabilities)


def no_wider(served: OutputPolicy | None, judged: OutputPolicy | None) -> bool:
    """Whether, for any number of classes, the answer under `served` can be computed from that under `judged`."""
    served, judged = served or FULL_OUTPUTS, judged or FULL_OUTPUTS
    if served.label_only or judged.label_only:
        return served.label_only
    if not judged.top_k and not judged.bands:
        # A temperature can be undone, but one below 1 rounds small probabilities to zero.
        return judged.temperature >= 1 or served.temperature <= judged.temperature
    if served.temperature != judged.temperature:
        return False
    if judged.bands:
        # Bands do not say which of two classes is ahead, except for the label.
        return served.bands is not None and judged.bands % served.bands == 0 and served.top_k in (judged.top_k, 1)
    return served.top_k is not None and served.top_k <= (judged.top_k or 0)
