"""Local files. A new one is written in full under another name, and then linked or renamed into place."""

import errno
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from privreg.errors import InputError
from privreg.storage.store import StoreError

_STAGING, _DATA = ".writing-", "data"
_ABANDONED_SECONDS = 3600
# These say nothing of the file itself.
_FAULTS = (errno.EIO, errno.ENOSPC, errno.EDQUOT, errno.ESTALE, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def _failure(path: Path, doing: str, error: OSError) -> InputError:
    return (StoreError if error.errno in _FAULTS else InputError)(f"{path}: cannot be {doing} ({error.strerror})")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a regular file")
        with path.open("rb") as file:
            yield file
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except OSError as error:
        raise _failure(path, "read", error) from error


def is_staged(file: object) -> bool:
    """Whether this is the copy of a write that is in progress, or was killed."""
    return isinstance(file, Path) and file.name == _DATA and file.parent.name.startswith(_STAGING)


def _clear_abandoned(folder: Path) -> None:
    """A killed write can leave a whole checkpoint or score file. One that is alive keeps touching its copy."""
    for staging in folder.glob(f"{_STAGING}*"):
        with suppress(OSError):
            if max(each.stat().st_mtime for each in (staging, *staging.iterdir())) < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(staging)


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """A private folder from which what is complete can be linked or renamed into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(folder)
    with tempfile.TemporaryDirectory(dir=folder, prefix=_STAGING) as staging:
        yield Path(staging)


@contextmanager
def _staged(path: Path, data: BinaryIO, private: bool) -> Iterator[Path]:
    """A complete, flushed copy of `data` on the same file system as `path`."""
    try:
        with staging_in(path.parent) as folder:
            staged = folder / _DATA
            staged.touch(mode=0o600 if private else 0o666)
            with staged.open("wb") as file:
                shutil.copyfileobj(data, file, 1 << 20)
                file.flush()
                os.fsync(file.fileno())
            yield staged
    except OSError as error:
        raise _failure(path, "written", error) from error


def create(path: Path, data: BinaryIO, private: bool) -> bool:
    """False if something is there already."""
    with _staged(path, data, private) as staged:
        try:
            path.hardlink_to(staged)
        except FileExistsError:
            return False
    return True


def replace(path: Path, data: BinaryIO) -> None:
    with _staged(path, data, private=False) as staged:
        staged.replace(path)
