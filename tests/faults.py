"""Stopping a step at each write that it makes under a folder.

for _ in killed(folder, step):
    step()
"""

import errno
import itertools
import os
import shutil
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from privreg.errors import PrivregError


@contextmanager
def _before_writes(folder, call):
    """privreg makes a file visible by a link or a rename, and only an artifact by a copy."""
    busy, inside = threading.RLock(), []

    def watched(write):
        def watching(source, target, **options):
            with busy:
                path = Path(target)
                if not inside and path.is_relative_to(folder) and ".writing-" not in str(path):
                    inside.append(path)
                    try:
                        call()
                    finally:
                        inside.clear()
                return write(source, target, **options)

        return watching

    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((os, "link"), (os, "rename"), (os, "replace"), (shutil, "copyfile")):
            patch.setattr(module, name, watched(getattr(module, name)))
        yield


def _keep(folder, scratch):
    # Another thread may remove its own staging folder meanwhile.
    with suppress(shutil.Error):
        shutil.copytree(folder, copy := tempfile.mkdtemp(dir=scratch), dirs_exist_ok=True)
    return copy


def _restore(copy, folder):
    shutil.rmtree(folder)
    shutil.copytree(copy, folder)


def killed(folder, step):
    """Put `folder` in each state that SIGKILL could leave it in: as it stood at a write, with nothing cleaned up."""
    with tempfile.TemporaryDirectory() as scratch:
        states = []
        with _before_writes(folder, lambda: states.append(_keep(folder, scratch))):
            step()
        assert states
        for state in states:
            _restore(state, folder)
            yield


def disk_full(folder, step):
    """Let `step` fail with a disk that is full from its first write on, then from its second, and so on."""
    with tempfile.TemporaryDirectory() as scratch:
        start = _keep(folder, scratch)
        for room in itertools.count():
            _restore(start, folder)

            def write(writes=itertools.count(), room=room):  # noqa: B008
                if next(writes) >= room:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

            try:
                with _before_writes(folder, write):
                    step()
            except (PrivregError, OSError) as error:
                assert "No space left" in str(error)
            else:
                assert room
                return
            yield


each_fault = pytest.mark.parametrize("fault", [killed, disk_full])
