"""Searching for a profile: which rows it sees, what it tries, what it proposes, and whether the gate agrees."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from inprocess import changed
from own_projects import pictures, quantities, sentences, start
from search import judged
from support import cli, shared, table_rows, write_csv

import privreg
from privreg.contracts.document import parse, sha256
from privreg.contracts.search import Forecast, SearchResult, Setting, Tried
from privreg.data.split import CANARIES, TRAINED, Role
from privreg.errors import InputError
from privreg.evaluation.partition import is_test_row
from privreg.project import draft as drafts
from privreg.project.config import Config, Project, load_project
from privreg.project.search import prepare_search, search
from privreg.project.search_grid import parse_grid, planned_trials
from privreg.project.search_rows import inner_split
from privreg.project.search_settings import settings_with, write_settings
from privreg.report import frontier
from privreg.steps import prepare
from privreg.steps.search import Search, best_profile, recipe_advice
from privreg.training import trainer
from privreg.typed_files import read_settings

GRID = {"input_noise": [0.5], "epochs": [1]}
NOISE = Setting(kind="profile", name="input_noise", value=0.75)


def judged_rows(draft):
    """Every row of a record that the gate judges on, worked out apart from the search's own code."""
    split, policy = draft.split, draft.policy
    tested = is_test_row(split.corpus.ids, policy.split_salt, policy.test_fraction) & split.stands_for_record
    tested &= np.isin(split.role, [Role.AUDITED_MEMBER, Role.NON_MEMBER])
    return np.isin(split.record, split.record[tested | np.isin(split.role, [Role.UTILITY, *CANARIES])])


def test_junk_in_the_gates_rows_changes_nothing(project, monkeypatch):
    header, *rows = table_rows()
    rows = [[*row, f"person {number * 2 // 3}"] for number, row in enumerate(rows)]
    write_csv(file := project.folder / "churn.csv", [[*header, "who"], *rows])
    project = changed(
        project,
        data={"person": "who"},
        holdout={"non_members": 500, "utility": 200, "population": 60},
        attack={"canaries": 80},
        statistics={"slice_rows": 60},
        limits={"canary_auc": 0.8, "gap": 1, "auc": 0.7, "advantage": 0.3, "slice_auc": 0.8, "utility_drop_bound": 0.2},
    )
    draft, grid = drafts.draft_approval(project), {"input_noise": [0.5]}
    clean = search(project, grid=grid, cache=False).result
    assert {"canary_auc", "worst_slice_auc", "train_validation_gap"} <= set(clean.trials[0].gates)

    rng, hidden = np.random.default_rng(0), np.flatnonzero(judged_rows(draft))
    assert len(hidden) > len(np.unique(draft.split.record[hidden])) > 900
    for row in hidden:
        rows[row][1:] = [*rng.normal(50, 9, 12), rng.choice(["Aachen", "Zug"]), rng.choice(["Maybe", "No"]), f"a{row}"]
    write_csv(file, [[*header, "who"], *rows])
    # Roles follow from a hash of all of the data, so they are pinned to what the clean data gave.
    monkeypatch.setattr(prepare, "make_split", lambda corpus, *_: replace(draft.split, corpus=corpus))
    junk = drafts.draft_approval(project)
    assert junk.policy.evaluation_corpus_sha256 != draft.policy.evaluation_corpus_sha256
    assert len({sha256(inner_split(each.split, each.policy).to_bytes()) for each in (draft, junk)}) == 1
    assert search(project, grid=grid, cache=False).result == clean


@pytest.mark.parametrize("fraction", [0.2, 0.7])
def test_it_never_trains_on_more_rows_than_the_gate(project, fraction):
    draft = drafts.draft_approval(changed(project, statistics={"test_fraction": fraction}))
    assert len(inner_split(draft.split, draft.policy).rows(*TRAINED)) <= len(draft.split.rows(*TRAINED))


def test_on_adult_mixup_is_rejected_and_the_profile_found_passes_the_gate(tmp_path):
    project = privreg.init(tmp_path / "income", data=shared("data/adult.csv"), label="income")
    project = changed(project, profile={"mechanism": "mixup", "strength": 0.4})
    found = search(project, grid={"mixup": [0.4], "input_noise": [0.5]})
    assert [trial.passes for trial in found.result.trials] == [False, True]
    assert judged(load_project(found.settings), tmp_path / "second").status == "pass"


def test_the_command_needs_no_key_and_leaves_settings_to_approve(project):
    file, keys = project.folder / "privreg.yaml", project.folder / "keys"
    file.write_text(typed := file.read_text(encoding="utf-8") + "# Größe: mine\n", encoding="utf-8")
    away = keys.rename(project.folder.parent / "away")
    tries = ["--try", "Input Noise=0.25,1e38", "--try", "weight_decay=1000", "--try", "width=4"]
    result = cli("search", project.folder, *tries, "--json")
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    found = parse((project.folder / "search/search.json").read_bytes(), "search.json", SearchResult)
    assert answer["result"] == found.model_dump(mode="json")
    assert [trial.passes for trial in found.trials[:3]] == [True, False, False]
    assert "finite" in found.trials[1].problem
    assert all(words in result.stderr for words in ("no verdict", "recipe: width 4", "privreg approve"))
    assert not any((project.folder / name).exists() for name in ("approvals", "registry"))
    assert file.read_text(encoding="utf-8") == typed
    written = project.folder / "input_noise-0.25.yaml"
    assert written.read_text(encoding="utf-8") == typed.replace("strength: 0.5", "strength: 0.25")
    away.rename(keys)
    assert (privreg.approve(answer["settings"]) / "candidate_profile.json").exists()


def test_it_says_so_when_nothing_passes(project):
    file = project.folder / "privreg.yaml"
    file.write_text(file.read_text(encoding="utf-8").replace("  utility: 0.55", "  utility: 0.95"), encoding="utf-8")
    result = cli("search", project.folder, "--try", "mixup=1")
    assert (result.returncode, "Nothing that was tried is expected to pass" in result.stdout) == (3, True)
    assert "misses on utility" in (project.folder / "search/frontier.html").read_text(encoding="utf-8")
    assert not list(project.folder.glob("mixup*"))


def test_a_second_search_trains_only_what_is_new(project, monkeypatch):
    first, fit, trained = search(project, grid={"mixup": [1]}).result, trainer.fit, []
    monkeypatch.setattr(trainer, "fit", lambda lesson: (trained.append(lesson.config.mechanism), fit(lesson)))
    assert search(project, grid={"mixup": [1], "dropout": [0.2]}).result.trials[0] == first.trials[0]
    assert trained == ["dropout", "dropout"]


def own_project(task, folder):
    folder.mkdir()
    settings = {"training": {"epochs": 3}, "attack": {"references": 8}}
    if task == "classification":
        np.savez(folder / "data.npz", **dict(zip("xy", pictures(), strict=True)))
        return start(folder, data=folder / "data.npz", model="glue:cnn", settings=settings)
    if task == "language_model":
        (folder / "data.txt").write_text("\n".join(sentences()))
        options = {"model": "glue:Language", "tokenizer": "glue:tokenizer"}
        return start(folder, data=folder / "data.txt", task=task, settings=settings, **options)
    label, ignore = (["price"], ["red", "round"])[:: 1 if task == "regression" else -1]
    settings |= {"statistics": {"metric": "glue:within_one"}} if task == "regression" else {}
    return start(folder, data=quantities(folder / "data.csv"), task=task, label=label, ignore=ignore, settings=settings)


@pytest.mark.parametrize(
    ("task", "left_out"),
    [
        ("classification", {"width"}),
        ("multilabel", set()),
        ("regression", {"label_smoothing"}),
        ("language_model", {"mixup", "width"}),
    ],
)
def test_every_task_is_searched_with_what_suits_it(task, left_out, tmp_path):
    project = own_project(task, tmp_path / "model")
    every = {"input_noise", "mixup", "label_smoothing", "dropout", "weight_decay", "epochs", "width"}
    assert {trial.setting.name for trial in planned_trials(drafts.draft_approval(project), None)} == every - left_out
    (trial,) = search(project, grid={"input_noise": [0.1]}).result.trials
    assert trial.problem is None
    assert 0.5 < trial.auc < 0.8


def test_outputs_are_kept_and_validation_rows_allow_early_stopping(project):
    project = changed(project, profile={"outputs": {"bands": 4}}, holdout={"validation": 60})
    trials = planned_trials(drafts.draft_approval(project), None)
    assert {"none", "early_stopping"} <= {trial.setting.name for trial in trials}
    assert {trial.config.outputs.bands for trial in trials} == {4}
    result = search(project, grid={"early_stopping": [1], "none": [0]}).result
    assert [trial.problem for trial in result.trials] == [None, None]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("noise=1", "Choose from"),
        ("mixup", "a name and numbers"),
        ("mixup=nan", "finite"),
        ("mixup=0", "greater than 0"),
        ("dropout=1", "below 1"),
        ("early_stopping=2", "holdout.validation"),
        ("epochs=1.5", "integer"),
        ("epochs=2", "no mechanism"),
    ],
)
def test_a_bad_grid_is_refused_before_any_training(small_project, entry, message):
    with pytest.raises(InputError, match=message):
        planned_trials(drafts.draft_approval(small_project), parse_grid([entry]))


def tried(name, auc, utility, margin, kind="profile", utility_margin=9.0):
    gates = {
        "candidate_attack_auc": Forecast(measured=auc, expected=auc, limit=0.6, direction="at_most", margin=margin),
        "utility_floor": Forecast(
            measured=utility, expected=utility, limit=0.5, direction="at_least", margin=utility_margin
        ),
    }
    return Tried(setting=Setting(kind=kind, name=name, value=1.0), gates=gates)


def test_margin_comes_before_utility_and_a_recipe_is_only_advice():
    edge, nearer = tried("mixup", 0.59, 0.95, 0.4), tried("label_smoothing", 0.6, 0.96, 0.1)
    clear, clearer = tried("dropout", 0.57, 0.93, 1.5), tried("input_noise", 0.53, 0.91, 4.0)
    short, useless = (
        tried("epochs", 0.52, 0.94, 5.0, "recipe"),
        tried("weight_decay", 0.5, 0.4, 6.0, utility_margin=-1.0),
    )
    baseline = tried("none", 0.7, 0.96, -4.0, "baseline")
    assert best_profile([edge, clear, clearer, short, useless]) == clear.setting
    assert best_profile([nearer, edge]) == edge.setting
    assert best_profile([short, useless]) is None
    assert recipe_advice(baseline, [clearer, short, useless]) == short.setting
    assert recipe_advice(baseline, [clearer, tried("width", 0.55, 0.94, 2.0, "recipe")]) is None
    assert frontier.frontier([edge, clear, clearer, tried("mixup", 0.58, 0.92, 1.0)]) == [clearer, clear, edge]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{mechanism: 'mixup', strength: 2}  # why", "{mechanism: input_noise, strength: 0.75}  # why"),
        ("{Strength: 2}", "{mechanism: input_noise, Strength: 0.75}"),
        ("\n    mechanism:   # blank\n    strength: 2", "\n    mechanism: input_noise   # blank\n    strength: 0.75"),
        (
            "\n  mechanism: none\n  outputs: {bands: 4}",
            "\n  strength: 0.75\n  mechanism: input_noise\n  outputs: {bands: 4}",
        ),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_only_the_profiles_two_values_change(small_project, tmp_path, before, after, encoding, newline):
    rest = small_project.config.model_dump(exclude={"profile", "version"}, exclude_defaults=True)
    head = "# Größe\nversion: 007\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in rest.items())
    typed, wanted = (f"{head}Profile: {part}\n".replace("\n", newline) for part in (before, after))
    (file := tmp_path / "privreg.yaml").write_bytes(typed.encode(encoding))
    assert settings_with(read_settings(file, Config), file.read_bytes(), NOISE) == wanted.encode()


def test_a_file_that_the_user_edited_is_not_replaced(small_project, tmp_path):
    project = Project(tmp_path, small_project.config)
    first = write_settings(project, None, NOISE)
    assert write_settings(project, None, NOISE) == first
    first.write_text("mine")
    assert load_project(write_settings(project, None, NOISE)).config.profile.strength == 0.75
    assert first.read_text() == "mine"


def test_swapped_inputs_are_noticed(small_project, tmp_path):
    prepared = prepare_search(drafts.draft_approval(small_project), GRID, tmp_path)
    (tmp_path / "split.safetensors").write_bytes(drafts.draft_approval(small_project).split.to_bytes())
    with pytest.raises(InputError, match="not what this search was started for"):
        Search(tmp_path, prepared.sha256).split  # noqa: B018


RUNNER = """
import sys
from kfp import local
from privreg.pipelines.placement import Placement
from privreg.pipelines.search import search_pipeline

local.init(local.SubprocessRunner(use_venv=False), pipeline_root=sys.argv[1])
search_pipeline(Placement("cpu", 2))(search_uri=sys.argv[2], search_sha256=sys.argv[3])
"""


def test_the_graph_gives_the_commands_result_under_kfps_own_runner(project, tmp_path):
    prepared = prepare_search(drafts.draft_approval(project), GRID, tmp_path / "inputs")
    (script := tmp_path / "runner.py").write_text(RUNNER)
    run = subprocess.run(
        [sys.executable, script, tmp_path / "root", prepared.folder, prepared.sha256], capture_output=True
    )
    assert run.returncode == 0, run.stdout.decode() + run.stderr.decode()
    (gathered,), here = tmp_path.glob("root/*/search-frontier"), search(project, grid=GRID)
    assert (gathered / "result/search.json").read_bytes() == here.result.to_bytes()
    assert (gathered / "page").read_bytes() == here.page.read_bytes()
