"""A search's trials: each is trained and attacked as the gate would, on the search's own rows."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors import numpy as safetensors

from privreg import storage
from privreg.contracts.replay import TrainingConfig
from privreg.contracts.search import Planned, Tried
from privreg.data.split import AUDITED, Role
from privreg.errors import PrivregError, RunError
from privreg.progress import Event, Listener
from privreg.scoring.calibrated import ReferenceMargins
from privreg.scoring.queries import Queries
from privreg.scoring.signals import compute_signals
from privreg.steps import host
from privreg.steps.search import BASELINE, Search, trial_file
from privreg.steps.search_forecast import GAP, OUTPUTS, Forecaster, Readings
from privreg.steps.utility import utility_outputs
from privreg.training import distributed
from privreg.training.checkpoints import Saved
from privreg.training.device import choose_device
from privreg.training.loop import TARGET
from privreg.training.model import Model
from privreg.training.network import Network
from privreg.training.references import Kept, reference_membership, train_references
from privreg.training.trainer import Trainer

_READINGS = "baseline.safetensors"


def _references(search: Search, trainer: Trainer, saved: Saved) -> ReferenceMargins | None:
    plan, split, config = search.request.policy.attack_plan, trainer.split, trainer.config
    audited, by_output = split.one_row_each(*AUDITED), "lira_per_output" in plan.signals
    if not plan.references:
        return None

    def keep(network: Network) -> Kept:
        queries = Queries(network, trainer.encoder, split, config.outputs, config.seed)
        kept = {"audited": queries.margins(audited), "population": queries.margins(split.one_row_each(Role.POPULATION))}
        return kept | ({"parts": queries.parts(audited)} if by_output else {})

    membership = reference_membership(len(audited), plan.references, config.seed)
    kept = train_references(trainer, membership, range(plan.references), keep, saved=saved.of(by_output))
    return ReferenceMargins(kept["audited"], membership, kept["population"], kept.get("parts"))


def _read(search: Search, config: TrainingConfig, device: str, cache: str) -> Readings:
    trainer, saved = Trainer(search.split, config, choose_device(device), search.code), Saved()
    if cache:
        machine = [host.installation_sha256(), search.code and host.packages_sha256(), trainer.device.type]
        saved = Saved(storage.locate(cache), host.checkpoint_seconds())
        saved = saved.of("search", config.digest(), search.request.split_sha256, machine, torch.get_num_threads())
    trained = trainer.train(cache=saved)
    model = Model.from_bytes(trained.model, trainer.device)
    signals = compute_signals(
        Queries(model.network, model.encoder, search.split, config.outputs, config.seed),
        search.request.policy.attack_plan,
        _references(search, trainer, saved),
        lambda: trainer.initial([TARGET]),
    )
    if not all(np.isfinite(values).all() for values in signals.values()):
        raise RunError("the model's outputs are not finite")
    outputs = utility_outputs(Queries(model.network, model.encoder, search.for_utility, config.outputs))
    gaps = [(each.validation_loss - each.train_loss, each.standard_error) for each in trained.learning or ()]
    return signals | {OUTPUTS: outputs, GAP: np.array(gaps[-1] if gaps else ())}


def _readings(search: Search, trial: Planned, device: str, cache: str) -> Readings:
    # A new `Search` has nothing loaded, so another process can be handed it.
    alone = trial.config.recipe.processes == 1
    arguments = search if alone else Search(search.folder, search.sha256), trial.config, device, cache
    return distributed.launch(trial.config.recipe.processes, choose_device(device), _read, *arguments)


def run_baseline(search: Search, device: str, out: Path, cache: str = "", listener: Listener = Event.announce) -> None:
    listener(Event("progress", "Training and attacking the baseline"))
    baseline = search.request.baseline
    readings = {name: np.ascontiguousarray(each) for name, each in _readings(search, baseline, device, cache).items()}
    tried = Tried(setting=baseline.setting, gates=Forecaster(search, readings).of_baseline())
    storage.create(out / _READINGS, safetensors.save(readings), private=True)
    storage.create(out / trial_file(BASELINE), tried.to_bytes())


def _tried(trial: Planned, forecaster: Forecaster, readings: Callable[[Planned], Readings]) -> Tried:
    try:
        return Tried(setting=trial.setting, gates=forecaster.of_candidate(readings(trial)))
    except PrivregError as error:
        return Tried(setting=trial.setting, problem="; ".join(error.problems))


def run_trials(
    search: Search,
    baseline: Path,
    device: str,
    out: Path,
    shard: int = 0,
    shards: int = 1,
    cache: str = "",
    listener: Listener = Event.announce,
) -> None:
    """Run trial number `shard`, and every `shards`th after it. One that cannot finish is recorded with the reason."""
    forecaster, trials = Forecaster(search, safetensors.load(storage.read(baseline / _READINGS))), search.request.trials
    if shard >= len(trials):
        storage.create(out / "unused", b"The grid leaves this task no trial.\n")
    for number in range(shard, len(trials), shards):
        text = f"Trial {number + 1} of {len(trials)}: {trials[number].setting.title}"
        listener(Event("progress", text, number / len(trials)))
        tried = _tried(trials[number], forecaster, lambda trial: _readings(search, trial, device, cache))
        storage.create(out / trial_file(number), tried.to_bytes())
