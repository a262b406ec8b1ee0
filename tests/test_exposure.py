import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax

from privreg.contracts.outputs import OutputPolicy
from privreg.errors import RunError
from privreg.exposure import no_wider, shape

LABEL_ONLY = OutputPolicy(label_only=True)
POLICIES = [LABEL_ONLY] + [
    OutputPolicy(temperature=temperature, top_k=top_k, bands=bands)
    for temperature, top_k, bands in itertools.product((0.05, 0.5, 1, 3), (None, 1, 2, 3), (None, 2, 3, 6, 10))
]
values = st.one_of(st.floats(-2000, 2000, width=32), st.floats(-4, 4, width=32), st.sampled_from([0.0, 1.0]))
logits = arrays(np.float64, st.tuples(st.integers(1, 4), st.integers(2, 6)), elements=values)


@given(logits, st.sampled_from(POLICIES))
def test_an_answer_shows_the_label_and_no_more_than_the_policy_allows(z, policy):
    before, answer = z.copy(), shape(z, policy)
    assert np.array_equal(z, before) and np.array_equal(answer.labels, z.argmax(axis=1))
    if policy.label_only:
        assert answer.probabilities is None
        return
    shown = ~np.isnan(answer.probabilities)
    assert (shown.sum(axis=1) == min(policy.top_k or 99, z.shape[1])).all()
    assert np.array_equal(answer.probabilities[np.arange(len(z)), answer.labels], np.nanmax(answer.probabilities, 1))
    if policy.bands:
        assert set(answer.probabilities[shown]) <= {(band + 0.5) / policy.bands for band in range(policy.bands)}


@given(st.integers(0, 2**32), st.sampled_from(POLICIES[1:]))
def test_it_matches_a_plain_version(seed, policy):
    z = np.random.default_rng(seed).normal(0, 2, 5)
    weights = [math.exp(value / policy.temperature) for value in z]
    expected = [weight / sum(weights) for weight in weights]
    if bands := policy.bands:
        expected = [(min(int(p * bands), bands - 1) + 0.5) / bands for p in expected]
    expected = [
        p if (z > value).sum() < (policy.top_k or 5) else math.nan for p, value in zip(expected, z, strict=True)
    ]
    np.testing.assert_allclose(shape(z[None], policy).probabilities[0], expected, rtol=1e-9)


def derived(answer, judged, served):
    """The served probabilities, from the judged answer alone."""
    p = answer.probabilities.copy()
    if served.temperature != judged.temperature:
        with np.errstate(divide="ignore"):
            p = softmax(np.log(p) * judged.temperature / served.temperature, axis=1)
    for row, label in zip(p, answer.labels, strict=True):
        others = sorted((c for c in np.flatnonzero(~np.isnan(row)) if c != label), key=lambda c: -row[c])
        row[others[(served.top_k or 99) - 1 :]] = np.nan
    return (np.minimum(np.floor(p * served.bands), served.bands - 1) + 0.5) / served.bands if served.bands else p


def test_whatever_is_no_wider_can_be_computed_from_the_judged_answer():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(40, 5)) * rng.choice([0.3, 2, 30, 2000], (40, 1))
    pairs = [(served, judged) for served in POLICIES[1:] for judged in POLICIES if no_wider(served, judged)]
    assert len(pairs) > 400
    for served, judged in pairs:
        expected = derived(shape(z, judged), judged, served)
        np.testing.assert_allclose(shape(z, served).probabilities, expected, rtol=1e-6, atol=1e-100)


def test_no_wider_is_an_order_from_label_only_up_to_full_outputs():
    below = np.array([[no_wider(served, judged) for judged in POLICIES] for served in POLICIES])
    assert below.diagonal().all() and np.array_equal(below @ below, below)
    assert all(no_wider(policy, None) and no_wider(LABEL_ONLY, policy) for policy in POLICIES)
    assert below[:, 0].sum() == 1 and not no_wider(None, LABEL_ONLY)


@pytest.mark.parametrize(
    ("served", "judged", "twins"),
    [
        ({"bands": 2, "top_k": 2}, {"bands": 2}, [[0.7, 0.2, 0.1], [0.7, 0.1, 0.2]]),
        ({"bands": 3}, {"bands": 4}, [[0.7, 0.3], [0.6, 0.4]]),
        ({"top_k": 1, "temperature": 2.0}, {"top_k": 1}, [[0.6, 0.2, 0.2], [0.6, 0.39, 0.01]]),
        ({"top_k": 2}, {"top_k": 1}, [[0.6, 0.3, 0.1], [0.6, 0.1, 0.3]]),
        ({}, {"temperature": 0.01}, [[1, 1e-5], [1, 1e-9]]),
    ],
)
def test_a_policy_that_tells_apart_what_the_judged_one_cannot_is_wider(served, judged, twins):
    def alike(policy):
        return np.allclose(*shape(np.log(twins), policy).probabilities, rtol=1e-9, atol=0, equal_nan=True)

    served, judged = OutputPolicy(**served), OutputPolicy(**judged)
    assert alike(judged) and not alike(served) and not no_wider(served, judged)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_broken_logits_do_not_pass_for_withheld_classes(bad):
    with pytest.raises(RunError):
        shape(np.array([[0.0, bad]]), None)
