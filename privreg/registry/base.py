"""What every registry keeps for a model version: its bytes or their URI, each signed verdict, and one annotation."""

import re
from abc import abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from privreg import storage
from privreg.contracts.document import Digest, Document, ModelName, added, parse, sha256, validate
from privreg.contracts.verdict import Time, Verdict
from privreg.errors import DocumentError, InputError, PrivregError
from privreg.registry import model_bytes
from privreg.registry.reference import Reference

SECONDS_A_CALL = 30
DIGEST_PREFIX = "sha256-"
ROUNDS = 8
"""How often a write is repeated that another writer undid."""


class RegistryError(PrivregError):
    """A registry cannot be reached, refuses a request, or did not keep what it was given."""


class Annotation(Document):
    """A summary for people and for search. Only the signed verdict that it points to is proof."""

    schema_version: Literal["privreg.annotation.v1"]
    name: ModelName
    model_sha256: Digest
    status: Literal["pass", "fail", "insufficient_data", "error"]
    approved: bool
    self_attested: bool
    failures: list[str]
    evaluated_at: Time
    verdict_sha256: Digest
    only_with_outputs: str | None = added()
    """Set in place of `approved` for a pass under an output policy, which a reader of that flag would not keep to."""

    @property
    def stands(self) -> bool:
        return self.approved or self.only_with_outputs is not None

    @classmethod
    def of(cls, name: str, verdict: Verdict, verdict_sha256: str, *, approved: bool) -> Self:
        fields = verdict.model_dump(include={"status", "self_attested", "failures", "evaluated_at"})
        fields |= {"name": name, "model_sha256": verdict.candidate_model_sha256, "verdict_sha256": verdict_sha256}
        return validate({"schema_version": "privreg.annotation.v1", "approved": approved, **fields}, "annotation", cls)

    @classmethod
    def read(cls, text: str | bytes | None) -> Self | None:
        """Anyone may have typed it, so what is not an annotation is no annotation."""
        try:
            return parse(text.encode() if isinstance(text, str) else text or b"", "annotation", cls, any_layout=True)
        except DocumentError:
            return None

    def to_text(self) -> str:
        return self.to_bytes().decode().rstrip()

    def rank(self) -> tuple[str, bool, str]:
        """The newest verdict ranks highest, and of two from one instant, the one that is no pass."""
        return self.evaluated_at, self.status != "pass", self.verdict_sha256


class Entry(NamedTuple):
    """A verdict, or a reproduction of one, and its bundle as a registry holds them: not yet verified."""

    verdict: bytes
    bundle: bytes

    @property
    def key(self) -> str:
        return sha256(self.verdict + self.bundle)[:16]

    @property
    def kind(self) -> str:
        """Only for naming it. Its signer's role decides what it is taken for."""
        return "reproduction" if b'"schema_version":"privreg.reproduction.' in self.verdict else "verdict"


@dataclass(frozen=True)
class Version:
    name: str
    id: str
    # The digest that privreg registered it under, if privreg did.
    registered_as: str | None
    annotation: Annotation | None
    # The registry's own record of it.
    record: Any
    aliases: tuple[str, ...] = ()

    @property
    def digest(self) -> str | None:
        """What its bytes are said to hash to."""
        return self.annotation.model_sha256 if self.annotation else self.registered_as

    def __str__(self) -> str:
        return f"{self.name}@{self.id}"


def digest_in(*labels: str) -> str | None:
    """The digest in the first label that reads `sha256-DIGEST`."""
    return next((label[-64:] for label in labels if re.fullmatch(DIGEST_PREFIX + "[0-9a-f]{64}", label)), None)


def attempts_name(data_sha256: str) -> str:
    """What holds the attempts on some data, in a registry that has only models to hold things."""
    return f"privreg-attempts-{data_sha256[:32]}"


def select(versions: list[Version], wanted: str, reference: Reference) -> list[Version]:
    """The version with this id or alias, or else every version whose digest starts so."""
    found = [version for version in versions if wanted in (version.id, *version.aliases)]
    kinds = len(found)
    if not found and len(start := wanted.removeprefix(DIGEST_PREFIX).lower()) >= 12:
        found = [version for version in versions if (version.digest or "").startswith(start)]
        kinds = len({version.digest for version in found})
    if kinds != 1:
        problem = "more than one version matches" if found else "no such version"
        raise InputError(f"{reference.place}#{reference.name}@{wanted}: {problem}")
    return found


class Registry(AbstractContextManager["Registry"]):
    """Storage only. What to believe, and the order of writes, are the steps' business."""

    errors: ClassVar[tuple[type[Exception], ...]] = ()
    remedy: ClassVar[str] = ""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference

    def __exit__(self, *error: object) -> None:
        pass

    @staticmethod
    def describe(error: Exception) -> str:
        return str(error)

    def require(self) -> None:
        """Refuse to read a registry that is not there. A server says so itself."""

    @abstractmethod
    def check(self) -> None:
        """Raise unless the registry answers, and could register a model that is only a temporary file."""

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def versions(self, name: str) -> list[Version]:
        """Read afresh, and empty for an unknown name."""

    @abstractmethod
    def register(self, name: str, digest: str, model: storage.Location, uri: str | None) -> None:
        """Create a version that `versions` reports under `digest`. `uri` is a lasting folder that holds `model`."""

    @abstractmethod
    def bytes_sha256(self, version: Version) -> str:
        """Hash the registered model as it is now."""

    @abstractmethod
    def entries(self, version: Version) -> list[Entry]:
        """Every verdict and reproduction that is held whole."""

    @abstractmethod
    def add(self, version: Version, entry: Entry, annotation: Annotation) -> None:
        """Keep one more verdict, which `annotation` describes, or a reproduction of that verdict."""

    @abstractmethod
    def mark(self, version: Version, annotation: Annotation) -> None:
        """Replace the annotation in one write, and nothing of anyone else's."""

    @abstractmethod
    def attempts(self, data_sha256: str) -> list[str]:
        """The lines that were added for this data, read afresh, in an order that never changes."""

    @abstractmethod
    def add_attempt(self, data_sha256: str, line: str) -> None:
        """Append a line. In a race this may do nothing, or repeat one: the caller reads back."""

    def require_store(self) -> str:
        if not self.reference.store:
            raise InputError(
                f"{self.reference.place}: keeps only a model's URI, and this model has no lasting one",
                "Say where to keep models: add ?store=gs://BUCKET/PREFIX or ?store=s3://BUCKET/PREFIX to the registry.",
            )
        return self.reference.store

    def lasting_uri(self, name: str, digest: str, model: storage.Location, uri: str | None) -> str:
        """The folder to register: a copy in the store if there is one, or else the place where the model is."""
        if self.reference.store or not uri:
            uri = f"{self.require_store().rstrip('/')}/{name}/{digest}"
            model_bytes.keep(model, digest, storage.locate(uri))
        elif model_bytes.sha256_at(uri) != digest:
            raise InputError(f"{uri}: does not hold the verdict's candidate")
        return model_bytes.portable(uri)
