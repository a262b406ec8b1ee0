"""The quick paths of training give what the plain ones do."""

import threading

import numpy as np
import pytest
import torch
from own_projects import trainer_of
from scipy import stats
from torch.utils._python_dispatch import TorchDispatchMode

from privreg.errors import RunError
from privreg.training import products
from privreg.training.checkpoints import Saved
from privreg.training.loop import fit
from privreg.training.references import reference_membership, train_references
from privreg.training.streams import gaussian, survivors

CPU = torch.device("cpu")
MECHANISMS = ["mixup", "input_noise", "label_smoothing", "dropout", "weight_decay"]


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def references(project, **options):
    trainer, holdout = trainer_of(project, "input_noise", 0.3, "cpu"), project.config.holdout
    membership = reference_membership(2 * holdout.non_members, 6, 1)

    def keep(network):
        return {"models": np.array([network.models]), "weights": network.state()["0.weight"].contiguous().numpy()}

    return train_references(trainer, membership, range(6), keep, **options)


@pytest.mark.parametrize("models", [1, 3])
def test_large_products_and_their_gradients_are_exact_to_float32(models):
    generator = torch.Generator().manual_seed(0)
    shapes = (models, 130, 300), (models, 300, 120), (models, 1, 120), (models, 130, 120)
    *given, slope = (torch.randn(shape, generator=generator).requires_grad_() for shape in shapes)
    values, matrix, bias = (each.double() for each in given)
    found, expected = products.affine(*given), (values @ matrix + bias).float()
    torch.testing.assert_close(
        *([each, *torch.autograd.grad(each, given, slope)] for each in (found, expected)), atol=2e-4, rtol=1e-5
    )


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_zero_strength_is_the_baseline_for_large_steps_too(small_project, mechanism):
    baseline, zero, candidate = (
        trainer_of(small_project, *profile, epochs=1, hidden=[128, 128], batch_size=512).train().model
        for profile in [(), (mechanism, 0.0), (mechanism, 0.2)]
    )
    assert baseline == zero != candidate


@pytest.mark.parametrize("shape", [(63, 65), (301, 447)])
def test_noise_is_normal_and_dropout_drops_its_share(shape):
    noise, again = (gaussian(np.random.default_rng(seed), shape, CPU).numpy().ravel() for seed in (0, 1))
    assert stats.kstest(noise, "norm").pvalue > 0.001
    assert np.abs(np.corrcoef([noise, again, np.roll(noise, 1)])[0, 1:]).max() < 4 / len(noise) ** 0.5
    mask = survivors(np.random.default_rng(0), shape, 0.2, CPU)
    assert mask.unique().tolist() == [0, 1.25]
    assert stats.binomtest(int((mask == 0).sum()), mask.numel(), 0.2).pvalue > 0.001


def test_stacks_on_several_threads_agree_with_one_and_repeat_themselves(small_project, threads):
    threads(1)
    alone, fractions = references(small_project), []
    threads(2)
    shared = references(small_project, advance=fractions.append)
    assert (alone["models"].tolist(), shared["models"].tolist(), torch.get_num_threads()) == ([6], [3, 3], 2)
    assert shared["weights"] == pytest.approx(alone["weights"], abs=1e-5)
    assert (shared["weights"] == references(small_project)["weights"]).all()
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)


def test_an_error_stops_every_thread_and_the_stacks_resume_to_the_same_weights(small_project, threads, tmp_path):
    def interrupt(fraction):
        if fraction > 0.4:
            raise RunError("stopped")

    threads(2)
    running, saved = threading.active_count(), Saved(tmp_path, seconds=0.005)
    with pytest.raises(RunError, match="stopped"):
        references(small_project, advance=interrupt, saved=saved)
    assert (threading.active_count(), any(tmp_path.iterdir())) == (running, True)
    assert (references(small_project, saved=saved)["weights"] == references(small_project)["weights"]).all()


class HostReads(TorchDispatchMode):
    """Counts the operations that make a GPU's host wait."""

    count = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        self.count += function.overloadpacket.__name__ in ("_local_scalar_dense", "nonzero", "masked_select", "equal")
        return function(*arguments, **options or {})


@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("precision", ["fp32", "bf16"], ids=["built in", "module"])
def test_no_step_reads_a_value_back_from_the_device(small_project, mechanism, precision):
    trainer = trainer_of(small_project, mechanism, 0.2, epochs=1, precision=precision)
    feed, counts = trainer.feed(trainer.members), []
    lesson = trainer.lesson(feed, dict.fromkeys([1, 2], np.arange(len(feed))))
    with HostReads() as reads:
        lesson.advance = lambda fraction: counts.append(reads.count)
        fit(lesson)
    assert len(counts) > 2
    assert counts[0] == counts[-1] < reads.count
