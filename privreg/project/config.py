"""privreg.yaml: the settings that people edit. `approve` turns them into signed documents."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from privreg import storage
from privreg.contracts import attack
from privreg.contracts.attack import Task
from privreg.contracts.document import Count, Day, ModelName, Rate, Text, require
from privreg.contracts.job import Device, Holdout, Job
from privreg.contracts.policy import Auc, AucChange, Confidence, Resamples, TestFraction, TprLimit
from privreg.contracts.replay import Positive, own_or
from privreg.contracts.utility import METRICS
from privreg.data.cells import fold
from privreg.errors import InputError
from privreg.own_code import Code
from privreg.platforms.settings import Cluster
from privreg.project.sections import Attack, Change, Choice, Data, Training, gather_code
from privreg.signing.keys import locate
from privreg.signing.trust import Role
from privreg.typed_files import Settings, read_settings

FILE = "privreg.yaml"
NEEDS_SPLIT = "data.split: must name the column that says which rows were trained on, such as is_member"
_SENSELESS: dict[tuple[Task, str], str] = {
    ("regression", "label_smoothing"): "a quantity has no classes to smooth over",
    ("language_model", "mixup"): "two texts' next tokens do not line up",
}


class HeldOut(Settings):
    non_members: Annotated[int, Field(ge=20)]
    utility: Annotated[int, Field(ge=20)]
    population: Count
    validation: Count = 0


class Limits(Settings):
    """None but `gap` has a default, so that deleting a line cannot remove a gate. `null` says so outright."""

    auc: Auc
    advantage: Rate
    improvement: AucChange
    no_worse_than: AucChange
    tpr_at_1pct_fpr: TprLimit | None
    tpr_at_0_1pct_fpr: TprLimit | None
    slice_auc: Auc | None
    canary_auc: Auc | None
    utility_drop: Rate
    utility_drop_bound: Rate
    utility: Rate
    gap: Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _none_blank(cls, value: Any) -> Any:
        blank = [key for key, item in value.items() if item == ""] if isinstance(value, dict) else []
        require(*((False, f"limits.{key} is blank: give a number, or null for no gate") for key in blank))
        return value


class Statistics(Settings):
    metric: Annotated[str, own_or(*sorted({name for names in METRICS.values() for name in names})), Choice] = (
        "balanced_accuracy"
    )
    confidence: Confidence = 0.95
    resamples: Resamples = 2000
    test_fraction: TestFraction = 0.7
    slice_rows: Annotated[int, Field(ge=10)] = 100


class Keys(Settings):
    profile_owner: Text = "keys/profile_owner.key"
    policy_owner: Text = "keys/policy_owner.key"
    scorer: Text = "keys/scorer.key"
    utility_evaluator: Text = "keys/utility_evaluator.key"
    gate: Text = "keys/gate.key"
    replayer: Text = "keys/replayer.key"


class Config(Settings):
    name: ModelName
    owner: Text
    version: Text = "1"
    expires_on: Day | None = None
    verdict_days: Annotated[int, Field(ge=1, le=36_500)] | None = None
    attempts: Positive = 5
    require_replay: bool | None = None
    """By default a cluster requires one, and a local run does not."""
    seed: Count = 0
    device: Annotated[Device, Choice] = "auto"
    data: Data
    holdout: HeldOut
    training: Training = Training()
    profile: Change
    attack: Attack = Attack()
    limits: Limits
    statistics: Statistics = Statistics()
    trust: Text = "trust.yaml"
    registry: Text = "registry"
    keys: Keys = Keys()
    cluster: Cluster | None = None

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        ranked = [name for name in self.attack.chosen_signals() if name in attack.POPULATION_SIGNALS]
        require(
            (not ranked or self.holdout.population >= 20, f"holdout.population must be 20 or more for {ranked}"),
            (self.limits.slice_auc is None or bool(self.attack.slices), "limits.slice_auc needs attack.slices"),
            (self.limits.canary_auc is None or self.attack.canaries > 0, "limits.canary_auc needs attack.canaries"),
            (self.attack.canaries == 0 or self.attack.canaries >= 40, "attack.canaries must be 0, or 40 or more"),
            (
                not any(
                    fold(name) in map(fold, self.attack.slices) for name in (self.data.id, self.data.person) if name
                ),
                "attack.slices must not name the id or the person: slice names appear in the verdict",
            ),
        )
        return self

    @model_validator(mode="after")
    def _fits_the_task(self) -> Self:
        task, mechanism, metric, training = (
            self.data.task,
            self.profile.mechanism,
            self.statistics.metric,
            self.training,
        )
        is_own_metric = ":" in metric and task != "language_model"
        require(
            (
                (task, mechanism) not in _SENSELESS,
                f"profile.mechanism: {mechanism} makes no sense for {task}: {_SENSELESS.get((task, mechanism))}",
            ),
            (metric in METRICS[task] or is_own_metric, f"statistics.metric: {task} needs {' or '.join(METRICS[task])}"),
            (task == "classification" or not self.profile.outputs.policy(), "profile.outputs is for classification"),
            (
                task != "language_model" or bool(training.tokenizer),
                "a language model needs training.model and tokenizer",
            ),
            (
                mechanism != "dropout" or training.model != "mlp" or bool(training.hidden),
                "dropout needs a hidden layer",
            ),
            (
                mechanism != "early_stopping" or self.holdout.validation >= 20,
                "early_stopping needs rows of its own: set holdout.validation to 20 or more",
            ),
            (
                mechanism != "dp_sgd"
                or (training.augment, training.loop, training.processes, training.precision) == (None, None, 1, "fp32"),
                "dp_sgd needs privreg's own loop, in one process, in fp32, with no augment",
            ),
            (self.limits.gap is None or self.holdout.population >= 20, "limits.gap needs holdout.population"),
        )
        return self

    @model_validator(mode="after")
    def _fits_a_declared_change(self) -> Self:
        if not self.profile.is_declared:
            require((self.data.features, "data.features: with none, profile.mechanism must be declared"))
            return self
        training = self.training.model_dump(exclude_defaults=True, exclude={"model", "tokenizer", "code"})
        unusable = {
            "data.task: language_model": self.data.task == "language_model",
            # A row that is left out of the audit was still trained on.
            "data.deleted": self.data.deleted,
            "data.duplicates": self.data.duplicates != "keep",
            "attack.canaries": self.attack.canaries,
            "limits.gap": self.limits.gap is not None,
            "require_replay": self.require_replay,
            "cluster": self.cluster,
            **{f"training.{name}": True for name in training},
        }
        require(
            (bool(self.data.split), NEEDS_SPLIT),
            *(
                (not is_set, f"{name} is not for a pair that was trained elsewhere")
                for name, is_set in unusable.items()
            ),
        )
        return self

    @model_validator(mode="after")
    def _fits_the_cluster(self) -> Self:
        gpus, checkpoints = (self.cluster.gpus, self.cluster.checkpoints) if self.cluster else (0, None)
        require(
            (gpus in (0, self.training.processes), "training.processes must equal cluster.gpus"),
            (
                not checkpoints or self.require_replay is not False,
                "cluster.checkpoints needs require_replay, which alone would catch a checkpoint that was swapped",
            ),
        )
        return self

    def job(self, code: Code | None = None) -> Job:
        return Job(
            schema_version="privreg.job.v1",
            table=self.data.layout(),
            holdout=Holdout(**self.holdout.model_dump()),
            recipe=self.training.recipe(code),
        )


def merged(defaults: Any, overrides: Any) -> Any:
    """Sections merge key by key, whatever their letter case. Values, lists and node selectors are replaced."""
    if not (isinstance(defaults, dict) and isinstance(overrides, dict)):
        return overrides
    kept = {str(key).lower(): value for key, value in defaults.items()}
    for key, value in overrides.items():
        name = str(key).lower()
        kept[name] = value if name == "node_selector" else merged(kept.get(name), value)
    return kept


@dataclass(frozen=True)
class Project:
    """Paths in the settings are relative to `folder`."""

    folder: Path
    config: Config

    def path(self, setting: str) -> storage.Location:
        return storage.locate(setting, self.folder)

    def registry(self) -> storage.Location | str:
        return self.config.registry if "://" in self.config.registry else self.path(self.config.registry)

    def cache(self) -> Path:
        """A private folder for checkpoints, finished training and prepared data. It can be deleted at any time."""
        (folder := self.folder / ".privreg-cache").mkdir(mode=0o700, exist_ok=True)
        storage.create(folder / ".gitignore", b"*\n")
        return folder

    def code(self) -> Code | None:
        """The team's own functions, as they are on disk now."""
        return gather_code(self.folder, self.config.training, self.config.data.dataset, self.config.statistics.metric)

    def key(self, role: Role) -> str:
        return locate(getattr(self.config.keys, role), self.folder)


def load_project(where: storage.PathLike | Project) -> Project:
    """Open a folder that holds privreg.yaml, or a settings file of any name."""
    if isinstance(where, Project):
        return where
    file = Path(where) if Path(where).is_file() else Path(where, FILE)
    if not file.is_file():
        raise InputError(f"{file}: no such file", "Start a project with `privreg init`.")
    return Project(file.parent, read_settings(file, Config))
