"""The short pipeline: it gates a pair that was trained, scored and signed elsewhere."""

from kfp import dsl

from privreg.components.evaluate_evidence import evaluate_evidence
from privreg.pipelines.placement import Placement
from privreg.pipelines.record import record_and_enforce


def pair_pipeline(place: Placement) -> dsl.base_component.BaseComponent:
    @dsl.pipeline(name="privreg-pair")
    def privreg_pair(evidence_uri: str, policy_sha256: str, registry: str, name: str) -> None:
        """Judges a signed evidence folder, signs a verdict and annotates the candidate.

        Args:
            evidence_uri: The evidence folder.
            policy_sha256: The digest of its policy.json.
            registry: Where the candidate is annotated.
            name: The model's name there.
        """
        evidence = dsl.importer(evidence_uri, dsl.Artifact).output
        judged = place.signing(evaluate_evidence(evidence=evidence, policy_sha256=policy_sha256), "gate", "evaluate")
        record_and_enforce(place, policy_sha256=policy_sha256, registry=registry, name=name, **judged.outputs)

    return privreg_pair
