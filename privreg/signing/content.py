"""Bytes to sign or verify, with their digest. Large ones are never in memory whole.

content = Content.kept(Path("candidate_scores.csv"))
with content.open() as file:
    scores = read_scores(file, "candidate_scores.csv")
"""

import hashlib
import io
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import BinaryIO

from privreg import storage
from privreg.contracts.document import sha256

_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class Content:
    sha256: str
    open: Callable[[], AbstractContextManager[BinaryIO]]
    """Gives the bytes from their start, to one reader at a time."""

    @property
    def is_empty(self) -> bool:
        return self.sha256 == sha256(b"")

    @staticmethod
    def of(data: bytes | Content) -> Content:
        return data if isinstance(data, Content) else Content(sha256(data), lambda: io.BytesIO(data))

    @staticmethod
    def at(path: storage.Location) -> Content:
        """For signing only: `open` reads the file again. A signature of changed bytes does not match the digest."""
        return Content(storage.file_sha256(path), lambda: storage.opened(path))

    @staticmethod
    def kept(path: storage.Location) -> Content:
        """The file, read once, into memory or into a temporary file that has no name."""
        with storage.opened(path) as file:
            block = file.read(_BLOCK_BYTES)
            if len(block) < _BLOCK_BYTES:
                return Content.of(block)
            with _room_for(path):
                spool, digest = tempfile.TemporaryFile(), hashlib.sha256()  # noqa: SIM115
            while block:
                digest.update(block)
                with _room_for(path):
                    spool.write(block)
                    spool.flush()
                block = file.read(_BLOCK_BYTES)

        def rewound() -> AbstractContextManager[BinaryIO]:
            spool.seek(0)
            return nullcontext(spool)

        weakref.finalize(rewound, spool.close)
        return Content(digest.hexdigest(), rewound)


@contextmanager
def _room_for(path: storage.Location) -> Iterator[None]:
    """A full disk says nothing of the evidence, so it must not become a verdict."""
    try:
        yield
    except OSError as error:
        raise storage.StoreError(
            f"{path}: its private copy cannot be written ({error.strerror})",
            "Set TMPDIR to a folder with room for both score files.",
        ) from error
