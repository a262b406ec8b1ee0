"""The rows that a search may use, dealt again among themselves.

They are copied out, so nothing that follows can reach a row on which the gate will judge.
"""

from dataclasses import replace

import numpy as np

from privreg.contracts.job import Holdout
from privreg.contracts.policy import PolicyV1
from privreg.contracts.search import RowCounts
from privreg.data.corpus import Codes, Corpus
from privreg.data.inputs import TEXT, spool
from privreg.data.split import CANARIES, TRAINED, Role, Rows, Split, make_split
from privreg.errors import InputError
from privreg.evaluation.partition import is_test_row, smaller_class

FEWEST_NON_MEMBERS = 30
_FEWEST_OF_A_ROLE = 20
# Each record that is held out makes the attack's figures surer, and the model less like the gate's.
_MOST = {"non_members": 0.3, "population": 0.05, "validation": 0.05, "canaries": 0.1}


def _test_rows(gate: Split, policy: PolicyV1) -> Rows:
    audited = gate.one_row_each(Role.AUDITED_MEMBER, Role.NON_MEMBER)
    return audited[is_test_row((gate.corpus.ids[row] for row in audited), policy.split_salt, policy.test_fraction)]


def gate_rows(gate: Split, policy: PolicyV1) -> RowCounts:
    return RowCounts(
        training=len(gate.rows(*TRAINED)),
        tested=smaller_class(gate.role[_test_rows(gate, policy)] == Role.AUDITED_MEMBER),
        utility=len(gate.one_row_each(Role.UTILITY)),
        canaries=len(gate.one_row_each(*CANARIES)),
    )


def free_rows(gate: Split, policy: PolicyV1) -> Rows:
    """All but the records that the gate judges on, and rows that the team's own split holds out."""
    judged = gate.record[np.r_[_test_rows(gate, policy), gate.rows(Role.UTILITY, *CANARIES)]]
    return np.flatnonzero(~np.isin(gate.record, judged) & (gate.role != Role.UNUSED))


def _present(names: dict[str, list[str]], codes: Codes) -> tuple[dict[str, list[str]], Codes]:
    """Each column with only the names that occur in it."""
    kept, codes = {}, codes.copy()
    for (column, values), cells in zip(names.items(), codes.T, strict=True):
        used, cells[:] = np.unique(cells, return_inverse=True)
        kept[column] = [values[code] for code in used]
    return kept, codes


def _only(corpus: Corpus, rows: Rows) -> Corpus:
    categories, category_codes = _present(corpus.categories, corpus.category_codes[rows])
    slices, slice_codes = _present(corpus.slices, corpus.slice_codes[rows])
    classes, labels = _present({"": corpus.classes or [""]}, corpus.labels[rows, None])
    people = np.unique(np.r_[-1, corpus.people[rows]], return_inverse=True)[1][1:] - 1
    if inputs := corpus.inputs:
        read = inputs.texts if inputs.dtype == TEXT else inputs.arrays
        each = (read(row)[0] for row in rows[:, None])
        inputs = spool(each, "the data", max_tokens=inputs.shape[0], is_tokens=inputs.is_tokens)
    return replace(
        corpus,
        ids=[corpus.ids[row] for row in rows],
        numbers=corpus.numbers[rows],
        categories=categories,
        category_codes=category_codes,
        classes=classes[""] if corpus.task == "classification" else corpus.classes,
        labels=labels[:, 0],
        people=people.astype(np.int32),
        slices=slices,
        slice_codes=slice_codes,
        values=None if corpus.values is None else corpus.values[rows],
        sides=None,
        inputs=inputs,
    )


def inner_split(gate: Split, policy: PolicyV1) -> Split:
    """It has no utility rows: its non-members and its population serve as those too."""
    rows, plan = free_rows(gate, policy), policy.attack_plan
    records = len(np.unique(gate.record[rows]))

    def share(role: str, wanted: int) -> int:
        return min(wanted, max(int(_MOST[role] * records), _FEWEST_OF_A_ROLE))

    population = share("population", len(gate.one_row_each(Role.POPULATION)))
    validation = share("validation", len(gate.one_row_each(Role.VALIDATION)))
    canaries = share("canaries", plan.canaries)
    left = records - population - validation - canaries
    # A model that trained on more records than the gate's would look more private than it.
    surplus = left - len(gate.one_row_each(*TRAINED))
    non_members = min(max(share("non_members", gate_rows(gate, policy).tested), surplus), left // 2)
    if non_members < FEWEST_NON_MEMBERS:
        raise InputError(
            f"the gate's test rows, utility rows and canaries leave {records:,} records, too few to search on",
            "Add rows, or lower the numbers under holdout or statistics.test_fraction.",
        )
    holdout = Holdout(non_members=non_members, utility=0, population=population, validation=validation)
    return make_split(_only(gate.corpus, rows), holdout, canaries, plan.canary_kind)
