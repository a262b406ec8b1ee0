"""How a project runs on a cluster: the `cluster` section of privreg.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from privreg.contracts.document import Count, Text, pattern, require
from privreg.signing.trust import RUN_SIGNERS, Role
from privreg.typed_files import Settings

Target = Literal["kubeflow", "vertex"]
Image = Annotated[str, pattern(r"^[^\s@]+@sha256:[0-9a-f]{64}$", "must be pinned by digest: NAME@sha256:DIGEST")]
Quantity = Annotated[str, pattern(r"^[1-9][0-9]*(Mi|Gi|M|G)$", "must be a size such as 512Mi or 16Gi")]
KmsKey = Annotated[
    str,
    pattern(
        r"^gcpkms://projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/\S+$",
        "must be a Cloud KMS key: gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K",
    ),
]
Accelerator = Literal[
    "NVIDIA_TESLA_T4",
    "NVIDIA_L4",
    "NVIDIA_TESLA_A100",
    "NVIDIA_A100_80GB",
    "NVIDIA_H100_80GB",
    "NVIDIA_H100_MEGA_80GB",
    "NVIDIA_H200_141GB",
    "NVIDIA_B200",
]

GPU_RESOURCE = "nvidia.com/gpu"
TRUST_CONFIG_MAP = "privreg-trust"
TASK_SIGNERS: tuple[Role, ...] = (*RUN_SIGNERS, "replayer")
"""The roles that a pipeline's tasks sign in."""
TASK_LABEL = "privreg/task"
"""On every Kubeflow pod: preparing, training, checking or signing."""


def key_secret(role: str) -> str:
    """The Secret that holds `ROLE.key` and its `password`."""
    return f"privreg-{role.replace('_', '-')}-key"


class Images(Settings):
    train: Image
    eval: Image


class Resources(Settings):
    cpus: Annotated[float, Field(gt=0)]
    memory: Quantity
    minutes: Annotated[int, Field(ge=1)]


class Toleration(Settings):
    key: Text
    operator: Literal["Equal", "Exists"] = "Exists"
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class Kubeflow(Settings):
    host: Annotated[str, pattern(r"^https?://\S+$", "must start with https:// or http://")] | None = None
    namespace: Text = "privreg"
    service_account: Text = "privreg-runner"
    node_selector: dict[str, str] = {"nvidia.com/gpu.present": "true"}
    tolerations: list[Toleration] = [Toleration(key=GPU_RESOURCE)]
    shared_memory: Quantity = "2Gi"
    image_pull_secrets: list[Text] = []
    signers: dict[Role, Text] = {}
    """By role: a KMS key or a keyless signer, in place of that role's Secret."""
    registry_secret: Text = "privreg-registry"
    registry_variables: list[Text] = []
    """The keys of `registry_secret` that only the tasks which use the registry get, as environment variables."""


class KmsKeys(Settings):
    scorer: KmsKey
    utility_evaluator: KmsKey
    gate: KmsKey
    replayer: KmsKey | None = None


class Vertex(Settings):
    project: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.:-]*$")]
    location: Annotated[str, Field(pattern=r"^[a-z0-9-]+$")]
    signing_account: Text
    training_account: Text
    trust: Annotated[str, pattern(r"^gs://\S+$", "must be a gs:// file, so that tasks can read it")]
    signers: KmsKeys
    accelerator: Accelerator = "NVIDIA_L4"
    machine_type: Text | None = None
    endpoint: Text | None = None

    @model_validator(mode="after")
    def _separated(self) -> Self:
        keys = self.signers
        require(
            (
                self.signing_account.lower() != self.training_account.lower(),
                "signing_account and training_account must differ, or training code could sign",
            ),
            (keys.gate not in (keys.scorer, keys.utility_evaluator), "the gate's key may hold no other role"),
            (keys.replayer not in (keys.scorer, keys.utility_evaluator, keys.gate), "the replayer needs its own key"),
            (self.accelerator == "NVIDIA_L4" or bool(self.machine_type), "this accelerator needs a machine_type"),
        )
        return self

    @property
    def parent(self) -> str:
        return f"projects/{self.project}/locations/{self.location}"

    @property
    def api_endpoint(self) -> str:
        return self.endpoint or f"{self.location}-aiplatform.googleapis.com"


class Cluster(Settings):
    images: Images
    staging: Text | None = None
    """A gs:// or s3:// folder for uploaded inputs and the runs' artifacts."""
    checkpoints: Annotated[str, pattern(r"^(gs|s3)://\S+$", "must be a gs:// or s3:// folder")] | None = None
    """Where training tasks keep checkpoints, and finished work for later candidates."""
    gpus: Annotated[int, Field(ge=0, le=16)] = 1
    reference_pods: Annotated[int, Field(ge=1, le=8)] = 2
    retries: Count = 2
    training: Resources = Resources(cpus=4, memory="16Gi", minutes=360)
    other: Resources = Resources(cpus=1, memory="4Gi", minutes=30)
    kubeflow: Kubeflow = Kubeflow()
    vertex: Vertex | None = None

    @model_validator(mode="after")
    def _machine_fits(self) -> Self:
        named = self.gpus < 2 or not self.vertex or bool(self.vertex.machine_type)
        require((named, "more than one GPU needs a vertex.machine_type"))
        return self
