"""Local files. A new one is written in full under another name, and then linked or renamed into place."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from privreg.errors import InputError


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
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


@contextmanager
def _staged(path: Path, data: BinaryIO, private: bool) -> Iterator[Path]:
    """A complete, flushed copy of `data` on the same file system as `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
            staged = Path(folder, "data")
            staged.touch(mode=0o600 if private else 0o666)
            with staged.open("wb") as file:
                shutil.copyfileobj(data, file, 1 << 20)
                file.flush()
                os.fsync(file.fileno())
            yield staged
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from error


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
