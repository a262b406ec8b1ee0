"""Each check that stands between a signed pass and approval, on its own. benchmarks/mutants.py runs these."""

import json
import shutil

import pytest
from signed_verdicts import Gate
from support import signer
from test_revocation import record, registered, trust

import privreg
from privreg.contracts.document import canonical
from privreg.errors import InputError, NotApprovedError, SignatureError
from privreg.registry.base import Annotation
from privreg.signing.bundle import bundle_path, read_bundle
from privreg.signing.trust import load_trust
from privreg.steps.reproductions import replayer


@pytest.fixture
def gate(signers, tmp_path):
    return Gate(signers, tmp_path)


def version(gate):
    (folder,) = (gate.folder / "registry/churn").iterdir()
    return folder


def plant(gate, verdict):
    shutil.copytree(verdict.parent, version(gate) / "verdicts" / verdict.parent.name)


def test_a_pass_covers_one_file_and_the_outputs_that_were_attacked(gate):
    verdict, options = gate.verdict(outputs={"top_k": 1}), {"trust": gate.trust, "restricted_outputs": True}
    assert privreg.verify(verdict, model=gate.model, **options)
    with pytest.raises(NotApprovedError, match="only the very file"):
        privreg.verify(verdict, model=gate.weights(b"other"), **options)
    with pytest.raises(NotApprovedError, match="only restricted outputs"):
        privreg.verify(verdict, model=gate.model, trust=gate.trust)


def test_a_failed_replay_is_found_from_the_folder_and_binds_later_verdicts(gate):
    failure = gate.replay(first := gate.verdict(), "not_reproduced")
    gate.replay(first)
    with pytest.raises(NotApprovedError, match="did not reproduce"):
        privreg.verify(first.parent, model=gate.model, trust=gate.trust)
    gate.replay(later := gate.verdict(day=2), "within_tolerance")
    for file in (failure, bundle_path(failure)):
        shutil.copy(file, later.parent)
    with pytest.raises(NotApprovedError, match="must give the same digests"):
        privreg.verify(later, model=gate.model, trust=gate.trust)


def test_a_registered_pass_covers_only_the_bytes_that_are_there_or_given(gate):
    verdict = gate.verdict()
    assert record(gate, verdict)
    reference = f"{gate.folder}/registry#churn@{version(gate).name}"
    assert privreg.verify(reference, trust=gate.trust)
    with pytest.raises(NotApprovedError, match="was recorded for"):
        privreg.verify(reference, trust=gate.trust, model=gate.weights(b"other"))
    (version(gate) / "model.bin").write_bytes(b"other")
    with pytest.raises(NotApprovedError, match="was recorded for"):
        privreg.verify(reference, trust=gate.trust)
    with pytest.raises(InputError, match="registered bytes hash to"):
        record(gate, verdict)


def test_a_registry_approves_only_an_attempt_that_it_counted(gate, finished):
    assert record(gate, gate.verdict(trial=finished.verdict.trial.model_dump(), max_attempts=1))
    shutil.rmtree(gate.folder / "registry/.attempts")
    with pytest.raises(NotApprovedError, match="has not counted"):
        registered(gate)


def test_a_later_pass_on_another_model_or_name_displaces_no_fail(gate):
    record(gate, gate.verdict("fail"))
    plant(gate, gate.verdict(day=2, model_name="another"))
    plant(gate, gate.verdict(day=3, model=gate.weights(b"other")))
    with pytest.raises(NotApprovedError, match="the verdict is fail"):
        registered(gate)


def test_an_annotation_alone_withholds_approval_by_its_newest_denial(gate):
    said = record(gate, gate.verdict()) and Annotation.read((file := version(gate) / "annotation.json").read_bytes())
    plant(gate, gate.verdict("fail", day=2, key=gate.signers.key("scorer")))
    file.write_bytes(
        said.model_copy(update={"approved": False, "evaluated_at": "2026-03-05T00:00:00.000000Z"}).to_bytes()
    )
    with pytest.raises(NotApprovedError, match=r"withheld.*2026-03-05"):
        registered(gate)


def test_a_replayer_with_any_role_in_the_run_is_refused_before_it_signs(gate):
    key = gate.signers.key("replayer")
    assert replayer(load_trust(trust(gate)), key)
    with pytest.raises(SignatureError, match="not independent"):
        replayer(load_trust(gate.trust_with("", scorer="replayer")), key)


def test_a_bundle_names_exactly_one_signer_in_one_spelling(signers):
    own = signer(signers.key("gate"))
    bundle, key = json.loads(own.sign(b"data")), own.public_key
    digest = read_bundle(canonical(bundle), "file").claimed_digest
    for material in ({}, {"publicKey": {}, "certificate": {"rawBytes": "AAAA"}}, {"publicKey": {"hint": "AB=="}}):
        with pytest.raises(SignatureError):
            read_bundle(canonical(bundle | {"verificationMaterial": material}), "file")
    for material in ({"publicKey": {"hint": "AAAA"}}, {"certificate": {"rawBytes": "AAAA"}}):
        data = canonical(bundle | {"verificationMaterial": material})
        assert not read_bundle(data, "file").is_by(key, digest)
        with pytest.raises(SignatureError):
            load_trust(signers.trust).verify(b"data", data, "gate", "file")
    bundle["messageSignature"]["messageDigest"]["digest"] = "AAAA"
    assert not read_bundle(canonical(bundle), "file").is_by(key, digest)
