"""After a kill or a full disk at any write, nothing looks approved without its verdict, and a rerun finishes."""

# ruff: noqa: F401, F811 (fixtures are imported)
import errno
import os
import shutil
import tempfile
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import stores
import torch
from faults import each_fault, killed
from registry_sites import folder, gate
from support import Signers, write_evidence

import privreg
from privreg import storage
from privreg.errors import AlreadyExistsError, InputError, NotApprovedError, PrivregError, RunError
from privreg.evaluation import decision
from privreg.platforms.local import LocalRun
from privreg.project import delivery
from privreg.project import run as running
from privreg.project.approved import check_approved
from privreg.project.config import Project, load_project
from privreg.project.draft import draft_approval
from privreg.project.init import check_unused, write_project
from privreg.registry import model_bytes
from privreg.report import verdict_page
from privreg.signing import keys
from privreg.signing.trust import ROLES, load_trust
from privreg.steps.attest import APPROVAL, RECORD
from privreg.steps.task import task
from privreg.steps.verify import open_verdict
from privreg.training.checkpoints import Saved

_box_key = cache(lambda salt, cost, derive=keys._box_key: derive(salt, dict(cost)))


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    """Each key is derived once, and each page drawn once."""
    pages, page = {}, verdict_page.page
    monkeypatch.setattr(keys, "_box_key", lambda salt, cost: _box_key(salt, tuple(cost.items())))
    monkeypatch.setattr(
        verdict_page,
        "page",
        lambda verdict: pages.get(verdict.status) or pages.setdefault(verdict.status, page(verdict)),
    )


def whole_or_none(out, trust):
    if (out / "verdict.json").exists():
        return open_verdict(out, load_trust(trust))[0]
    assert not (out / APPROVAL).exists()


def is_finished(out):
    return all((out / name).is_file() for name in ("verdict.json", "summary.md", "report.html", APPROVAL))


def test_init(small_project, tmp_path, monkeypatch):
    monkeypatch.setitem(keys._SCRYPT, "N", 16)
    for _ in killed(tmp_path, step := partial(write_project, tmp_path, small_project.config)):
        made = {file: file.read_bytes() for file in tmp_path.glob("keys/*.key")}
        check_unused(tmp_path)
        step()
        assert all(load_trust(tmp_path / "trust.yaml").signer(Signers(tmp_path).key(role), role) for role in ROLES)
        assert load_project(tmp_path).config == small_project.config
        assert all(file.read_bytes() == key for file, key in made.items())
    with pytest.raises(AlreadyExistsError):
        check_unused(tmp_path)


def test_init_adopts_no_one_elses_trust_file(tmp_path):
    (tmp_path / "trust.yaml").write_text("roles: {}\n")
    with pytest.raises(AlreadyExistsError):
        check_unused(tmp_path)


def test_approve(project, monkeypatch):
    draft, trust = draft_approval(project, local=True), load_trust(project.folder / "trust.yaml")
    monkeypatch.setattr("privreg.project.approve.draft_approval", lambda *_, **__: draft)
    for _ in killed(project.folder, step := partial(privreg.approve, project)):
        with pytest.raises(PrivregError):
            check_approved(draft, trust)
        step()
        check_approved(draft, trust)


@each_fault
def test_evaluate(fault, signers, evidence, tmp_path):
    (out := tmp_path / "out").mkdir()
    for _ in fault(out, step := partial(signers.evaluate, evidence, out)):
        before, verdict = whole_or_none(out, signers.trust), step()
        assert before in (None, verdict) and verdict.status == "pass" and is_finished(out)
    with pytest.raises(AlreadyExistsError):
        step()


def test_an_unfinished_verdict_is_not_taken_for_other_evidence_or_attested_past_a_failed_replay(gate, evidence):
    signers, out = gate.signers, gate.folder / "out"
    signers.evaluate(evidence, out)
    (out / APPROVAL).unlink()
    with pytest.raises(AlreadyExistsError):
        signers.evaluate(signers.sign_all(write_evidence(gate.folder / "leaky", leaks=(1, 1))), out)
    gate.replay(out / "verdict.json", "not_reproduced")
    signers.evaluate(evidence, out)
    assert [file.name for file in out.glob("*.intoto.*")] == [RECORD]


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), MemoryError(), RunError("past its time limit")])
def test_a_fault_of_the_machine_is_not_signed_as_a_verdict(error, signers, evidence, tmp_path, monkeypatch):
    def fail(_):
        raise error

    monkeypatch.setattr(decision, "decide", fail)
    with pytest.raises(type(error)):
        signers.evaluate(evidence, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_nor_is_a_disk_that_cannot_be_read(signers, evidence, tmp_path, monkeypatch):
    def failing(path, *arguments, opening=Path.open, **options):
        if path.suffix == ".csv":
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return opening(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", failing)
    with pytest.raises(storage.StoreError):
        signers.evaluate(evidence, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def verifies(site):
    with suppress(NotApprovedError, InputError):
        return bool(site.verify())
    return False


@each_fault
@pytest.mark.parametrize("news", ["pass", "fail", "failed replay"])
def test_annotate(fault, news, folder):
    folder.files.mkdir()
    verdict = folder.gate.verdict()
    if news != "pass":
        folder.annotate(verdict)
    if news == "fail":
        verdict = folder.gate.verdict("fail", day=2)
    if news == "failed replay":
        folder.gate.replay(verdict, "not_reproduced")
    for writes, _ in enumerate(fault(folder.files, step := partial(folder.annotate, verdict))):
        assert any(approved for _, approved in folder.said()) == (news != "pass" and not writes)
        assert not (verifies(folder) and not folder.entries())
        assert step().approved == verifies(folder) == (news == "pass")


@each_fault
def test_replay(fault, finished, project, tmp_path):
    run, registry = shutil.copytree(finished.out, tmp_path / "run"), project.folder / "registry"
    given = {"trust": finished.signers.trust, "model": finished.model}
    privreg.annotate(run, registry=registry, **given)
    for _ in fault(tmp_path, step := partial(privreg.replay, project, run=run, evidence_only=True)):
        assert privreg.verify(run, **given) == finished.verdict
        assert step().finding == "identical" and [each.approved for each in privreg.models(registry)] == [True]
        beside = {file.read_bytes() for file in run.glob(f"reproduction-{'?' * 16}.json")}
        assert beside == {file.read_bytes() for file in registry.rglob("reproduction.json")} != set()


def test_a_killed_copy_is_no_second_model_and_is_cleared_away(gate, tmp_path):
    (store := tmp_path / "store").mkdir()
    for _ in killed(
        store, step := partial(model_bytes.keep, gate.model, digest := storage.file_sha256(gate.model), store)
    ):
        step()
        assert model_bytes.sha256_at(str(store)) == digest
    (left,) = store.glob(".writing-*")
    for path in (left, left / "data"):
        os.utime(path, (0, 0))
    step()
    assert [path.name for path in store.iterdir()] == ["model.bin"]


@each_fault
def test_a_retried_task_leaves_only_its_own_files_and_its_verdict_last(fault, tmp_path):
    artifact, tries = SimpleNamespace(path=str(tmp_path / "verdict"), metadata={}), iter(range(100))

    def step():
        with task("policy") as files:
            made, number = files.write(artifact, "verdict"), str(next(tries))
            for name in ("verdict.json", "verdict.json.sigstore.json", f"reproduction-{number}.json"):
                (made / name).write_text(number)

    step()
    for _ in fault(tmp_path, step):
        assert not (tmp_path / "verdict/verdict.json").exists()
        step()
        with task("policy") as files:
            assert len(list(files.read(artifact, "verdict").iterdir())) == 3


@each_fault
def test_the_cache(fault, tmp_path):
    def count_to_three(checkpoint):
        done = (checkpoint.load() or {"done": torch.zeros(1)})["done"]
        while done < 3:
            checkpoint.save({"done": (done := done + 1)})
        return {"done": done}

    for _ in fault(tmp_path, step := partial(Saved(tmp_path).of("work").remember, count_to_three)):
        assert step()["done"] == 3 and len(list(tmp_path.glob("[!.]*"))) == 1


@pytest.fixture
def gated(finished, tmp_path, monkeypatch):
    """A run whose pipeline gives an earlier run's artifacts, and breaks off before it annotates if `cut` is set."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    config = finished.project.config.model_copy(update={"registry": str(home / "registry")})
    draft = draft_approval(project := Project(finished.project.folder, config), local=True)
    state = SimpleNamespace(
        home=home, cut=False, pipelines=0, run=lambda out=home / "out": privreg.run(project, out=out)
    )
    state.approved = lambda: [each.approved for each in privreg.models(home / "registry")]
    made = tmp_path / "artifacts/run/evaluate"
    storage.copy_into(made / "verdict", finished.out.glob("verdict.*"))
    storage.copy_into(made / "exposure", (finished.out / "private").iterdir())
    shutil.copytree(finished.out / "evidence", made / "evidence")

    @contextmanager
    def run_locally(*, log, **_):
        state.pipelines += 1
        log.write_text("done\n")
        if not state.cut:
            privreg.annotate(
                made / "verdict", trust=finished.signers.trust, registry=home / "registry", model=finished.model
            )
        for name in ["evaluate"] + ["annotate", "enforce"] * (not state.cut):
            storage.create(made.parent / name / "executor_output.json", b"{}")
        yield LocalRun(tmp_path / "artifacts", [])

    monkeypatch.setattr(running, "run_locally", run_locally)
    monkeypatch.setattr(running, "draft_approval", lambda *_, **__: draft)
    return state


def test_a_run_killed_while_it_delivers(gated, finished):
    (out := gated.home / "out").mkdir()
    for _ in killed(out, gated.run):
        before, pipelines = whole_or_none(out, finished.signers.trust), gated.pipelines
        assert gated.run() == finished.verdict and is_finished(out) and gated.approved() == [True]
        assert not before or gated.pipelines == pipelines
        assert finished.signers.judge(out / "evidence").signers == finished.verdict.signers
    with pytest.raises(AlreadyExistsError):
        gated.run()


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_rerun_records_a_verdict_that_missed_the_registry(overtaken, gated, finished):
    gated.cut, out = True, gated.home / "out"
    with pytest.raises(RunError, match="same command again"):
        gated.run()
    assert not list(out.glob("*.intoto.*")) and not gated.approved()
    storage.create(left := out / ".work-abcd1234/dataset", b"rows")
    if overtaken:
        (damaged := shutil.copytree(out / "evidence", gated.home / "damaged") / "utility.json").write_text("{}")
        finished.signers.evaluate(damaged.parent, later := gated.home / "later")
        where = {"registry": gated.home / "registry", "name": finished.project.config.name}
        privreg.annotate(later, trust=finished.signers.trust, model=finished.model, **where)
    with pytest.raises(RunError, match="does not approve") if overtaken else nullcontext():
        assert gated.run() == finished.verdict
    assert (gated.pipelines, gated.approved(), left.exists()) == (1, [not overtaken], False)
    assert [file.name for file in out.glob("*.intoto.*")] == [RECORD if overtaken else APPROVAL]


def test_an_unfinished_run_is_not_taken_for_another_policys(gated, finished):
    gated.run()
    (gated.home / "out" / APPROVAL).unlink()
    with pytest.raises(AlreadyExistsError):
        delivery.left_unfinished(gated.home / "out", load_trust(finished.signers.trust), "0" * 64)


def test_two_runs_do_not_share_a_folder(gated):
    with delivery.claimed(gated.home / "out"), pytest.raises(AlreadyExistsError, match="another run"):
        gated.run()
    assert not gated.pipelines


@pytest.mark.parametrize("name", ["candidate_scores.csv", "verdict.json", "report.html"])
def test_an_interrupted_upload_is_resumed(name, gated, finished, tmp_path, monkeypatch):
    def until(path, *arguments, upload=storage.ObjectPath._upload, **options):
        if path.name == name:
            raise KeyboardInterrupt
        return upload(path, *arguments, **options)

    with stores.gcs_with_preconditions() as bucket:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(storage.ObjectPath, "_upload", until)
            gated.run(out := bucket / "run")
        assert not whole_or_none(out, finished.signers.trust) or name == "report.html"
        assert gated.run(out) == finished.verdict and is_finished(out)
    assert gated.pipelines == 1 and not list(tmp_path.glob("privreg-results-*"))
