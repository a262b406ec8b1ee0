"""What a search tries: mechanisms with their strengths, and two changes to the recipe."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from privreg.contracts.attack import InputKind
from privreg.contracts.profile import PARAMETER_OF
from privreg.contracts.replay import TrainingConfig
from privreg.contracts.search import Planned, Setting
from privreg.data.cells import fold
from privreg.errors import InputError, Problems
from privreg.project.config import Config, merged
from privreg.project.draft import Draft
from privreg.typed_files import settings_from

Grid = Mapping[str, Sequence[float]]
RECIPE = ("epochs", "width")

_NOISE: dict[InputKind, list[float]] = {
    "table": [0.25, 0.5, 0.75, 1, 1.5],
    "array": [0.15, 0.3, 0.6, 1],
    "tokens": [0.05, 0.1, 0.3, 1],
    "text": [0.02, 0.05, 0.1, 0.3],
}
_STRENGTHS: Grid = {
    "mixup": [0.4, 2],
    "label_smoothing": [0.1],
    "dropout": [0.3, 0.6],
    "weight_decay": [0.001, 0.01, 0.05],
    "early_stopping": [3],
}


def parse_grid(entries: Sequence[str]) -> Grid:
    """From entries such as `input_noise=0.5,1`."""
    grid: dict[str, list[float]] = {}
    for entry in entries:
        name, _, values = entry.partition("=")
        try:
            grid.setdefault(name, []).extend(map(float, values.split(",")))
        except ValueError:
            raise InputError(f"{entry}: must be a name and numbers, such as input_noise=0.5,1") from None
    return grid


def with_setting(config: Config, setting: Setting) -> Config:
    """Refuses what privreg.yaml would, such as a mechanism that makes no sense for the task."""
    change: dict[str, Any] = {"profile": {"mechanism": setting.name, "strength": setting.value}}
    if setting.name == "epochs":
        change = {"training": {"epochs": setting.value}}
    elif setting.name == "width":
        if config.training.model != "mlp" or not config.training.hidden:
            raise InputError("width: is for the hidden layers of the built-in mlp alone")
        change = {"training": {"hidden": [min(width, setting.value) for width in config.training.hidden]}}
    return settings_from(merged(config.model_dump(exclude_defaults=True), change), setting.title, Config)


def _planned(draft: Draft, name: str, value: float) -> Planned:
    name = fold(name).replace(" ", "_").replace("-", "_")
    if name not in ("none", *PARAMETER_OF, *RECIPE):
        raise InputError(f"{name}: cannot be searched. Choose from {', '.join([*PARAMETER_OF, *RECIPE])}.")
    if not 0 <= value < float("inf"):
        raise InputError(f"{name}: {value:g} must be a finite number, and not negative")
    setting = Setting(kind="recipe" if name in RECIPE else "profile", name=name, value=float(value))
    config = with_setting(draft.project.config, setting)
    training = TrainingConfig(
        recipe=config.training.recipe(draft.code),
        mechanism="none" if name in RECIPE else name,
        strength=0.0 if name in RECIPE else setting.value,
        seed=config.seed,
        outputs=config.profile.outputs.policy(),
    )
    return Planned(setting=setting, config=training)


def planned_baseline(draft: Draft) -> Planned:
    config = TrainingConfig(recipe=draft.job.recipe, mechanism="none", strength=0.0, seed=draft.project.config.seed)
    return Planned(setting=Setting(kind="baseline", name="none", value=0.0), config=config)


def _default_grid(draft: Draft) -> Grid:
    config, inputs = draft.project.config, draft.split.corpus.inputs
    epochs, width = config.training.epochs, max(config.training.hidden, default=0)
    grid = {"none": [0.0], "input_noise": _NOISE[inputs.kind if inputs else "table"], **_STRENGTHS}
    grid[config.profile.mechanism] = [*grid[config.profile.mechanism], config.profile.strength]
    return grid | {"epochs": [epochs // 8, epochs // 3], "width": [width // 4]}


def planned_trials(draft: Draft, grid: Grid | None) -> list[Planned]:
    """The default grid drops what does not fit the project. In a user's own, that is an error."""
    if (mechanism := draft.project.config.profile.mechanism) not in ("none", *PARAMETER_OF):
        raise InputError(
            f"profile.mechanism: {mechanism} cannot be searched", "To search the regularizers, start from one of them."
        )
    trials, problems = {}, Problems()
    for name, values in (_default_grid(draft) if grid is None else grid).items():
        for value in sorted(values):
            with suppress(InputError) if grid is None else problems.gather():
                trial = _planned(draft, name, value)
                trials[trial.setting] = trial
    if not problems and not any(setting.kind == "profile" for setting in trials):
        problems.append("the grid has no mechanism, so it could find no profile")
    problems.raise_as(InputError)
    return list(trials.values())
