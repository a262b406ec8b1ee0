"""The approval: a folder with the signed policy, both signed profiles, the job, and a team's own code."""

from dataclasses import dataclass
from pathlib import Path

from privreg import own_code, storage
from privreg.contracts.document import SIDES, Side, parse, sha256
from privreg.contracts.job import Job
from privreg.contracts.policy import PolicyV1, check_not_expired
from privreg.contracts.profile import Profile, parse_profile, profile_problems
from privreg.contracts.replay import TrainingConfig
from privreg.errors import InputError, PolicyError, Problems, SignatureError
from privreg.own_code import Code
from privreg.signing.trust import Role, Trust
from privreg.typed_files import read_document

SIGNED_BY: dict[str, Role] = {
    "policy.json": "policy_owner",
    "baseline_profile.json": "profile_owner",
    "candidate_profile.json": "profile_owner",
}
OWNERS: tuple[Role, ...] = ("profile_owner", "policy_owner")


def approval_folder(home: Path, policy_sha256: str) -> Path:
    return home / "approvals" / policy_sha256[:16]


def as_side(side: str) -> Side:
    if side not in SIDES:
        raise InputError(f"side must be baseline or candidate, not {side!r}")
    return side


def check_trainable(trained_elsewhere: bool) -> None:
    if trained_elsewhere:
        raise InputError(
            "this project's pair is trained elsewhere (profile.mechanism is declared), so privreg has nothing to train",
            "Use `privreg score`, then `privreg evaluate`.",
        )


@dataclass(frozen=True)
class Approval:
    policy: PolicyV1
    policy_sha256: str
    profiles: dict[Side, Profile]
    job: Job
    code: Code | None = None

    def profile_sha256(self, side: Side) -> str:
        return getattr(self.policy, f"{side}_profile_sha256")

    def training_config(self, side: Side) -> TrainingConfig:
        check_trainable(self.policy.trained_elsewhere)
        profile = self.profiles[side]
        return TrainingConfig(
            recipe=self.job.recipe,
            mechanism=profile.mechanism,
            strength=profile.strength,
            seed=profile.seed,
            outputs=profile.outputs,
            privacy=profile.privacy,
        )

    def require(self, what: str, **found: str) -> None:
        """Stop unless what this task really has is what the policy binds."""
        if other := [binding for binding, digest in found.items() if getattr(self.policy, binding) != digest]:
            raise PolicyError(
                f"{what} is not what the policy binds ({', '.join(other)})", "Run `privreg approve` again."
            )


def open_approval(folder: storage.PathLike, policy_sha256: str) -> Approval:
    """Open an approval whose policy, with this digest, has been verified. The policy binds the rest."""
    folder = Path(folder)
    files = {name: read_document(folder / name) for name in (*SIGNED_BY, "job.json")}
    if sha256(files["policy.json"]) != policy_sha256:
        raise PolicyError("policy.json: is not the policy that this run was started for")
    policy = parse(files["policy.json"], "policy.json", PolicyV1)
    profiles = {
        side: (parse_profile(files[name], name), sha256(files[name]))
        for side in SIDES
        for name in [f"{side}_profile.json"]
    }
    Problems(profile_problems(policy, profiles)).raise_as(PolicyError)
    job = parse(files["job.json"], "job.json", Job)
    code = Code(storage.read(folder / own_code.FILE)) if job.recipe.code_sha256 else None
    if code and code.sha256 != job.recipe.code_sha256:
        raise PolicyError(f"{own_code.FILE}: is not the code that the job names")
    return Approval(policy, policy_sha256, {side: profile for side, (profile, _) in profiles.items()}, job, code)


def verify_approval(folder: storage.PathLike, trust: Trust, policy_sha256: str) -> Approval:
    problems = Problems()
    for name, role in SIGNED_BY.items():
        with problems.gather():
            signed = trust.read(Path(folder, name), role)
            if name == "policy.json" and signed.sha256 != policy_sha256:
                raise PolicyError("policy.json: is not the policy that this run was started for")
    problems.raise_as(SignatureError, "Nothing is trained without both owners' signatures. See `privreg approve`.")
    approval = open_approval(folder, policy_sha256)
    check_not_expired(approval.policy.expires_on)
    return approval
