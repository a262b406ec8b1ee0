"""The attack plan that a policy binds, and the scorer's record of carrying it out."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from privreg.contracts.document import Count, Digest, Document, Rate, Text, added, canonical, require, sha256

Task = Literal["classification", "multilabel", "regression", "language_model"]
InputKind = Literal["table", "array", "tokens", "text"]
OutputSignal = Literal["confidence", "correctness", "entropy", "loss", "margin", "modified_entropy"]
TokenSignal = Literal["min_k", "min_k_plus", "pretrained_ratio", "zlib_ratio"]
ReferenceSignal = Literal[
    "lira_offline", "lira_online", "lira_per_output", "lira_per_record", "rmia_offline", "rmia_online"
]
Signal = Literal[OutputSignal, TokenSignal, ReferenceSignal, "label_only", "quantile", "residual", "vocabulary"]
CanaryKind = Literal["mislabelled", "outlier"]

OUTPUT_SIGNALS: tuple[Signal, ...] = get_args(OutputSignal)
REFERENCE_SIGNALS: tuple[Signal, ...] = get_args(ReferenceSignal)
POPULATION_SIGNALS: tuple[Signal, ...] = ("quantile", "rmia_offline", "rmia_online")
PLAIN_SIGNALS: dict[Task, tuple[Signal, ...]] = {
    "classification": OUTPUT_SIGNALS,
    "multilabel": OUTPUT_SIGNALS,
    "regression": ("loss", "margin", "residual"),
    "language_model": ("confidence", "correctness", "entropy", "loss", "margin", *get_args(TokenSignal)),
}
"""What needs no more than the model's answers. Every plan has them."""
TOKEN_STATISTICS: tuple[Signal, ...] = ("loss", "confidence", "entropy", "correctness", "min_k", "min_k_plus")
"""What is kept of a language model's answers on one text, in this order."""

MINIMUM_REFERENCES = 8
MAXIMUM_REFERENCES = 1024


def usable_signals(task: Task, kind: InputKind) -> list[Signal]:
    """Every signal that means something for this task and these inputs."""
    can: dict[Signal, bool] = dict.fromkeys([*PLAIN_SIGNALS[task], *REFERENCE_SIGNALS], True)
    can["vocabulary"] = kind == "table"
    can["quantile"] = kind != "tokens"
    can["label_only"] = task == "classification" and kind in ("table", "array")
    can["lira_per_output"] = can["label_only"] or task in ("multilabel", "regression")
    return [signal for signal, usable in can.items() if usable]


def needs_queries(signal: Signal, task: Task) -> bool:
    """Whether a signal takes more than one answer for each record, which saved predictions cannot give."""
    return signal in ("label_only", "vocabulary") or (signal, task) == ("lira_per_output", "classification")


def check_references(references: int, signals: list[Signal]) -> None:
    """Reference models and the signals that use them come together or not at all."""
    used = [signal for signal in signals if signal in REFERENCE_SIGNALS]
    require(
        (references % 2 == 0, "references must be even, so that each record is in exactly half of them"),
        (
            not used or references >= MINIMUM_REFERENCES,
            f"{', '.join(used)} need {MINIMUM_REFERENCES} references or more",
        ),
        (bool(used) or references == 0, "no listed signal uses references; set references to 0"),
    )


class AttackPlan(Document):
    signals: list[Signal]
    references: Annotated[int, Field(ge=0, le=MAXIMUM_REFERENCES)]
    slices: list[Text]
    canaries: Count
    canary_kind: CanaryKind
    task: Task = added("classification")
    features: bool = added(True)
    """False where the data is only ids, sides and labels, so no control could look at the records themselves."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        plain = PLAIN_SIGNALS[self.task]
        require(
            (self.signals == sorted(set(self.signals)), "signals must be sorted and distinct"),
            (self.slices == sorted(set(self.slices)), "slices must be sorted and distinct"),
            (set(plain) <= set(self.signals), f"signals must include {', '.join(plain)}"),
        )
        check_references(self.references, self.signals)
        return self

    def binding(self, source_sha256: str) -> str:
        """The policy's `attack_implementation_sha256`: this plan, and the code that carries it out."""
        return sha256(canonical({"plan": self.model_dump(), "source_sha256": source_sha256}))


class References(Document):
    """How one model's reference models were trained, and how they leak when attacked in turn."""

    profile_sha256: Digest
    training_code_sha256: Digest
    attack_aucs: list[Rate]
    agreement: Annotated[float, Field(ge=-1, le=1)]


class Controls(Document):
    """The scorer's measurements of the audit itself. The gate decides what they mean."""

    blind_auc: Rate
    blind_rows_per_class: Annotated[int, Field(ge=1)]
    records_on_both_sides: Count
    rechecked_records: Count
    recheck_mismatches: Count


class AttackRecord(Document):
    schema_version: Literal["privreg.attack-record.v1"]
    scores_sha256: Digest
    references: References | None
    controls: Controls
