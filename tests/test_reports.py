"""What the reports say: the summary, the curves, `report`, `diff` and `fleet report`."""

import html
import json
import tarfile
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console
from signed_verdicts import Gate, judged
from support import REPOSITORY
from typer.testing import CliRunner

import privreg
from privreg.cli.main import app
from privreg.contracts.verdict import parse_verdict
from privreg.errors import SignatureError
from privreg.evaluation.curves import FEWEST_IN_A_GROUP, curves_of
from privreg.evaluation.roc import Roc
from privreg.report import markdown, plots, verdict_page, wording
from privreg.report.charts import linear
from privreg.report.terminal import render_verdict
from privreg.steps.reports import diff, fleet_report, write_report


@pytest.fixture
def gate(signers, tmp_path):
    return Gate(signers, tmp_path)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def gates_with(signers, name, **changes):
    gates = json.loads(judged(signers, "pass"))["gates"]
    return gates | {name: gates.get(name, gates["candidate_attack_auc"]) | changes}


def test_the_reports_beside_a_verdict_are_those_that_report_makes_again(finished, tmp_path):
    assert command("report", finished.out, "--trust", finished.signers.trust, "--out", tmp_path).exit_code == 0
    for name in ("report.html", "summary.md"):
        assert (tmp_path / name).read_bytes() == (finished.out / name).read_bytes()
    assert b"ROC curves" in (tmp_path / "report.html").read_bytes()


def test_an_untrusted_verdict_is_not_shown(gate, tmp_path):
    forged = gate.verdict(key=gate.signers.key("scorer"))
    with pytest.raises(SignatureError):
        write_report(forged, trust=gate.trust, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    for pair in ((forged, gate.verdict()), (gate.verdict(), forged)):
        with pytest.raises(SignatureError):
            diff(*pair, trust=gate.trust)


def test_a_verdict_from_the_first_release_renders(tmp_path):
    with tarfile.open(REPOSITORY / "tests/releases/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    write_report(tmp_path / "run", trust=tmp_path / "trust.yaml", out=tmp_path / "out")
    assert "made before they were recorded" in (tmp_path / "out/report.html").read_text()
    assert [model.approved for model in fleet_report(tmp_path / "registry", trust=tmp_path / "trust.yaml")] == [True]


def test_an_unknown_gate_is_shown_by_name_everywhere(gate):
    gates = gates_with(gate.signers, "novel", passed=False, bound=7.0)
    verdict = parse_verdict(gate.verdict("fail", gates=gates, failures=["novel"]).read_bytes())
    assert "fails on novel" in wording.sentence(verdict)
    assert "| novel |" in markdown.summary(verdict)
    assert b"<th>novel<" in verdict_page.page(verdict)
    (console := Console(record=True, width=200)).print(render_verdict(verdict))
    assert "7.0000" in console.export_text()


MARKUP = ["<script>", "=1+1", "[a](b)", "www.a.org", "http://a", "@a", "#1", "|", "\n", "`", "&amp;", "\\", "~~"]


@given(st.lists(st.sampled_from([*MARKUP, *"*_-.:'= a1"]), max_size=6).map("".join))
def test_a_name_adds_no_markup_to_the_summary(signers, name):
    verdict, parser = (
        parse_verdict(judged(signers, "pass")),
        MarkdownIt("commonmark").enable(["table", "strikethrough"]),
    )

    def summary(text):
        gates = verdict.gates | {f"x{text}x": verdict.gates["utility_budget"]}
        return markdown.summary(verdict.model_copy(update={"gates": gates, "policy_version": f"x{text}x"}))

    def shape(text):
        return [(token.type, [child.type for child in token.children or ()]) for token in parser.parse(summary(text))]

    assert shape(name) == shape("")
    assert f"x{name}x" in html.unescape(parser.render(summary(name))).replace("\u2060", "")
    assert not any(linked in summary(name) for linked in ("www.", "://", "@"))


@given(st.integers(2, 3000), st.integers(2, 3000), st.floats(0, 8), st.integers(0, 3))
def test_no_step_of_a_curve_is_a_small_group(members, non_members, leak, decimals):
    is_member = np.arange(members + non_members) < members
    roc = Roc.of(np.random.default_rng(members).normal(leak * is_member).round(decimals), is_member)
    curve = curves_of("a", roc)
    assert (curve.members[-1], curve.non_members[-1]) == (members, non_members) and len(curve.members) <= 27
    for counts in (curve.members, curve.non_members):
        assert all(step in (0, counts[-1]) or step >= FEWEST_IN_A_GROUP for step in np.diff([0, *counts]))
    for point in zip(curve.non_members, curve.members, strict=True):
        assert np.abs(np.c_[roc.fp, roc.tp] - point).max(axis=1).min() < FEWEST_IN_A_GROUP


@pytest.mark.parametrize("leak", [0, 1, 5, 50])
def test_the_charts_show_the_leak_that_there_is(signers, leak):
    is_member = np.arange(3000) < 1000
    roc = Roc.of(np.random.default_rng(0).normal(leak * is_member), is_member)
    verdict = parse_verdict(judged(signers, "pass")).model_copy(update={"curves": {"candidate": curves_of("a", roc)}})
    x, y = np.array([(0, 0), *plots.roc(verdict).series[0].points]).T
    assert np.trapezoid(y, x) == pytest.approx(roc.auc, abs=0.01)
    for series in plots.distributions(verdict)[0].series:
        ranks, density = np.array(series.points[::-1]).T
        assert np.trapezoid(density, ranks / 100) == pytest.approx(1)


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=4))
def test_an_axis_holds_its_values_with_a_few_distinct_ticks(values):
    axis = linear(values)
    slack = (axis.high - axis.low) * 1e-6
    assert axis.low - slack <= min(values) and max(values) <= axis.high + slack
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8


def test_diff_names_what_moved(gate):
    before, after = (
        gate.verdict("fail"),
        gate.verdict(day=2, gates=gates_with(gate.signers, "utility_budget", limit=0.5)),
    )
    found = diff(before, after, trust=gate.trust)
    auc, *_, utility = found.gates
    assert (found.before, found.after, auc.remark, utility.remark) == ("fail", "pass", "now passes", "limit loosened")
    assert auc.figure_change == auc.after.figure - auc.before.figure < 0
    assert [change.name for change in found.changes] == ["judged"]
    assert "looser limit, or none, on utility drop" in command("diff", before, after, "--trust", gate.trust).stdout
    assert "Nothing else differs" in command("diff", after, after, "--trust", gate.trust).stdout


def test_diff_takes_any_status_and_warns_of_another_split(gate):
    bindings = json.loads(judged(gate.signers, "pass"))["comparison_bindings"] | {"data_split_sha256": "0" * 64}
    assert (
        "splits differ"
        in diff(gate.verdict(), gate.verdict(comparison_bindings=bindings), trust=gate.trust).cautions[0]
    )
    pair = gate.verdict("error", reason="[red]<script>\x1b[2J"), gate.verdict()
    shown = command("diff", *pair, "--trust", gate.trust).stdout
    assert "ERROR before, PASS after" in shown and "[red]<script>\ufffd[2J" in shown


def test_the_fleet_is_approved_only_where_verify_says_so(gate, tmp_path):
    registry = tmp_path / "registry"
    histories = {"good": ["pass"], "revoked": ["pass", "fail"], "swapped": ["pass"], "thin": ["insufficient_data"]}
    for name, statuses in histories.items():
        model = gate.weights(name.encode())
        for day, status in enumerate(statuses, 1):
            verdict = gate.verdict(status, day=day, model=model)
            privreg.annotate(verdict, trust=gate.trust, registry=registry, model=model, name=name)
    (registered,) = [file for file in registry.rglob("*") if file.is_file() and file.read_bytes() == b"swapped"]
    registered.unlink()
    registered.write_bytes(b"other")

    done = command("fleet", "report", registry, "--trust", gate.trust, "--out", tmp_path, "--json")
    good, revoked, swapped, thin = models = json.loads(done.stdout)["models"]
    assert [model["approved"] for model in models] == [True, False, False, False]
    assert [model["status"] for model in models] == ["pass", "fail", "pass", "insufficient_data"]
    assert (good["nearest_gate"], good["margin"]) == ("utility drop", 0.03)
    assert revoked["margin"] < 0 and thin["margin"] is None and "digest" in swapped["refusal"]
    assert good["age_days"] == max((datetime.now(UTC) - datetime.fromisoformat(good["evaluated_at"])).days, 0)
    assert "<b>1 of 4</b>" in (tmp_path / "fleet.html").read_text()

    assert not any(m.approved for m in fleet_report(registry, trust=gate.trust_with("accept: {references: 8}")))
    (other := tmp_path / "other.yaml").write_text(
        json.dumps({"roles": {"gate": {"keys": [str(gate.signers.key("scorer").with_suffix(".pub"))]}}})
    )
    assert {(model.status, model.approved) for model in fleet_report(registry, trust=other)} == {(None, False)}
