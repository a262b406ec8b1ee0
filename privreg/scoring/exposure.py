"""The most exposed members. The list names people, so it stays with the data and is never evidence."""

import csv
import io

import numpy as np

from privreg.contracts.scores import Scores
from privreg.evaluation.roc import Floats, Roc

MOST_EXPOSED = 100
_LOWER_IN_MEMBERS = ("entropy", "loss", "modified_entropy", "pretrained_ratio", "zlib_ratio")


def as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "'")) else cell


def exposed_records(scores: Scores) -> bytes:
    """Audited members, ranked by the signal that finds the most of them at 1% FPR."""
    ordinary = np.flatnonzero(np.ones_like(scores.is_member) if scores.is_canary is None else ~scores.is_canary)
    is_member = scores.is_member[ordinary]
    signals = {name: v[ordinary] * (-1 if name in _LOWER_IN_MEMBERS else 1) for name, v in scores.signals.items()}

    def strength(values: Floats) -> tuple[int, float]:
        roc = Roc.of(values, is_member)
        return int(roc.tp[roc.fp <= 0.01 * roc.non_members].max()), roc.auc

    best = max(signals, key=lambda name: strength(signals[name]))
    values, outsiders = signals[best], np.sort(signals[best][~is_member])
    members = np.flatnonzero(is_member)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["rank", "sample_id", "signal", "non_members_as_suspicious", "non_members"])
    for rank, place in enumerate(members[np.argsort(-values[members], kind="stable")][:MOST_EXPOSED], start=1):
        rivals = len(outsiders) - np.searchsorted(outsiders, values[place])
        writer.writerow([rank, as_text(scores.ids[ordinary[place]].as_py()), best, rivals, len(outsiders)])
    return text.getvalue().encode()
