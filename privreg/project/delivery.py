"""Putting a run's results in its `--out`, so that a crash or a rival leaves a whole run there or no verdict."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from privreg import storage
from privreg.contracts.document import sha256
from privreg.contracts.verdict import Decided, Verdict
from privreg.errors import AlreadyExistsError, PrivregError, RunError
from privreg.platforms.local import WORK, LocalRun
from privreg.signing.bundle import SUFFIX, bundle_path
from privreg.signing.publish import VERDICT, check_vacant, commit, finish_interrupted
from privreg.signing.trust import Trust
from privreg.steps.attest import check_unfinished
from privreg.steps.reproductions import reproductions_in, write_reproduction
from privreg.steps.verify import open_verdict
from privreg.storage.disk import staging_in

LOG = "pipeline.log"
_FOLDERS = ("evidence", "private")


@contextmanager
def claimed(out: storage.Location) -> Iterator[None]:
    """Keep other runs out of a local folder. The lock ends with the process, however that ends."""
    storage.make_folder(out)
    with ExitStack() as stack:
        if isinstance(out, Path):
            stack.callback(os.close, folder := os.open(out, os.O_RDONLY))
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise AlreadyExistsError(f"{out}: another run is using it", "Choose another --out.") from None
        yield


def _is_run_of(folder: storage.Location, trust: Trust, policy_sha256: str) -> bool:
    policy = folder / "evidence" / "policy.json"
    if not all(file.is_file() for file in (folder / VERDICT, folder / LOG, policy)):
        return False
    verdict, _ = open_verdict(folder, trust)
    return policy_sha256 == (verdict.policy_sha256 if isinstance(verdict, Decided) else storage.file_sha256(policy))


def _kept_as(out: storage.Location) -> str:
    return f"privreg-results-{sha256(str(out).encode())[:12]}-"


def _resume_upload(out: storage.Location, trust: Trust, policy_sha256: str) -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_kept_as(out)}*"):
        if folder.lstat().st_uid == os.getuid() and _is_run_of(folder, trust, policy_sha256):
            if not (out / VERDICT).exists():
                _upload(folder, trust, out)
            if storage.read(out / VERDICT) == storage.read(folder / VERDICT):
                shutil.rmtree(folder)


def left_unfinished(out: storage.Location, trust: Trust, policy_sha256: str) -> Verdict | None:
    """The verdict that an interrupted run of this policy left in the claimed `out`. With none, a run can start."""
    check_unfinished(out)
    # A verdict that was all but published belongs with the evidence that is there, so that stays in place.
    finish_interrupted(out, trust)
    # A local folder's leftovers from an interrupted run can be moved aside. Objects cannot.
    resumable = False
    if not isinstance(out, Path):
        _resume_upload(out, trust, policy_sha256)
    elif resumable := (out / LOG).exists():
        for artifacts in out.glob(f"{WORK}{'?' * 8}"):
            shutil.rmtree(artifacts)
    if _is_run_of(out, trust, policy_sha256):
        return open_verdict(out, trust)[0]
    check_vacant(out)
    if not resumable and (taken := [name for name in (*_FOLDERS, LOG) if (out / name).exists()]):
        raise AlreadyExistsError(f"{out}: already holds {taken[0]}", "Choose another --out.")
    return None


def place_folders(folders: Mapping[str, Iterable[Path]], out: storage.Location) -> None:
    """Give `out` a private folder of each name, in order. On disk each appears whole, and an older one moves aside."""
    for name, files in folders.items():
        if not isinstance(out, Path):
            storage.copy_into(out / name, files)
            continue
        with staging_in(out) as staging:
            (staging / name).mkdir(mode=0o700)
            storage.copy_into(staging / name, files)
            if (out / name).exists():
                (out / name).rename(out / f"{name}.before-{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}")
            (staging / name).rename(out / name)


def check_unscored(out: storage.Location) -> None:
    """On disk the evidence appears whole. In a store it is whole once its last signature is there."""
    last = out / "evidence" if isinstance(out, Path) else bundle_path(out / "evidence" / "utility.json")
    for name, mark in {"evidence": last, VERDICT: out / VERDICT}.items():
        if mark.exists():
            raise AlreadyExistsError(f"{out}: already holds {name}", "Choose another --out.")


def deliver_scored(folder: Path, out: storage.Location) -> None:
    """Signing again gives other bytes, so a store keeps the signatures that an interrupted call left.

    They go up after all that they sign, and a call with other files stops at the first of those.
    """
    with claimed(out):
        check_unscored(out)
        evidence = list((folder / "evidence").iterdir())
        later = [] if isinstance(out, Path) else [file for file in evidence if file.name.endswith(SUFFIX)]
        place_folders({"private": (folder / "private").iterdir(), "evidence": {*evidence} - {*later}}, out)
        storage.copy_into(out / "evidence", [file for file in later if not (out / "evidence" / file.name).exists()])


def _publish(verdicts: list[Path], trust: Trust, out: storage.Location) -> Verdict:
    """The verdict comes last, so it marks a whole run."""
    verdict, signed = open_verdict(verdicts[0], trust)
    for folder in verdicts:
        for each in reproductions_in(folder, trust, verdict.candidate_model_sha256):
            write_reproduction(each.entry, out)
    return commit(signed.data, signed.bundle, trust, out)


def deliver(finished: LocalRun, trust: Trust, out: Path) -> Verdict:
    """Copy the results out of the run's artifacts."""
    exposed = [file for part in finished.outputs("exposure") for file in part.iterdir()]
    check_vacant(out)
    place_folders({"evidence": finished.outputs("evidence")[0].iterdir(), "private": exposed}, out)
    return _publish(finished.outputs("verdict"), trust, out)


def _upload(folder: Path, trust: Trust, out: storage.Location) -> None:
    """Of two racing runs, the second stops at the first file in which they differ, so they never mix."""
    try:
        place_folders({name: (folder / name).iterdir() for name in _FOLDERS}, out)
        storage.copy_into(out, [folder / LOG])
        _publish([folder], trust, out)
    except PrivregError as error:
        again = "" if isinstance(error, AlreadyExistsError) else " The same command resumes the upload."
        raise RunError(error.problems, f"{error.remedy} The whole run is kept in {folder}.{again}".strip()) from error


@contextmanager
def results_folder(out: storage.Location, trust: Trust) -> Iterator[Path]:
    """`out` if it is local. Else a private folder, kept only for a `RunError` to point to or an upload to resume."""
    if isinstance(out, Path):
        yield out
        return
    folder = Path(tempfile.mkdtemp(prefix=_kept_as(out)))
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder)
        try:
            yield folder
            _upload(folder, trust, out)
        except BaseException as error:
            if isinstance(error, RunError) or (folder / VERDICT).exists():
                cleanup.pop_all()
            raise
