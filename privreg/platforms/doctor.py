"""Checking, through the Kubernetes API, that a cluster can run a project and keeps its keys from users' code.

for check in check_cluster(cluster, load_trust("trust.yaml")):
    print(check.name, check.ok, check.fix)
"""

import base64
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from privreg.errors import InputError, PrivregError, Problems, SignatureError
from privreg.platforms import nodes
from privreg.platforms.access import ARTIFACT_SECRET, NEEDED, Access, dangerous
from privreg.platforms.kube import RefusedError, Resource, connect
from privreg.platforms.provision import PASSWORD_ENTRY, TRUST_ENTRY, secret_roles
from privreg.platforms.settings import TRUST_CONFIG_MAP, Cluster, key_secret
from privreg.signing.trust import Role, Trust, load_trust

_APPLY = "Apply the manifests: kubectl apply -k manifests/overlays/multi-user, or standalone."
_PROVISION = "Run `privreg provision DIR`, with --replace if this project is the one to keep."


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    fix: str = ""
    advisory: bool = False
    """Not ok, but a run can still work: a weakness, or something that this user may not look at."""


class _UnmetError(PrivregError):
    """A check found a problem. Its remedy is the fix."""


class _WeakError(_UnmetError):
    """The problem does not stop a run."""


def _comparable(trust: Trust) -> dict[str, object]:
    parts = {part.name: getattr(trust, part.name) for part in fields(trust) if part.name not in ("name", "keys")}
    return parts | {f"roles.{role}": {key.public_numbers() for key in keys} for role, keys in trust.keys.items()}


@dataclass(frozen=True)
class _Doctor(Access):
    trust: Trust

    @property
    def runner(self) -> str:
        return self.cluster.kubeflow.service_account

    def _get(self, method: Any, kind: str, name: str, fix: str, error: type[_UnmetError] = _UnmetError) -> Resource:
        if (found := self.kube.find(method, name, self.namespace)) is None:
            raise error(f"there is no {kind} {name} in {self.namespace}", fix)
        return found

    def namespace_exists(self) -> str:
        if self.kube.find(self.kube.core.read_namespace, self.namespace) is None:
            raise _UnmetError(
                f"there is no namespace {self.namespace}", "Create that Profile, or set cluster.kubeflow.namespace."
            )
        return f"{self.namespace} at {self.kube.host}"

    def gpu_nodes(self) -> str:
        if not self.cluster.gpus:
            return "cluster.gpus is 0, so none is needed"
        listed = self.kube.call(self.kube.core.list_node)["items"]
        selected = [node for node in listed if nodes.is_selected(node, self.cluster)]
        found = {node["metadata"]["name"]: list(nodes.obstacles(node, self.cluster)) for node in selected}
        if not found:
            raise _UnmetError(
                f"none of {len(listed)} nodes matches {self.cluster.kubeflow.node_selector}",
                "Set cluster.kubeflow.node_selector to your GPU nodes' labels. A pool scaled to zero shows no node.",
            )
        if all(found.values()):
            raise _UnmetError(
                [f"{name} {', '.join(obstacles)}" for name, obstacles in found.items()][:5],
                "Repair a node, or change cluster.gpus, cluster.training or cluster.kubeflow.tolerations.",
            )
        return f"{sum(not obstacles for obstacles in found.values())} of {len(found)} selected nodes fit a training pod"

    def same_trust(self) -> str:
        found = self._get(self.kube.core.read_namespaced_config_map, "ConfigMap", TRUST_CONFIG_MAP, _PROVISION)
        with tempfile.TemporaryDirectory() as folder:
            for name, text in found.get("data", {}).items():
                Path(folder, Path(name).name).write_text(text, encoding="utf-8")
            try:
                theirs = _comparable(load_trust(Path(folder, TRUST_ENTRY)))
            except PrivregError as error:
                raise _UnmetError([line.replace(f"{folder}/", "") for line in error.problems], _PROVISION) from error
        if differences := [name for name, ours in _comparable(self.trust).items() if theirs[name] != ours]:
            raise _UnmetError(f"the cluster's differs from the project's in {', '.join(differences)}", _PROVISION)
        return "the cluster's is the project's"

    def key(self, role: Role) -> str:
        if role == "replayer" and not self.trust.keys[role]:
            raise _WeakError(
                "the trust file lists no replayer's key, so no policy that requires a replay can be met here",
                "Run `privreg keygen replayer`, list it under roles.replayer, and provision with --replace.",
            )
        name, entries = key_secret(role), (f"{role}.key", PASSWORD_ENTRY)
        data = self._get(self.kube.core.read_namespaced_secret, "Secret", name, _PROVISION).get("data", {})
        if missing := [entry for entry in entries if entry not in data]:
            raise _UnmetError(f"{name} lacks {' and '.join(missing)}", _PROVISION)
        key, password = (os.fsdecode(base64.b64decode(data[entry] or "")) for entry in entries)
        try:
            # The key is opened in memory, and only this process's environment ever holds it.
            with patch.dict(os.environ, PRIVREG_CHECKED_KEY=key, COSIGN_PASSWORD=password):
                self.trust.signer("env://PRIVREG_CHECKED_KEY", role)
        except SignatureError:
            raise _UnmetError(f"{name} holds a key that the project does not trust as {role}", _PROVISION) from None
        except InputError, ValueError:
            raise _UnmetError(f"{name} holds no cosign key that its password opens", _PROVISION) from None
        return f"{name} opens, and is trusted"

    def named_secrets(self) -> str:
        settings = self.cluster.kubeflow
        wanted: dict[str, list[str]] = {name: [] for name in settings.image_pull_secrets}
        if settings.registry_variables:
            wanted[settings.registry_secret] = settings.registry_variables
        problems = Problems()
        for name, entries in wanted.items():
            if (found := self.kube.find(self.kube.core.read_namespaced_secret, name, self.namespace)) is None:
                problems.append(f"there is no Secret {name} in {self.namespace}")
            else:
                problems.extend(f"{name} lacks {entry}" for entry in entries if entry not in found.get("data", {}))
        problems.raise_as(_UnmetError, "Use `kubectl create secret`, or correct cluster.kubeflow.")
        return f"found {', '.join(wanted)}"

    def artifact_store(self) -> str:
        fix = "Use a namespace that Kubeflow Pipelines manages. Ignore this if your pipeline root needs no Secret."
        self._get(self.kube.core.read_namespaced_secret, "Secret", ARTIFACT_SECRET, fix, _WeakError)
        return f"{ARTIFACT_SECRET} exists"

    def enough_permissions(self) -> str:
        self._get(self.kube.core.read_namespaced_service_account, "service account", self.runner, _APPLY)
        if lacking := [str(action) for action in NEEDED if not self.may(self.runner, action)]:
            raise _UnmetError(f"{self.runner} may not {', '.join(lacking)}", _APPLY)
        return f"{self.runner} may do what Argo and the launcher need"

    def least_privilege(self) -> str:
        if excess := [str(action) for action in dangerous(self.cluster) if self.may(self.runner, action)]:
            raise _UnmetError(
                f"training code, as {self.runner}, may {', '.join(excess)}",
                "Run as privreg-runner, and take away any other role that is bound to it.",
            )
        return f"{self.runner} cannot read a key, start a pod or change the trust file"

    def key_guard(self, role: Role) -> str:
        images = self.cluster.images
        if reason := self.refusal(self.task_pod("signing", images.eval, self.runner, role)):
            raise _UnmetError(f"a signing pod would be refused: {reason}", _PROVISION)
        if not self.refusal(self.task_pod("training", images.train, self.runner, role)):
            raise _UnmetError("a training pod could mount a key", f"{_APPLY} Then run `privreg provision DIR`.")
        return "a signing pod may mount a key, and a training pod may not"

    def other_accounts(self) -> str:
        listed = self.kube.call(self.kube.core.list_namespaced_service_account, self.namespace)["items"]
        if usable := [
            account
            for account in sorted({item["metadata"]["name"] for item in listed} - {self.runner})
            if any(self.may(account, action) for action in dangerous(self.cluster))
            and not self.refusal(self.task_pod("training", self.cluster.images.train, account))
        ]:
            raise _WeakError(
                f"any pipeline here could reach the keys by running as {', '.join(usable)}",
                "Give privreg a namespace of its own, and run `privreg provision DIR --dedicated`.",
            )
        return "no run can choose an account that reaches the keys"

    def network_policy(self) -> str:
        read = self.kube.networking.read_namespaced_network_policy
        self._get(read, "NetworkPolicy", "privreg-tasks", _APPLY, _WeakError)
        return "privreg-tasks exists; enforcing it is up to the network plugin"


def _run(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except _UnmetError as error:
        return Check(name, False, "; ".join(error.problems), error.remedy, isinstance(error, _WeakError))
    except RefusedError as error:
        if error.status == 401:
            raise InputError("Kubernetes does not accept your credentials", "Log in to the cluster again.") from error
        # Admission refuses with 403 too, and then it is the cluster that is at fault.
        if error.status == 403 and " cannot " in str(error) and ': User "' in str(error):
            return Check(name, False, f"not checked. {error}", "Ask a cluster administrator to run this.", True)
        return Check(name, False, str(error), "Mend that, and the failures above it, first.")


def check_cluster(cluster: Cluster, trust: Trust, *, context: str | None = None) -> list[Check]:
    """Run every check, whatever the others find. Nothing in the cluster changes."""
    doctor, roles = _Doctor(connect(context), cluster, trust), secret_roles(cluster)
    names_secrets = cluster.kubeflow.image_pull_secrets or cluster.kubeflow.registry_variables
    checks: dict[str, Callable[[], str]] = {
        "namespace": doctor.namespace_exists,
        "GPU nodes": doctor.gpu_nodes,
        "trust": doctor.same_trust,
        **{f"{role} key": partial(doctor.key, role) for role in roles},
        **({"other secrets": doctor.named_secrets} if names_secrets else {}),
        "artifact store": doctor.artifact_store,
        "permissions": doctor.enough_permissions,
        "least privilege": doctor.least_privilege,
        **(
            {"key guard": partial(doctor.key_guard, roles[0]), "other accounts": doctor.other_accounts} if roles else {}
        ),
        "network policy": doctor.network_policy,
    }
    return [_run(name, check) for name, check in checks.items()]
