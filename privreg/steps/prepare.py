"""Reading the data and dealing its rows, exactly as when the policy was approved."""

from pathlib import Path

from privreg import storage
from privreg.contracts.attack import AttackPlan
from privreg.contracts.document import sha256
from privreg.contracts.job import Job
from privreg.data import inputs
from privreg.data.building import build_corpus
from privreg.data.sources import Source, open_file
from privreg.data.split import Split, make_split
from privreg.errors import PolicyError
from privreg.progress import stage
from privreg.steps.approval import Approval

FILE = "split.safetensors"


def split_source(source: Source, job: Job, plan: AttackPlan) -> Split:
    corpus = build_corpus(source.cells, job.table, plan.slices, source.inputs)
    return make_split(corpus, job.holdout, plan.canaries, plan.canary_kind)


def data_bindings(split: Split) -> dict[str, str]:
    return {"data_split_sha256": sha256(split.to_bytes()), "evaluation_corpus_sha256": sha256(split.corpus.to_bytes())}


def write_split(split: Split, out: Path) -> None:
    if split.corpus.inputs and split.corpus.inputs.file != out / inputs.FILE:
        storage.copy(split.corpus.inputs.file, out / inputs.FILE, private=True)
    storage.create(out / FILE, split.to_bytes(), private=True)


def prepare_source(approval: Approval, source: Source, out: Path) -> None:
    split = split_source(source, approval.job, approval.policy.attack_plan)
    approval.require("the data", **data_bindings(split))
    write_split(split, out)


def prepare_data(approval: Approval, data: storage.PathLike, out: Path) -> None:
    """`data` is a file or an image folder, or a folder that `write_split` filled where a `Dataset` could be run."""
    stage("Splitting the data")
    if isinstance(place := storage.locate(data), Path) and (place / FILE).is_file():
        write_split(open_split(approval, place), out)
    else:
        prepare_source(approval, open_file(place, approval.job.table), out)


def open_split(approval: Approval, dataset: Path) -> Split:
    data = storage.read(dataset / FILE)
    approval.require("the prepared data", data_split_sha256=sha256(data))
    split = Split.from_bytes(data, dataset / inputs.FILE)
    if (bulky := split.corpus.inputs) and storage.file_sha256(bulky.file) != bulky.sha256:
        raise PolicyError("the prepared inputs are not what the policy binds", "Run `privreg approve` again.")
    return split
