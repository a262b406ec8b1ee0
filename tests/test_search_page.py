"""The frontier page, in a real Chromium."""

import pytest
from test_report_pages import NAMES, show, tab  # noqa: F401
from test_search import tried

from privreg.contracts.search import Forecast, RowCounts, SearchResult, Tried
from privreg.report import frontier
from privreg.steps.search import best_profile


def result_of(*trials):
    budget = {"utility_budget": Forecast(measured=0.0, expected=0.0, limit=0.03, direction="at_most", margin=5.0)}
    rows = RowCounts(training=900, tested=400, utility=450, canaries=0)
    return SearchResult(
        schema_version="privreg.search.v1",
        model_name=NAMES[0],
        metric=NAMES[1],
        rows=rows,
        gate_rows=rows,
        baseline=tried("none", 0.7, 0.96, -4.0, "baseline"),
        trials=[each.model_copy(update={"gates": each.gates and each.gates | budget}) for each in trials],
        best=best_profile(trials),
        advice=trials[-1].setting,
        unmeasured=["candidate_tpr_at_0_1pct_fpr"],
    )


@pytest.fixture(scope="module")
def pages():
    good, bad = tried("input_noise", 0.55, 0.95, 2.0), tried("mixup", 0.68, 0.94, -3.0)
    broken, short = Tried(setting=bad.setting, problem=" ".join(NAMES)), tried("epochs", 0.53, 0.94, 3.0, "recipe")
    results = {"found": (good, bad, broken, short), "nothing": (bad, broken, short), "broken": (broken, short)}
    return {name: frontier.page(result_of(*trials)) for name, trials in results.items()}


@pytest.mark.parametrize("name", ["found", "nothing", "broken"])
def test_it_fits_a_phone_and_paper_and_names_stay_text(show, name):  # noqa: F811
    for width, media in ((320, "screen"), (720, "screen"), (688, "print")):
        page = show(name, width, media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img, a, iframe, form, [onerror]").count() == 0
    assert all(words in page.inner_text("main") for words in (*NAMES, "no verdict", "Fewer epochs", "0.1% FPR"))
    assert page.inner_text("h1").startswith("Nothing") == (name != "found")


@pytest.mark.parametrize("width", [320, 1280])
def test_the_best_trials_mark_lies_on_the_frontier_and_differs_without_colour(show, width):  # noqa: F811
    page = show("found", width)
    first = "line => { const at = line.points[0].matrixTransform(line.getScreenCTM()); return [at.x, at.y] }"
    start = page.locator("polyline.candidate").evaluate(first)
    mark = page.locator(".marks .best").bounding_box()
    assert (mark["x"] + 10, mark["y"] + 10) == pytest.approx(tuple(start), abs=1.5)
    looks = "marks => marks.map(getComputedStyle).map(s => s.borderRadius + (s.color == 'rgb(255, 255, 255)'))"
    assert len(set(page.locator(".key .mark").evaluate_all(looks))) == 3
