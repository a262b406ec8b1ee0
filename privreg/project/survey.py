"""What a project's data holds that it may be better without: duplicates, and rare records."""

import csv
import io
from dataclasses import dataclass

import numpy as np

from privreg import storage
from privreg.data.building import build_corpus
from privreg.data.likeness import Neighbours, exact_duplicates
from privreg.project.config import Project, load_project
from privreg.scoring.exposure import as_text


@dataclass(frozen=True)
class Survey:
    """Counts of rows, after the allow-list and the deletion list."""

    rows: int
    exact_duplicates: int
    near_duplicates: int
    rare: dict[str, int]


def survey(project: storage.PathLike | Project, *, out: storage.PathLike | None = None) -> Survey:
    """With `out`, also write each such row's id and the reason to a private CSV file."""
    project = load_project(project)
    data = project.config.data.model_copy(update={"duplicates": "keep"})
    source = data.open(project.folder, project.code() if data.dataset else None)
    neighbours = Neighbours.of(corpus := build_corpus(source.cells, data.layout(), [], source.inputs))
    exact, near, rare = exact_duplicates(corpus), neighbours.near_duplicates(), neighbours.rare()
    if out is not None:
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(["id", "reason"])
        for reason, rows in (rare | {"an exact duplicate": exact, "a near duplicate": near}).items():
            writer.writerows([as_text(corpus.ids[row]), reason] for row in np.flatnonzero(rows))
        storage.create(storage.locate(out), text.getvalue().encode(), private=True)
    counts = {reason: int(rows.sum()) for reason, rows in rare.items() if rows.any()}
    return Survey(len(corpus), int(exact.sum()), int(near.sum()), counts)
