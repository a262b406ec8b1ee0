"""MLflow's model registry. A version's tags hold everything, and each tag is written alone.

privreg.model_sha256        the digest that privreg registered it under
privreg.annotation          one tag, so that it is never half-written
privreg.verdict.KEY.NNN     a verdict or a reproduction and its bundle, in parts

Attempts are the versions of a model of their own, because the server numbers versions.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from privreg import storage
from privreg.registry import model_bytes, packing
from privreg.registry.base import SECONDS_A_CALL, Annotation, Entry, Registry, Version, attempts_name

_DIGEST = "privreg.model_sha256"
_ANNOTATION = "privreg.annotation"
_VERDICT = "privreg.verdict."
_EXPERIMENT = "privreg"
# Older servers allow a tag 5,000 characters.
_WIDTH = 5000
# The client is configured through the environment alone. By default it retries a dead server for minutes.
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(SECONDS_A_CALL),
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@contextmanager
def _unless(error_code: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != error_code:
            raise


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))


class MlflowRegistry(Registry):
    errors = (MlflowException, OSError)
    remedy = "Check the address, and MLFLOW_TRACKING_TOKEN or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."

    @cached_property
    def client(self) -> MlflowClient:
        for variable, value in _DEFAULTS.items():
            os.environ.setdefault(variable, value)
        return MlflowClient(tracking_uri=self.reference.address, registry_uri=self.reference.address)

    def _experiment(self) -> Any:
        """Where uploads go, unless that is a path, which would be on whichever machine did the uploading."""
        if not self.client.get_experiment_by_name(_EXPERIMENT):
            with _unless("RESOURCE_ALREADY_EXISTS"):
                self.client.create_experiment(_EXPERIMENT)
        experiment: Any = self.client.get_experiment_by_name(_EXPERIMENT)
        return None if experiment.artifact_location.startswith(("/", "file:")) else experiment

    def check(self) -> None:
        self.client.search_registered_models(max_results=1)
        if not (self.reference.store or self._experiment()):
            self.require_store()

    def names(self) -> list[str]:
        return [model.name for model in _pages(self.client.search_registered_models)]

    def versions(self, name: str) -> list[Version]:
        aliases = None
        with _unless("RESOURCE_DOES_NOT_EXIST"):
            aliases = self.client.get_registered_model(name).aliases
        if aliases is None:
            return []
        # The default order is by last update, under which a version can move from one page to another.
        search = partial(self.client.search_model_versions, f"name = '{name}'", order_by=["version_number ASC"])
        return [
            Version(
                name,
                str(found.version),
                found.tags.get(_DIGEST),
                Annotation.read(found.tags.get(_ANNOTATION)),
                found,
                tuple(alias for alias, number in aliases.items() if str(number) == str(found.version)),
            )
            # A server before 2.2 ignores the order asked for, and would make the newest attempt the first.
            for found in sorted(_pages(search), key=lambda found: int(found.version))
        ]

    def register(self, name: str, digest: str, model: storage.Location, uri: str | None) -> None:
        run_id = None
        if self.reference.store or not (experiment := self._experiment()):
            source = self.lasting_uri(name, digest, model, uri)
        else:
            run = self.client.create_run(experiment.experiment_id, run_name=f"{name}-{digest[:12]}").info
            with tempfile.TemporaryDirectory(prefix="privreg-") as folder:
                model_bytes.keep(model, digest, Path(folder))
                self.client.log_artifacts(run.run_id, folder, "model")
            self.client.set_terminated(run.run_id)
            run_id, source = run.run_id, f"{run.artifact_uri}/model"
        with _unless("RESOURCE_ALREADY_EXISTS"):
            self.client.create_registered_model(name)
        self.client.create_model_version(name, source, run_id, tags={_DIGEST: digest})

    def bytes_sha256(self, version: Version) -> str:
        uri = self.client.get_model_version_download_uri(version.name, version.id)
        if not uri.startswith(("mlflow-artifacts:", "runs:", "models:", f"{self.reference.address}/")):
            return model_bytes.sha256_at(uri)
        with tempfile.TemporaryDirectory(prefix="privreg-") as folder:
            server = self.reference.address
            copy = download_artifacts(uri, dst_path=folder, tracking_uri=server, registry_uri=server)
            return model_bytes.sha256_of(Path(copy), uri)

    def entries(self, version: Version) -> list[Entry]:
        tags = version.record.tags
        return packing.unpack((tags, key[:-3]) for key in tags if key.startswith(_VERDICT) and key.endswith(".000"))

    def _tag(self, version: Version, key: str, value: str) -> None:
        try:
            self.client.set_model_version_tag(version.name, version.id, key, value)
        except MlflowException as error:
            # Two writers can both insert a new tag, and the database refuses one. Every write is read back.
            if error.error_code != "BAD_REQUEST" or (
                "IntegrityError" not in error.message and "UniqueViolation" not in error.message
            ):
                raise

    def add(self, version: Version, entry: Entry, annotation: Annotation) -> None:
        for key, part in packing.pack(entry, f"{_VERDICT}{entry.key}.", _WIDTH).items():
            self._tag(version, key, part)

    def mark(self, version: Version, annotation: Annotation) -> None:
        self._tag(version, _ANNOTATION, annotation.to_text())

    def attempts(self, data_sha256: str) -> list[str]:
        return [version.record.description or "" for version in self.versions(attempts_name(data_sha256))]

    def add_attempt(self, data_sha256: str, line: str) -> None:
        name = attempts_name(data_sha256)
        with _unless("RESOURCE_ALREADY_EXISTS"):
            self.client.create_registered_model(name)
        self.client.create_model_version(name, f"privreg://attempts/{data_sha256}", description=line)


REGISTRY = MlflowRegistry
