"""Deciding one admission request. This blocks while it reads, so the server runs it in a thread."""

from dataclasses import dataclass, field
from typing import Any

from privreg import storage
from privreg.admission.kserve import read_claim, serves_nothing_new
from privreg.admission.stores import Stores
from privreg.errors import NotApprovedError
from privreg.report.wording import SELF_ATTESTED
from privreg.signing.publish import VERDICT
from privreg.signing.trust import load_trust
from privreg.steps.verify import check_approves, check_full_outputs, open_verdict, replays_beside


@dataclass(frozen=True)
class Admitted:
    audit: dict[str, str] = field(default_factory=dict)
    """For the API server's audit log."""
    warnings: list[str] = field(default_factory=list)


def review(request: dict[str, Any], trust_file: str, stores: Stores) -> Admitted:
    """Return only if the request may go ahead. Raise a `PrivregError` that says why not."""
    resource, old = request["object"], request.get("oldObject")
    if old and serves_nothing_new(resource, old):
        return Admitted()
    # 1. It serves one file, from a store that the cluster's owner listed.
    claim = read_claim(resource)
    model, verdict_file = (stores.file(uri, request["namespace"]) for uri in (claim.model, claim.verdict))
    if verdict_file.name != VERDICT:
        # A verdict is read into memory, where a model named in its place would not fit.
        raise NotApprovedError(f"{claim.verdict}: is not a {VERDICT}")
    # 2. The gate signed a pass. Trust is read afresh, so a key that was taken out stops counting.
    trust = load_trust(trust_file)
    verdict, signed = open_verdict(verdict_file, trust)
    replays = replays_beside(verdict_file, verdict, trust)
    check_full_outputs(check_approves(verdict, trust, verdict.candidate_model_sha256 or "", replays))
    # 3. The pass is for those bytes. Hashing is the slow step, so it comes last.
    passed = check_approves(verdict, trust, storage.file_sha256(model), replays)
    return Admitted(
        {"model-sha256": passed.candidate_model_sha256, "verdict-sha256": signed.sha256, "signer": signed.signer},
        [SELF_ATTESTED] if passed.self_attested else [],
    )
