"""An approved model, as much of it as compiling and submitting need."""

import json
from dataclasses import dataclass
from pathlib import Path

from privreg import storage
from privreg.contracts.document import canonical, sha256
from privreg.errors import InputError, PolicyError
from privreg.platforms.settings import Cluster
from privreg.project.config import Project
from privreg.project.draft import Draft, draft_approval
from privreg.registry.reference import parse_reference
from privreg.signing.trust import Trust, load_trust
from privreg.steps.approval import check_trainable, verify_approval

# A change to one of these also changes some that follow it, so the first that differs is the cause.
_MEANING = {
    "evaluation_corpus_sha256": "the data",
    "data_split_sha256": "the split",
    "training_code_sha256": "the training settings or code",
    "seed_policy_sha256": "the seed",
    "candidate_profile_sha256": "the profile",
    "attack_implementation_sha256": "the attack plan or code",
    "score_evaluator_image_sha256": "the image, or the installed privreg and its libraries",
}


def check_approved(draft: Draft, trust: Trust) -> None:
    """The owners must have signed exactly what the settings and data now say."""
    if (draft.folder / "policy.json").exists():
        verify_approval(draft.folder, trust, draft.policy.digest())
        return
    remedy = "Run `privreg approve`."
    if draft.local and draft.project.config.cluster:
        remedy = "To run here a project that has a cluster section, use `privreg approve --local`."
    files = sorted(draft.folder.parent.glob("*/policy.json"), key=lambda path: path.stat().st_mtime)
    now, policies = draft.policy.model_dump(), [json.loads(storage.read(file)) for file in files]
    if not (earlier := [policy for policy in policies if policy.get("model_name") == now["model_name"]]):
        raise PolicyError("this project has not been approved", remedy)
    changed = [meaning for key, meaning in _MEANING.items() if earlier[-1].get(key) != now[key]] or ["the limits"]
    raise PolicyError(f"the last approval does not cover this run; it differs in {changed[0]}", remedy)


def need_cluster(cluster: Cluster | None) -> Cluster:
    if cluster is None:
        raise InputError("cluster: is missing", "Name the images there, by digest. See docs/clusters.md.")
    return cluster


@dataclass(frozen=True)
class Approved:
    name: str
    home: Path
    """The project's or the fleet's folder."""
    approval: Path
    policy_sha256: str
    data: storage.Location
    """A table, or a folder of prepared data."""
    data_sha256: str
    cluster: Cluster
    registry: str
    trust: Trust

    @classmethod
    def of(cls, project: Project) -> Approved:
        config, trust = project.config, load_trust(project.path(project.config.trust))
        check_trainable(config.profile.is_declared)
        cluster = need_cluster(config.cluster)
        check_approved(draft := draft_approval(project), trust)
        data = draft.data(lasting=True)
        return cls(
            name=config.name,
            home=project.folder,
            approval=draft.folder,
            policy_sha256=draft.policy.digest(),
            data=data,
            data_sha256=draft.policy.data_split_sha256 if data.is_dir() else storage.file_sha256(data),
            cluster=cluster,
            registry=config.registry,
            trust=trust,
        )

    @property
    def staging(self) -> storage.Location:
        if not self.cluster.staging or "://" not in self.cluster.staging:
            raise InputError("cluster.staging: must be a gs:// or s3:// folder that the cluster can read and write")
        return storage.locate(self.cluster.staging)

    @property
    def _data_place(self) -> storage.Location:
        name = "prepared" if self.data.is_dir() else "table.gz" if self.data.suffix.lower() == ".gz" else "table"
        return self.staging / f"data/{self.data_sha256}/{name}"

    def uploads(self) -> dict[storage.Location, storage.Location]:
        """Each input's place in the store, and where it is now. Places are named by content, so none is replaced."""
        names = sorted(file.name for file in self.approval.iterdir() if file.is_file())
        content = sha256(canonical({name: storage.file_sha256(self.approval / name) for name in names}))
        place = self._data_place
        return {
            **{self.staging / f"approvals/{content}/{name}": self.approval / name for name in names},
            **({place / file.name: file for file in self.data.iterdir()} if self.data.is_dir() else {place: self.data}),
        }

    def arguments(self) -> dict[str, str]:
        """The pipeline's parameters, once the inputs are uploaded."""
        if "://" not in self.registry:
            raise InputError(
                "registry: is a local folder, which a cluster cannot write to", "docs/registries.md lists the others."
            )
        parse_reference(self.registry)
        approved, *_ = self.uploads()
        return {
            "approval_uri": str(approved.parent),
            "data_uri": str(self._data_place),
            "policy_sha256": self.policy_sha256,
            "registry": self.registry,
            **({"cache_uri": self.cluster.checkpoints} if self.cluster.checkpoints else {}),
        }
