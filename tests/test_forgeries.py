"""Seeded forgeries of a real run's files: none passes, and none crashes. PRIVREG_FORGERIES=10000 tries that many."""

import json
import os
import random
import shutil
from contextlib import contextmanager, suppress

import pytest
from signed_verdicts import Gate
from support import ROLE_OF, signed_files, signer, write_evidence

from privreg import errors
from privreg.contracts.document import canonical
from privreg.signing.bundle import SUFFIX, bundle_path
from privreg.signing.trust import ROLES, load_trust
from privreg.steps.evaluate import judge
from privreg.steps.verify import check_approves, open_verdict, replays_beside
from privreg.storage import file_sha256

FORGERIES = int(os.environ.get("PRIVREG_FORGERIES", 600))
VALUES = [None, True, False, 0, -1, 0.5, 1e308, 10**30, "", "pass", "0" * 64, "AAAA", "é", [], {}, [[]], {"a": None}]
PIECES = [
    b"\0",
    b"\n",
    b"\r\n",
    b" ",
    b'"',
    b",",
    b"\xef\xbb\xbf",
    b"\xff",
    b"\\ud800",
    b"NaN",
    b"[" * 2000,
    b"9" * 5000,
]


def places(value):
    """Every (container, key) in a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []:
        yield value, key
        yield from places(value[key])


def one_field_changed(rng, data):
    parent, key = rng.choice(list(places(document := json.loads(data))))
    if rng.random() < 0.3:
        del parent[key]
    else:
        parent[key] = rng.choice(VALUES)
    return canonical(document)


def mutated(rng, file, data):
    at = rng.randrange(len(data))
    end = at + rng.choice([1, 2, 16, 200])
    ways = [
        lambda: data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :],
        lambda: data[:at] + data[end:],
        lambda: data[:end] + data[at:],
        lambda: data[:at] + rng.choice(PIECES) + data[at:],
        lambda: data[:at] + rng.randbytes(end - at) + data[end:],
        lambda: rng.choice([data[:at], b"", data + rng.choice(PIECES), data * 2]),
        lambda: rng.choice(sorted(file.parent.iterdir())).read_bytes(),
    ]
    return rng.choice(ways + [lambda: one_field_changed(rng, data)] * 3 * (file.suffix == ".json"))()


def says_the_same(file, data, original):
    """A bundle is not itself signed, so one in another layout, or without its optional hint, is no forgery."""
    if file.name.endswith(SUFFIX):
        with suppress(ValueError, RecursionError):
            bare = json.loads(original) | {"verificationMaterial": {"publicKey": {}}}
            no_hint = bare | {"verificationMaterial": {"publicKey": {"hint": None}}}
            return json.loads(data) in (json.loads(original), bare, no_hint)
    return data == original


@contextmanager
def holding(contents):
    originals = {file: file.read_bytes() for file in contents}
    for file, data in contents.items():
        file.write_bytes(data)
    yield
    for file, data in originals.items():
        file.write_bytes(data)


def forgeries(folder, count):
    """Leaves each in place for one turn of the caller's loop."""
    rng, files = random.Random(count), sorted(folder.iterdir())
    while count:
        original = (file := rng.choice(files)).read_bytes()
        if not says_the_same(file, data := mutated(rng, file, original), original):
            with holding({file: data}):
                yield file.name, count
            count -= 1


def passes(evidence, trust):
    verdict = judge(evidence, trust)
    assert verdict.status != "error" or hasattr(errors, verdict.error_class), "a crash"
    return verdict.status == "pass"


def approves(folder, trust):
    try:
        verdict, _ = open_verdict(folder, trust)
        check_approves(verdict, trust, file_sha256(folder / "model"), replays_beside(folder, verdict, trust))
    except errors.PrivregError:
        return False
    return True


@pytest.fixture
def trust(finished):
    return load_trust(finished.signers.trust)


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished.out / "evidence", tmp_path / "copy")


@pytest.fixture
def shipped(finished, tmp_path):
    """A pass that needs its replay, so that every one of these files is needed."""
    gate = Gate(finished.signers, tmp_path)
    (folder := tmp_path / "shipped").mkdir()
    (verdict := folder / "verdict.json").write_bytes(
        finished.verdict.model_copy(update={"replay_required": True}).to_bytes()
    )
    finished.signers.sign(verdict, "gate")
    gate.replay(verdict)
    shutil.copy(finished.model, folder / "model")
    return folder


def test_no_forged_evidence_passes(copy, trust):
    assert [forgery for forgery in forgeries(copy, FORGERIES * 3 // 10) if passes(copy, trust)] == []
    assert passes(copy, trust)


def test_no_forged_verdict_reproduction_or_model_approves(shipped, trust):
    assert [forgery for forgery in forgeries(shipped, FORGERIES * 7 // 10) if approves(shipped, trust)] == []
    assert approves(shipped, trust)


def test_no_other_role_can_sign_a_verdict_or_a_reproduction(finished, shipped, trust):
    for file, own in [(shipped / "verdict.json", "gate"), (min(shipped.glob("reproduction-*")), "replayer")]:
        for role in ROLES:
            with holding({bundle_path(file): signer(finished.signers.key(role)).sign(file.read_bytes())}):
                assert approves(shipped, trust) == (role == own)


def test_no_signed_file_stands_in_for_another_of_its_role(copy, trust):
    role = {file: ROLE_OF[file.stem.rpartition("_")[2]] for file in signed_files(copy)}
    for file, other in [(a, b) for a in role for b in role if a != b and role[a] == role[b]]:
        with holding({file: other.read_bytes(), bundle_path(file): bundle_path(other).read_bytes()}):
            assert not passes(copy, trust), (file.name, other.name)


def test_nothing_well_signed_for_another_run_and_policy_fits_this_one(finished, copy, trust, tmp_path):
    other = finished.signers.sign_all(write_evidence(tmp_path / "other", rows=400))
    for file in signed_files(other):
        with holding({copy / each.name: each.read_bytes() for each in (file, bundle_path(file))}):
            assert not passes(copy, trust), file.name


def test_a_replay_of_another_run_confirms_nothing(finished, shipped, trust):
    later = finished.verdict.model_copy(update={"replay_required": True, "policy_sha256": "0" * 64})
    (shipped / "verdict.json").write_bytes(later.to_bytes())
    finished.signers.sign(shipped / "verdict.json", "gate")
    assert not approves(shipped, trust)
