"""Each task's plain signals, and what reference models are compared on. Outputs are (..., rows, outputs)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from privreg.contracts.attack import TOKEN_STATISTICS, Task
from privreg.contracts.outputs import OutputPolicy
from privreg.evaluation.roc import Floats
from privreg.exposure import shape
from privreg.scoring.outputs import FLOOR, margin, output_signals

# A residual can be tiny by chance, and its logarithm would then drown every other.
_SMALLEST_SQUARED_ERROR = 1e-6


def as_exposed(logits: Floats, policy: OutputPolicy | None) -> Floats:
    """The best that an attacker who knows the policy can rebuild of a classifier's logits from what is served."""
    if policy is None:
        return logits
    answer = shape(logits.reshape(-1, logits.shape[-1]), policy)
    is_top = answer.labels[:, None] == np.arange(logits.shape[-1])
    if (shown := answer.probabilities) is None:
        return is_top.astype(np.float64).reshape(logits.shape)
    withheld = np.isnan(shown)
    rest = (1 - np.nansum(shown, axis=1)) / np.maximum(withheld.sum(axis=1), 1)
    floor = 0.1 / policy.bands if policy.bands else 1e-300
    guess = np.clip(rest, floor, np.maximum(np.nanmin(shown, axis=1), floor))
    probabilities = np.maximum(np.where(withheld, guess[:, None], shown), floor)
    # The label breaks a tie between bands.
    return (policy.temperature * np.log(probabilities) + 1e-6 * is_top).reshape(logits.shape)


def _log_odds(loss: Floats) -> Floats:
    """Of the probability exp(-loss)."""
    return -loss - np.log(np.maximum(-np.expm1(-loss), FLOOR))


def parts_of(task: Task, outputs: Floats, targets: NDArray[Any]) -> Floats:
    """For each output, how right it is: a label's margin, or a signed residual."""
    return outputs - targets if task == "regression" else outputs * (2 * targets - 1)


def margin_of(task: Task, outputs: Floats, targets: NDArray[Any]) -> Floats:
    """The log-odds of the right answer."""
    if task == "classification":
        return margin(outputs, targets)
    if task == "language_model":
        return _log_odds(outputs[..., TOKEN_STATISTICS.index("loss")])
    parts = parts_of(task, outputs, targets)
    if task == "multilabel":
        return _log_odds(-log_expit(parts).sum(axis=-1))
    return _log_odds((np.square(parts).mean(axis=-1) + _SMALLEST_SQUARED_ERROR) / 2)


def plain_signals(task: Task, outputs: Floats, targets: NDArray[Any]) -> dict[str, Floats]:
    """For one model."""
    if task == "classification":
        return output_signals(outputs, targets)
    if task == "language_model":
        found = dict(zip(TOKEN_STATISTICS, outputs.T, strict=True))
    elif task == "multilabel":
        pairs = np.column_stack([np.zeros(outputs.size), outputs.ravel()])
        each = output_signals(pairs, targets.ravel().astype(np.int64))
        found = {name: values.reshape(outputs.shape).mean(axis=1) for name, values in each.items()}
    else:
        residuals = parts_of(task, outputs, targets)
        found = {"loss": np.square(residuals).mean(axis=1), "residual": residuals.mean(axis=1)}
    return found | {"margin": margin_of(task, outputs, targets)}
