"""DP-SGD, against a plain version, an independent accountant and the audit."""

import copy
import inspect
import math

import dp_accounting
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from privreg.errors import InputError, RunError
from privreg.training import private, private_gradients, private_noise
from privreg.training.private import Budget, fit_private
from privreg.training.private_audit import audit_private_training

BUDGET = Budget(epsilon=3, delta=1e-5, clipping_norm=0.5, sample_rate=0.02, steps=500, expected_batch_size=40)
X = torch.randn(2000, 4, generator=torch.Generator().manual_seed(0))
Y = (X[:, 0] > 0).long()
TOKENS = (X.abs() * 2).long().clamp(max=4)


def losses(outputs, targets):
    return functional.cross_entropy(outputs, targets, reduction="none")


def loader(inputs):
    return lambda indices: (inputs[indices], Y[indices])


def mlp(*middle):
    return nn.Sequential(nn.Linear(4, 8), *middle, nn.ReLU(inplace=True), nn.Linear(8, 2))


def reused():
    twice = nn.Linear(2, 2)
    return nn.Sequential(nn.Unflatten(1, (2, 2)), twice, nn.ReLU(inplace=True), twice, nn.Flatten(), nn.Linear(4, 2))


def text():
    return nn.Sequential(nn.Embedding(5, 3), nn.Flatten(), nn.LayerNorm(12), nn.ReLU(inplace=True), nn.Linear(12, 2))


def fit(module, budget=BUDGET, inputs=X, rows=2000, lr=0.5, **options):
    fit_private(module, torch.optim.SGD(module.parameters(), lr=lr), loader(inputs), rows, losses, budget, **options)
    return torch.cat([p.detach().flatten() for p in module.parameters()])


@pytest.mark.parametrize("budget", [BUDGET, Budget(0.1, 1e-6, 1, 0.01, 100, 10), Budget(8, 1e-5, 1, 1.0, 20, 10)])
def test_dp_accounting_agrees_with_the_noise(budget):
    step = dp_accounting.PoissonSampledDpEvent(
        budget.sample_rate, dp_accounting.GaussianDpEvent(budget.noise_multiplier)
    )
    rdp, pld = (
        accountant.compose(step, budget.steps).get_epsilon(budget.delta)
        for accountant in (dp_accounting.rdp.RdpAccountant(), dp_accounting.pld.PLDAccountant())
    )
    assert rdp == pytest.approx(budget.epsilon, rel=0.02)
    assert pld <= budget.epsilon


def test_a_bad_budget_lists_every_problem():
    with pytest.raises(InputError) as raised:
        Budget(math.nan, 0, -1, 2, 0, 0)
    assert len(raised.value.problems) == 6


def convolution(kind, *shape, **options):
    return nn.Sequential(nn.Unflatten(1, shape), kind(shape[0], 2, 2, **options), nn.Flatten())


def channels_last():
    permute = Layer(lambda _, x: x.permute(0, 3, 1, 2))
    return nn.Sequential(nn.Linear(4, 27), nn.Unflatten(1, (3, 3, 3)), permute, nn.Conv2d(3, 2, 2), nn.Flatten())


@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (mlp, X),
        (reused, X),
        (text, TOKENS),
        (lambda: mlp(nn.LayerNorm(8)), X),
        (lambda: mlp(nn.LayerNorm(8, bias=False)), X),
        (lambda: nn.Sequential(nn.Embedding(5, 3, padding_idx=1), nn.Flatten()), TOKENS),
        (lambda: convolution(nn.Conv1d, 1, 4, padding="same", padding_mode="circular"), X),
        (lambda: convolution(nn.Conv2d, 1, 2, 2, padding=1, padding_mode="reflect"), X),
        (lambda: convolution(nn.Conv3d, 1, 1, 2, 2, padding=1, padding_mode="replicate"), X),
        (channels_last, X),
    ],
)
def test_a_step_matches_one_row_at_a_time(make, inputs, monkeypatch):
    module, inputs = make(), inputs[:12].clone()
    if inputs.is_floating_point():
        inputs[0, 1], inputs[1, 2], inputs[2] = math.nan, math.inf, 1e12
    expected = torch.cat([p.detach().flatten() for p in module.parameters()]).double()
    for i in range(12):
        parts = torch.autograd.grad(losses(module(inputs[[i]]), Y[[i]]).sum(), list(module.parameters()))
        row = torch.cat([part.flatten() for part in parts]).double()
        if row.isfinite().all():
            expected -= row * min(1, 0.5 / row.norm()) / 40
    monkeypatch.setattr(private, "sample_rows", lambda rows, rate: np.arange(rows))
    monkeypatch.setattr(private, "add_noise", lambda total, *_: total)
    torch.testing.assert_close(fit(module, BUDGET.first(1), inputs, 12, lr=1), expected.float())


def test_it_learns():
    module, steps = mlp(), []
    fit(module, after_step=steps.append, lr=0.3)
    assert steps == list(range(1, 501))
    assert (module(X).argmax(1) == Y).float().mean() > 0.85


def test_no_seed_repeats_a_run_and_none_is_consumed():
    module, results = mlp(nn.Dropout()), []
    for _ in range(2):
        torch.manual_seed(0)
        np.random.seed(0)
        before = torch.get_rng_state()
        results.append((fit(copy.deepcopy(module), BUDGET.first(2)), private_noise.sample_rows(2000, 0.5).tolist()))
        assert torch.equal(before, torch.get_rng_state())
    assert not torch.equal(results[0][0], results[1][0]) and results[0][1] != results[1][1]


def test_torch_keeps_only_32_bits_of_a_seed():
    first, second = (torch.randn(4, generator=torch.Generator().manual_seed(seed)) for seed in (7, 7 + 2**40))
    assert torch.equal(first, second)


def test_an_empty_batch_takes_a_noisy_step():
    module = nn.Linear(300, 300)
    start = torch.cat([p.detach().flatten() for p in module.parameters()])
    moved = fit(module, BUDGET.first(1), rows=0, lr=1) - start
    assert moved.std().item() == pytest.approx(BUDGET.noise_multiplier * 0.5 / 40, rel=0.02)


def test_noisy_sums_lie_on_a_grid_that_the_sum_does_not_move():
    noisy = private_noise.add_noise(torch.full((1001,), math.pi, dtype=torch.float64), 1.0, 1.5) * 2**16
    assert torch.equal(noisy, noisy.round())


@pytest.mark.parametrize(("make", "inputs"), [(mlp, X), (text, TOKENS)])
def test_the_module_is_left_as_it_came(make, inputs):
    module = make()

    def traces():
        return (
            list(module.state_dict()),
            repr(module),
            [sorted(vars(x)) for x in (*module.modules(), *module.parameters())],
        )

    before = traces()
    fit(module, BUDGET.first(2), inputs)
    assert traces() == before
    assert not any(layer._forward_hooks or layer._backward_hooks for layer in module.modules())
    assert all(p.grad is None for p in module.parameters())


class Layer(nn.Module):
    def __init__(self, act):
        super().__init__()
        self.act = act
        self.register_buffer("seen", torch.zeros(()))

    def forward(self, x):
        return self.act(self, x)


@pytest.mark.parametrize(
    ("module", "error", "message"),
    [
        (mlp(nn.BatchNorm1d(8)), InputError, "layer 1, a BatchNorm1d.*GroupNorm"),
        (mlp(nn.BatchNorm1d(8, affine=False)), InputError, "GroupNorm"),
        (nn.Embedding(5, 2, max_norm=1), InputError, "max_norm"),
        (nn.LSTM(4, 2), InputError, "opacus.layers"),
        (
            mlp(Layer(lambda _, x: x.view(-1, 4)), nn.Linear(4, 4), Layer(lambda _, x: x.view(-1, 8))),
            InputError,
            "first",
        ),
        (mlp(Layer(lambda self, x: (self.seen.add_(x.detach().sum()), x)[1])), RunError, "buffer"),
    ],
)
def test_a_module_that_cannot_be_private_is_refused(module, error, message):
    with pytest.raises(error, match=message):
        fit(module, BUDGET.first(2))


def test_a_parameter_outside_the_module_is_refused():
    module = mlp()
    optimizer = torch.optim.SGD([*module.parameters(), nn.Parameter(torch.ones(()))])
    with pytest.raises(InputError, match="without noise"):
        fit_private(module, optimizer, loader(X), 2000, losses, BUDGET)


def audited(make=mlp, inputs=X):
    return audit_private_training(make, loader(inputs), 2000, losses, BUDGET)


class Named(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.positions = text(), nn.Embedding(4, 2)

    def forward(self, ids, mask):
        return self.body(ids * mask) + self.positions(torch.arange(4)[None]).sum(1)


def test_the_audit_passes_our_training():
    report = audited(lambda: mlp(nn.Dropout(0.5)))
    report.check()
    assert 2.5 < report.epsilon <= 3 and not report.sampled and report.calls == 3


def test_the_audit_passes_opacus_gradients_on_named_inputs():
    def load(indices):
        return {"ids": TOKENS[indices], "mask": X[indices] > 0}, Y[indices]

    audit_private_training(Named, load, 2000, losses, BUDGET, make_optimizer=torch.optim.Adam).check()


@pytest.mark.parametrize(
    ("function", "right", "wrong", "kind"),
    [
        (private_gradients.clip_factors, "(clipping_norm / norms)", "(norms / norms)", "sensitivity"),
        (private_gradients.clip_factors, ".nan_to_num(nan=0.0)", "", "sensitivity"),
        (fit_private, "deviation = budget", "deviation = 0.5 * budget", "budget"),
        (private_noise._normal, "[:count]", "[:count] / 2", "noise"),
        (fit_private, "/ budget.expected_batch_size", "/ max(1, int(rows * budget.sample_rate))", "equality"),
        (fit_private, "/ budget.expected_batch_size", "/ max(1, len(indices))", "equality"),
    ],
    ids=["no clip", "NaN", "half the deviation", "half the noise", "data's length", "batch's length"],
)
def test_the_audit_fails_broken_training(function, right, wrong, kind, monkeypatch):
    home, source, broken = inspect.getmodule(function), inspect.getsource(function), {}
    assert source.count(right) == 1
    exec(source.replace(right, wrong), vars(home), broken)
    monkeypatch.setattr(home, function.__name__, broken[function.__name__])
    assert kind in {finding.kind for finding in audited(lambda: nn.Linear(1, 2), X[:, :1]).findings}


def test_the_audit_fails_a_module_that_mixes_rows():
    report = audited(lambda: mlp(Layer(lambda _, x: x - x.mean(0))))
    assert {finding.kind for finding in report.findings} == {"sensitivity"}
