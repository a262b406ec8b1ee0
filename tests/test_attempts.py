"""What counts as an attempt, and when a verdict stops counting."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from inprocess import changed
from pods import EVAL, TRAIN
from support import table_rows, write_csv

import privreg
from privreg.contracts.document import canonical, sha256
from privreg.errors import NotApprovedError, PolicyError
from privreg.project.draft import draft_approval
from privreg.steps import evaluate
from privreg.steps.attempts import count_attempt

MODEL = sha256(b"model")


def policy(project, **changes):
    return draft_approval(changed(project, **changes)).policy


def test_what_is_a_new_attempt(small_project, tmp_path):
    def number(candidate=MODEL, **changes):
        return count_attempt(policy(small_project, **{"attempts": 20, **changes}), tmp_path, candidate)

    same = [{}, {}, {"name": "other"}, {"attempts": 30}, {"expires_on": "2999-01-01"}, {"require_replay": True}]
    assert [number(**changes) for changes in same] == [1] * len(same)
    new = [
        {"seed": 1},
        {"profile": {"strength": 0.123}},
        {"training": {"epochs": 4}},
        {"limits": {"auc": 0.9}},
        {"holdout": {"utility": small_project.config.holdout.utility - 1}, "name": "other"},
        {"attack": {"slices": ["churn"]}},
        {"attack": {"canaries": 40}},
        {"candidate": sha256(b"the same policy, trained to other weights")},
    ]
    assert [number(**changes) for changes in new] == list(range(2, len(new) + 2))


def test_sorting_the_table_starts_no_new_count_and_other_data_does(project, tmp_path):
    header, *rows = table_rows()
    numbers = []
    for saved in (rows, sorted(rows, key=lambda row: row[3]), table_rows(seed=1)[1:]):
        write_csv(project.folder / "churn.csv", [header, *saved])
        numbers.append(count_attempt(policy(project), tmp_path / "registry", MODEL))
    assert numbers == [1, 2, 1]


def test_a_run_over_the_cap_stops_before_training_and_uses_up_nothing(small_project, tmp_path):
    first, second = (policy(small_project, attempts=1, seed=seed) for seed in (0, 1))
    assert [count_attempt(each, tmp_path) for each in (first, second)] == [1, 1]
    count_attempt(first, tmp_path, MODEL)
    assert count_attempt(first, tmp_path) == 1
    for arguments in [(second, tmp_path), (second, tmp_path, MODEL), (first, tmp_path, sha256(b"other"))]:
        with pytest.raises(NotApprovedError, match="attempt 2 on this data"):
            count_attempt(*arguments)
    assert count_attempt(policy(small_project, attempts=2, seed=2), tmp_path, MODEL) == 2


def test_a_registry_that_has_not_counted_a_pass_does_not_prove_it(finished, tmp_path):
    trust = finished.signers.trust
    assert privreg.annotate(finished.out, trust=trust, registry=tmp_path, model=finished.model).approved
    assert len(privreg.models(tmp_path)) == 1
    shutil.rmtree(tmp_path / ".attempts")
    with pytest.raises(NotApprovedError, match="has not counted"):
        privreg.verify(f"{tmp_path}#churn", trust=trust, model=finished.model)


def test_a_fleets_models_each_add_their_share_of_attempts(project):
    shutil.copy(project.folder / "churn.csv", project.folder / "other.csv")
    defaults = {"data": {"file": "churn.csv", "label": "churn"}, "cluster": {"images": {"train": TRAIN, "eval": EVAL}}}
    models = {"a": {}, "b": {}, "c": {"Attempts": 3}, "d": {"data": {"file": "other.csv"}}}
    (file := project.folder / "fleet.yaml").write_text(json.dumps({"defaults": defaults, "models": models}))
    assert [privreg.Fleet(file, only=[name]).project(name).config.attempts for name in "acd"] == [15, 3, 5]


@pytest.fixture
def under(finished, tmp_path):
    """Judges the finished run's evidence under a policy with some fields changed."""
    evidence = shutil.copytree(finished.out / "evidence", tmp_path / "evidence")

    def judge(**changes):
        fields = json.loads((finished.out / "evidence/policy.json").read_bytes())
        (evidence / "policy.json").write_bytes(canonical(fields | changes))
        finished.signers.sign(evidence / "policy.json")
        return finished.signers.evaluate(evidence, out := tmp_path / sha256(canonical(changes))), out

    return judge


def test_a_verdict_lapses_after_the_policys_days_or_with_the_policy(finished, under, monkeypatch):
    def day(offset):
        return str(datetime.now(UTC).date() + timedelta(offset))

    monkeypatch.setattr(evaluate, "now", lambda: f"{day(-10)}T23:59:59.000000Z")
    assert under(verdict_days=30, expires_on=day(3))[0].expires_on == day(3)
    verdict, out = under(verdict_days=9, expires_on=day(3))
    assert (verdict.status, verdict.expires_on) == ("pass", day(-1))
    with pytest.raises(PolicyError, match="the verdict expired"):
        privreg.verify(out, trust=finished.signers.trust, model=finished.model)


def test_a_changed_model_data_set_or_policy_needs_a_new_verdict(finished, under, project, tmp_path):
    (model := tmp_path / "model").write_bytes(finished.model.read_bytes() + b" ")
    with pytest.raises(NotApprovedError, match="only the very file"):
        privreg.verify(finished.out, trust=finished.signers.trust, model=model)

    stricter = policy(project, limits={"auc": 0.6001})
    table = project.folder / "churn.csv"
    table.write_bytes(table.read_bytes().replace(b"Yes", b"No", 1))
    on_other_data, trust = policy(project), project.folder / "trust.yaml"
    assert under(evaluation_corpus_sha256=on_other_data.evaluation_corpus_sha256)[0].status == "insufficient_data"
    roles = trust.read_text()
    for current in (stricter, on_other_data):
        trust.write_text(f"{roles}accept: {{policies: ['{current.digest()}']}}\n")
        with pytest.raises(NotApprovedError, match="does not list this verdict's policy"):
            privreg.verify(finished.out, trust=trust, model=finished.model)
