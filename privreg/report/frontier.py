"""A search's result in words, as a table, and as a page with the privacy-utility frontier."""

from privreg.contracts.search import CLEAR_MARGIN, Forecast, SearchResult, Tried
from privreg.contracts.verdict import Gate
from privreg.report.charts import Chart, Series, linear
from privreg.report.gates import KNOWN_GATES, ShownGate

COLUMNS = ("trial", "attack AUC", "utility", "forecast", "nearest limit", "margin")
MARGIN = (
    "Attack AUC is the upper bound that the gate is expected to find; 0.5 is a guess. A margin is the distance to the "
    "nearest limit, in standard errors: below 1 is narrow, and below 0 is past it."
)


def _title(gate: str) -> str:
    return KNOWN_GATES[gate][0]


def shown_trial(result: SearchResult) -> Tried | None:
    """The best profile, or else the one that came nearest."""
    profiles = [trial for trial in result.trials if trial.setting.kind == "profile" and trial.gates]
    return max(profiles, key=lambda trial: (trial.setting == result.best, trial.margin), default=None)


def sentence(result: SearchResult) -> str:
    if (trial := shown_trial(result)) is None:
        return "Nothing is expected to pass: no profile could be trained and attacked."
    name, gate = trial.setting.title, _title(trial.nearest)
    if result.best is None:
        close = ", but by less than the search can resolve" * (trial.margin > -CLEAR_MARGIN)
        return f"Nothing that was tried is expected to pass. The nearest is {name}, which misses on {gate}{close}."
    edge = f", but narrowly: it is at the edge on {gate}" * (trial.margin < CLEAR_MARGIN)
    return f"{name.capitalize()} is expected to pass{edge}."


def notes(result: SearchResult) -> list[str]:
    here, gate, lines = result.rows, result.gate_rows, []
    if advice := result.advice:
        change = "Fewer epochs" if advice.name == "epochs" else "A smaller model"
        key = f"training.epochs to {advice.value:g}"
        key = key if advice.name == "epochs" else f"each of training.hidden to at most {advice.value:g}"
        lines.append(
            f"{change} would do more than any mechanism tried. That changes the recipe, and is no profile: "
            f"set {key}, then search again."
        )
    if result.unmeasured:
        lines.append(f"Too few rows to forecast {' or '.join(map(_title, result.unmeasured))}, which may still fail.")
    return [
        *lines,
        f"This is an estimate, and no verdict. The search trained on {here.training:,} rows and attacked "
        f"{here.tested:,} a class; the gate will train on {gate.training:,} and attack {gate.tested:,} others. "
        "The forecasts allow for that by a rule of thumb.",
    ]


def outlook(trial: Tried, result: SearchResult) -> str:
    if trial.problem:
        return "no result"
    if trial.setting.kind != "profile":
        return "within limits" if trial.passes else "past a limit"
    word = "fail" if not trial.passes else "narrow pass" if trial.margin < CLEAR_MARGIN else "pass"
    return word + ", best" * (trial.setting == result.best)


def rows(result: SearchResult) -> list[tuple[str, ...]]:
    def row(trial: Tried) -> tuple[str, ...]:
        name = "recipe: " * (trial.setting.kind == "recipe") + trial.setting.title
        if trial.problem:
            return name, "", "", outlook(trial, result), trial.problem, ""
        figures = f"{trial.auc:.3f}", f"{trial.utility:.3f}"
        return name, *figures, outlook(trial, result), _title(trial.nearest), f"{trial.margin:+.1f}"

    return [row(trial) for trial in (result.baseline, *result.trials)]


def frontier(trials: list[Tried]) -> list[Tried]:
    """Those that no other beats on both leakage and utility, from the most private up."""
    kept: list[Tried] = []
    for trial in sorted(trials, key=lambda trial: (trial.auc, -trial.utility)):
        if not kept or trial.utility > kept[-1].utility:
            kept.append(trial)
    return kept


def chart(result: SearchResult) -> Chart:
    baseline, gates = result.baseline, [trial.gates for trial in result.trials if trial.gates]
    measured = [baseline, *(trial for trial in result.trials if trial.gates)]
    most, least = baseline.gates["candidate_attack_auc"].limit, baseline.gates["utility_floor"].limit
    least = max([least, *(baseline.utility - each["utility_budget"].limit for each in gates)])
    x = linear([most, *(trial.auc for trial in measured)], "expected bound on attack AUC")
    y = linear([least, *(trial.utility for trial in measured)], result.metric.replace("_", " "))
    edge = frontier([trial for trial in measured if trial.setting.kind != "recipe"])
    limits = Series("limits: left of and above this", "ink", [(x.low, least), (most, least), (most, y.high)])
    line = Series("frontier", "candidate", [(trial.auc, trial.utility) for trial in edge])
    return Chart("The privacy-utility frontier", x, y, [limits, line])


def _shown(name: str, forecast: Forecast) -> ShownGate:
    limit = forecast.model_dump(include={"limit", "direction"})
    gate = Gate(figure=forecast.measured, bound=forecast.expected, passed=forecast.margin >= 0, **limit)
    return ShownGate(name, *KNOWN_GATES[name], gate)


def page(result: SearchResult) -> bytes:
    from privreg.report.pages import render

    trial = shown_trial(result)
    return render(
        "frontier.html",
        result=result,
        sentence=sentence(result),
        notes=notes(result),
        chart=chart(result),
        rows=list(zip([result.baseline, *result.trials], rows(result), strict=True)),
        margin=MARGIN,
        shown=trial,
        gates=[_shown(name, trial.gates[name]) for name in KNOWN_GATES if name in trial.gates] if trial else [],
    )
