"""Less data before the split, and tracing a deleted record to models."""

import stat

import numpy as np
import pytest
from inprocess import changed, run_steps
from own_projects import pictures, sentences
from support import cli, table_rows, write_csv

import privreg
from privreg.contracts.job import TableLayout
from privreg.data.building import build_corpus
from privreg.data.likeness import Neighbours, exact_duplicates
from privreg.data.minimise import read_deleted
from privreg.data.sources import open_dataset
from privreg.data.split import TRAINED, Role
from privreg.errors import InputError
from privreg.project.draft import draft_approval
from privreg.project.init import render_config


def with_copies(project):
    """Rows 2400 to 2409 repeat others, 2410 to 2419 all but do, and 2420 to 2429 repeat them with another label."""
    header, *rows = table_rows()
    for number, row in enumerate(rows[20:50]):
        cells = [f"{2400 + number:05}", *row[1:]]
        if number // 10 == 1:
            cells[1:13] = [f"{float(cell) + 0.01:.2f}" for cell in row[1:13]]
        rows.append([*cells[:-1], {"Yes": "No", "No": "Yes"}[row[-1]] if number >= 20 else row[-1]])
    rows[70][-2], rows[80][3] = "=Atlantis", "40"
    write_csv(project.folder / "churn.csv", [header, *rows])
    return project


def test_duplicates_are_dropped_only_when_asked(project):
    project, last = with_copies(project), {}
    for duplicates in ("keep", "drop_exact", "drop_near"):
        last[duplicates] = draft_approval(changed(project, data={"duplicates": duplicates})).split.corpus.ids[2400:]
    assert [[int(name) for name in ids] for ids in last.values()] == [list(range(n, 2430)) for n in (2400, 2410, 2420)]


def test_the_survey_lists_rare_records_privately(project):
    found = privreg.survey(with_copies(project), out=(file := project.folder / "rare.csv"))
    assert (found.rows, found.exact_duplicates, found.near_duplicates) == (2430, 10, 10)
    assert found.rare == {"a rare value in town": 1, "far from every other record": 1}
    assert file.read_text().splitlines()[1:3] == ["00070,a rare value in town", "00080,far from every other record"]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_near_copies_of_images_and_texts():
    images, labels = pictures(300)
    texts = [" ".join(f"w{word}" for word in words) for words in np.random.default_rng(0).integers(999, size=(300, 40))]
    for originals, copies in [(images, images[:5] ^ 1), (texts, [text + " signed" for text in texts[:5]])]:
        layout, items = TableLayout(label="y"), list(zip([*originals, *copies], [*labels, *labels[:5]], strict=True))
        source = open_dataset(items, "items", layout)
        corpus = build_corpus(source.cells, layout, [], source.inputs)
        assert not exact_duplicates(corpus).any()
        assert np.flatnonzero(Neighbours.of(corpus).near_duplicates()).tolist() == list(range(300, 305))


def test_only_allowed_columns_reach_the_pipeline(project):
    project = changed(project, data={"columns": ["X0", "x1"], "categorical": []}, attack={"slices": ["churn"]})
    draft = draft_approval(project)
    assert (draft.split.corpus.numeric_names, draft.split.corpus.categories) == (["x0", "x1"], {})
    assert not any(b"oslo" in file.read_bytes().lower() for file in draft.data().iterdir())
    with pytest.raises(InputError, match="did you mean x1"):
        draft_approval(changed(project, data={"columns": ["xx1"]}))


@pytest.mark.parametrize(
    "text",
    [
        "00007\n00012\n",
        "\ufeffID\r\n\r\n 00007 \r\n00012",
        "Erased this week\nreason;id\nasked;00007\n;\nasked;00012\n",
    ],
)
def test_a_deletion_list_as_people_save_it(tmp_path, text):
    (tmp_path / "deleted.csv").write_text(text, newline="")
    assert read_deleted(tmp_path / "deleted.csv", TableLayout(label="y", id="id")) == {"00007", "00012"}


@pytest.mark.parametrize(
    ("text", "message"), [("7\n", "leading zeros"), ("who,why\n00007,asked\n", "none is named id")]
)
def test_a_deletion_is_never_missed_silently(project, text, message):
    (project.folder / "deleted.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        draft_approval(changed(project, data={"deleted": "deleted.txt"}))


def test_entries_that_match_no_row_are_counted_before_anyone_approves(project):
    (project.folder / "deleted.txt").write_text("00579\nO0042\n")
    (project.folder / "privreg.yaml").write_bytes(
        render_config(changed(project, data={"deleted": "deleted.txt"}).config)
    )
    assert "deletion list that match no row: 1." in cli("approve", project.folder, "--yes").stdout


def test_a_deleted_text_is_not_in_the_prepared_data(tmp_path):
    rows = [[f"n{number}", text, "ab"[number % 2]] for number, text in enumerate(["a confession", *sentences()])]
    data = write_csv(tmp_path / "notes.csv", [["id", "note", "kind"], *rows])
    (tmp_path / "deleted.txt").write_text("N0\n")
    project = privreg.init(
        tmp_path, data=data, label="kind", text="note", settings={"data": {"deleted": "deleted.txt"}}
    )
    draft = draft_approval(project)
    assert not any(b"confession" in file.read_bytes() for file in draft.data().iterdir())
    assert draft.split.corpus.inputs.texts(np.array([0])) == [rows[1][1]]


def test_the_models_that_trained_on_a_deleted_record_are_named(project, tmp_path):
    def register(project, out):
        verdict = run_steps(project, out)
        model = out / "evidence/candidate_model.safetensors"
        privreg.annotate(out, trust=project.folder / "trust.yaml", registry=project.folder / "registry", model=model)
        return verdict.candidate_model_sha256

    project = changed(project, attack={"references": 0})
    split, before = draft_approval(project).split, register(project, tmp_path / "before")
    member, other = (split.corpus.ids[split.rows(*roles)[0]] for roles in (TRAINED, [Role.NON_MEMBER]))
    assert cli("trained-on", project.folder, "--id", other).returncode == 0
    (project.folder / "deleted.txt").write_text(f"{member}\n{other}\n")
    after = register(project := changed(project, data={"deleted": "deleted.txt"}), tmp_path / "after")
    assert {each.model_sha256: each.records for each in privreg.trained_on(project)} == {before: 1, after: 0}
    assert cli("trained-on", project.folder, "--id", member).returncode == 3
    assert sum(each.records for each in privreg.trained_on(project, ids=[member.lstrip("0") or "0"])) == 1
    with pytest.raises(InputError, match="id number 2 of those given is in none of these models' data"):
        privreg.trained_on(project, ids=[member, "mistyped"])
    assert any(each.approved for each in privreg.trained_on(project))
    with (project.folder / "trust.yaml").open("a") as trust:
        trust.write("\nrevoked: [keys/scorer.pub]\n")
    assert not any(each.approved for each in privreg.trained_on(project))
    for file in (project.folder / "ledger").glob("[0-9a-f]*"):
        assert (stat.S_IMODE(file.stat().st_mode), member.encode() in file.read_bytes()) == (0o600, False)
        file.unlink()
    assert {each.records for each in privreg.trained_on(project)} == {None}
