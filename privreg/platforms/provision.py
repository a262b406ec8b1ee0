"""Putting a project's trust file and keys into a namespace, in the form that the pods mount.

changes = provision(connect(), cluster, "trust.yaml", {"gate": "keys/gate.key"})
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from privreg import storage
from privreg.errors import AlreadyExistsError, InputError, Problems
from privreg.platforms.kube import Kube, Resource
from privreg.platforms.settings import TASK_SIGNERS, TRUST_CONFIG_MAP, Cluster, key_secret
from privreg.signing.keys import b64
from privreg.signing.trust import Role, TrustFile, load_trust
from privreg.typed_files import read_settings

TRUST_ENTRY = "trust.yaml"
PASSWORD_ENTRY = "password"
GUARDED = {"privreg/keys": "guarded"}
IMAGES_ANNOTATION = "privreg/eval-images"
ACCOUNT_LABEL = "privreg/account"
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


def secret_roles(cluster: Cluster) -> list[Role]:
    """The roles whose key is a Secret. The owners' keys never go to a cluster."""
    return [role for role in TASK_SIGNERS if role not in cluster.kubeflow.signers]


def flat_trust(path: storage.PathLike) -> dict[str, str]:
    """The trust file and the files that it names, by file name. A ConfigMap has no folders."""
    trust, place = load_trust(path), storage.locate(path)
    settings = read_settings(place, TrustFile).model_dump(mode="json", exclude_defaults=True)
    files = {}
    for role, keys in trust.keys.items():
        for number, key in enumerate(keys, 1):
            files[f"{role}-{number}.pub"] = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        if keys:
            settings["roles"][role]["keys"] = list(files)[-len(keys) :]
    if revoked := trust.standing.revoked:
        settings["revoked"] = sorted(revoked)
    if last_days := trust.standing.last_days:
        settings["retired"] = [{"signer": name, "last_day": day} for name, day in sorted(last_days.items())]
    for field, reference in settings.get("sigstore", {}).items():
        settings["sigstore"][field] = name = f"{field}.json"
        files[name] = storage.read(storage.locate(reference, place.parent)).decode()
    return {TRUST_ENTRY: json.dumps(settings, indent=2) + "\n", **files}


@dataclass(frozen=True)
class _Write:
    """One object, as it is and as it should be."""

    title: str
    found: Resource | None
    wanted: Resource
    create: Any
    replace: Any

    @property
    def differs(self) -> bool:
        return self.found is not None and self.found.get("data") != self.wanted["data"]

    def apply(self, kube: Kube, namespace: str) -> str:
        if self.found is None:
            kube.call(self.create, namespace, self.wanted)
            return f"{self.title}: created"
        if self.differs:
            kube.call(
                self.replace, self.found["metadata"]["name"], namespace, self.found | {"data": self.wanted["data"]}
            )
        return f"{self.title}: {'replaced' if self.differs else 'unchanged'}"


def _plan(kube: Kube, namespace: str, kind: str, name: str, data: dict[str, str]) -> _Write:
    suffix = {"ConfigMap": "config_map", "Secret": "secret"}[kind]
    read, create, replace = (
        getattr(kube.core, f"{verb}_namespaced_{suffix}") for verb in ("read", "create", "replace")
    )
    wanted = {"metadata": {"name": name}, "data": data}
    return _Write(f"{kind} {namespace}/{name}", kube.find(read, name, namespace), wanted, create, replace)


def _refuse_to_overwrite(titles: list[str]) -> None:
    Problems(f"{title}: already holds something else" for title in titles).raise_as(
        AlreadyExistsError, "Nothing was changed. Pass --replace to overwrite, which affects every project there."
    )


def _namespace(kube: Kube, name: str) -> Resource:
    if (found := kube.find(kube.core.read_namespace, name)) is None:
        raise InputError(f"the namespace {name} does not exist", "Create it and apply the manifests first.")
    return found


def provision_trust(kube: Kube, namespace: str, trust: storage.PathLike, *, replace: bool = False) -> str:
    write = _plan(kube, namespace, "ConfigMap", TRUST_CONFIG_MAP, flat_trust(trust))
    _refuse_to_overwrite([write.title] if write.differs and not replace else [])
    return write.apply(kube, namespace)


def _key_data(trust: storage.PathLike, keys: Mapping[Role, str]) -> dict[str, dict[str, str]]:
    roots, problems, secrets = load_trust(trust), Problems(), {}
    password = b64(os.fsencode(os.environ.get("COSIGN_PASSWORD", "")))
    for role, reference in keys.items():
        # A project that asks for no replay needs no replayer.
        if role == "replayer" and not roots.keys[role] and len(keys) > 1:
            continue
        with problems.gather():
            if "://" in reference:
                raise InputError(f"keys.{role}: only a key file can become a Secret; see cluster.kubeflow.signers")
            roots.signer(reference, role)
            secrets[key_secret(role)] = {f"{role}.key": b64(storage.read(Path(reference))), PASSWORD_ENTRY: password}
    problems.raise_as(InputError, "Nothing was changed. With --role, each holder provisions their own key.")
    return secrets


def provision(
    kube: Kube,
    cluster: Cluster,
    trust: storage.PathLike,
    keys: Mapping[Role, str],
    *,
    dedicated: bool = False,
    replace: bool = False,
) -> list[str]:
    """Guard the namespace, then give it the trust file and `keys`. Return a line for each object."""
    name, secrets = cluster.kubeflow.namespace, _key_data(trust, keys)
    metadata = _namespace(kube, name)["metadata"]
    writes = [_plan(kube, name, "ConfigMap", TRUST_CONFIG_MAP, flat_trust(trust))]
    writes += [_plan(kube, name, "Secret", secret, data) for secret, data in secrets.items()]

    labels, pinned = metadata.get("labels", {}), metadata.get("annotations", {}).get(IMAGES_ANNOTATION, "").split()
    wanted = labels | GUARDED
    if dedicated and cluster.kubeflow.namespace == "kubeflow":
        raise InputError("--dedicated would stop everyone else's pipelines in the namespace kubeflow")
    if dedicated:
        # A privileged pod, or a hostPath volume, could read the keys off the node.
        wanted = {_POD_SECURITY: "baseline"} | wanted | {ACCOUNT_LABEL: cluster.kubeflow.service_account}
    images = pinned if cluster.images.eval in pinned else [cluster.images.eval]
    if not replace:
        repinned = [f"Namespace {name}, annotation {IMAGES_ANNOTATION}"] if pinned and images != pinned else []
        _refuse_to_overwrite([*repinned, *(write.title for write in writes if write.differs)])

    if changed := (wanted, images) != (labels, pinned):
        patch = {"metadata": {"labels": wanted, "annotations": {IMAGES_ANNOTATION: " ".join(images)}}}
        kube.call(kube.core.patch_namespace, name, patch)
    return [f"Namespace {name}: {'guarded' if changed else 'unchanged'}", *(w.apply(kube, name) for w in writes)]
