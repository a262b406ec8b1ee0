"""What a task learns from the platform that it runs on, and never from a run's parameters."""

import importlib.metadata
import json
import os
from functools import cache
from pathlib import Path

from privreg import storage
from privreg.contracts.document import canonical, sha256

TRUST_VARIABLE = "PRIVREG_TRUST"
IMAGE_VARIABLE = "PRIVREG_IMAGE"
TIME_LIMIT_VARIABLE = "PRIVREG_TIME_LIMIT"
CHECKPOINT_VARIABLE = "PRIVREG_CHECKPOINT_SECONDS"
TRUST_FOLDER = "/etc/privreg/trust"
KEY_FOLDER = "/var/run/privreg/key"

TRAINING_SOURCE = ("data", "training")
ATTACK_SOURCE = ("data", "training", "scoring", "evaluation")

_PACKAGE = Path(__file__).parent.parent
_NUMERIC_LIBRARIES = ("numba", "numpy", "pyarrow", "safetensors", "scikit-learn", "scipy", "torch")


def key_variable(role: str) -> str:
    return f"PRIVREG_KEY_{role.upper()}"


def trust_file() -> str:
    return os.environ.get(TRUST_VARIABLE, f"{TRUST_FOLDER}/trust.yaml")


def key_reference(role: str) -> str:
    return os.environ.get(key_variable(role), f"{KEY_FOLDER}/{role}.key")


def time_limit() -> int:
    """In seconds, where the platform has no limit of its own. Zero is none."""
    return int(os.environ.get(TIME_LIMIT_VARIABLE) or 0)


def checkpoint_seconds() -> float:
    return float(os.environ.get(CHECKPOINT_VARIABLE) or 60)


@cache
def source_sha256(*packages: str) -> str:
    """A digest of the installed source of these subpackages, or of all of privreg."""
    files = [file for package in packages or (".",) for file in (_PACKAGE / package).rglob("*.py")]
    return sha256(canonical({file.relative_to(_PACKAGE).as_posix(): storage.file_sha256(file) for file in files}))


@cache
def library_versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _NUMERIC_LIBRARIES}


def processor() -> str:
    """The processor's model. Two with the same instructions can still take other paths through a matrix library."""
    lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    named = ("model name", "cpu family", "model", "CPU part")
    return ", ".join(value.strip() for key, _, value in (line.partition(":") for line in lines) if key.strip() in named)


@cache
def packages_sha256() -> str:
    """A digest of every installed package's version, since a team's own code may use any of them."""
    return sha256(canonical(sorted({f"{each.name} {each.version}" for each in importlib.metadata.distributions()})))


def installation_sha256() -> str:
    """What stands in for an image's digest where there is no image."""
    return sha256(canonical({"privreg": source_sha256(), **library_versions()}))


def image_sha256(image: str | None = None) -> str:
    """The digest of `image`, by default this task's own. With no image, that of the installation."""
    image = os.environ.get(IMAGE_VARIABLE) if image is None else image
    return image.rpartition("@sha256:")[2] if image else installation_sha256()


def code_commit() -> str | None:
    """The commit that privreg was built or installed from, where the image or pip recorded one."""
    origin = json.loads(importlib.metadata.distribution("privreg").read_text("direct_url.json") or "{}")
    return os.environ.get("PRIVREG_COMMIT") or origin.get("vcs_info", {}).get("commit_id")
