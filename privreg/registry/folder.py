"""The embedded registry: a folder of models, each with every verdict that was given on it.

REGISTRY/NAME/MODEL_SHA256/model.*
                           annotation.json    what the newest verdict says
                           verdicts/TIME-KEY/ verdict.json and its bundle, or reproduction.json and its bundle
REGISTRY/.attempts/DATA/NUMBER                one line for each attempt on that data
"""

from contextlib import suppress

from privreg import storage
from privreg.errors import AlreadyExistsError, InputError
from privreg.registry import model_bytes
from privreg.registry.base import DIGEST_PREFIX, Annotation, Entry, Registry, Version, digest_in
from privreg.typed_files import read_document

_ANNOTATION = "annotation.json"
_SIGNED = ("verdict.json", "reproduction.json")


def _bundle(file: storage.Location) -> storage.Location:
    return file.with_name(f"{file.name}.sigstore.json")


class FolderRegistry(Registry):
    @property
    def root(self) -> storage.Location:
        return storage.locate(self.reference.address)

    def require(self) -> None:
        if not self.root.is_dir():
            raise InputError(f"{self.root}: no such registry")

    def check(self) -> None:
        storage.make_folder(self.root)

    def names(self) -> list[str]:
        return [folder.name for folder in self.root.iterdir() if folder.is_dir()]

    def versions(self, name: str) -> list[Version]:
        found = []
        for folder in (self.root / name).glob("*"):
            file = folder / _ANNOTATION
            annotation = Annotation.read(read_document(file)) if file.exists() else None
            if digest_in(DIGEST_PREFIX + folder.name) and (annotation or any(folder.glob("model*"))):
                found.append(Version(name, folder.name, folder.name, annotation, folder))
        return found

    def register(self, name: str, digest: str, model: storage.Location, uri: str | None) -> None:
        model_bytes.keep(model, digest, self.root / name / digest)

    def bytes_sha256(self, version: Version) -> str:
        # Two callers may have named the same bytes with different suffixes.
        digests = {storage.file_sha256(file) for file in version.record.glob("model*")}
        if len(digests) != 1:
            raise InputError(f"{version.record}: must hold one model, and holds {len(digests)}")
        return digests.pop()

    def entries(self, version: Version) -> list[Entry]:
        files = [
            file for file in version.record.glob("verdicts/*/*") if file.name in _SIGNED and _bundle(file).exists()
        ]
        return [Entry(read_document(file), read_document(_bundle(file))) for file in files]

    def add(self, version: Version, entry: Entry, annotation: Annotation) -> None:
        folder = version.record / "verdicts" / f"{annotation.evaluated_at.replace(':', '')}-{entry.key}"
        storage.create(_bundle(file := folder / f"{entry.kind}.json"), entry.bundle)
        storage.create(file, entry.verdict)

    def mark(self, version: Version, annotation: Annotation) -> None:
        storage.replace(version.record / _ANNOTATION, annotation.to_bytes())

    def _attempts(self, data_sha256: str) -> list[storage.Location]:
        files = (self.root / ".attempts" / data_sha256).glob("*")
        return sorted((file for file in files if file.name.isdecimal()), key=lambda file: int(file.name))

    def attempts(self, data_sha256: str) -> list[str]:
        return [read_document(file).decode(errors="replace").strip() for file in self._attempts(data_sha256)]

    def add_attempt(self, data_sha256: str, line: str) -> None:
        number = max((int(file.name) for file in self._attempts(data_sha256)), default=0) + 1
        with suppress(AlreadyExistsError):
            storage.create(self.root / ".attempts" / data_sha256 / f"{number:06}", f"{line}\n".encode())


REGISTRY = FolderRegistry
