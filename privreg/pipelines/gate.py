"""The one definition of the privacy gate's graph. `privreg run` executes it and `privreg compile` emits it."""

from copy import copy
from functools import partial
from typing import Any

from kfp import dsl

from privreg.components.compare_utility import compare_utility
from privreg.components.count_attempt import count_attempt
from privreg.components.evaluate import evaluate
from privreg.components.prepare_data import prepare_data
from privreg.components.remeasure import remeasure
from privreg.components.reproduce import reproduce
from privreg.components.score import score
from privreg.components.sign import sign
from privreg.components.train import train
from privreg.components.train_references import train_references
from privreg.components.verify_approval import verify_approval
from privreg.contracts.document import SIDES
from privreg.pipelines.placement import Placement
from privreg.pipelines.record import record_and_enforce


def _train_pair(place: Placement, work: dict[str, Any], label: str = "") -> tuple[dict[str, Any], dict[str, Any]]:
    """Each side's model, and its shares of the references."""
    models: dict[str, Any] = {}
    references: dict[str, Any] = {side: {} for side in SIDES}
    for side in SIDES:
        models[side] = place.training(train(**work, side=side), f"{label}train {side}").output
        for shard in range(shards := place.reference_tasks):
            share = train_references(**work, side=side, shard=shard, shards=shards)
            title = f"{label}references for {side}, {shard + 1} of {shards}"
            references[side][f"references_{shard}"] = place.training(share, title).output
    return models, references


def _replay(place: Placement, approved: dict[str, Any], data: Any, judged: Any) -> Any:
    """Everything again from the data, with no cache. Returns the verdict with its signed reproduction."""
    place = copy(place)
    place.cache = False
    dataset = place.preparing(prepare_data(**approved, data=data)).set_display_name("replay: prepare").output
    work = {**approved, "dataset": dataset, "device": place.device}
    models, references = _train_pair(place, work, "replay: ")
    shares = {f"{side}_{name}": share for side in SIDES for name, share in references[side].items()}
    measured = place.training(remeasure(**work, **models, **shares, evidence=judged["evidence"]), "replay: attack")
    comparing = reproduce(
        policy_sha256=approved["policy_sha256"],
        original=judged["verdict"],
        evidence=judged["evidence"],
        remeasured=measured.output,
    )
    return place.signing(comparing, "replayer", "replay: compare and sign").output


def gate_pipeline(place: Placement, *, replays: bool = True) -> dsl.base_component.BaseComponent:
    """`replays` is off only for a graph that serves one policy, which is known to ask for no replay."""

    @dsl.pipeline(name="privreg-gate")
    def privreg_gate(approval_uri: str, data_uri: str, policy_sha256: str, registry: str, cache_uri: str = "") -> None:
        """Trains a baseline and a candidate, attacks both, signs a verdict and annotates the candidate.

        Args:
            approval_uri: The folder that `privreg approve` wrote.
            data_uri: The CSV or Parquet table, or other data as `privreg submit` prepares it.
            policy_sha256: The digest of the approved policy, which binds everything that shapes a result.
            registry: Where attempts are counted and the candidate is annotated.
            cache_uri: A folder for checkpoints and finished training. A replay never reads it.
        """
        # Kubeflow files an importer under its display name and looks it up by its task name, so none is renamed.
        approval = dsl.importer(approval_uri, dsl.Artifact).output
        data = dsl.importer(data_uri, dsl.Dataset).output
        policy = place.checking(verify_approval(approval=approval, policy_sha256=policy_sha256)).output
        approved = {"approval": approval, "policy_sha256": policy}
        room = place.annotating(count_attempt(**approved, registry=registry)).set_display_name("check attempts")
        dataset = place.preparing(prepare_data(**approved, data=data)).after(room).output
        work = {**approved, "dataset": dataset, "device": place.device}

        models, references = _train_pair(place, work | {"cache": cache_uri})
        # Nothing is learnt of a candidate until it is counted, so stopping a run early hides no attempt.
        counted = place.annotating(count_attempt(**approved, registry=registry, candidate=models["candidate"]))
        signed = {}
        for side in SIDES:
            scoring = score(**work, **references[side], side=side, model=models[side]).after(counted)
            scored = place.training(scoring, f"attack {side}")
            signing = sign(policy_sha256=policy, kind="scores", unsigned=scored.outputs["scores"])
            signed[f"{side}_scores"] = place.signing(signing, "scorer", f"sign {side} scores").output
        utility = place.training(compare_utility(**work, **models).after(counted), "compare utility").output
        signing = sign(policy_sha256=policy, kind="utility", unsigned=utility)
        signed["utility"] = place.signing(signing, "utility_evaluator", "sign utility").output

        judging = evaluate(**approved, **models, **signed, attempt=counted.output)
        judged = place.signing(judging, "gate", "evaluate").outputs
        finish = partial(record_and_enforce, place, **approved, candidate=models["candidate"], registry=registry)
        if not replays:
            finish(verdict=judged["verdict"])
            return
        with dsl.If(judged["Output"] == False, name="no replay"):  # noqa: E712
            finish(verdict=judged["verdict"])
        with dsl.Else(name="replay"):
            finish(verdict=_replay(place, approved, data, judged))

    return privreg_gate
