"""Past each limit, a file is refused by a process that has little memory and time. This file is also that process."""

import gzip
import io
import json
import resource
import subprocess
import sys
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from numpy.lib import format as npy
from pyarrow import parquet

from privreg.contracts.document import MOST_DOCUMENT_BYTES, load_object
from privreg.contracts.job import TableLayout
from privreg.data import limits
from privreg.data.building import MAXIMUM_CLASSES, build_corpus
from privreg.data.minimise import MOST_DELETED_BYTES, read_deleted
from privreg.data.outcomes import read_columns
from privreg.data.sources import open_file
from privreg.errors import PrivregError
from privreg.serving.callers import Callers
from privreg.signing.content import Content
from privreg.signing.trust import Signed, load_trust
from privreg.typed_files import DEEPEST, MOST_SETTINGS_BYTES

MORE_MEMORY = 1 << 30
CPU_SECONDS_EACH = 5
LAYOUT = TableLayout(label="y", id="id")


def table(file):
    source = open_file(file, layout := TableLayout(label="y"))
    return build_corpus(source.cells, layout, [], source.inputs)


READERS = {
    "trust": load_trust,
    "callers": Callers,
    "data": table,
    "texts": lambda file: open_file(file, TableLayout(label="y", text="x")),
    "predictions": lambda file: read_columns(file, "y"),
    "deleted": lambda file: read_deleted(file, LAYOUT),
    "signed": lambda file: Signed(Content("", lambda: file.open("rb")), b"", "gate", "").data,
    "document": lambda file: load_object(file.read_bytes(), file.name),
}


def aliases(first, times, levels):
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * times)}]" for n in range(levels)]
    return "\n".join([f"a0: &a0 {first}", *lines]).encode()


def npz(shape, dtype="<f8", claimed=None):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in ("x.npy", "y.npy"):
            with archive.open(name, "w") as array:
                npy.write_array_header_1_0(array, {"shape": shape, "fortran_order": False, "descr": dtype})
            archive.getinfo(name).file_size = claimed or archive.getinfo(name).file_size
    return file.getvalue()


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def constant_parquet(rows, columns, text="a"):
    cells = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [text])
    same = pa.table(dict.fromkeys(["y", "x", *map(str, range(columns - 2))], cells))
    return saved(lambda file: parquet.write_table(same, file, store_schema=False))


def png(side):
    chunks = [b"IHDR" + side.to_bytes(4) * 2 + b"\x08\0\0\0\0", b"IDAT"]
    return b"\x89PNG\r\n\x1a\n" + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)


# A name starts with its reader. A number stands for a sparse file of that size.
CASES = {
    "trust.aliases.yaml": (lambda: aliases("x", 9, 12), "with aliases written out"),
    "trust.long-aliases.yaml": (lambda: aliases("x" * 10_000, 1000, 1), "with aliases written out"),
    "trust.alias-chain.yaml": (lambda: aliases("x", 1, 2000), "levels deep"),
    "trust.brackets.yaml": (lambda: b"[" * 1_000_000, "levels deep"),
    "trust.dashes.yaml": (lambda: b"- " * 500_000, "levels deep"),
    "trust.huge.yaml": (lambda: 1 << 33, "limit of 2 MiB"),
    "callers.huge.yaml": (lambda: MOST_SETTINGS_BYTES + 1, "limit of 2 MiB"),
    "deleted.huge.txt": (lambda: MOST_DELETED_BYTES + 1, "limit of 256 MiB"),
    "data.huge.csv": (lambda: limits.MOST_BYTES + 1, "limit of 16,384 MiB"),
    "data.bomb.csv.gz": (lambda: gzip.compress(b"1,1\n" * (1 << 20)) * 300, "300 times its size"),
    "data.cell.csv": (lambda: b"x,y\n" + b"1" * limits.LONGEST_LINE + b",a\n", "line 2: has over 16,777,216"),
    "data.header.csv": (lambda: b"x," * 2_000_000 + b"y\n", "100,000 columns"),
    "data.rows.csv": (lambda: b"x,y\n" + b"\n" * (limits.MOST_ROWS + 1), "50,000,000 rows"),
    "data.blanks.csv": (lambda: b"x," * 10_000 + b"y" + b"\n" * 1_000_000, "300 times its size"),
    "data.ragged.csv": (lambda: b"x,y\n" + b"1\n" * 3_000_000, "row 2, 3, 4, 5, 6: does not have"),
    "data.classes.csv": (lambda: b"x,y\n" + b"".join(b"1,%d\n" % n for n in range(1001)) * 5, "2 to 1000 classes"),
    "data.deep.jsonl": (lambda: b'{"y":' * 1_000_000, "line 1: is not one JSON object"),
    "data.keys.jsonl": (lambda: b"{}\n" * 99_999 + json.dumps(dict.fromkeys(range(9999))).encode(), "300 times"),
    "data.cells.parquet": (lambda: constant_parquet(1_000_000, 300), "300 times its size"),
    "texts.shared.parquet": (lambda: constant_parquet(100_000, 2, "a" * 500_000), "over 16 GiB"),
    "data.bomb.npz": (lambda: npz((1 << 20, 1 << 10), claimed=1 << 34), "300 times its size"),
    "predictions.bomb.npz": (lambda: npz((1 << 20, 1 << 10), claimed=1 << 34), "300 times its size"),
    "data.false-header.npz": (lambda: npz((1 << 20, 1 << 20)), "is not an .npz file"),
    "data.empty-rows.npz": (lambda: npz((1 << 40, 0)), "50,000,000 rows"),
    "predictions.wide.npz": (lambda: saved(lambda file: np.savez(file, y=np.ones((1, 100_001)))), "100,000 columns"),
    "data.images/a/huge.png": (lambda: png(20_000), "too many pixels"),
    "signed.huge.json": (lambda: 1 << 33, "limit of 64 MiB"),
    "document.huge.json": (lambda: MOST_DOCUMENT_BYTES + 1, "limit of 64 MiB"),
    "document.deep.json": (lambda: b"[" * 1_000_000, "is not strict UTF-8 JSON"),
}


def read_under_a_cap(folder):
    pa.array([0])  # Arrow's first array imports pandas.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    resource.setrlimit(resource.RLIMIT_DATA, (int(status["VmData"].split()[0]) * 1024 + MORE_MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 26,) * 2)
    for name in CASES:
        start, said = time.process_time(), "accepted"
        try:
            READERS[name.partition(".")[0]](folder / name.partition("/")[0])
        except PrivregError as error:
            said = str(error)
        print(json.dumps([name, said, time.process_time() - start]), flush=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_file_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    for name, (make, _) in CASES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / name).open("wb") as file:
            (file.truncate if isinstance(content := make(), int) else file.write)(content)
    child = subprocess.run([sys.executable, __file__, tmp_path], capture_output=True, text=True, timeout=300)
    for name in CASES:
        (tmp_path / name).unlink()
    assert child.returncode == 0, child.stdout + child.stderr
    answers = [json.loads(line) for line in child.stdout.splitlines()]
    assert [name for name, _, _ in answers] == list(CASES)
    assert [(name, said) for name, said, _ in answers if CASES[name][1] not in said] == []
    assert [(name, seconds) for name, _, seconds in answers if seconds > CPU_SECONDS_EACH] == []


def test_the_manual_states_each_limit():
    page = (Path(__file__).parent.parent / "docs/limits.md").read_text()
    counts = (limits.MOST_ROWS, limits.MOST_COLUMNS, limits.LONGEST_LINE, limits.MOST_GROWTH, MAXIMUM_CLASSES, DEEPEST)
    sizes = (MOST_SETTINGS_BYTES, MOST_DELETED_BYTES, limits.ALWAYS_UNPACKED)
    stated = [*(f" {n:,} " for n in counts), *(f" {n >> 20} MiB" for n in sizes), f" {limits.MOST_BYTES >> 30} GiB"]
    assert [figure for figure in stated if figure not in page] == []


if __name__ == "__main__":
    read_under_a_cap(Path(sys.argv[1]))
