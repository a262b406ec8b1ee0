"""Data files that could be misread in silence, and damaged ones, from which only a PrivregError may come."""

import gzip
import io
import json
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pyarrow import parquet
from support import write_csv

from privreg.contracts.job import TableLayout
from privreg.data.building import build_corpus
from privreg.data.cells import read_cells
from privreg.data.layout import propose_layout
from privreg.data.minimise import deleted_rows, read_deleted
from privreg.data.outcomes import describe_outcomes
from privreg.data.predictions import read_predictions
from privreg.data.sources import open_file
from privreg.errors import InputError, PrivregError

RECORDS = [{"id": f"{n:03}", "x": n * n / 2, "part": ["train", "test"][n % 2], "y": "ab"[n // 10]} for n in range(20)]
ROWS = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]
BY_ID = TableLayout(label="y", id="id")


def corpus_of(path, label="y", **given):
    source = open_file(path, layout := TableLayout(label=label, **given))
    layout = propose_layout(source.cells, layout, has_inputs=bool(source.inputs))
    return build_corpus(source.cells, layout, [], source.inputs)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(("name", "slip"), [("part", "trian"), ("part", ""), ("Split", "train.")])
def test_a_slip_does_not_turn_a_split_into_a_feature(tmp_path, name, slip):
    rows = [["id", "x", name, "y"], *ROWS[1:], ["020", 1, slip, "a"]]
    with pytest.raises(InputError, match=f"column {name}, row 22: a side must be"):
        corpus_of(write_csv(tmp_path / "t.csv", rows))
    assert corpus_of(tmp_path / "t.csv", categorical=[name]).sides is None


def test_a_train_among_other_transport_is_a_category(tmp_path):
    rows = [["by", "y"], *([["train", "bus", "test"][n % 3], n % 2] for n in range(30))]
    assert corpus_of(write_csv(tmp_path / "t.csv", rows)).categories == {"by": ["bus", "test", "train"]}


def test_a_row_of_totals_is_not_a_record(tmp_path):
    rows = [["who", "x", "y"], *([f"p{n}", n * n, n / 2] for n in range(20)), ["Total", 2470, 95]]
    with pytest.raises(InputError, match="row 22: is a row of totals"):
        corpus_of(write_csv(tmp_path / "t.csv", rows), task="regression")
    assert len(corpus_of(write_csv(tmp_path / "t.csv", [*rows, ["Total", 1, 1]]), task="regression")) == 22


@pytest.mark.parametrize("end", ["", "\n"])
def test_an_open_quotation_mark_swallows_no_row(tmp_path, end):
    with pytest.raises(InputError, match="row 3: a quotation mark is never closed"):
        read_cells(written(tmp_path / "t.csv", f'y,note\na,fine\nb,"oops\na,lost{end}'), "y")
    with pytest.raises(InputError, match="quotation mark"):
        read_deleted(written(tmp_path / "gone.csv", f'id,why\n1,"asked\n2,asked{end}'), BY_ID)


def test_long_documents_and_wide_tables_are_read(tmp_path):
    long = "word " * 60_000
    cells = read_cells(write_csv(tmp_path / "t.csv", [["note", "y"], [long, "a"]]), "y", verbatim="note")
    assert cells.columns["note"].values == [long]
    lines = written(tmp_path / "t.jsonl", json_lines([{"note": long * 10, "y": 1}]))
    assert read_cells(lines, "y", verbatim="note").columns["note"].values == [long * 10]
    wide = [["y", *(f"{'gene' * 20}{n}" for n in range(2000))], range(2001)]
    assert len(read_cells(write_csv(tmp_path / "t.csv", wide), "y").columns) == 2001


def test_json_lines_keep_each_value_as_written(tmp_path):
    records = [
        {"id": 2**64 + n, "day": "2024-01-31", "x": [1, 2.5, "n/a", None][n % 4], "paid": n > 3, "y": n % 2}
        for n in range(12)
    ]
    corpus = corpus_of(written(tmp_path / "t.jsonl", json_lines(records)))
    assert corpus.ids == [str(2**64 + n) for n in range(12)]
    assert (corpus.categories, corpus.classes) == ({"day": ["2024-01-31"], "paid": ["false", "true"]}, ["0", "1"])
    np.testing.assert_equal(corpus.numbers[:4, 0], [1, 2.5, np.nan, np.nan])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": 1, "y": "a"},', "line 22: is not one JSON object"),
        ('[{"x": 1}]', "line 22: is not one JSON object"),
        ('{"y": "a", "y": "b"}', "line 22: a key is repeated"),
        ('{"x": {"a": 1}}', "column x: holds lists or objects"),
        ('{"id": "z", "x": "soon", "part": "test", "y": "a"}', "column x, row 22: is not a plain number"),
    ],
)
def test_a_bad_json_line_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        corpus_of(written(tmp_path / "t.jsonl", f"{json_lines(RECORDS)}\n{line}"))


def test_only_a_line_end_ends_a_text(tmp_path):
    file = written(tmp_path / "t.txt", "one\u2028text\x0cin all\r\nanother\n")
    texts = corpus_of(file, None, task="language_model").inputs.texts(np.arange(2))
    assert texts == ["one\u2028text\x0cin all", "another"]


def test_parquet_groups_with_their_own_dictionaries_give_the_same_corpus(tmp_path):
    parquet.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "t.parquet", row_group_size=3)
    assert corpus_of(tmp_path / "t.parquet").to_bytes() == corpus_of(write_csv(tmp_path / "t.csv", ROWS)).to_bytes()


def test_an_image_list_as_another_system_saves_it(tmp_path):
    for n in range(10):
        Image.new("L", (1, 1), n).save(tmp_path / f"é{n}.png")
    rows = [["file_name", "y"], *([unicodedata.normalize("NFD", f" é{n}.png"), n % 2] for n in range(10))]
    write_csv(tmp_path / "Metadata.CSV", rows)
    assert corpus_of(tmp_path).inputs.arrays(np.arange(10)).ravel().tolist() == list(range(10))
    write_csv(tmp_path / "Metadata.CSV", [*rows, ["absent.png", 1]])
    with pytest.raises(InputError, match="column file_name, row 12: names no file"):
        corpus_of(tmp_path)


@pytest.mark.parametrize(("text", "message"), [("", "is empty"), ("7.0\n", r"or \.0"), ("1.23E+11\n", "rounded")])
def test_a_damaged_deletion_list_is_not_taken_for_nobody(tmp_path, text, message):
    cells = read_cells(write_csv(tmp_path / "t.csv", ROWS), "y")
    with pytest.raises(InputError, match=message):
        deleted_rows(cells, BY_ID, read_deleted(written(tmp_path / "gone.txt", text), BY_ID))
    assert read_deleted(written(tmp_path / "gone.txt", "id\n"), BY_ID) == set()


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


ARRAYS = {key: np.array([record[key] for record in RECORDS]) for key in RECORDS[0]} | {"prob_a": np.full(20, 0.25)}
CSV = "\n".join(",".join(map(str, row)) for row in [ARRAYS, *zip(*ARRAYS.values(), strict=True)]).encode()
SOUND = {
    "t.csv": CSV,
    "t.csv.gz": gzip.compress(CSV, mtime=0),
    "t.jsonl": json_lines(record | {"prob_a": 0.25} for record in RECORDS).encode(),
    "t.parquet": saved(lambda file: parquet.write_table(pa.table(ARRAYS), file, compression="none")),
    "t.npz": saved(lambda file: np.savez_compressed(file, **ARRAYS)),
}


@pytest.fixture(scope="module")
def read_every_way(tmp_path_factory):
    """Counts the readers that take a file."""
    folder = tmp_path_factory.mktemp("fuzz")
    corpus = corpus_of(write_csv(folder / "clean.csv", ROWS))

    def read(name, data):
        (file := folder / name).write_bytes(data)
        took = 0
        for reader in (
            lambda: corpus_of(file),
            lambda: describe_outcomes(file, BY_ID, wants_features=False),
            lambda: read_predictions(file, corpus, BY_ID, np.arange(20)),
            lambda: read_deleted(file, BY_ID),
        ):
            with suppress(PrivregError):
                reader()
                took += 1
        return took

    return read


@pytest.mark.parametrize("name", SOUND)
def test_damage_gives_a_result_or_a_privreg_error(read_every_way, name):
    assert read_every_way(name, SOUND[name]) >= 3
    junk = st.binary(min_size=1, max_size=3) | st.sampled_from([b'"', b"\n", b",", b"[", b"\\ud800", b"1e999", b"\xff"])

    @given(st.lists(st.tuples(st.integers(0, len(SOUND[name])), junk, st.booleans()), min_size=1, max_size=3))
    def damaged(edits):
        data = bytearray(SOUND[name])
        for place, new, overwrites in edits:
            data[place : place + len(new) * overwrites] = new
        read_every_way(name, data)

    damaged()


SHAPES = st.sampled_from([(), (0,), (20,), (20, 0), (20, 1), (20, 2), (19,), (20, 2, 2)])
KINDS = st.sampled_from(["f2", ">f8", "i1", "u8", "?", "c8", "U3", "S3", "M8[D]", "m8[s]", "i1,i1", "O", "g"])
NAMES = st.sampled_from(["x", "y", "id", "X", "x_train", "y_train", "x_test", "y_test", "prob", "classes"])


@given(st.dictionaries(NAMES, st.tuples(SHAPES, KINDS), max_size=4), st.booleans())
def test_any_arrays_give_a_result_or_a_privreg_error(read_every_way, forms, with_sound_ones):
    arrays = {name: np.ones(shape, kind) for name, (shape, kind) in forms.items()}
    read_every_way("t.npz", saved(lambda file: np.savez(file, **(ARRAYS if with_sound_ones else {}) | arrays)))
