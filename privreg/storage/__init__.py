"""Reading files, and creating them so that nothing is ever half-written or replaced: on disk, gs:// or s3://.

out = storage.locate("s3://models/churn/7")
storage.create(out / "notes.txt", b"Made once.")
assert storage.read(out / "notes.txt") == b"Made once."
"""

import hashlib
import io
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from privreg.errors import AlreadyExistsError, InputError
from privreg.storage import disk
from privreg.storage.objects import SCHEMES as SCHEMES
from privreg.storage.objects import ObjectPath as ObjectPath
from privreg.storage.store import StoreError as StoreError

PathLike = str | os.PathLike[str]
Location = Path | ObjectPath


def _on_disk(path: Path) -> Path:
    # Path("s3://bucket") is the relative path "s3:/bucket", which nobody means.
    if flattened := re.match(r"([A-Za-z][A-Za-z0-9+.-]+):/", path.as_posix()):
        raise InputError(
            f"{flattened[1]}: addresses cannot be used here, or this one lacks a slash",
            "Give a local path, or gs://BUCKET/PATH or s3://BUCKET/PATH where a store is accepted.",
        )
    return path


def locate(where: PathLike, start: Location | None = None) -> Location:
    """What a user typed, as a place to read or write. A relative path is taken from `start`."""
    if isinstance(where, ObjectPath):
        return where
    if "://" in os.fspath(where):
        return ObjectPath.parse(os.fspath(where))
    path = _on_disk(Path(where)).expanduser()
    return path if start is None or path.is_absolute() else start / path.as_posix()


def opened(path: Location) -> AbstractContextManager[BinaryIO]:
    return path.downloaded() if isinstance(path, ObjectPath) else disk.opened(path)


def read(path: Location) -> bytes:
    """The bytes that are there now. Nothing is cached."""
    with opened(path) as file:
        return file.read()


def _sha256(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def file_sha256(path: Location) -> str:
    with opened(path) as file:
        return _sha256(file)


def create(path: Location, data: bytes, *, private: bool = False) -> None:
    """Create `path` whole or not at all. A file that already holds these bytes is left as it is.

    `private` sets a local file's mode. Who can read an object is up to its bucket.
    """
    create_from(path, io.BytesIO(data), private=private)


def create_from(path: Location, file: BinaryIO, *, private: bool = False) -> None:
    """`create`, with all that an open file holds, a block at a time."""
    file.seek(0)
    created = path.create(file) if isinstance(path, ObjectPath) else disk.create(_on_disk(path), file, private)
    if not created and file_sha256(path) != _sha256(file):
        raise AlreadyExistsError(
            f"{path}: already exists, and privreg never overwrites", "Choose another place, or move it."
        )


def replace(path: Location, data: bytes) -> None:
    """Swap in a new version of a file that is derived from others."""
    if isinstance(path, ObjectPath):
        path.replace(io.BytesIO(data))
    else:
        disk.replace(_on_disk(path), io.BytesIO(data))


def discard(path: Location) -> None:
    """Remove a scratch file. A bucket that allows no deleting keeps it, which does no harm."""
    with suppress(StoreError):
        path.unlink(missing_ok=True)


def make_folder(path: Location) -> None:
    """Make sure that `path` is a folder that files can be created in."""
    probe = path / f".probe-{secrets.token_hex(8)}"
    create(probe, b"")
    discard(probe)


def copy(source: Location, target: Location, *, private: bool = False) -> None:
    """Create `target` with the bytes of `source`, as `create` does, without holding them in memory."""
    with opened(source) as file:
        create_from(target, file, private=private)


def copy_into(folder: Location, files: Iterable[Location]) -> list[Location]:
    """Create a copy of each file in `folder`. Score files say who was trained on, so they stay private."""
    copies = {folder / file.name: file for file in sorted(files, key=str)}
    for target, source in copies.items():
        copy(source, target, private=target.suffix == ".csv")
    return list(copies)
