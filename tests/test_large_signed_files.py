"""A file too large for memory is signed, and verified, as a stream, and what is parsed is what was verified."""

import tempfile
import tracemalloc
from pathlib import Path

import pytest
from signing_support import cosign
from support import signer, write_evidence

from privreg import storage
from privreg.contracts.document import sha256
from privreg.errors import SignatureError
from privreg.signing import content
from privreg.signing.bundle import bundle_path
from privreg.signing.content import Content
from privreg.signing.cosign import NO_LOG, run
from privreg.signing.trust import load_trust

DATA = bytes(range(251)) * 200_000


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "candidate_scores.csv").write_bytes(DATA)
    return path


def test_the_verified_bytes_outlast_a_swap_and_are_never_held(signers, file):
    trust = load_trust(signers.trust)
    signer(signers.key("scorer"))
    tracemalloc.start()
    signers.sign(file)
    signed = trust.read(file, "scorer")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(DATA) / 4
    with file.open("r+b") as same:
        same.seek(len(DATA) - 1)
        same.write(b"\xff")
    assert signed.sha256 == sha256(signed.data) == sha256(signed.data) == sha256(DATA)
    with pytest.raises(SignatureError, match="has changed"):
        trust.read(file, "scorer")


def test_cosign_reads_a_spool_from_its_start(signers, file):
    key = signers.key("scorer")
    assert cosign("sign-blob", "--yes", "--key", key, *NO_LOG, "--bundle", bundle_path(file), file).returncode == 0
    flags = [f"--key={key.with_suffix('.pub')}", f"--bundle={bundle_path(file)}", "--insecure-ignore-tlog"]
    kept = Content.kept(file)
    with kept.open() as opened:
        opened.read(5)
    run(["verify-blob", "-", *flags], data=kept)
    file.write_bytes(DATA + b"x")
    with pytest.raises(SignatureError, match="cosign verify-blob"):
        run(["verify-blob", "-", *flags], data=Content.at(file))


def test_a_full_disk_leaves_no_verdict(signers, tmp_path, monkeypatch):
    evidence = signers.sign_all(write_evidence(tmp_path / "evidence"))
    monkeypatch.setattr(content, "_BLOCK_BYTES", 100_000)
    with monkeypatch.context() as patch, pytest.raises(storage.StoreError, match=r"No space left(.|\n)*TMPDIR"):
        patch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("w+b"))  # noqa: SIM115
        signers.evaluate(evidence, tmp_path / "out")
    assert signers.evaluate(evidence, tmp_path / "out").status == "pass"
