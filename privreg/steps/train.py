"""Training one side of the pair, and that side's reference models."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import numpy as safetensors

from privreg import storage
from privreg.contracts.document import Side, canonical, parse, sha256
from privreg.contracts.replay import ReplayRecord, run_id, seed_policy_sha256
from privreg.data.split import AUDITED, Role
from privreg.errors import InputError
from privreg.progress import stage
from privreg.scoring.calibrated import ReferenceMargins
from privreg.scoring.queries import Queries
from privreg.steps import host
from privreg.steps.approval import Approval
from privreg.steps.prepare import open_split
from privreg.training import distributed
from privreg.training.checkpoints import Saved
from privreg.training.device import choose_device
from privreg.training.loop import Advance, silent
from privreg.training.model import Model
from privreg.training.network import Network
from privreg.training.references import Kept, reference_membership, train_references
from privreg.training.trainer import Trained, Trainer

_REFERENCES = "references.safetensors"


def checked_source(approval: Approval) -> str:
    source = host.source_sha256(*host.TRAINING_SOURCE)
    approval.require("the training code or recipe", training_code_sha256=approval.job.recipe.binding(source))
    return source


def open_trainer(approval: Approval, side: Side, dataset: Path, device: str) -> Trainer:
    checked_source(approval)
    return Trainer(open_split(approval, dataset), approval.training_config(side), choose_device(device), approval.code)


def _environment(trainer: Trainer) -> dict[str, str]:
    on_gpu = trainer.device.type == "cuda"
    return {
        **host.library_versions(),
        **({"packages_sha256": host.packages_sha256()} if trainer.code else {}),
        "device": torch.cuda.get_device_name() if on_gpu else torch.backends.cpu.get_cpu_capability(),
        "processor": host.processor(),
        "threads": str(torch.get_num_threads()),
    }


def _saved(approval: Approval, trainer: Trainer, cache: str) -> Saved:
    """Named by all that decides a training run. The candidate's profile is no part of the baseline's name."""
    if not cache:
        return Saved()
    decided_by = [trainer.config.digest(), approval.policy.data_split_sha256, host.source_sha256()]
    return Saved(storage.locate(cache), host.checkpoint_seconds()).of(*decided_by, _environment(trainer))


def _progress(text: str) -> Advance:
    return silent if distributed.rank() else stage(text)


def replay_record(approval: Approval, side: Side, trainer: Trainer, trained: Trained) -> ReplayRecord:
    source, config = checked_source(approval), trainer.config
    return ReplayRecord(
        schema_version="privreg.replay-record.v1",
        run_id=run_id(config, approval.policy.data_split_sha256, source),
        config=config,
        training_config_sha256=config.digest(),
        profile_sha256=approval.profile_sha256(side),
        code_commit=host.code_commit(),
        source_sha256=source,
        training_code_sha256=config.recipe.binding(source),
        data_split_sha256=approval.policy.data_split_sha256,
        seed_policy_sha256=seed_policy_sha256(config.seed),
        initial_weights_sha256=trained.initial_weights_sha256,
        steps=trained.steps,
        model_sha256=sha256(trained.model),
        environment=_environment(trainer),
        learning=trained.learning,
        privacy_audit=trained.privacy_audit,
    )


def write_model(approval: Approval, side: Side, trainer: Trainer, trained: Trained, out: Path) -> None:
    storage.create(out / f"{side}_model.safetensors", trained.model)
    storage.create(out / f"{side}_replay.json", replay_record(approval, side, trainer, trained).to_bytes())


def _train(approval: Approval, side: Side, dataset: Path, device: str, out: Path, cache: str) -> None:
    advance, trainer = _progress(f"Training the {side}"), open_trainer(approval, side, dataset, device)
    trained = trainer.train(advance, _saved(approval, trainer, cache))
    if not distributed.rank():
        write_model(approval, side, trainer, trained, out)


def train(approval: Approval, side: Side, dataset: Path, device: str, out: Path, cache: str = "") -> None:
    """`cache` is a folder for checkpoints and finished work. With none, nothing is resumed or reused."""
    arguments = approval, side, dataset, device, out, cache
    distributed.launch(approval.job.recipe.processes, choose_device(device), _train, *arguments)


def open_model(approval: Approval, side: Side, folder: Path, device: torch.device) -> tuple[Model, ReplayRecord]:
    """A trained model, and the record that says it is this side of this policy's pair."""
    name = f"{side}_replay.json"
    record, data = (
        parse(storage.read(folder / name), name, ReplayRecord),
        storage.read(folder / f"{side}_model.safetensors"),
    )
    if (record.model_sha256, record.profile_sha256) != (sha256(data), approval.profile_sha256(side)):
        raise InputError(f"{name}: is not the record of this {side} model")
    return Model.from_bytes(data, device), record


def _references(
    approval: Approval, side: Side, dataset: Path, device: str, out: Path, numbers: list[int], cache: str
) -> None:
    advance = _progress(f"Training {len(numbers)} references for the {side}")
    trainer, plan = open_trainer(approval, side, dataset, device), approval.policy.attack_plan
    split, config = trainer.split, trainer.config
    audited, by_output = split.one_row_each(*AUDITED), "lira_per_output" in plan.signals

    def keep(network: Network) -> Kept:
        queries = Queries(network, trainer.encoder, split, config.outputs, config.seed)
        margins = queries.margins(np.r_[audited, split.one_row_each(Role.POPULATION)])
        return {"margins": margins, **({"parts": queries.parts(audited)} if by_output else {})}

    membership = reference_membership(len(audited), plan.references, config.seed)
    kept = train_references(trainer, membership, numbers, keep, advance, _saved(approval, trainer, cache).of(by_output))
    origin = {
        "profile_sha256": approval.profile_sha256(side),
        "training_code_sha256": config.recipe.binding(checked_source(approval)),
    }
    arrays = {
        "is_in": membership[numbers],
        "numbers": np.array(numbers),
        "origin": np.frombuffer(canonical(origin), np.uint8),
    }
    if not distributed.rank():
        whole = {name: np.ascontiguousarray(values) for name, values in (kept | arrays).items()}
        storage.create(out / _REFERENCES, safetensors.save(whole), private=True)


def references(
    approval: Approval,
    side: Side,
    dataset: Path,
    device: str,
    out: Path,
    shard: int = 0,
    shards: int = 1,
    cache: str = "",
) -> None:
    """Train one share of the references. Only their margins are kept, never their weights."""
    numbers = np.array_split(np.arange(approval.policy.attack_plan.references), shards)[shard].tolist()
    if not numbers:
        storage.create(out / "unused", b"The attack plan leaves this task no references to train.\n")
        return
    arguments = approval, side, dataset, device, out, numbers, cache
    distributed.launch(approval.job.recipe.processes, choose_device(device), _references, *arguments)


def open_references(approval: Approval, folders: Sequence[Path]) -> tuple[ReferenceMargins, dict[str, str]] | None:
    """All shares of the references, and the digests of the profile and code that trained them."""
    count = approval.policy.attack_plan.references
    shards = [safetensors.load(storage.read(f / _REFERENCES)) for f in folders if (f / _REFERENCES).exists()]
    if not count:
        return None
    shards.sort(key=lambda shard: shard["numbers"][0])
    origins = {shard["origin"].tobytes() for shard in shards}
    if len(origins) != 1 or [n for shard in shards for n in shard["numbers"]] != list(range(count)):
        raise InputError(f"the reference artifacts do not hold the plan's {count} references, once each and alike")
    whole = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
    audited, population = np.split(whole["margins"], [whole["is_in"].shape[1]], axis=1)
    return ReferenceMargins(audited, whole["is_in"], population, whole.get("parts")), json.loads(origins.pop())
