"""A registered model's bytes: one file, or a folder with one file besides those that describe it."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from privreg import storage
from privreg.errors import InputError
from privreg.storage.disk import is_staged

_DESCRIPTIONS = (".json", ".md", ".txt", ".yaml", ".yml")
_MLFLOW_DESCRIPTIONS = ("MLmodel", "registered_model_meta")


def portable(uri: str) -> str:
    """Kubeflow Pipelines writes minio:// for its own S3 store, and no other tool knows that."""
    return re.sub(r"^minio://", "s3://", uri)


def in_bucket(uri: str) -> bool:
    return portable(uri).startswith(("gs://", "s3://"))


def _files(folder: storage.Location) -> Iterator[storage.Location]:
    for child in folder.iterdir():
        yield from _files(child) if child.is_dir() else [child]


def sha256_of(place: storage.Location, name: object) -> str:
    if not place.is_dir():
        return storage.file_sha256(place)
    # A write that was killed leaves no second model.
    files = [file for file in _files(place) if not is_staged(file)]
    if len(files) > 1:
        files = [file for file in files if file.suffix not in _DESCRIPTIONS and file.name not in _MLFLOW_DESCRIPTIONS]
    if len(files) != 1:
        raise InputError(
            f"{name}: holds {len(files)} files that could be the model, and a verdict covers exactly one",
            f"Register the model file alone, or with only {', '.join(_DESCRIPTIONS)} files beside it.",
        )
    return storage.file_sha256(files[0])


def sha256_at(uri: str) -> str:
    where = unquote(urlsplit(uri).path) if uri.startswith("file:///") else portable(uri)
    if not (in_bucket(where) or where.startswith("/")):
        raise InputError(
            f"the model's URI, {uri.partition('?')[0]!r}, is not one that privreg can read",
            "It reads gs://, s3://, minio://, file:/// and absolute paths.",
        )
    return sha256_of(storage.locate(where), uri)


def keep(model: storage.Location, digest: str, folder: storage.Location) -> None:
    """Create `folder/model.*`, from the very bytes that hash to `digest`."""
    with tempfile.TemporaryDirectory(prefix="privreg-") as scratch:
        storage.copy(model, copy := Path(scratch, "model"))
        if storage.file_sha256(copy) != digest:
            raise InputError(f"{model}: changed while it was being registered")
        storage.copy(copy, folder / f"model{model.suffix}")
