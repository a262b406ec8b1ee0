"""Kubeflow Model Registry, through its client's generated API, which keeps properties of every type.

The annotation is in a version's custom properties. Verdicts are not: an update replaces that whole map with no
precondition, so a racing writer could drop one. Each is a document artifact of its own, whose external id,
`privreg/VERSION_ID/N`, the database keeps unique. They are not attached to the version, because KServe's storage
initializer takes a version's newest artifact for the model.
"""

import asyncio
import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import aiohttp
import mr_openapi as api
from mr_openapi.exceptions import ConflictException, NotFoundException, OpenApiException

from privreg import storage
from privreg.errors import InputError
from privreg.registry import model_bytes, packing
from privreg.registry.base import DIGEST_PREFIX, SECONDS_A_CALL, Annotation, Entry, Registry, Version, digest_in

_ANNOTATION = "privreg.annotation"
_ATTEMPT = "privreg.attempt"
_PART = "privreg.part."
# On PostgreSQL, older servers index every string value, and an index row holds about 2,700 bytes.
_WIDTH = 2000
_NO_ARTIFACT = re.compile(r"no (\w+ )?artifacts found")
_TOKEN_VARIABLE = "KF_PIPELINES_SA_TOKEN_PATH"
_POD_TOKEN = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")
_Service = api.ModelRegistryServiceApi


def _token() -> str | None:
    """From where the official client takes it."""
    path = Path(os.environ.get(_TOKEN_VARIABLE, _POD_TOKEN))
    return storage.read(path).decode().strip() if _TOKEN_VARIABLE in os.environ or path.exists() else None


def _properties(values: Mapping[str, str | bool]) -> dict[str, Any]:
    return {
        key: api.MetadataValue(
            api.MetadataBoolValue(bool_value=value, metadataType="MetadataBoolValue")
            if isinstance(value, bool)
            else api.MetadataStringValue(string_value=value, metadataType="MetadataStringValue")
        )
        for key, value in values.items()
    }


def _strings(resource: Any) -> dict[str, str]:
    values = {key: value.actual_instance for key, value in (resource.custom_properties or {}).items()}
    return {key: value.string_value for key, value in values.items() if isinstance(value, api.MetadataStringValue)}


class KubeflowRegistry(Registry):
    errors = (OpenApiException, aiohttp.ClientError, TimeoutError, OSError)
    remedy = (
        f"Check the address, the token in the file that {_TOKEN_VARIABLE} names, "
        "and that the model-registry package speaks the server's API version."
    )

    @staticmethod
    def describe(error: Exception) -> str:
        # The client's own text lists the response's headers, cookies and all.
        return f"{error.status} {error.reason}: {error.body}" if isinstance(error, api.ApiException) else str(error)

    def __enter__(self) -> Registry:
        self._client = api.ApiClient(api.Configuration(self.reference.address, access_token=_token()))
        # The client's event loop gets a thread of its own, because a notebook's thread already runs one.
        self._thread, self._loop = ThreadPoolExecutor(1), asyncio.Runner()
        self._ids: dict[str, str] = {}
        return self

    def __exit__(self, *error: object) -> None:
        with self._thread:
            self._thread.submit(self._loop.run, self._client.close())
            self._thread.submit(self._loop.close)

    def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        call = method(_Service(self._client), *arguments, _request_timeout=float(SECONDS_A_CALL), **options)
        return self._thread.submit(self._loop.run, call).result()

    def _all(self, method: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        token = None
        while True:
            page = self._call(method, *arguments, page_size="100", order_by=api.OrderByField.ID, next_page_token=token)
            yield from page.items or []
            if not (page.items and (token := page.next_page_token)):
                return

    def check(self) -> None:
        self.require_store()
        self._call(_Service.get_registered_models, page_size="1")

    def names(self) -> list[str]:
        self._ids = {model.name: model.id for model in self._all(_Service.get_registered_models)}
        return list(self._ids)

    def versions(self, name: str) -> list[Version]:
        # Not the server's search by name: that is an SQL LIKE, and its 404 could as well mean a wrong address.
        if name not in self._ids and name not in self.names():
            return []
        return [
            Version(name, found.name, digest_in(found.name), Annotation.read(_strings(found).get(_ANNOTATION)), found)
            for found in self._all(_Service.get_registered_model_versions, self._ids[name])
            # A crash can leave a version of ours without its artifact. `register` finishes it.
            if _ANNOTATION in _strings(found) or not digest_in(found.name) or self._uris(found.id)
        ]

    def _uris(self, version_id: str) -> list[str]:
        artifacts = [found.actual_instance for found in self._all(_Service.get_model_version_artifacts, version_id)]
        return [artifact.uri or "" for artifact in artifacts if isinstance(artifact, api.ModelArtifact)]

    def register(self, name: str, digest: str, model: storage.Location, uri: str | None) -> None:
        uri, label = self.lasting_uri(name, digest, model, uri), DIGEST_PREFIX + digest
        with suppress(ConflictException):
            self._call(_Service.create_registered_model, api.RegisteredModelCreate(name=name))
        if name not in self.names():
            raise InputError(f"{self.reference.place}: has a model named {name}, but in another letter case")
        parent = self._ids[name]
        with suppress(ConflictException):
            self._call(_Service.create_model_version, api.ModelVersionCreate(name=label, registeredModelId=parent))
        version = next(v for v in self._all(_Service.get_registered_model_versions, parent) if v.name == label)
        artifact = api.ModelArtifact(name=name, uri=uri, modelFormatName=model.suffix.lstrip(".") or None)
        with suppress(ConflictException):
            self._call(_Service.upsert_model_version_artifact, version.id, api.Artifact(artifact))

    def bytes_sha256(self, version: Version) -> str:
        digests = {model_bytes.sha256_at(uri) for uri in self._uris(version.record.id)}
        if len(digests) != 1:
            raise InputError(f"{version}: must have one model artifact, and has {len(digests)} different ones")
        return digests.pop()

    def _documents(self, owner: str) -> Iterator[Any]:
        try:
            for number in itertools.count():
                yield self._call(_Service.find_artifact, external_id=f"privreg/{owner}/{number}").actual_instance
        except NotFoundException as error:
            # Only the server's own 404 ends the list. One from a gateway that lost its route would hide the rest.
            if not _NO_ARTIFACT.search(error.body or ""):
                raise

    def _append(self, owner: str, description: str, values: Mapping[str, str]) -> None:
        slot = f"privreg/{owner}/{len(list(self._documents(owner)))}"
        document = api.DocArtifactCreate(
            name=slot, externalId=slot, description=description, customProperties=_properties(values)
        )
        # Another writer took the slot. The caller reads back, and adds again.
        with suppress(ConflictException):
            self._call(_Service.create_artifact, api.ArtifactCreate(document))

    def entries(self, version: Version) -> list[Entry]:
        return packing.unpack((_strings(found), _PART) for found in self._documents(version.record.id))

    def add(self, version: Version, entry: Entry, annotation: Annotation) -> None:
        description = f"privreg's signed {entry.kind} on {version}: {annotation.status} at {annotation.evaluated_at}"
        self._append(version.record.id, description, packing.pack(entry, _PART, _WIDTH))

    def attempts(self, data_sha256: str) -> list[str]:
        return [_strings(found).get(_ATTEMPT, "") for found in self._documents(f"attempts/{data_sha256}")]

    def add_attempt(self, data_sha256: str, line: str) -> None:
        self._append(f"attempts/{data_sha256}", "An attempt that privreg counted", {_ATTEMPT: line})

    def mark(self, version: Version, annotation: Annotation) -> None:
        ours: dict[str, str | bool] = {"privreg.status": annotation.status, "privreg.approved": annotation.approved}
        theirs = self._call(_Service.get_model_version, version.record.id).custom_properties or {}
        merged = theirs | _properties({**ours, _ANNOTATION: annotation.to_text()})
        # The client's default state, LIVE, would bring an archived version back.
        update = api.ModelVersionUpdate(customProperties=merged, state=None)
        self._call(_Service.update_model_version, version.record.id, update)


REGISTRY = KubeflowRegistry
