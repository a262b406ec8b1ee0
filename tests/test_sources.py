"""Arrays, image folders, text and Datasets, and a split that a team already has."""

import json
import tracemalloc

import numpy as np
import pytest
from own_projects import pictures, start
from PIL import Image
from support import table_rows, write_csv

from privreg.contracts.job import Holdout, TableLayout
from privreg.data.building import build_corpus
from privreg.data.layout import propose_layout
from privreg.data.sources import open_dataset, open_file
from privreg.data.split import AUDITED, TRAINED, Role, make_split
from privreg.errors import InputError, PolicyError
from privreg.project.draft import draft_approval
from privreg.scoring.controls import records_on_both_sides

IMAGES, LABELS = pictures(60)


def corpus_of(where, **layout):
    layout = TableLayout(**{"label": None} | layout)
    source = open_file(where, layout) if hasattr(where, "suffix") else open_dataset(where, "dataset", layout)
    return build_corpus(
        source.cells, propose_layout(source.cells, layout, has_inputs=bool(source.inputs)), [], source.inputs
    )


def content(corpus):
    rows = np.arange(len(corpus))
    return sorted(
        (image.tobytes(), corpus.classes[label])
        for image, label in zip(corpus.inputs.arrays(rows), corpus.labels, strict=True)
    )


def write_images(folder, place=lambda number: ""):
    for number, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        (file := folder / place(number) / str(label) / f"{number}.PNG").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[0]).save(file)
    (folder / ".DS_Store").write_text("")
    return folder


def test_every_container_gives_the_same_records(tmp_path):
    np.savez(tmp_path / "plain.npz", x=IMAGES, y=LABELS)
    np.savez_compressed(
        tmp_path / "sides.npz", X_train=IMAGES[:40], y_train=LABELS[:40], X_test=IMAGES[40:], y_test=LABELS[40:]
    )
    np.savez(tmp_path / "columns.npz", x=np.asfortranarray(IMAGES), y=LABELS[:, None])
    pairs = list(zip(IMAGES, LABELS, strict=True))
    sources = [
        *tmp_path.glob("*.npz"),
        write_images(tmp_path / "folder"),
        write_images(tmp_path / "sided", lambda number: "train" if number < 40 else "Test"),
        pairs,
        {"train": pairs[:40], "test": [{"x": Image.fromarray(x[0]), "y": y} for x, y in pairs[40:]]},
    ]
    corpora = [corpus_of(source) for source in sources]
    assert all(content(corpus) == sorted((x.tobytes(), str(y)) for x, y in pairs) for corpus in corpora)
    assert [np.bincount(corpus.sides).tolist() for corpus in corpora if corpus.sides is not None] == [[40, 20]] * 3


def test_an_image_folders_metadata_names_people(tmp_path):
    write_images(tmp_path)
    rows = [[f"{label}/{number}.PNG", label, f"p{number // 3}"] for number, label in enumerate(LABELS)]
    write_csv(tmp_path / "metadata.csv", [["file_name", "Label", "patient_id"], *rows], delimiter=";")
    assert (corpus_of(tmp_path).people.reshape(-1, 3).std(axis=1) == 0).all()
    Image.new("RGB", (20, 12)).save(tmp_path / rows[0][0])
    with pytest.raises(InputError, match="2 sizes"):
        corpus_of(tmp_path)
    assert corpus_of(tmp_path, image_size=6).inputs.shape == [3, 6, 6]
    (tmp_path / rows[1][0]).write_text("broken")
    with pytest.raises(InputError, match=r"1\.PNG: is not a readable image"):
        corpus_of(tmp_path, image_size=6)


def test_text_keeps_its_spacing_and_near_copies_are_one_record(tmp_path):
    texts = [f"line {number}\n\n  goes, on" for number in range(30)] + ["LINE 0 goes, on"]
    rows = [{"body": text, "kind": "ab"[number % 2]} for number, text in enumerate(texts)]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    write_csv(tmp_path / "t.csv", [["Body", "kind"], *(row.values() for row in rows)])
    for file in tmp_path.iterdir():
        corpus = corpus_of(file, label="kind", text="body")
        assert corpus.inputs.texts(np.arange(31)) == texts
        assert len(np.unique(corpus.identities(), axis=0)) == 30
    write_csv(tmp_path / "alone.csv", [["body"], *([text] for text in texts)])
    assert corpus_of(tmp_path / "alone.csv", task="language_model", text="body").inputs.texts(np.arange(31)) == texts


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": IMAGES, "y": LABELS}, "has no array x"),
        ({"x": IMAGES, "y": LABELS[1:]}, "y does not have the 60 rows"),
        ({"x": np.where(IMAGES == 0, np.nan, IMAGES), "y": LABELS}, "NaN"),
        ({"x": IMAGES.astype(object), "y": LABELS}, "no objects"),
        ({"x": IMAGES}, "needs one label column"),
    ],
)
def test_bad_arrays_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        corpus_of(tmp_path / "a.npz")


def test_a_dataset_that_augments_is_refused():
    class Random:
        def __len__(self):
            return 5

        def __getitem__(self, index):
            return np.random.default_rng().random(3), 0

    with pytest.raises(InputError, match=r"training\.augment"):
        corpus_of(Random())


def test_arrays_are_never_held_whole(tmp_path):
    images = np.zeros((2000, 3, 160, 160), np.uint8)
    images[:, 0, 0, :2] = np.arange(2000, dtype=np.uint16).view(np.uint8).reshape(-1, 2)
    np.savez_compressed(tmp_path / "large.npz", x=images, y=np.arange(2000) % 2)
    tracemalloc.start()
    split = make_split(corpus_of(tmp_path / "large.npz"), Holdout(non_members=100, utility=50, population=0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes / 2
    assert (split.corpus.inputs.arrays(np.array([1999, 7])) == images[[1999, 7]]).all()


def test_a_torch_dataset_is_prepared_here_and_checked_in_the_pipeline(tmp_path):
    from privreg import approve
    from privreg.steps.approval import open_approval
    from privreg.steps.prepare import prepare_data

    glue = """
        import torch

        def data():
            x = torch.randn(600, 5, generator=torch.Generator().manual_seed(0))
            return torch.utils.data.TensorDataset(x, (x[:, 0] > 0).long())
    """
    draft = draft_approval(project := start(tmp_path, glue, dataset="glue:data"))
    approval = open_approval(approve(project), draft.policy.digest())
    prepare_data(approval, draft.data(), tmp_path / "prepared")
    (file := draft.data() / "inputs.bin").write_bytes(file.read_bytes()[::-1])
    with pytest.raises(PolicyError, match="prepared inputs"):
        prepare_data(approval, draft.data(), tmp_path / "again")


def test_a_teams_own_split_is_kept_and_no_person_is_on_both_sides(tmp_path):
    header, *rows = table_rows(1200)
    sides = np.repeat(["Train", "test", "val"], [701, 400, 99])
    rows = [[f"p{number // 2}", *row[1:], side] for number, (row, side) in enumerate(zip(rows, sides, strict=True))]
    corpus = corpus_of(write_csv(tmp_path / "t.csv", [["user_id", *header[1:], "fold"], *rows]), label="churn")
    split = make_split(corpus, Holdout(non_members=100, utility=50, population=20))
    assert (split.rows(*TRAINED) == np.arange(701)).all()
    assert set(sides[split.rows(Role.NON_MEMBER, Role.UTILITY, Role.POPULATION)]) == {"test"}
    assert (split.role[701], records_on_both_sides(split), len(split.one_row_each(*AUDITED))) == (Role.UNUSED, 0, 200)
    assert "fold" not in corpus.categories
    with pytest.raises(InputError, match="the test side has 199 distinct records"):
        make_split(corpus, Holdout(non_members=190, utility=50, population=20))
