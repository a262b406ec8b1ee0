"""A fleet: shared defaults and per-model overrides, in one file. One model's failure never stops the others.

`approve` reads each model's data and leaves a receipt. The other commands only hash the data and compare.

    for name, result in Fleet("fleet.yaml").approve().items(): ...
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from privreg import own_code, storage
from privreg.contracts.document import Digest, Document, ModelName, Text, canonical, parse, sha256
from privreg.errors import InputError, PolicyError, PrivregError
from privreg.platforms.compile import pipeline_yaml
from privreg.platforms.settings import Cluster
from privreg.progress import Event, Listener
from privreg.project.approved import Approved
from privreg.project.compile import write_compiled
from privreg.project.config import Config, Project, merged
from privreg.project.sections import Data
from privreg.project.submit import Outcome, Submission, last_submission, submit_approved
from privreg.signing.trust import load_trust
from privreg.steps.approval import OWNERS, approval_folder, verify_approval
from privreg.typed_files import Settings, read_settings, refuse_unknown_keys, settings_from

type Results[T] = dict[str, T | PrivregError]

_NOT_BOUND = ("cluster", "device", "keys", "registry", "trust")


class _FleetFile(Settings):
    defaults: dict[str, Any] = {}
    models: dict[str, Any]


class _Whereabouts(Settings, extra="ignore"):
    """The settings that can be checked without reading the data. `approve` checks them all."""

    name: ModelName
    data: Data
    cluster: Cluster
    registry: Text = "registry"
    trust: Text = "trust.yaml"


class Receipt(Document):
    """Which approval goes with which settings and file. The pipeline checks the data's content again."""

    schema_version: Literal["privreg.receipt.v1"]
    settings_sha256: Digest
    data_sha256: Digest
    policy_sha256: Digest


class Fleet:
    def __init__(
        self, file: storage.PathLike, *, only: Sequence[str] = (), listener: Listener = lambda event: None
    ) -> None:
        self.file, self.listener = Path(file), listener
        self.home, self.contents = self.file.parent, read_settings(self.file, _FleetFile)
        if unknown := [name for name in only if name not in self.contents.models]:
            raise InputError(f"{file}: models: has no {', '.join(unknown)}")
        self.names = list(only or self.contents.models)
        self._trust = cache(lambda setting: load_trust(storage.locate(setting, self.home)))

    def _settings(self, name: str) -> tuple[dict[str, Any], _Whereabouts]:
        overrides = self.contents.models[name] or {}
        if not isinstance(overrides, dict):
            raise InputError(f"{self.file}: models.{name}: must hold `key: value` entries")
        settings = merged(self.contents.defaults, overrides)
        if settings.get("name", name) != name:
            raise InputError(f"{self.file}: models.{name}: name: is not used; a model's name is its key under models")
        settings["name"] = name
        try:
            return settings, settings_from(settings, f"{self.file}: models.{name}", _Whereabouts)
        except InputError:
            self._check_keys(settings)
            raise

    def _check_keys(self, settings: dict[str, Any]) -> None:
        refuse_unknown_keys(settings, f"{self.file}: models.{settings['name']}", Config)

    def _inputs(self, settings: dict[str, Any], where: _Whereabouts) -> dict[str, str]:
        self._check_keys(settings)
        bound = {key: value for key, value in settings.items() if key.lower() not in _NOT_BOUND}
        return {
            "settings_sha256": sha256(canonical([bound, where.cluster.images.train])),
            "data_sha256": storage.file_sha256(table) if (table := where.data.whole_table(self.home)) else sha256(b""),
        }

    def _each[T](self, doing: str, work: Callable[[str], T]) -> Results[T]:
        results: Results[T] = {}
        for done, name in enumerate(self.names):
            self.listener(Event("progress", doing, done / len(self.names)))
            try:
                results[name] = work(name)
            except PrivregError as error:
                results[name] = error
            except Exception as error:
                results[name] = PrivregError(f"unexpected {type(error).__name__}")
        return results

    @cached_property
    def _sharing(self) -> Counter[str | None]:
        """How many of the file's models name each data file."""
        files: Counter[str | None] = Counter()
        for name in self.contents.models:
            with suppress(PrivregError):
                files[self._settings(name)[1].data.file] += 1
        return files

    def project(self, name: str) -> Project:
        """A model's full settings. What the file leaves out is sized to the data, as `init` would."""
        from privreg.project.proposal import complete

        settings, where = self._settings(name)
        self._check_keys(settings)
        # Attempts are counted by the data, whatever the model, so by default each model adds its own share.
        attempts = Config.model_fields["attempts"].default * self._sharing[where.data.file]
        settings = merged({"attempts": attempts}, settings)
        return Project(self.home, complete(settings, self.home, f"{self.file}: models.{name}"))

    def approve(self, *, roles: Sequence[str] = OWNERS, **options: Any) -> Results[Path]:
        from privreg.project.approve import approve

        def one(name: str) -> Path:
            inputs = self._inputs(*self._settings(name))
            folder = approve(self.project(name), roles=roles, **options)
            policy = storage.file_sha256(folder / "policy.json")
            receipt = Receipt(schema_version="privreg.receipt.v1", policy_sha256=policy, **inputs)
            storage.replace(self.home / "approvals" / f"{name}.json", receipt.to_bytes())
            return folder

        return self._each("Approving", one)

    def approved(self, name: str) -> Approved:
        settings, where = self._settings(name)
        file, remedy = self.home / "approvals" / f"{name}.json", "Run `privreg fleet approve`."
        if not file.exists():
            raise PolicyError("has not been approved", remedy)
        receipt = parse(storage.read(file), str(file), Receipt)
        for key, digest in self._inputs(settings, where).items():
            if getattr(receipt, key) != digest:
                raise PolicyError(f"its {key.removesuffix('_sha256')} changed after it was approved", remedy)
        folder, trust = approval_folder(self.home, receipt.policy_sha256), self._trust(where.trust)
        if not (table := where.data.whole_table(self.home)) or (folder / own_code.FILE).exists():
            # No one file's digest says that these are unchanged.
            return Approved.of(self.project(name))
        if verify_approval(folder, trust, receipt.policy_sha256).policy.model_name != name:
            raise PolicyError(f"{file}: points to another model's approval", remedy)
        return Approved(
            name=name,
            home=self.home,
            approval=folder,
            policy_sha256=receipt.policy_sha256,
            data=table,
            data_sha256=receipt.data_sha256,
            cluster=where.cluster,
            registry=where.registry,
            trust=trust,
        )

    def compile(self, *, target: str, out: storage.PathLike) -> Results[str]:
        """Write one pipeline for each distinct cluster section, and `TARGET-runs.json` with each model's parameters."""
        folder, runs = storage.locate(out), {}

        @cache
        def file_for(pipeline: bytes) -> str:
            write_compiled(folder / (name := f"{target}-{sha256(pipeline)[:12]}.yaml"), pipeline)
            return name

        def one(name: str) -> str:
            model = self.approved(name)
            arguments, uploads = model.arguments(), {str(to): str(source) for to, source in model.uploads().items()}
            pipeline = file_for(pipeline_yaml(model.cluster, target))
            runs[name] = {"pipeline": pipeline, "arguments": arguments, "uploads": uploads}
            return pipeline

        results = self._each("Compiling", one)
        if runs:
            storage.replace(folder / f"{target}-runs.json", json.dumps(runs, indent=1).encode())
        return results

    def submit(self, *, target: str, cron: str | None = None, cache: bool = True) -> Results[Submission]:
        return self._each(
            "Submitting", lambda name: submit_approved(self.approved(name), target=target, cron=cron, cache=cache)
        )

    def status(self, *, wait: bool = False) -> Results[Outcome]:
        """How each model's newest submission stands, provided that it is of the model as it now is."""

        def one(name: str) -> Outcome:
            submission = last_submission(self.approved(name))
            return submission.wait() if wait else submission.outcome()

        return self._each("Waiting" if wait else "Checking", one)
