"""Tables as people save them give the clean table's corpus, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import table_rows, write_csv

from privreg.contracts.job import TableLayout
from privreg.data.building import build_corpus
from privreg.data.cells import read_cells
from privreg.data.corpus import Corpus
from privreg.data.layout import propose_layout
from privreg.errors import InputError

ROWS = table_rows(60)
HEADER, BODY = ROWS[0], ROWS[1:]


def corpus_of(path, label="churn", **given):
    cells = read_cells(path, label)
    return build_corpus(cells, propose_layout(cells, TableLayout(label=label, **given)), [label])


@pytest.fixture
def clean(tmp_path):
    return corpus_of(write_csv(tmp_path / "clean.csv", ROWS))


def one_column(tmp_path, values, delimiter=",", **given):
    rows = [["x", "churn"], *([value, "ab"[row % 2]] for row, value in enumerate(values * 4))]
    return corpus_of(write_csv(tmp_path / "table.csv", rows, delimiter=delimiter), **given)


def test_the_clean_table(clean, tmp_path):
    assert clean.ids[:2] == ["00000", "00001"]
    assert (clean.classes, clean.categories) == (["No", "Yes"], {"town": ["", "köln", "lyon", "oslo"]})
    assert np.isnan(clean.numbers[0, 0])
    assert clean.numbers[1, 0] == float(BODY[1][1])
    assert Corpus.from_bytes(clean.to_bytes(), tmp_path / "unused").to_bytes() == clean.to_bytes()


@pytest.mark.parametrize(
    ("rows", "saving"),
    [
        (ROWS, {"delimiter": "\t"}),
        (ROWS, {"encoding": "utf-8-sig"}),
        (ROWS, {"encoding": "utf-16"}),
        (ROWS, {"encoding": "cp1252"}),
        (ROWS, {"lineterminator": "\r"}),
        (ROWS, {"quoting": 1}),
        ([[cell.replace(".", ",") for cell in row] for row in ROWS], {"delimiter": ";"}),
        ([[cell.replace(".", ",") for cell in row] for row in ROWS], {}),
        ([["Churn", "by town"], [], *ROWS], {}),
        ([["Churn report", *[""] * 14], *ROWS], {"delimiter": ";"}),
        ([HEADER, [], *BODY[:9], [""] * 15, [" "], HEADER, *BODY[9:], [], []], {}),
        ([[name.upper() for name in HEADER], *BODY], {}),
        ([[f" {cell} " for cell in row] for row in ROWS], {}),
        ([[*row, ""] for row in ROWS], {}),
        ([row[::-1] for row in ROWS], {}),
        ([["", *HEADER], *([number, *row] for number, row in enumerate(BODY))], {}),
        ([HEADER, *([cell or "N/A" for cell in row[:13]] + row[13:] for row in BODY)], {}),
        ([HEADER, *([cell.upper() for cell in row] for row in BODY[:5]), *BODY[5:]], {}),
    ],
)
def test_other_ways_of_saving_give_the_same_corpus(clean, tmp_path, rows, saving):
    assert corpus_of(write_csv(tmp_path / "saved.csv", rows, **saving)).to_bytes() == clean.to_bytes()


def test_parquet_and_gzip_give_the_same_corpus(clean, tmp_path):
    frame = pd.read_csv(tmp_path / "clean.csv", dtype={"id": str, "town": "category"})
    frame.set_index(np.arange(60) ** 2).to_parquet(tmp_path / "table.parquet")
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress((tmp_path / "clean.csv").read_bytes()))
    for name in ("table.parquet", "table.csv.gz"):
        assert corpus_of(tmp_path / name).to_bytes() == clean.to_bytes()


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=6),
    st.sampled_from(["{!r}", "{:,.2f}", "{:.6e}"]),
    st.booleans(),
)
def test_numbers_read_back_in_either_convention(tmp_path_factory, numbers, form, continental):
    written = [form.format(number) for number in [*numbers, 0.5]]
    saved = [text.translate(str.maketrans(".,", ",.")) for text in written] if continental else written
    corpus = one_column(tmp_path_factory.mktemp("numbers"), saved, ";" if continental else ",")
    assert corpus.numbers[: len(written), 0].tolist() == [float(text.replace(",", "")) for text in written]


def test_a_doubtful_decimal_mark_is_asked_about(tmp_path):
    with pytest.raises(InputError, match=r"column x, row 2.*two ways"):
        one_column(tmp_path, ["1,234", "7"])
    assert one_column(tmp_path, ["1,234", "7"], decimal=".").numbers[0, 0] == 1234
    assert one_column(tmp_path, ["1,234", "7"], decimal=",").numbers[0, 0] == 1.234


@pytest.mark.parametrize("odd", ["secret", "12 kg", "5%", "inf", "1e99", "2,5"])
def test_a_numeric_column_is_never_silently_retyped(tmp_path, odd):
    with pytest.raises(InputError, match="column x, row 22") as caught:
        one_column(tmp_path, [*(f"{number}.5" for number in range(20)), odd])
    assert odd not in str(caught.value).replace(str(tmp_path), "")


def test_codes_with_leading_zeros_and_namibia_are_categories(tmp_path):
    assert one_column(tmp_path, ["007", "7", "70"]).categories == {"x": ["007", "7", "70"]}
    assert one_column(tmp_path, ["NA", "DE", ""]).categories == {"x": ["", "de", "na"]}


def test_identifiers_and_free_text_are_not_features(tmp_path):
    rows = [["Patient ID", "visit_id", "note", "age", "churn"]]
    rows += [[row // 2, row, f"text {row}", 20 + 2 * row, "ab"[row % 2]] for row in range(20)]
    layout = propose_layout(read_cells(write_csv(tmp_path / "t.csv", rows), "churn"), TableLayout(label="churn"))
    assert (layout.person, layout.id, layout.ignore, layout.categorical) == ("Patient ID", "visit_id", ["note"], [])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no column churn"),
        ([HEADER], "has no rows"),
        ([[*HEADER[:-1], "churned"], *BODY], "did you mean churned"),
        ([HEADER, *BODY[:3], BODY[3][:-2], *BODY[4:]], "row 5: does not have the header's 15 cells"),
        ([HEADER, [], *BODY[:3], [*BODY[3][:-1], ""], *BODY[4:]], "column churn, row 6: has no label"),
        ([[*HEADER[:2], "X0", *HEADER[3:]], *BODY], "2 columns named x0"),
        ([[*HEADER[:2], "", *HEADER[3:]], *BODY], "cells but no name"),
        ([HEADER, *([*row[:-1], "Yes"] for row in BODY)], "1 distinct values"),
        ([HEADER, *([*row[:-1], row[0]] for row in BODY)], "60 distinct values"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        corpus_of(write_csv(tmp_path / "bad.csv", rows))


def test_repeated_ids_are_found_without_being_quoted(tmp_path):
    with pytest.raises(InputError, match="column id, row 9, 62") as caught:
        corpus_of(write_csv(tmp_path / "bad.csv", [*ROWS, BODY[7]]), id="id")
    assert "00007" not in str(caught.value)


@given(
    st.binary(max_size=60) | st.text('x,;"\n\r1.churn \t', max_size=60).map(lambda text: b"x,churn\n" + text.encode())
)
def test_any_bytes_give_a_corpus_or_an_input_error(tmp_path_factory, data):
    (path := tmp_path_factory.mktemp("fuzz") / "t.csv").write_bytes(data)
    try:
        assert len(corpus_of(path).classes) >= 2
    except InputError as error:
        assert "t.csv" in str(error)


@pytest.mark.parametrize("name", ["Unnamed: 0", "RecordID", "line"])
def test_a_row_counter_is_not_a_feature(tmp_path, name):
    rows = [[name, "age", "churn"], *([row + 1, row % 7, "ab"[row % 2]] for row in range(20))]
    assert corpus_of(write_csv(tmp_path / "t.csv", rows)).numeric_names == ["age"]


def test_numeric_codes_that_are_categories_are_sliced_one_by_one(tmp_path):
    cells = read_cells(
        write_csv(tmp_path / "t.csv", [["site", "churn"], *([row % 15, row % 2] for row in range(60))]), "churn"
    )
    for categorical, slices in [(["site"], 15), ([], 5)]:
        corpus = build_corpus(cells, TableLayout(label="churn", categorical=categorical), ["site"])
        assert len(np.unique(corpus.slice_codes)) == slices


def test_a_column_of_many_people_is_the_person_and_one_of_few_is_a_category(tmp_path):
    rows = [
        ["Patient", "email", "customer", "churn"],
        *([f"p{n // 3}", f"{n // 3}@x", "ab"[n % 2], n % 2] for n in range(300)),
    ]
    layout = propose_layout(read_cells(write_csv(tmp_path / "t.csv", rows), "churn"), TableLayout(label="churn"))
    assert (layout.person, layout.ignore, layout.categorical) == ("Patient", ["email"], ["customer"])


def test_numbers_of_which_some_have_units_are_not_categories(tmp_path):
    with pytest.raises(InputError, match="not a plain number"):
        one_column(tmp_path, [f"{number}.5" + " kg" * (number % 3 == 0) for number in range(90)])
