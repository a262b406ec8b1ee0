"""What holds in every registry."""

# ruff: noqa: F401, F811 (fixtures are imported)
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from registry_sites import folder, gate, kubeflow, mlflow, mlflow_url, service, site, vertex

import privreg
from privreg.contracts.attempt import Trial
from privreg.contracts.document import sha256
from privreg.errors import InputError, NotApprovedError, SignatureError
from privreg.registry import check_registry
from privreg.registry.base import Entry, RegistryError
from privreg.signing.bundle import bundle_path
from privreg.steps.attempts import count

DIGEST = sha256(b"candidate")


def refusal(site, *arguments, **options):
    with pytest.raises(NotApprovedError) as caught:
        site.verify(*arguments, **options)
    return caught.value


def entry_of(verdict):
    return Entry(verdict.read_bytes(), bundle_path(verdict).read_bytes())


def kind_of(site):
    with site.open() as registry:
        return type(registry)


def test_a_pass_is_registered_once_and_proves_approval(site, monkeypatch):
    check_registry(site.registry)
    verdict = site.gate.verdict()
    annotation = site.annotate(verdict)

    assert (annotation.approved, annotation.verdict_sha256) == (True, sha256(verdict.read_bytes()))
    assert annotation in privreg.models(site.bare)
    (version,) = site.versions()
    for at in (version.id, DIGEST[:12], f"sha256-{DIGEST}"):
        assert site.verify(at).to_bytes() == verdict.read_bytes()
    assert privreg.verify(f"{site.bare}#{site.name}", trust=site.gate.trust, model=site.gate.model).status == "pass"
    for write in ("register", "add", "mark"):
        monkeypatch.setattr(kind_of(site), write, lambda *arguments: pytest.fail("wrote again"))
    assert site.annotate(verdict) == annotation


def test_the_newest_verdict_stands_and_all_are_kept(site):
    first = site.gate.verdict()
    site.annotate(first)
    for day, (status, exit_code) in enumerate([("fail", 3), ("insufficient_data", 4), ("error", 1)], start=2):
        later = site.annotate(site.gate.verdict(status, day=day))
        assert site.annotate(first) == later == privreg.models(site.bare, site.name)[0]
        assert (later.status, later.approved, refusal(site).exit_code) == (status, False, exit_code)
    assert not site.annotate(site.gate.verdict(day=3)).approved
    assert not site.annotate(site.gate.verdict(day=4)).approved, "a pass from the same instant"
    assert site.annotate(site.gate.verdict(day=5)).approved
    assert site.verify().evaluated_at.startswith("2026-03-05")
    assert len(site.entries()) == 7
    assert entry_of(first) in site.entries()


def test_a_pass_under_an_output_policy_is_annotated_with_it(site):
    outputs = {"temperature": 0.0123457, "top_k": 100_000, "bands": 1000, "label_only": False}
    said = site.annotate(site.gate.verdict(outputs=outputs))
    assert (said.approved, said.only_with_outputs) == (False, "temperature 0.0123457, top 100000, 1000 bands")
    assert privreg.models(site.bare, site.name) == [said]
    assert not site.annotate(site.gate.verdict("fail", day=2)).stands


def test_a_verdict_speaks_of_its_own_bytes_only(site):
    others = [site.gate.weights(bytes([number])) for number in range(2)]
    site.annotate(site.gate.verdict())
    for day, (other, status) in enumerate(zip(others, ["pass", "fail"], strict=True), start=2):
        site.annotate(site.gate.verdict(status, day=day, model=other), model=other)

    assert site.said() == [("pass", True), ("pass", True), ("fail", False)]
    assert site.verify().status == "pass"
    assert "was recorded for" in str(refusal(site, model=others[0]))
    with pytest.raises(InputError, match="no such version"):
        site.verify("9")


def test_nothing_is_written_for_a_bad_signature_or_another_model(site):
    check_registry(site.registry)
    with pytest.raises(SignatureError):
        site.annotate(site.gate.verdict(key=site.gate.signers.key("scorer")))
    with pytest.raises(InputError, match="not the verdict's candidate"):
        site.annotate(site.gate.verdict(), model=site.gate.weights(b"another"))
    with pytest.raises(InputError, match="is for the model income"):
        site.annotate(site.gate.verdict(model_name="income"))
    with pytest.raises(InputError, match="Give --model"):
        site.annotate(site.gate.verdict(), model=None)
    assert site.versions() == []


def test_swapped_registered_bytes_are_refused_and_a_fail_still_counts(site):
    site.annotate(verdict := site.gate.verdict())
    site.registered_file().write_bytes(b"swapped")

    assert sha256(b"swapped") in str(refusal(site))
    assert site.verify(model=site.gate.model).status == "pass"
    with pytest.raises(InputError, match="registered bytes hash to"):
        site.annotate(verdict)
    assert site.said() == [("pass", False)]
    with pytest.raises(InputError, match="registered bytes hash to"):
        site.annotate(site.gate.verdict("fail", day=2))
    assert refusal(site, model=site.gate.model).exit_code == 3


def test_what_anyone_can_write_grants_nothing(site):
    failed = site.annotate(site.gate.verdict("fail"))
    typed = failed.model_copy(
        update={"status": "pass", "approved": True, "evaluated_at": "2026-03-09T00:00:00.000000Z"}
    )
    planted = [
        site.gate.verdict(day=9, key=site.gate.signers.key("scorer")),
        site.gate.verdict(day=9, model=site.gate.weights(b"another")),
        site.gate.verdict(day=9, model_name="another"),
    ]
    with site.open() as registry:
        (version,) = registry.versions(site.name)
        registry.mark(version, typed)
        for entry in [*map(entry_of, planted), Entry(b"junk", b"junk")]:
            registry.add(version, entry, typed)

    assert site.said() == [("pass", True)]
    assert refusal(site).exit_code == 3
    assert site.annotate(site.gate.verdict("fail")) == failed
    assert site.said() == [("fail", False)]


def test_the_deployers_trust_decides_not_the_annotators(site, tmp_path):
    assert site.annotate(site.gate.verdict()).approved
    assert "looser" in str(refusal(site, trust=site.gate.trust_with("accept: {limits: {auc: 0.55}}")))
    (tmp_path / "other.yaml").write_text(f"roles: {{gate: {{keys: [{site.gate.signers.folder}/keys/scorer.pub]}}}}")
    assert "holds no verdict" in str(refusal(site, trust=tmp_path / "other.yaml"))
    # A later fail from a gate that this deployer does not know still withholds approval.
    later = site.gate.verdict("fail", day=2, key=site.gate.signers.key("scorer"))
    site.annotate(later, trust=tmp_path / "other.yaml")
    assert "withheld" in str(refusal(site))


@pytest.mark.parametrize("added", [False, True])
def test_a_crash_while_recording_a_fail_leaves_no_approval(site, monkeypatch, added):
    passed, failed = site.gate.verdict(), site.gate.verdict("fail", day=2)
    site.annotate(passed)
    add = kind_of(site).add

    def crash(*arguments):
        if added:
            add(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(kind_of(site), "add", crash)
        site.annotate(failed)

    assert site.said() == [("fail", False)]
    assert not site.annotate(passed).approved
    assert refusal(site).exit_code == (3 if added else 1)
    site.annotate(failed)
    assert (refusal(site).exit_code, len(site.entries())) == (3, 2)


def test_a_fail_that_lands_just_before_an_approval_is_written_wins(site, monkeypatch):
    mark, waiting = kind_of(site).mark, [site.gate.verdict("fail", day=2)]

    def late_mark(registry, version, annotation):
        if annotation.approved and waiting:
            site.annotate(waiting.pop())
        mark(registry, version, annotation)

    monkeypatch.setattr(kind_of(site), "mark", late_mark)
    assert site.annotate(site.gate.verdict()).status == "fail"
    assert site.said() == [("fail", False)]


def test_racing_writers_lose_no_verdict(site):
    verdicts = [site.gate.verdict("fail" if day == 3 else "pass", day=day) for day in (1, 2, 3)]
    check_registry(site.registry)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(site.annotate, verdicts))
    assert set(site.entries()) == set(map(entry_of, verdicts))
    assert (site.said(), refusal(site).exit_code) == ([("fail", False)], 3)


def test_a_registry_that_drops_the_verdict_is_an_error(site, monkeypatch):
    monkeypatch.setattr(kind_of(site), "add", lambda *arguments: None)
    with pytest.raises(RegistryError, match="does not keep"):
        site.annotate(site.gate.verdict())
    assert site.said() == [("pass", False)]


def test_a_large_verdict_comes_back_byte_for_byte(site):
    verdict = site.gate.verdict(policy_version="Köln \u2028 " + random.Random(0).randbytes(20_000).hex())
    site.annotate(verdict)
    assert site.verify().to_bytes() == verdict.read_bytes()


def test_someone_elses_version_is_hashed_first_and_keeps_its_properties(service):
    wrong = service.register_theirs(service.in_bucket({"model.pt": b"another"}))
    right = service.register_theirs(service.in_bucket({"data/model.pt": b"candidate", "MLmodel": b"", "a.json": b""}))
    crowded = service.register_theirs(service.in_bucket({"model.pt": b"candidate", "data/other.pt": b"another"}))
    verdict = service.gate.verdict()
    for version, problem in [(wrong, "registered bytes hash to"), (crowded, "holds 2 files")]:
        with pytest.raises(InputError, match=problem):
            service.annotate(verdict, version)
    assert (service.said(), service.entries()) == ([], [])

    assert service.annotate(verdict, right, model=None).approved
    assert service.verify(right).status == "pass"
    assert "has no verdict" in str(refusal(service, wrong))
    service.annotate(service.gate.verdict("fail", day=2))
    assert [version.annotation and version.annotation.status for version in service.versions()] == [None, "fail", None]
    assert service.theirs(right) == "risk"


def test_registering_failed_bytes_again_does_not_shed_the_fail(service):
    service.annotate(service.gate.verdict("fail", day=2))
    again = service.register_theirs(service.in_bucket({"model.pt": b"candidate"}))
    assert not service.annotate(service.gate.verdict(day=1), again).approved
    assert (refusal(service, again).exit_code, service.said()) == (3, [("fail", False)])


def test_a_required_replay_grants_approval_and_a_failed_one_withdraws_it(site):
    verdict = site.gate.verdict(replay_required=True)
    assert not site.annotate(verdict).approved
    assert "requires a replay" in str(refusal(site))
    site.gate.replay(verdict)
    assert site.annotate(verdict).approved
    assert site.verify().replay_required

    failure = site.gate.replay(verdict, "not_reproduced")
    assert not site.annotate(verdict).approved
    failure.unlink()
    assert not site.annotate(verdict).approved
    assert "did not reproduce" in str(refusal(site))

    site.gate.replay(later := site.gate.verdict(day=2), "within_tolerance")
    assert not site.annotate(later).approved
    assert "must give the same digests" in str(refusal(site))
    site.gate.replay(later)
    assert site.annotate(later).approved


def test_verdicts_made_with_no_registry_are_counted_and_capped(site):
    def attempt(status, terms, day):
        trial = {"data_sha256": sha256(site.name.encode()), "terms_sha256": sha256(terms)}
        return site.gate.verdict(status, day=day, trial=trial, max_attempts=2)

    site.annotate(attempt("fail", b"first", 1), name=f"{site.name}-under-another-name")
    assert site.annotate(attempt("pass", b"second", 2)).approved
    assert not site.annotate(attempt("pass", b"third", 3)).approved
    assert "attempt 3 on this data" in str(refusal(site))
    assert site.annotate(attempt("pass", b"second", 4)).approved


def test_racing_attempts_get_numbers_of_their_own(site):
    trial = Trial(data_sha256=sha256(site.name.encode()), terms_sha256=DIGEST)

    def number(candidate):
        with site.open() as registry:
            return count(registry, trial, sha256(candidate))

    check_registry(site.registry)
    with ThreadPoolExecutor(4) as pool:
        numbers = list(pool.map(number, [b"a", b"b", b"c", b"a"]))
    assert (sorted(numbers[:3]), numbers[3], number(b"b")) == ([1, 2, 3], numbers[0], numbers[1])
