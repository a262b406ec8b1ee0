"""Mistakes that were reported against other tools, each with the tests that keep it out of this one."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import REPOSITORY, shared, write_csv

from privreg.contracts.document import canonical, load_object
from privreg.contracts.job import TableLayout
from privreg.data.building import build_corpus
from privreg.data.cells import read_cells
from privreg.data.encoder import UNKNOWN_CLASS, Encoder
from privreg.data.layout import propose_layout
from privreg.data.predictions import read_predictions
from privreg.errors import DocumentError, InputError
from privreg.project.config import Config, Project
from privreg.signing.acceptance import Acceptance
from privreg.signing.trust import TrustFile
from privreg.typed_files import settings_from

TESTS_OF = {
    "LeakPro 346": [
        "own_models::other_initial_weights_under_the_same_name_reuse_nothing",
        "project::new_data_under_an_old_name_needs_a_new_approval",
        "pipeline::a_consumer_checks_an_artifacts_kind_and_bytes",
    ],
    "LeakPro 158": [
        "tampering::a_signed_record_of_a_flawed_audit_is_insufficient",
        "own_loop::a_reference_is_trained_by_the_loop_on_its_own_rows",
    ],
    "LeakPro 378": [
        "signals::output_signals",
        "signals::lira",
        "signals::rmia",
        "tasks::a_language_models_signals_match_their_formulas",
        "tasks::multi_label_and_regression_signals",
    ],
    "SACRO-ML 44": ["known_faults::a_missing_class_moves_no_other"],
    "SACRO-ML 475": ["documents::a_percentage_is_not_a_rate", "known_faults::no_setting_takes_a_percentage"],
    "SACRO-ML 161": [
        "known_faults::every_section_refuses_an_unknown_key",
        "known_faults::a_setting_that_would_do_nothing_is_refused",
        "typed_files::every_fleet_command_names_a_misspelt_key",
    ],
    "SACRO-ML PR 421": [
        "known_faults::all_that_a_run_writes_as_json_is_strict",
        "json::the_commands_on_verdicts_give_their_results",
    ],
    "ART 1165": [
        "score_files::scores_stay_with_their_ids",
        "own_models::scores_stay_with_their_ids",
        "predictions::any_order_of_rows_and_columns_gives_the_same",
        "signals::a_model_that_returns_rows_out_of_order_cannot_pass",
    ],
    "tensorflow/privacy 140": ["bounds::tpr_is_about_members_on_a_lopsided_curve"],
    "Privacy Meter 146": ["tampering::a_signed_record_of_a_flawed_audit_is_insufficient"],
    "kubeflow/pipelines 11004": [
        "pipeline::a_fail_is_signed_recorded_and_leaves_private_files_private",
        "known_faults::no_task_takes_a_parameter_that_would_round_a_seed",
    ],
    "kubeflow/pipelines 11023": ["install::the_demo_from_a_wheel", "compile::the_generated_files_are_current"],
    "kubeflow/pipelines 10050": ["known_faults::no_pipeline_asks_its_backend_to_gather_a_loop"],
    "sigstore/cosign 4503, 5043": [
        "signing_kms::no_variable_makes_a_kms_signature_reach_a_log_or_tuf",
        "signing_process::an_unchecked_version_is_never_asked_to_sign",
        "attestation::a_key_in_vault_attests_with_no_log",
    ],
    "Opacus 571, 819": [
        "private_training::a_step_matches_one_row_at_a_time",
        "dp_audit::opacus_divides_by_a_size_taken_from_the_data",
    ],
}
PIPELINES = sorted((REPOSITORY / "pipelines").glob("*.yaml"))


@pytest.mark.parametrize("report", TESTS_OF)
def test_each_named_test_exists(report):
    for module, name in (test.split("::") for test in TESTS_OF[report]):
        tree = ast.parse(Path(__file__).with_name(f"test_{module}.py").read_text())
        assert f"test_{name}" in [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]


def test_every_report_has_a_test():
    rows = [line.split("|")[1].strip() for line in shared("known-faults.md").read_text().splitlines() if "|" in line]
    assert rows[2:] == list(TESTS_OF)


def test_a_missing_class_moves_no_other(tmp_path):
    rows = [["id", "x", "y"], *([f"r{n}", n * n, n % 3] for n in range(30))]
    cells = read_cells(write_csv(tmp_path / "t.csv", rows), "y")
    corpus = build_corpus(cells, layout := propose_layout(cells, TableLayout(label="y")), [])
    nothing = {name: [] for name in ("numeric_names", "fill", "shift", "scale", "flagged")}
    without_zero = Encoder(**nothing, categories={}, classes=["1", "2"])
    assert without_zero.targets(corpus, np.arange(3)).tolist() == [UNKNOWN_CLASS, 0, 1]
    saved = write_csv(tmp_path / "p.csv", [["id", "prob_2", "prob_1"], *([f"r{n}", 0.75, 0.25] for n in range(30))])
    logits = read_predictions(saved, corpus, layout, np.arange(30)).outputs
    assert np.exp(logits[0]) == pytest.approx([0, 0.25, 0.75], abs=1e-9)


def with_settings(project, section, **values):
    settings = project.config.model_dump()
    return settings_from(settings | {section: settings[section] | values}, "privreg.yaml", Config)


@pytest.mark.parametrize("rate", ["1", "5", "5%"])
@pytest.mark.parametrize("key", ["tpr_at_1pct_fpr", "tpr_at_0_1pct_fpr"])
def test_no_setting_takes_a_percentage(small_project, key, rate):
    """The false-positive rates are fixed, so the rates that a user can give are those at them."""
    assert getattr(with_settings(small_project, "limits", **{key: "0.05"}).limits, key) == 0.05
    with pytest.raises(InputError, match=key):
        with_settings(small_project, "limits", **{key: rate})
    with pytest.raises(InputError, match=key):
        settings_from({"limits": {key: rate}}, "trust.yaml", Acceptance)


@pytest.mark.parametrize("model", [Config, TrustFile])
def test_every_section_refuses_an_unknown_key(model):
    schema = model.model_json_schema()
    sections = [part for part in [schema, *schema["$defs"].values()] if "properties" in part]
    assert len(sections) > 5
    assert [part["title"] for part in sections if part.get("additionalProperties") is not False] == []


@pytest.mark.parametrize(
    ("section", "values", "message"),
    [
        ("profile", {"epsilon": 3}, "for dp_sgd alone"),
        ("profile", {"mechanism": "none"}, "strength must be 0"),
        ("training", {"model": "glue:net"}, "hidden is for the built-in mlp alone"),
        ("training", {"code": ["more.py"]}, "no setting names a function"),
        ("limits", {"canary_auc": 0.7}, "needs attack.canaries"),
        ("data", {"image_size": 8}, "image_size: is set, and does not apply"),
        ("data", {"max_tokens": 8}, "max_tokens: is set, and does not apply"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(small_project, section, values, message):
    with pytest.raises(InputError, match=message):
        project = Project(small_project.folder, with_settings(small_project, section, **values))
        project.config.data.read(project.folder, project.code())


def test_all_that_a_run_writes_as_json_is_strict(finished):
    files = list(finished.out.rglob("*.json"))
    assert len(files) > 10
    for file in files:
        json.loads(file.read_bytes(), parse_constant=pytest.fail)
    for word in ("NaN", "Infinity", "1e999"):
        with pytest.raises(ValueError, match="not JSON compliant"):
            canonical({"auc": float(word)})
        with pytest.raises(DocumentError, match="is not strict"):
            load_object(f'{{"auc":{word}}}\n'.encode(), "verdict.json", any_layout=True)


@pytest.mark.parametrize("file", PIPELINES, ids=lambda file: file.stem)
def test_no_task_takes_a_parameter_that_would_round_a_seed(file):
    """KFP carries every number as a float. Seeds travel in files, and digests as text."""
    text = file.read_text()
    parameters = re.findall(r"(\w+):\n(?: +(?:defaultValue|description|isOptional): .*\n)* +parameterType: (\w+)", text)
    assert not re.search("parameterType: (STRUCT|LIST)", text)
    assert {kind for name, kind in parameters if "sha256" in name or "seed" in name} == {"STRING"}


@pytest.mark.parametrize("file", PIPELINES, ids=lambda file: file.stem)
def test_no_pipeline_asks_its_backend_to_gather_a_loop(file):
    """Fan-out is unrolled when a pipeline is compiled, so it needs nothing of a backend but plain tasks."""
    assert "dependentTasks" in (text := file.read_text())
    assert not re.search("(parameter|artifact)Iterator|isArtifactList", text)
