"""The sections of privreg.yaml that say what is trained, on what, and how it is attacked."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from privreg import storage
from privreg.audit.limits import require_small_delta
from privreg.contracts import attack, replay
from privreg.contracts.attack import AttackPlan, CanaryKind, InputKind, Signal, Task
from privreg.contracts.document import Count, Text, require
from privreg.contracts.job import DecimalMark, TableLayout
from privreg.contracts.outputs import FULL_OUTPUTS, OutputPolicy
from privreg.contracts.privacy import DP_SGD, ClippingNorm, Delta, Epsilon, PrivacyBudget
from privreg.contracts.profile import ProfileMechanism
from privreg.contracts.replay import SCRIPT, Function, Positive, Recipe
from privreg.data.cells import fold
from privreg.data.minimise import Duplicates, deleted_rows, drop_duplicates, drop_rows, keep_columns, read_deleted
from privreg.data.outcomes import open_outcomes
from privreg.data.sources import Source, is_table, open_dataset, open_file
from privreg.errors import InputError
from privreg.own_code import Code, blamed_on
from privreg.typed_files import Settings


def _as_choice(text: Any) -> Any:
    """A function's name keeps its letter case."""
    return fold(text).replace(" ", "_").replace("-", "_") if isinstance(text, str) and ":" not in text else text


Choice = BeforeValidator(_as_choice)


class Data(Settings):
    file: Text | None = None
    dataset: Function | None = None
    task: Annotated[Task, Choice] = "classification"
    label: Text | list[Text] | None = None
    id: Text | None = None
    person: Text | None = None
    split: Text | None = None
    text: Text | None = None
    categorical: list[Text] = []
    ignore: list[Text] = []
    decimal: DecimalMark | None = None
    max_tokens: Positive = 128
    tokens: bool = False
    image_size: Annotated[int, Field(ge=1, le=4096)] | None = None
    columns: list[Text] = []
    duplicates: Annotated[Duplicates, Choice] = "keep"
    deleted: Text | None = None
    features: bool = True

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        require(((self.file is None) != (self.dataset is None), "needs either file or dataset"))
        require((self.features or bool(self.file and self.id and self.label), "no features: needs file, id and label"))
        return self

    def layout(self) -> TableLayout:
        return TableLayout(**self.model_dump(include=set(TableLayout.model_fields)))

    def open(self, folder: Path, code: Code | None) -> Source:
        return self.minimised(self.read(folder, code), folder)

    def read(self, folder: Path, code: Code | None) -> Source:
        if self.file:
            source = (open_file if self.features else open_outcomes)(storage.locate(self.file, folder), self.layout())
        else:
            assert code and self.dataset
            with blamed_on(self.dataset):
                source = open_dataset(code.call(self.dataset, folder=folder.absolute()), self.dataset, self.layout())
        is_folder = bool(self.file) and storage.locate(str(self.file), folder).is_dir()
        unused = {
            "image_size": self.image_size and not is_folder,
            "tokens": self.tokens and not source.inputs,
            "max_tokens": self.max_tokens != 128 and not (source.inputs and source.inputs.dtype == "text"),
        }
        if names := [name for name, is_unused in unused.items() if is_unused]:
            raise InputError(f"data.{names[0]}: is set, and does not apply to this kind of data")
        return source

    def minimised(self, source: Source, folder: Path) -> Source:
        layout = self.layout()
        source = keep_columns(source, layout, self.columns) if self.columns else source
        unmatched = 0
        if self.deleted:
            deleted = read_deleted(storage.locate(self.deleted, folder), layout)
            rows, unmatched = deleted_rows(source.cells, layout, deleted)
            source = drop_rows(source, layout, rows)
        return replace(drop_duplicates(source, layout, self.duplicates), unmatched_deletions=unmatched)

    def whole_table(self, folder: Path) -> storage.Location | None:
        """The file, if a pipeline can be given it as it is: a table, of which nothing is to be left out."""
        file = storage.locate(self.file, folder) if self.file else None
        minimised = self.columns or self.deleted or self.duplicates != "keep"
        return file if file and is_table(file) and not minimised else None


class Training(Settings):
    model: Annotated[replay.Network, Choice] = "mlp"
    hidden: replay.Widths = [64]
    optimizer: Annotated[replay.Optimizer, Choice] = "adam"
    epochs: Positive = 30
    batch_size: Positive = 128
    learning_rate: replay.LearningRate = 0.003
    schedule: Annotated[replay.Schedule, Choice] = "cosine"
    class_weights: Annotated[replay.ClassWeights, Choice] = "balanced"
    scaling: Annotated[replay.Scaling, Choice] = "standard"
    augment: Function | None = None
    tokenizer: Function | None = None
    loop: Function | None = None
    precision: Annotated[replay.Precision, Choice] = "fp32"
    processes: replay.Processes = 1
    code: list[Text] = []

    @model_validator(mode="after")
    def _all_used(self) -> Self:
        require(
            (self.model == "mlp" or self.hidden == [64], "hidden is for the built-in mlp alone"),
            (self.model != "mlp" or not self.tokenizer, "a tokenizer needs a model of your own"),
            (not self.loop or self.processes == 1, "a loop of your own runs in one process"),
            (self.batch_size >= 2 * self.processes or self.processes == 1, "batch_size needs two rows a process"),
        )
        return self

    @property
    def is_script(self) -> bool:
        """Whether a team runs the loop themselves, so that privreg can train no reference with it."""
        return bool(self.loop and self.loop.endswith(SCRIPT))

    def functions(self) -> list[str]:
        named = (self.model, self.optimizer, self.schedule, self.augment, self.tokenizer, self.loop)
        return [name for name in named if name and ":" in name]

    def recipe(self, code: Code | None) -> Recipe:
        return Recipe(**self.model_dump(exclude={"code"}), code_sha256=code.sha256 if code else None)


def gather_code(folder: Path, training: Training, *others: str | None) -> Code | None:
    """`others` are further settings that may name a function."""
    functions = [*training.functions(), *(name for name in others if name and ":" in name)]
    if training.code and not functions:
        raise InputError("training.code: is set, and no setting names a function")
    more = [folder / Path(path).expanduser() for path in training.code]
    return Code.gather(folder, functions, more) if functions else None


class Outputs(Settings):
    temperature: float = 1.0
    top_k: int | None = None
    bands: int | None = None
    label_only: bool = False

    def policy(self) -> OutputPolicy | None:
        policy = OutputPolicy(**self.model_dump())
        return None if policy == FULL_OUTPUTS else policy

    @model_validator(mode="after")
    def _is_a_policy(self) -> Self:
        self.policy()
        return self


class Change(Settings):
    mechanism: Annotated[Literal[ProfileMechanism, "dp_sgd"], Choice] = "input_noise"
    strength: Annotated[float, Field(ge=0)] = 0
    outputs: Outputs = Outputs()
    epsilon: Epsilon | None = None
    delta: Delta | None = None
    clipping_norm: ClippingNorm = 1.0
    public_rows: Positive | None = None
    description: Text | None = None

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        name, strength = self.mechanism, self.strength
        require((self.is_declared == bool(self.description), "mechanism declared, and no other, needs a description"))
        if self.is_declared:
            require((not (strength or self.outputs.policy()), "a declared change has no strength and no outputs"))
            return self
        require(
            (name in ("none", DP_SGD) or strength > 0, "strength must be greater than 0"),
            (name != "none" or not strength, "strength must be 0 with no mechanism"),
            (name != "none" or bool(self.outputs.policy()), "needs a mechanism or outputs, or it is the baseline"),
            (name not in ("label_smoothing", "dropout") or strength < 1, f"{name.replace('_', ' ')} must be below 1"),
            (name != "early_stopping" or float(strength).is_integer(), "early stopping's strength is whole epochs"),
        )
        return self

    @property
    def is_declared(self) -> bool:
        return self.mechanism == "declared"

    def __str__(self) -> str:
        if self.mechanism == DP_SGD:
            return f"DP-SGD at epsilon {self.epsilon:g}, delta {self.delta:g}, clipping norm {self.clipping_norm:g}"
        return f"declared ({self.description})" if self.is_declared else f"{self.mechanism} at {self.strength:g}"

    @model_validator(mode="after")
    def _budget_is_whole(self) -> Self:
        given = (self.epsilon, self.delta, self.clipping_norm, self.public_rows)
        if self.mechanism == DP_SGD:
            require((None not in given[:2] and not self.strength, "dp_sgd needs epsilon and delta, and no strength"))
        else:
            require(
                (given == (None, None, 1, None), "epsilon, delta, clipping_norm and public_rows are for dp_sgd alone")
            )
        return self

    def budget(self, rows: int) -> PrivacyBudget | None:
        """By default the number of training `rows` is taken as public to two figures."""
        if self.epsilon is None or self.delta is None:
            return None
        require_small_delta(self.delta, rows)
        public = self.public_rows or int(float(f"{rows:.2g}"))
        return PrivacyBudget(
            epsilon=self.epsilon, delta=self.delta, clipping_norm=self.clipping_norm, public_rows=public
        )

    @property
    def is_coarse(self) -> bool:
        return bool(self.outputs.bands or self.outputs.label_only)


class Attack(Settings):
    references: Annotated[int, Field(ge=0, le=attack.MAXIMUM_REFERENCES)] = 16
    signals: list[Annotated[Signal, Choice]] | None = None
    slices: list[Text] = []
    canaries: Count = 0
    canary_kind: Annotated[CanaryKind, Choice] = "mislabelled"

    def chosen_signals(
        self, task: Task = "classification", kind: InputKind = "table", coarse: bool = False
    ) -> list[Signal]:
        """The plain signals and the vocabulary are always used. By default so is every other that adds something.

        Against `coarse` outputs, the attacks that query noisy copies are always used too.
        """
        usable = [s for s in attack.usable_signals(task, kind) if self.references or s not in attack.REFERENCE_SIGNALS]
        always = [*attack.PLAIN_SIGNALS[task], "vocabulary", *["label_only", "lira_per_output"] * coarse]
        default = [name for name in usable if (name, task) != ("lira_per_output", "classification")]
        return sorted(
            {*(name for name in usable if name in always), *(default if self.signals is None else self.signals)}
        )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        attack.check_references(self.references, self.chosen_signals())
        return self

    def plan(self, task: Task = "classification", kind: InputKind = "table", coarse: bool = False) -> AttackPlan:
        signals, usable = self.chosen_signals(task, kind, coarse), attack.usable_signals(task, kind)
        if useless := [name for name in signals if name not in usable]:
            raise InputError(f"attack.signals: {', '.join(useless)} cannot be used for {task} on {kind} data")
        if coarse and "label_only" not in usable:
            raise InputError(f"profile.outputs: no attack on {kind} data is strong enough to judge bands or labels")
        slices = sorted(set(map(fold, self.slices)))
        return AttackPlan.model_validate(self.model_dump() | {"signals": signals, "slices": slices, "task": task})

    def plan_for(self, data: Data, kind: InputKind, change: Change) -> AttackPlan:
        """A pair that was trained elsewhere gives one answer for each record, and cannot be asked for more."""
        plan = self.plan(data.task, kind, change.is_coarse)
        if not change.is_declared:
            return plan
        if asked := [name for name in self.signals or () if attack.needs_queries(name, data.task)]:
            raise InputError(f"attack.signals: {', '.join(asked)} cannot be used on a pair that was trained elsewhere")
        signals = [name for name in plan.signals if not attack.needs_queries(name, data.task)]
        return AttackPlan.model_validate(plan.model_dump() | {"signals": signals, "features": data.features})
