"""The split, and what makes the pair comparable."""

import dataclasses

import numpy as np
import pytest
import torch
from safetensors.torch import load
from support import table_rows, write_csv
from torch import nn
from torch.nn.functional import cross_entropy as row_losses

from privreg.contracts.job import Holdout, TableLayout
from privreg.contracts.replay import Recipe, TrainingConfig
from privreg.data.building import build_corpus
from privreg.data.cells import read_cells
from privreg.data.encoder import Encoder
from privreg.data.split import AUDITED, CANARIES, TRAINED, Role, Split, make_split
from privreg.errors import InputError, RunError
from privreg.training.device import choose_device
from privreg.training.learning import served_losses
from privreg.training.loop import TARGET
from privreg.training.model import Model
from privreg.training.references import reference_membership, train_references
from privreg.training.streams import Stream, gaussian, stream, torch_generator
from privreg.training.trainer import Trainer

CPU = torch.device("cpu")
HOLDOUT = Holdout(non_members=100, utility=60, population=40)
RECIPE = Recipe(
    model="mlp",
    hidden=[8],
    optimizer="adam",
    learning_rate=0.01,
    schedule="cosine",
    class_weights="balanced",
    epochs=3,
    batch_size=64,
    scaling="standard",
)
MECHANISMS = ["mixup", "input_noise", "label_smoothing", "dropout", "weight_decay"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


def config(mechanism="none", strength=0.0, seed=1, **recipe):
    return TrainingConfig(recipe=RECIPE.model_copy(update=recipe), mechanism=mechanism, strength=strength, seed=seed)


def corpus_of(folder, rows, **layout):
    layout = TableLayout(label="churn", categorical=["town"], **layout or {"id": "id"})
    return build_corpus(read_cells(write_csv(folder / "t.csv", rows), "churn"), layout, [])


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return make_split(corpus_of(tmp_path_factory.mktemp("split"), table_rows(600)), HOLDOUT)


def train_model(split, training, device):
    return Trainer(split, training, device).train()


def weights(split, training, device=CPU):
    return train_model(split, training, device).model


def test_each_row_has_one_role_and_the_rest_train(split):
    counts = [len(split.rows(role)) for role in (Role.NON_MEMBER, Role.AUDITED_MEMBER, Role.UTILITY, Role.POPULATION)]
    assert (counts, len(split.rows(*TRAINED))) == ([100, 100, 60, 40], 400)
    assert make_split(split.corpus, HOLDOUT).to_bytes() == Split.from_bytes(split.to_bytes()).to_bytes()
    with pytest.raises(InputError, match="600 distinct records"):
        make_split(split.corpus, HOLDOUT.model_copy(update={"non_members": 300}))


def test_duplicates_and_one_persons_rows_stay_on_one_side(tmp_path):
    header, *rows = table_rows(1500)
    rows = [[f"person {number // 3}", *row[1:]] for number, row in enumerate(rows)]
    rows += [[f"other {number}", *row[1:-1], "Yes"] for number, row in enumerate(rows[:300])]
    split = make_split(corpus_of(tmp_path, [header, *rows], person="id"), HOLDOUT)
    assert (split.role[:1500].reshape(-1, 3) == split.role[:1500:3, None]).all()
    assert (split.role[:300] == split.role[1500:]).all()
    assert len(set(split.record[split.one_row_each(*AUDITED)])) == 200


@pytest.mark.parametrize("kind", ["mislabelled", "outlier"])
def test_canaries_are_altered_and_tossed_for(split, kind):
    planted = make_split(split.corpus, HOLDOUT, 200, kind)
    before, after = split.corpus, planted.corpus
    altered = (before.labels != after.labels) | (np.nan_to_num(before.numbers) != np.nan_to_num(after.numbers)).any(
        axis=1
    )
    assert (np.flatnonzero(altered) == planted.rows(*CANARIES)).all()
    assert 70 < len(planted.rows(Role.CANARY_IN)) < 130


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_the_pair_differs_in_one_thing(split, mechanism, device):
    device = choose_device(device)
    baseline, candidate = (train_model(split, c, device) for c in (config(), config(mechanism, 0.3)))
    assert weights(split, config(mechanism, 0.0), device) == baseline.model != candidate.model
    assert (baseline.initial_weights_sha256, baseline.steps) == (candidate.initial_weights_sha256, candidate.steps)
    assert weights(split, config(mechanism, 0.3), device) == candidate.model


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
def test_non_members_are_untouched(split, tmp_path, scaling):
    header, *rows = table_rows(600)
    for row in np.flatnonzero(~np.isin(split.role, TRAINED)):
        rows[row] = [rows[row][0], *["9e9" if row % 2 else ""] * 12, "Atlantis", "A third class"]
    junk = dataclasses.replace(split, corpus=corpus_of(tmp_path, [header, *rows]))
    training = config("input_noise", 0.3, scaling=scaling)
    assert weights(junk, training) == weights(split, training)


@pytest.mark.parametrize("mechanism", ["none", *MECHANISMS])
def test_training_matches_a_plain_pytorch_loop(split, mechanism):
    strength, members = 0.0 if mechanism == "none" else 0.3, split.rows(*TRAINED)
    encoder = Encoder.fit(split, "standard")
    inputs = torch.from_numpy(encoder.inputs(split.corpus, members)["inputs"])
    targets = torch.from_numpy(encoder.targets(split.corpus, members))
    network = nn.Sequential(nn.Linear(encoder.width, 8), nn.ReLU(), nn.Linear(8, 2))
    network.load_state_dict(load(Model(Trainer(split, config(), CPU).initial([TARGET]), encoder).to_bytes()))
    optimizer, step = torch.optim.Adam(network.parameters(), lr=0.01), 0
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 3 * 7)
    class_weights = len(targets) / (2 * targets.bincount())

    def cross_entropy(logits, labels, **options):
        return (class_weights[labels] * row_losses(logits, labels, reduction="none", **options)).mean()

    for epoch in range(3):
        for batch in torch.from_numpy(stream(1, Stream.BATCH_ORDER, TARGET, epoch).permutation(400)).split(64):
            x, y, rng = inputs[batch], targets[batch], stream(1, Stream.MECHANISM, 0, step)
            if mechanism == "mixup":
                share, other = rng.beta(strength, strength), rng.permutation(len(batch))
                logits = network(share * x + (1 - share) * x[other])
                loss = share * cross_entropy(logits, y) + (1 - share) * cross_entropy(logits, y[other])
            elif mechanism == "input_noise":
                loss = cross_entropy(network(x + strength * gaussian(rng, x.shape, CPU)), y)
            elif mechanism == "dropout":
                kept = torch.rand(len(batch), 8, generator=torch_generator(rng, CPU)) >= strength
                loss = cross_entropy(network[2](network[:2](x) * kept / (1 - strength)), y)
            elif mechanism == "weight_decay":
                penalty = network[0].weight.square().sum() + network[2].weight.square().sum()
                loss = cross_entropy(network(x), y) + strength * penalty / 2
            else:
                loss = cross_entropy(network(x), y, label_smoothing=strength)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            step += 1
    torch.testing.assert_close(load(weights(split, config(mechanism, strength))), dict(network.state_dict()))


def test_seed_and_step_are_not_added():
    draws = {stream(seed, Stream.MECHANISM, 0, step).random() for seed in (0, 1, 2**64, 2**64 + 1) for step in range(5)}
    assert len(draws) == 20


def test_a_loss_that_is_not_finite_stops_the_run(split):
    with pytest.raises(RunError, match="finite in epoch 1"):
        train_model(split, config(learning_rate=1e30), CPU)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_gpu_task_without_a_gpu_stops():
    with pytest.raises(RunError, match="finds none"):
        choose_device("cuda")


@pytest.mark.parametrize("records", [7, 200])
def test_each_record_is_in_exactly_half_of_the_references(records):
    membership = reference_membership(records, 16, seed=3)
    assert (membership.sum(axis=0) == 8).all()
    assert set(membership.sum(axis=1)) == {records // 2, records - records // 2}


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_stacked_and_single_references_agree_and_never_see_their_out_records(split, mechanism):
    membership, trainer = reference_membership(200, 4, 1), Trainer(split, config(mechanism, 0.3), CPU)

    def state(network):
        return {name: tensor.numpy() for name, tensor in network.state().items()}

    stack = train_references(trainer, membership, range(4), state)
    numbers = split.corpus.numbers.copy()
    numbers[np.r_[split.one_row_each(*AUDITED)[~membership[2]], split.rows(Role.UTILITY, Role.POPULATION)]] = 1e6
    junk = dataclasses.replace(split, corpus=dataclasses.replace(split.corpus, numbers=numbers))
    vars(other := dataclasses.replace(trainer, split=junk))["encoder"] = trainer.encoder
    single = train_references(other, membership, [2], state)
    torch.testing.assert_close([each[2] for each in stack.values()], [each[0] for each in single.values()])


def test_early_stopping_keeps_the_epoch_with_the_lowest_loss_on_rows_of_its_own(split):
    split = make_split(split.corpus, HOLDOUT.model_copy(update={"validation": 80}))
    recipe = {"hidden": [64], "schedule": "constant", "learning_rate": 0.02}
    stopped = train_model(split, config("early_stopping", 3.0, epochs=40, **recipe), CPU)
    best = stopped.learning[-1].epoch
    assert best < 15
    assert stopped.model == weights(split, config(epochs=best, **recipe))

    def validation_loss(epochs):
        trainer = Trainer(split, config(epochs=epochs, **recipe), CPU)
        network = Model.from_bytes(trainer.train().model, CPU).network
        return served_losses(network, trainer.feed(split.rows(Role.VALIDATION))).mean()

    assert 1 + np.argmin([validation_loss(epochs) for epochs in range(1, best + 4)]) == best


def test_the_train_validation_gap_grows_as_a_model_memorises(split):
    curve = train_model(split, config(epochs=60, hidden=[64]), CPU).learning
    assert (len(curve), curve[0].epoch, curve[-1].epoch) == (30, 1, 60)
    first, last = (point.validation_loss - point.train_loss for point in (curve[0], curve[-1]))
    assert last > first + 0.3


def test_rare_categories_are_not_stored_in_the_model(tmp_path):
    header, *rows = table_rows(600)
    rows = [[*row[:-2], f"hamlet {number}" if number < 50 else row[-2], row[-1]] for number, row in enumerate(rows)]
    model = weights(make_split(corpus_of(tmp_path, [header, *rows]), HOLDOUT), config())
    assert b"oslo" in model
    assert b"hamlet" not in model


def test_a_row_that_fills_the_table_trains_and_must_not_chain_people(tmp_path):
    header, *rows = table_rows(1500)
    rows = [[str(number), *(rows[0][1:] if number % 4 == 0 else row[1:])] for number, row in enumerate(rows)]
    split = make_split(corpus_of(tmp_path, [header, *rows]), Holdout(non_members=500, utility=100, population=25))
    assert (split.role[::4] == Role.MEMBER).all()
    with pytest.raises(InputError, match="375 people are linked"):
        make_split(corpus_of(tmp_path, [header, *rows], person="id"), HOLDOUT)


def test_one_persons_many_rows_do_not_put_their_details_in_the_model(tmp_path):
    header, *rows = table_rows(12_000)
    rows = [[str(number // 30), *row[1:-2], f"home of {number // 30}", row[-1]] for number, row in enumerate(rows)]
    assert b"home of" not in weights(make_split(corpus_of(tmp_path, [header, *rows], person="id"), HOLDOUT), config())


def test_rows_that_differ_only_in_what_the_model_cannot_see_are_one_record(tmp_path):
    header, *rows = table_rows(600)
    rows = [[str(n), *rows[n % 600][1:-2], f"day {n % 400}", rows[n % 600][-1]] for n in range(1200)]
    split = make_split(corpus_of(tmp_path, [header, *rows]), HOLDOUT)
    assert (split.role[:600] == split.role[600:]).all()
