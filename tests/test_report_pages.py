"""The pages, in a real Chromium."""

import io
import json
import re
from datetime import UTC, datetime
from itertools import combinations

import pytest
from PIL import Image, ImageChops
from screenshot import chromium
from signed_verdicts import judged
from support import program

from privreg.contracts.document import canonical
from privreg.contracts.verdict import parse_verdict
from privreg.report import fleet, verdict_page

NAMES = ["<script>alert(1)</script>", "=1+1", '"><img src=x onerror=alert(1)>{{ 7*7 }}', "W" * 100]
PAGES = ["pass", "fail", "insufficient_data", "error", "full", "hostile", "fleet"]


def edited(verdict, **changes):
    return parse_verdict(canonical(verdict.model_dump(mode="json") | changes))


@pytest.fixture(scope="module")
def full(finished):
    """A real run's verdict, with every optional field."""
    epochs = {
        side: [{"epoch": n, "train_loss": 1 / n, "validation_loss": 1 / n + n * rise} for n in range(1, 31)]
        for side, rise in (("baseline", 0.02), ("candidate", 0.005))
    }
    options = {"attempt": 2, "max_attempts": 3, "replay_required": True, "outputs": {"top_k": 3}}
    return edited(finished.verdict, learning=epochs, **options)


@pytest.fixture(scope="module")
def pages(signers, full):
    verdicts = {status: parse_verdict(judged(signers, status)) for status in PAGES[:4]}
    fields = full.model_dump(mode="json")
    group, gate = next(iter(fields["slices"]["figures"].values())), fields["gates"]["worst_slice_auc"]
    hostile = edited(
        full,
        slices={"figures": dict.fromkeys(NAMES, group), "too_small": 2},
        gates=fields["gates"] | {name: gate | {"slice": name} for name in NAMES},
        attackers=dict.fromkeys(NAMES, fields["attackers"]["boosted"]),
        curves={side: curve | {"attacker": NAMES[2]} for side, curve in fields["curves"].items()},
        **dict.fromkeys(["mechanism", "policy_version", "utility_metric_id"], NAMES[0]),
    ).model_copy(update={"model_name": NAMES[0]})
    verdicts["error"] = edited(verdicts["error"], reason="\n".join(NAMES))
    now = datetime.now(UTC)
    models = [fleet.Standing.of(name, full, name, now) for name in NAMES] + [fleet.Standing("bare", None, "none")]
    rendered = {name: verdict_page.page(v) for name, v in (verdicts | {"full": full, "hostile": hostile}).items()}
    return rendered | {"fleet": fleet.page(models, now)}


@pytest.fixture(scope="module")
def tab():
    with chromium(program("chromium")) as browser:
        yield browser.new_page()


@pytest.fixture
def show(tab, pages, tmp_path):
    """Opens a page. It must log nothing, open no dialog, and ask for nothing but itself."""
    events, opened = [], []
    listeners = {"request": lambda request: events.append(request.url)}
    listeners |= {name: lambda event: events.append(event) for name in ("console", "pageerror", "dialog")}
    for name, listener in listeners.items():
        tab.on(name, listener)

    def opening(name, width=1280, media="screen"):
        (file := tmp_path / f"{name}.html").write_bytes(pages[name])
        tab.set_viewport_size({"width": width, "height": 900})
        tab.emulate_media(media=media)
        opened.append(file.as_uri())
        tab.goto(file.as_uri())
        return tab

    yield opening
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert events == opened


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_phone_and_paper_and_is_self_contained(show, name):
    for width, media in ((320, "screen"), (720, "screen"), (688, "print")):
        page = show(name, width, media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img, a, iframe, form, [onerror]").count() == 0
    assert "privreg verify" in page.inner_text("main")


@pytest.mark.parametrize("name", ["hostile", "error", "fleet"])
def test_names_stay_text(show, name):
    text = show(name).inner_text("main")
    assert all(each in text for each in NAMES)


def test_the_first_screen_has_the_sentence_and_every_gate(show, full):
    page = show("full")
    assert "meets every limit" in page.inner_text("h1")
    assert page.locator(".gates tbody tr").count() == len(full.gates)
    table = page.locator(".gates").bounding_box()
    assert table["y"] + table["height"] < 900
    cautions = " ".join(page.locator(".caution").all_inner_texts())
    assert all(words in cautions for words in ("Self-attested", "independent replay", "top 3", "attempt 2 of 3"))


def test_a_full_page_has_every_part(show, full):
    page = show("full")
    titles = ["ROC curves, log-log", "Baseline", "Candidate", "Train-validation gap by epoch"]
    assert page.locator("figcaption").all_inner_texts() == titles
    assert page.locator(".ranked tbody tr").count() == len(full.attackers) + len(full.slices.figures)
    ids = "AID-H-005.003 AML.T0024 AML.T0024.000 ML04:2023 LLM02:2025 NISTAML.033 L1 AITech-8.1 AISubtech-8.1.1 SDD 9.5"
    signed = [value for entry in full.signers.values() for value in (entry["sha256"], entry["signer"])]
    expected = [*ids.split(), *signed, *full.comparison_bindings.model_dump().values(), full.digest()]
    assert set(expected) <= set(page.inner_text("main").split())


@pytest.mark.parametrize("name", ["pass", "fail"])
def test_an_interval_reaches_the_hatching_exactly_when_its_gate_fails(show, signers, name):
    rows = show(name).locator(".gates tbody tr").all()
    crossing = """row => { const past = row.querySelector('.past').getBBox();
        const ends = [...row.querySelectorAll('.candidate')].map(m => (m.cx || m.x2).baseVal.value);
        return ends.some(x => x > past.x && x < past.x + past.width) }"""
    failed = ["FAIL" in row.inner_text() for row in rows]
    assert [row.evaluate(crossing) for row in rows] == failed
    assert sum(failed) == len(json.loads(judged(signers, name))["failures"])


def test_statuses_and_lines_differ_without_colour(show):
    badges = []
    for name in PAGES[:4]:
        page = show(name)
        assert name.replace("_", " ").upper() in page.inner_text(".banner .badge")
        badges.append(Image.open(io.BytesIO(page.locator(".banner .badge").screenshot())).convert("L"))
    assert all(badge.getextrema()[0] < 100 for badge in badges)
    assert all(ImageChops.difference(*pair).getextrema()[1] > 128 for pair in combinations(badges, 2))
    shapes = "lines => lines.map(l => l.tagName + getComputedStyle(l).strokeDasharray)"
    for figure in show("full").locator("figure").all():
        drawn = figure.locator("polyline, polygon").evaluate_all(shapes)
        assert len(set(drawn)) == len(drawn) > 1


def test_it_prints_on_a_few_sheets(show):
    printed = show("full", media="print").pdf(format="A4")
    assert 2 <= len(re.findall(rb"/Type /Page\b", printed)) <= 6


@pytest.mark.parametrize(("name", "words"), [("insufficient_data", "privreg plan"), ("error", "sigstore.json")])
def test_an_undecided_page_says_what_to_fix(show, name, words):
    assert words in show(name).locator("h2:text('What to fix') + ul").inner_text()
