"""Vertex AI Model Registry. The annotation is a version's labels, and each verdict is an imported evaluation."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from google.api_core.exceptions import Aborted, AlreadyExists, GoogleAPIError
from google.api_core.retry import Retry
from google.auth.exceptions import GoogleAuthError
from google.cloud import aiplatform_v1 as api

from privreg import storage
from privreg.contracts.document import canonical, sha256
from privreg.errors import InputError
from privreg.registry import model_bytes, packing
from privreg.registry.base import (
    DIGEST_PREFIX,
    SECONDS_A_CALL,
    Annotation,
    Entry,
    Registry,
    Version,
    attempts_name,
    digest_in,
)

_LABEL = "privreg-"
_EVALUATION = "privreg "
_PART = "privreg_part_"
_WIDTH = 2000
_FILES_AT = "privreg: the model's files are in "
_METRICS_SCHEMA = "gs://google-cloud-aiplatform/schema/modelevaluation/classification_metrics_1.0.0.yaml"
_SECONDS_TO_UPLOAD = 1800
# The client repeats nothing by itself, not even a read that met a quota or a passing outage.
_READING: dict[str, Any] = {"timeout": SECONDS_A_CALL, "retry": Retry(timeout=SECONDS_A_CALL)}
# The API promises no order unless asked. In one by last update, a write moves a row to a page that was already read.
_STABLE = {"order_by": "create_time"}
_DIGESTS = {"model": "model_sha256", "verdict": "verdict_sha256"}
_FLAGS = {"approved": "approved", "self-attested": "self_attested"}
_OUTPUTS = "only-with-outputs"
_TIME = re.compile(r"(.{10})t(..)-(..)-(..)-(.{6})z")


def to_labels(annotation: Annotation) -> dict[str, str]:
    """A label is up to 63 of `[a-z0-9_-]`, so a digest takes two."""
    labels = {"status": annotation.status, "evaluated-at": re.sub("[:.]", "-", annotation.evaluated_at.lower())}
    labels |= {key: str(getattr(annotation, field)).lower() for key, field in _FLAGS.items()}
    labels |= {f"failure-{number:02}": gate for number, gate in enumerate(annotation.failures)}
    if annotation.only_with_outputs:
        labels[_OUTPUTS] = annotation.only_with_outputs.translate(str.maketrans(", .", "--_"))
    for key, field in _DIGESTS.items():
        labels |= {f"{key}-1": getattr(annotation, field)[:32], f"{key}-2": getattr(annotation, field)[32:]}
    return {_LABEL + key: value for key, value in labels.items()}


def from_labels(name: str, labels: dict[str, str]) -> Annotation | None:
    ours = {key.removeprefix(_LABEL): value for key, value in labels.items() if key.startswith(_LABEL)}
    fields = {
        "schema_version": "privreg.annotation.v1",
        "name": name,
        "status": ours.get("status"),
        "evaluated_at": _TIME.sub(r"\1T\2:\3:\4.\5Z", ours.get("evaluated-at", "")),
        "failures": [ours[key] for key in sorted(ours) if key.startswith("failure-")],
        **{field: ours.get(key) == "true" for key, field in _FLAGS.items()},
        **{field: ours.get(f"{key}-1", "") + ours.get(f"{key}-2", "") for key, field in _DIGESTS.items()},
    }
    if outputs := ours.get(_OUTPUTS):
        fields["only_with_outputs"] = outputs.replace("--", ", ").translate(str.maketrans("-_", " ."))
    return Annotation.read(canonical(fields))


def connect(location: str) -> api.ModelServiceClient:
    return api.ModelServiceClient(client_options={"api_endpoint": f"{location}-aiplatform.googleapis.com"})


def _path(model: api.Model) -> str:
    """Without @VERSION, a call means the default version, or the model as a whole."""
    return f"{model.name.partition('@')[0]}@{model.version_id}"


class VertexRegistry(Registry):
    errors = (GoogleAPIError, GoogleAuthError, TimeoutError)
    remedy = "Check the project and location, and that the application default credentials have roles/aiplatform.user."

    @cached_property
    def client(self) -> Any:
        return connect(self.reference.address.partition("/")[2])

    @property
    def parent(self) -> str:
        return "projects/{}/locations/{}".format(*self.reference.address.split("/"))

    def _models(self, name: str | None = None) -> list[api.Model]:
        request = {"parent": self.parent, "filter": f'display_name="{name}"' if name else "", **_STABLE}
        return list(self.client.list_models(request, **_READING))

    def check(self) -> None:
        self.require_store()
        self.client.list_models({"parent": self.parent, "page_size": 1}, **_READING)

    def names(self) -> list[str]:
        return sorted({model.display_name for model in self._models()})

    def versions(self, name: str) -> list[Version]:
        return [
            Version(
                name,
                found.version_id,
                digest_in(*found.version_aliases),
                from_labels(name, dict(found.labels)),
                found,
                tuple(found.version_aliases),
            )
            for model in self._models(name)
            for found in self.client.list_model_versions({"name": model.name.partition("@")[0], **_STABLE}, **_READING)
        ]

    def register(self, name: str, digest: str, model: storage.Location, uri: str | None) -> None:
        uri = self.lasting_uri(name, digest, model, uri)
        # No labels yet: those of an upload may become the whole model's, and every version would show them.
        version = api.Model(display_name=name, version_aliases=[DIGEST_PREFIX + digest])
        if not self.reference.image:
            # The SDK takes an artifact URI only with a serving image. Without either, a version is a reference.
            version.version_description = _FILES_AT + uri
        elif uri.startswith("gs://"):
            version.artifact_uri, version.container_spec = uri, api.ModelContainerSpec(image_uri=self.reference.image)
        else:
            raise InputError(f"{uri}: Vertex AI serves only from gs://", "Add store=gs://BUCKET/PREFIX.")
        self._upload(name, version)

    def _upload(self, name: str, version: api.Model) -> None:
        if len(parents := self._models(name)) > 1:
            raise InputError(f"{self.reference.place}: {len(parents)} models are named {name}", "Rename all but one.")
        request = api.UploadModelRequest(parent=self.parent, model=version)
        if parents:
            request.parent_model = parents[0].name.partition("@")[0]
        else:
            # Display names need not be unique. With a fixed id, only one of two racing writers creates the model.
            is_id = re.fullmatch("[a-z_][a-z0-9_-]{0,62}", name)
            request.model_id = name if is_id else f"privreg-{sha256(name.encode())[:24]}"
        try:
            self.client.upload_model(request, timeout=SECONDS_A_CALL).result(timeout=_SECONDS_TO_UPLOAD)
        except AlreadyExists:
            if not self._models(name):
                raise

    def bytes_sha256(self, version: Version) -> str:
        uri, description = version.record.artifact_uri, version.record.version_description
        if not uri and not description.startswith(_FILES_AT):
            raise InputError(f"{version}: has no artifact URI, so its bytes cannot be checked")
        return model_bytes.sha256_at(uri or description.removeprefix(_FILES_AT))

    def entries(self, version: Version) -> list[Entry]:
        found = self.client.list_model_evaluations(parent=_path(version.record), **_READING)
        return packing.unpack(
            (each.metadata, _PART) for each in found if each.display_name.startswith(_EVALUATION) and each.metadata
        )

    def add(self, version: Version, entry: Entry, annotation: Annotation) -> None:
        title = annotation.status if entry.kind == "verdict" else entry.kind
        evaluation = api.ModelEvaluation(
            display_name=f"{_EVALUATION}{title} {annotation.evaluated_at}",
            metrics_schema_uri=_METRICS_SCHEMA,
            metrics={},
            metadata=packing.pack(entry, _PART, _WIDTH),
        )
        self.client.import_model_evaluation(
            parent=_path(version.record), model_evaluation=evaluation, timeout=SECONDS_A_CALL
        )

    def mark(self, version: Version, annotation: Annotation) -> None:
        path = _path(version.record)
        now = self.client.get_model(name=path, **_READING)
        theirs = {key: value for key, value in now.labels.items() if not key.startswith(_LABEL)}
        update = api.Model(name=path, etag=now.etag, labels=theirs | to_labels(annotation))
        # Someone else wrote in between. The caller reads back, and marks again.
        with suppress(Aborted):
            self.client.update_model(model=update, update_mask={"paths": ["labels"]}, timeout=SECONDS_A_CALL)

    def attempts(self, data_sha256: str) -> list[str]:
        """The versions of a model of their own, because the service numbers versions."""
        versions = sorted(self.versions(attempts_name(data_sha256)), key=lambda version: int(version.id))
        return [version.record.version_description for version in versions]

    def add_attempt(self, data_sha256: str, line: str) -> None:
        self._upload(name := attempts_name(data_sha256), api.Model(display_name=name, version_description=line))


REGISTRY = VertexRegistry
