import csv
import io
import re
import tracemalloc
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import score_bytes

from privreg.contracts.scores import DIGEST_COLUMNS, Scores, read_scores, write_scores
from privreg.errors import InsufficientDataError

DIGESTS = dict.fromkeys(DIGEST_COLUMNS, "d" * 64)
HEADER = ",".join(["sample_id", "is_member", *DIGEST_COLUMNS])
BOUND = ",".join(DIGESTS.values())
GOOD = f"{HEADER},score_a,score_b\nalice,0,{BOUND},1.5,2\nbob,1,{BOUND},-.5,3e-2\n".encode()

names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0"), min_size=1)
finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.dictionaries(names, finite, min_size=2, max_size=12))
def test_scores_stay_with_their_ids(rows):
    is_member = np.arange(len(rows)) % 2 == 0
    ids = pa.array(list(rows))
    data = score_bytes(Scores(ids, is_member, DIGESTS, {"a": np.array(list(rows.values()))}, {"town": ids}, ~is_member))
    scores = read_scores(data, "file")
    assert scores.ids.to_pylist() == sorted(rows) == scores.slices["town"].to_pylist()
    assert dict(zip(sorted(rows), scores.signals["a"], strict=True)) == rows
    assert [list(rows).index(name) % 2 == 0 for name in sorted(rows)] == scores.is_member.tolist()
    assert (scores.is_canary == ~scores.is_member).all()
    assert [row[0] for row in csv.reader(io.StringIO(data.decode(), newline=""))][1:] == sorted(rows)


def test_a_binding_is_not_a_signal():
    signals = read_scores(GOOD, "file").signals
    assert {name: values.tolist() for name, values in signals.items()} == {"a": [1.5, -0.5], "b": [2, 0.03]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((b"1.5", bad) for bad in (b"nan", b"inf", b"1e999", b"", b" 1", b"0x1", b"1_0", b"1,5", b"True")),
        (b"alice,0", b"alice,0.0"),
        (b"alice,0", b"alice,1"),
        (b"bob,1", b"bob,0"),
        (b"score_b\n", b"score_b\r\n"),
        (b"score_a,score_b", b"slice_a,slice_b"),
        (b"alice", b""),
        (b"alice", b"bob"),
        (b"alice", b"carol"),
        (b"alice", b'al"ice'),
        (b"alice", b'"al"ice'),
        (b"alice", b"al\0ice"),
        (b"alice", b"al\xffice"),
        (b"\nbob", b"\n\nbob"),
        (b"\nbob", b"\r\nbob"),
        (b"3e-2\n", b"3e-2"),
        (b"3e-2\n", b"3e-2\n\n"),
        (b"d,-.5", b"e,-.5"),
        (b"score_a,score_b", b"score_b,score_a"),
        (b"score_a,score_b", b"score_a,score_a"),
        (b"score_a,score_b", b"score_a,note"),
        (b"score_a,score_b", b"score_a,score_evaluator_image_sha256"),
        (b"sample_id", b"\xef\xbb\xbfsample_id"),
        (GOOD[GOOD.index(b"alice") :], b""),
    ],
)
def test_a_broken_form_is_insufficient_and_quotes_no_id(old, new):
    with pytest.raises(InsufficientDataError) as caught:
        read_scores(GOOD.replace(old, new), "file")
    assert not any(name in str(caught.value) for name in ("alice", "bob", "carol"))


@given(st.integers(0, len(GOOD)), st.integers(0, 3), st.binary(max_size=3))
def test_damage_is_refused_or_read_as_the_csv_module_reads_it(start, removed, inserted):
    data = GOOD[:start] + inserted + GOOD[start + removed :]
    try:
        scores = read_scores(data, "file")
    except InsufficientDataError:
        return
    _, *rows = csv.reader(io.StringIO(data.decode(), newline=""), strict=True)
    assert scores.ids.to_pylist() == [row[0] for row in rows]
    assert np.column_stack(list(scores.signals.values())).tolist() == [list(map(float, row[10:])) for row in rows]


def blocks_of(size):
    return patch.multiple("privreg.contracts.scores", _BLOCK_BYTES=size, _WRITTEN_ROWS=3)


awkward = st.text('a,"\n\ufeffé', min_size=1, max_size=8)


@given(st.lists(awkward, min_size=2, max_size=12, unique=True), st.integers(600, 2000))
def test_a_block_may_end_anywhere(ids, size):
    scores = Scores(pa.array(ids), np.arange(len(ids)) % 2 == 0, DIGESTS, {"a": np.arange(len(ids)) / 7})
    whole = score_bytes(scores)
    with blocks_of(size):
        assert score_bytes(scores) == whole
        found = read_scores(io.BytesIO(whole), "file")
    assert list(zip(found.ids.to_pylist(), found.signals["a"], strict=True)) == sorted(
        zip(ids, scores.signals["a"], strict=True)
    )


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b"d,17\n", b"e,17\n", "row 18: training_code_sha256 differs"),
        (b",17\n", b",1 7\n", "row 18: score_a is not a finite"),
        (b",17\n", b",inf\n", "row 18: score_a is not a finite"),
        (b"\nid17", b"\nid16", "row 18: sample_id is repeated"),
        (b"\nid17", b"\n\nid17", "same cells in every row|row 18"),
        (b",17\n", b",17\r\n", "carriage return"),
        (b"\nid17", b'\ni"d"17', "quotation mark"),
        (b"\nid02", b'\n"id02', "quotation mark"),
        (b"\nid19", b'\n"id19', "quotation mark"),
        (b",19\n", b",19", "line feed"),
    ],
)
@pytest.mark.parametrize("size", [600, 1001, 4000])
def test_a_fault_in_a_later_block_is_found(old, new, problem, size):
    ids = pa.array([f"id{row:02}" for row in range(20)])
    data = score_bytes(Scores(ids, np.arange(20) % 2 == 0, DIGESTS, {"a": np.arange(20.0)}))
    with blocks_of(size), pytest.raises(InsufficientDataError, match=problem):
        read_scores(data.replace(old, new), "file")


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"019.eE+-xXpdfD_ \t()\u0661", "inf", "nan", "0x"]), max_size=6).map("".join))
def test_only_decimal_numbers_are_signals(cell):
    data = GOOD.replace(b"1.5", cell.encode())
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", cell, re.ASCII) and np.isfinite(float(cell)):
        assert read_scores(data, "file").signals["a"][0] == float(cell)
    else:
        with pytest.raises(InsufficientDataError, match="row 1: score_a is not a finite decimal number"):
            read_scores(data, "file")


def test_a_large_file_is_never_held_whole(tmp_path):
    rows, path = 200_000, tmp_path / "scores.csv"
    ids = pa.array(np.arange(rows) + 10**6).cast(pa.string())
    scores = Scores(ids, np.arange(rows) % 2 == 0, DIGESTS, {"a": np.arange(rows) / 7})
    tracemalloc.start()
    with path.open("w+b") as file:
        write_scores(scores, file)
        file.seek(0)
        found = read_scores(file, "file")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.ids.equals(ids) and np.array_equal(found.signals["a"], scores.signals["a"])
    assert peak < path.stat().st_size / 3
