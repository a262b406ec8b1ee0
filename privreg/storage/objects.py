"""Paths in an object store, with the few members of `pathlib.Path` that privreg uses.

There is no local cache, so no read is stale, and a refused or failed request is never taken for a missing file.
"""

import importlib
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath
from typing import BinaryIO, NoReturn

from privreg.errors import InputError
from privreg.storage.store import Store, StoreError, StoreFailure

SCHEMES = {"gs": "gcs", "s3": "s3"}
"""The name of each scheme's module, and of the extra that installs its client."""
_MOST_KEY_BYTES = 1024


@cache
def connect(scheme: str) -> Store:
    try:
        module = importlib.import_module(f"privreg.storage.{SCHEMES[scheme]}")
    except ImportError as error:
        raise StoreError(f"{scheme}:// needs its client: pip install 'privreg[{SCHEMES[scheme]}]'") from error
    return module.Client()


@dataclass(frozen=True, order=True)
class ObjectPath:
    scheme: str
    bucket: str
    key: str = ""

    @staticmethod
    def parse(uri: str) -> ObjectPath:
        """All that follows the bucket is the key, as typed: `?`, `#` and `%` mean nothing special."""
        # Neither message repeats the address, which may hold a password.
        scheme, _, rest = uri.partition("://")
        if scheme.lower() not in SCHEMES:
            raise InputError(
                f"{scheme}:// is not a kind of path that privreg knows",
                "Use a local path, gs://BUCKET/PATH or s3://BUCKET/PATH. "
                "For MinIO or another S3 server, use s3:// and set AWS_ENDPOINT_URL_S3.",
            )
        bucket, _, key = rest.partition("/")
        if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", bucket):
            raise InputError(
                f"{scheme}:// must be followed by a bucket's name",
                "A host and credentials go in the client's environment variables, not in the path.",
            )
        return ObjectPath(scheme.lower(), bucket) / key

    def __str__(self) -> str:
        return f"{self.scheme}://{self.bucket}/{self.key}".removesuffix("/")

    def __fspath__(self) -> NoReturn:
        raise InputError(f"{self}: is in an object store, and this needs a local path")

    def __truediv__(self, relative: str) -> ObjectPath:
        key = posixpath.normpath(f"./{self.key}/{relative}")
        if key.partition("/")[0] == "..":
            raise InputError(f"{self}/{relative}: leads out of its bucket")
        return ObjectPath(self.scheme, self.bucket, "" if key == "." else key)

    @property
    def name(self) -> str:
        return PurePosixPath(self.key).name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.key).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix

    @property
    def parent(self) -> ObjectPath:
        return ObjectPath(self.scheme, self.bucket, posixpath.dirname(self.key))

    def with_name(self, name: str) -> ObjectPath:
        return self.parent / name

    def absolute(self) -> ObjectPath:
        return self

    @contextmanager
    def _store(self, doing: str) -> Iterator[Store]:
        if len(self.key.encode(errors="replace")) > _MOST_KEY_BYTES:
            raise StoreError(f"{self}: its key is over {_MOST_KEY_BYTES:,} bytes", "Choose a shorter path.")
        try:
            yield connect(self.scheme)
        except StoreFailure as failure:
            problem, remedy = failure.args
            raise StoreError(f"{self}: cannot be {doing}: {problem}", remedy) from failure
        except OSError as error:
            problem = error.strerror or type(error).__name__
            raise StoreError(f"{self}: cannot be {doing} ({problem})", "Check the room in TMPDIR.") from error

    def children(self) -> list[str]:
        prefix = f"{self.key}/".lstrip("/")
        with self._store("listed") as store:
            return [key.removeprefix(prefix).removesuffix("/") for key in store.children(self.bucket, prefix)]

    def is_file(self) -> bool:
        with self._store("read") as store:
            return bool(self.key) and store.has(self.bucket, self.key)

    def is_dir(self) -> bool:
        """A folder is a prefix with something under it. Where an object has the same name, the object counts."""
        return not self.is_file() and bool(self.children() or not self.key)

    def exists(self) -> bool:
        return self.is_file() or bool(self.children() or not self.key)

    def iterdir(self) -> Iterator[ObjectPath]:
        # A console marks a folder with an empty name, and a key may hold "." or "..". None is a child.
        return (self / name for name in sorted(set(self.children()) - {"", ".", ".."}))

    def glob(self, pattern: str) -> Iterator[ObjectPath]:
        """Each part of `pattern` matches one level, so `**` is no deeper than `*`."""
        first, _, rest = pattern.partition("/")
        for child in self.iterdir():
            if fnmatchcase(child.name, first):
                yield from child.glob(rest) if rest else [child]

    def unlink(self, missing_ok: bool = False) -> None:
        if self.is_file():
            with self._store("deleted") as store:
                store.delete(self.bucket, self.key)
        elif not missing_ok:
            raise InputError(f"{self}: no such file")

    @contextmanager
    def downloaded(self) -> Iterator[BinaryIO]:
        """One version of the object, whole, in a temporary file that has no name."""
        with ExitStack() as stack:
            with self._store("read") as store:
                spool = stack.enter_context(tempfile.TemporaryFile())
                # SeaweedFS serves a folder as an empty file to anyone who does not look first.
                found = self.is_file() and store.download(self.bucket, self.key, spool)
                spool.flush()
            if not found:
                raise InputError(f"{self}: {'is not a regular file' if self.is_dir() else 'no such file'}")
            spool.seek(0)
            yield spool

    def _upload(self, data: BinaryIO, *, once: bool) -> bool:
        if not self.key:
            raise InputError(f"{self}: is a bucket, not a file")
        with self._store("written") as store:
            return store.upload(self.bucket, self.key, data, once=once)

    def create(self, data: BinaryIO) -> bool:
        """False if something is there already."""
        # The precondition settles races. Looking first protects what is in a store that ignores it.
        return not self.is_file() and self._upload(data, once=True)

    def replace(self, data: BinaryIO) -> None:
        self._upload(data, once=False)
