"""What the contracts work out for others to rely on: which signals a plan gets, and the day that a policy ends."""

from datetime import UTC, datetime, timedelta

import pytest

from privreg.contracts.attack import PLAIN_SIGNALS, REFERENCE_SIGNALS, usable_signals
from privreg.contracts.policy import check_not_expired
from privreg.errors import PolicyError


@pytest.mark.parametrize(
    ("task", "kind", "further"),
    [
        ("classification", "table", {"vocabulary", "quantile", "label_only", "lira_per_output"}),
        ("classification", "array", {"quantile", "label_only", "lira_per_output"}),
        ("classification", "text", {"quantile"}),
        ("multilabel", "tokens", {"lira_per_output"}),
        ("regression", "array", {"quantile", "lira_per_output"}),
        ("language_model", "tokens", set()),
    ],
)
def test_a_plan_gets_every_signal_that_means_something(task, kind, further):
    assert set(usable_signals(task, kind)) == {*PLAIN_SIGNALS[task], *REFERENCE_SIGNALS} - {"lira_per_output"} | further


def test_a_policy_ends_after_its_last_day():
    check_not_expired(None)
    check_not_expired("9999-12-31")
    with pytest.raises(PolicyError, match="expired"):
        check_not_expired((datetime.now(UTC) - timedelta(days=1)).date().isoformat())
