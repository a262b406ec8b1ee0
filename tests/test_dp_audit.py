"""privreg.audit: each fault beside its corrected twin."""

import math
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from opacus import PrivacyEngine

from privreg import audit
from privreg.audit.accounting import GaussianLoss, LaplaceLoss, SampledLoss, compose
from privreg.audit.estimate import output_distributions
from privreg.audit.values import digest
from privreg.errors import InputError

DATA = np.array([0.4137, 0.5291, 0.4673, 0.5819])


@audit.primitive(value="value", sensitivity="bound", norm="l1", noise=audit.Laplace("scale"))
def laplace(value, bound, scale):
    return value + np.random.laplace(0, scale, np.shape(value) or None)


@audit.primitive(value="value", sensitivity="bound", norm="l2", noise=audit.Gaussian("scale"))
def gaussian(value, bound, scale):
    return value + scale * torch.randn_like(value)


@audit.poisson_sampler(rows="rows", rate="rate")
def sample(rows, rate):
    return np.flatnonzero(np.random.random(rows) < rate)


def total(data, low=0, high=1):
    return float(np.clip(np.nan_to_num(data), low, high).sum())


def kinds(program, data=DATA, **options):
    report = audit.run(program, data, **{"epsilon": 1.0, **options})
    assert report.passed == bool(report) == (not report.findings)
    return {finding.kind for finding in report.findings}


def bounds_from_the_data(data):
    bound = np.abs(np.nan_to_num(data)).max()
    return laplace(total(data, 0, bound), bound, bound)


def bounded(data):
    return laplace(total(data), 1, 1)


FAULTS = {
    "missing clip": ("sensitivity", lambda d: laplace(d[np.isfinite(d)].sum(), 1, 1), bounded),
    "bounds from the data": ("parameter", bounds_from_the_data, bounded),
    "budget spent twice": (
        "budget",
        lambda d: (laplace(total(d), 1, 1), laplace(len(d), 1, 1)),
        lambda d: (laplace(total(d), 1, 2), laplace(len(d), 1, 2)),
    ),
    "NaN escapes clipping": ("sensitivity", lambda d: laplace(np.clip(d, 0, 1).sum(), 1, 1), bounded),
    "too little noise": ("budget", lambda d: laplace(total(d), 1, 0.9), bounded),
    "understated sensitivity": (
        "sensitivity",
        lambda d: laplace(total(d, -2, 1), 1, 1),
        lambda d: laplace(total(d, -2, 1), 2, 2),
    ),
    "divisor from the length": ("output", lambda d: bounded(d) / len(d), lambda d: bounded(d) / 4),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_flagged_and_its_twin_passes(fault):
    kind, faulty, corrected = FAULTS[fault]
    assert kind in kinds(faulty)
    report = audit.run(corrected, DATA, epsilon=1.0)
    report.check()
    assert report.epsilon == pytest.approx(1.0)


@pytest.mark.filterwarnings("ignore:Secure RNG", "ignore:Full backward hook")
@pytest.mark.parametrize(("public_divisor", "expected"), [(None, {"output"}), (4, set())])
def test_opacus_divides_by_a_size_taken_from_the_data(public_divisor, expected):
    def step(rows):
        module = torch.nn.Linear(2, 1, bias=False)
        module, optimizer, _ = PrivacyEngine().make_private(
            module=module,
            optimizer=torch.optim.SGD(module.parameters(), lr=0.1),
            data_loader=torch.utils.data.DataLoader(torch.utils.data.TensorDataset(rows), batch_size=4),
            noise_multiplier=5.0,
            max_grad_norm=1.0,
        )
        optimizer.expected_batch_size = public_divisor or optimizer.expected_batch_size
        (weight,) = optimizer.params
        optimizer.add_noise = lambda: setattr(weight, "grad", gaussian(weight.summed_grad, 1.0, 5.0))
        module(rows.nan_to_num().clamp(-9, 9)).mean().backward()
        optimizer.step()
        return weight

    assert kinds(step, torch.linspace(-1, 1, 16).view(8, 2), delta=1e-5) == expected


def branches(data):
    return bounded(data) if len(data) % 2 else laplace(total(data), 1, 1)


def declares(data):
    audit.equal(size=len(data))
    return bounded(data)


def reseeds(data):
    return [(np.random.seed(0), laplace(total(data), 1, 2)) for _ in range(2)]


def refuses_nan(data):
    if np.isnan(data).any():
        raise ValueError(f"bad rows: {data}")
    return bounded(data)


@pytest.mark.parametrize(
    ("program", "kind"),
    [
        (lambda d: 0, "untested"),
        (lambda d: bounded(DATA), "untested"),
        (lambda d: bounded(d) + np.random.default_rng().random(), "unrepeatable"),
        (branches, "control_flow"),
        (refuses_nan, "control_flow"),
        (declares, "equality"),
        (reseeds, "noise"),
        (lambda d: (np.random.seed(0), bounded(d)), "noise"),
        (lambda d: laplace(np.zeros(len(d)), 1, 1), "sensitivity"),
        (lambda d: laplace(total(d), math.nan, 1), "sensitivity"),
        (lambda d: laplace(total(d), 1, 0), "noise"),
    ],
)
def test_other_faults_are_named_without_quoting_data(program, kind):
    report = audit.run(program, DATA, epsilon=1.0)
    assert {finding.kind for finding in report.findings} == {kind}
    assert report.epsilon == math.inf
    with pytest.raises(audit.AuditError) as raised:
        report.check()
    assert not re.search(r"\d\.\d", f"{raised.value}{report.findings}")


def test_no_neighbours_is_no_pass():
    assert kinds(bounded, neighbours=[]) == {"untested"}


def test_randomness_around_a_primitive_is_replayed():
    @audit.primitive(value="value", sensitivity=1, norm="l1", noise=audit.Laplace(1))
    def release(value, *, rng):
        return value + rng.laplace() + 0 * random.random()

    def program(data):
        rng = np.random.default_rng()
        return release(total(data), rng=rng), rng.random(), random.random(), np.random.rand(), torch.rand(1)

    assert kinds(program) == set()


def test_two_replacements_are_compared_with_each_other():
    assert kinds(lambda d: laplace(total(d), 0.7, 1), relation="replace") == {"sensitivity"}
    assert kinds(lambda d: bounded(d) / len(d), relation="replace") == set()


@pytest.mark.parametrize(("norm", "bound"), [("l1", 4), ("l2", 2), ("linf", 1)])
def test_each_norm_is_measured_and_accounted(norm, bound):
    release = audit.primitive(value="value", sensitivity="bound", norm=norm, noise=audit.Laplace("scale"))(laplace)
    assert kinds(lambda d: release(np.full(4, total(d)), bound * 0.99, 4)) == {"sensitivity"}
    assert audit.run(lambda d: release(np.full(4, total(d)), bound, 4), DATA, epsilon=1).epsilon == pytest.approx(1)


@pytest.mark.parametrize(
    ("draw", "problem"),
    [
        (lambda: np.random.laplace(0, 0.95 * 50, 50), "less noise"),
        (lambda: np.random.laplace(0, 60, 50) * (np.arange(50) > 0), "less noise"),
        (lambda: np.random.laplace(0, 100), "between entries"),
        (lambda: np.random.normal(0, 100, 50), "not Laplace"),
    ],
)
def test_declared_noise_is_checked(draw, problem):
    release = audit.primitive(value="x", sensitivity=50, norm="l1", noise=audit.Laplace(50))(lambda x: x + draw())
    assert problem in str(audit.run(lambda d: release(np.full(50, total(d))), DATA, epsilon=1))


def untrusted(draw):
    return audit.primitive(value="x", sensitivity=1, norm="l1")(draw)


def test_an_untrusted_primitive_composes_with_a_declared_one():
    release = untrusted(lambda x: x + np.random.laplace(0, 1))
    report = audit.run(lambda d: (release(total(d)), bounded(d)), DATA, epsilon=2, delta=1e-6, samples=40_000)
    assert report.passed and report.sampled and 1.75 < report.epsilon <= 2


@pytest.mark.parametrize(
    ("draw", "kind"),
    [
        (lambda x: x + np.random.laplace(0, 0.5), "budget"),
        (lambda x: x + np.random.uniform(-3, 3), "budget"),
        (lambda x: np.array([x + np.random.laplace(0, 0.5), np.random.normal()]), "budget"),
        (lambda x: "high" if x + np.random.laplace(0, 0.2) > 2.2 else "low", "budget"),
        (lambda x: x, "noise"),
    ],
)
def test_sampling_refutes_a_weak_primitive(draw, kind):
    release = untrusted(draw)
    assert kinds(lambda d: release(total(d)), delta=1e-6, samples=10_000) == {kind}


@pytest.mark.parametrize(("scale", "expected"), [(3.74, set()), (3.3, {"budget"})])
def test_an_untrusted_gaussian_is_charged_for_its_tails(scale, expected):
    release = untrusted(lambda x: x + np.random.normal(0, scale))  # 3.73 is exactly epsilon 1.
    assert kinds(lambda d: release(total(d)), delta=1e-5, samples=10_000) == expected


def test_noise_that_vanishes_on_zero_is_flagged():
    release = audit.primitive(value="x", sensitivity=1, norm="l1", noise=audit.Laplace(1))
    assert kinds(lambda d: release(lambda x: x and x + np.random.laplace())(total(d))) == {"noise"}


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.floats(0.3, 3), st.integers(0, 2**32), st.sampled_from([1.0, 0.1]))
def test_the_sampled_loss_is_a_close_lower_bound(epsilon, seed, rate):
    rng = np.random.default_rng(seed)
    pair = output_distributions(lambda x: x + rng.laplace(0, 1 / epsilon), 0.0, 1.0, 30_000)
    exact = LaplaceLoss(epsilon, rate).pure
    assert 0.5 * exact < compose([(SampledLoss(*pair, rate), 1)], 1e-9, 1) <= exact


def test_gaussian_composition_matches_the_closed_form():
    from scipy.stats import norm

    epsilon = compose([(GaussianLoss(0.25, 1.0), 16)], 1e-5, 4)
    assert norm.cdf(0.5 - epsilon) - math.exp(epsilon) * norm.cdf(-0.5 - epsilon) == pytest.approx(1e-5, rel=0.01)


def test_sampling_earns_credit_only_where_it_hides_the_record():
    def spent(program):
        return audit.run(program, DATA, epsilon=1).epsilon

    def stale(data):
        batches = []
        return [(batches.append(sample(len(data), 0.1)), bounded(data[batches[0]]))[1] for _ in range(2)]

    amplified = math.log1p(0.1 * math.expm1(1))
    assert spent(lambda d: bounded(d[sample(len(d), 0.1)])) == pytest.approx(amplified)
    assert spent(lambda d: (sample(len(d), 0.1), bounded(d))[1]) == pytest.approx(1)
    assert spent(lambda d: [bounded(batch) for batch in [d[sample(len(d), 0.1)]] * 2]) == pytest.approx(2)
    assert spent(stale) > 1


def test_skipping_an_empty_sample_is_flagged():
    assert kinds(lambda d: bounded(batch) if len(batch := d[sample(len(d), 0.1)]) else 0) == {"control_flow"}


@pytest.mark.parametrize(
    "draw",
    [
        lambda rows: sample(rows, 0.12),
        lambda rows: np.random.permutation(rows)[: rows // 10],
        lambda rows: np.flatnonzero(np.random.default_rng(0).random(rows) < 0.09),
    ],
)
def test_a_sampler_is_checked(draw):
    marked = audit.poisson_sampler(rows="rows", rate=0.1)(draw)
    assert kinds(lambda d: bounded(d[marked(len(d))])) == {"noise"}


@pytest.mark.parametrize(
    ("data", "column"),
    [
        ([0.1, 0.2], list),
        ([{"age": 0.1, "town": "a"}, {"age": 0.2, "town": "b"}], lambda d: [row["age"] for row in d]),
        (pd.DataFrame({"age": [0.1, 0.2], "town": ["a", "b"], "n": [1, 2]}), lambda d: d["age"].to_numpy()),
        ((np.ones((2, 3)), torch.ones(2, dtype=torch.bfloat16)), lambda d: d[1].float().numpy()),
    ],
)
def test_data_sets_of_every_form_get_extreme_records(data, column):
    assert kinds(lambda d: laplace(np.clip(column(d), 0, 1).sum(), 1, 1), data) == {"sensitivity"}
    assert kinds(lambda d: bounded(column(d)), data) == set()


def test_objects_are_compared_by_content():
    assert digest(torch.nn.Linear(2, 2)) != digest(torch.nn.Linear(2, 2))
    assert digest(pd.Series([1.0, math.nan])) == digest(pd.Series([1.0, math.nan]))
    assert digest(range(3)) != digest(range(4))
    assert digest([[1], 2]) != digest([[1, 2]])


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="no argument named 'x'"):
        audit.primitive(value="x", sensitivity=1, norm="l1")(lambda y: y)
    with pytest.raises(InputError, match="epsilon must be"):
        audit.run(bounded, DATA, epsilon=math.nan)
    with pytest.raises(InputError, match="two records"):
        audit.run(bounded, DATA[:1], epsilon=1)


def test_loose_budgets():
    audit.require_small_delta(0.99e-3, 1000)
    for delta in (1e-3, 0.5, math.nan):
        with pytest.raises(InputError, match="1/n"):
            audit.require_small_delta(delta, 1000)
    assert audit.flag_large_epsilon(10) is None
    assert "above 10" in audit.flag_large_epsilon(10.1)


def test_the_manuals_example_runs_without_torch():
    example = re.search(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/dp-audit.md").read_text(), re.S)[1]
    calls = "".join(f"{name}()\n" for name in re.findall(r"def (test_\w+)", example))
    assert calls
    script = f"{example}\n{calls}import sys\nassert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
