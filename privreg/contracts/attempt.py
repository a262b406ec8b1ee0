"""What one attempt is: one candidate, judged on one set of terms, on one body of data."""

from privreg.contracts.document import Digest, Document, canonical, sha256
from privreg.contracts.policy import PolicyV1

# These cannot change what the gates find, so renewing a policy or renaming its model tries nothing new.
_NOT_TERMS = {
    "model_name",
    "policy_version",
    "expires_on",
    "verdict_days",
    "max_attempts",
    "replay_required",
    "score_evaluator_image_sha256",
    "utility_evaluator_image_sha256",
}


class Trial(Document):
    """What a policy tries, and on what."""

    data_sha256: Digest
    """The same under another name, order of rows, holdout, slice or number of canaries."""
    terms_sha256: Digest

    @classmethod
    def of(cls, policy: PolicyV1) -> Trial:
        return cls(
            data_sha256=sha256(canonical(["privreg attempts", policy.unordered_data_sha256 or policy.split_salt])),
            terms_sha256=sha256(canonical(policy.model_dump(mode="json", exclude=_NOT_TERMS))),
        )

    def line(self, candidate_sha256: str = "") -> str:
        """An attempt as a registry lists it. With no candidate, how all of this trial's lines start."""
        return f"{self.terms_sha256} {candidate_sha256}"
