"""The manual: every command, setting and link in it exists, and its walk-throughs work as written.

The examples' READMEs and the DP audit's page are followed by their own tests.
"""

import json
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas
import pytest
import yaml
from inprocess import changed
from manual import PAGES, blocks, commands, follow, inline, tokens
from own_projects import GLUE, pictures, start, trainer_of
from support import REPOSITORY, program, table_rows, write_csv
from typer.testing import CliRunner

import privreg
from privreg.cli.main import app
from privreg.project.config import Config, merged
from privreg.serving.callers import Caller
from privreg.signing.trust import TrustFile
from privreg.typed_files import parse_settings

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
JUDGED = (0, 3)


@each_page
def test_commands_and_their_options_exist(page):
    whole = [command for block in blocks(page, "sh", "bash") for command in commands(block)]
    quoted = [code.content.split()[1:] for code in inline(page, "code_inline") if code.content.startswith("privreg ")]
    for command in whole + [words for words in quoted if not words[0].isupper() and "COMMAND" not in words]:
        helped = CliRunner().invoke(app, [*(word for word in command if not word.startswith("-")), "--help"])
        assert helped.exit_code == 0, command
        options = {word.split("=")[0] for word in command if word.startswith("--")}
        assert options <= set(re.findall(r"--[\w-]+", helped.stdout)), command


@each_page
def test_links_lead_somewhere(page):
    for link in inline(page, "link_open", "image"):
        if "://" not in (target := link.attrs.get("href") or link.attrs["src"]):
            name, _, anchor = target.partition("#")
            file = page.parent / name if name else page
            assert file.exists(), target
            if anchor:
                parts = tokens(file)
                titles = [parts[place + 1].content for place, each in enumerate(parts) if each.type == "heading_open"]
                assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target


@each_page
def test_settings_are_accepted(page, small_project):
    pinned = "registry.example/privreg@sha256:" + "0" * 64
    for block in blocks(page, "yaml"):
        given = yaml.safe_load(block.replace("DIGEST", "0" * 64).replace("...", pinned))
        if "callers" in given:
            wholes = [(Caller, each) for each in given["callers"]]
        elif "models" in given:
            base = merged(small_project.config.model_dump(mode="json"), given["defaults"])
            wholes = [(Config, merged(base, each)) for each in given["models"].values()]
        elif set(given) & {"roles", "accept", "sigstore"}:
            wholes = [(TrustFile, {"roles": {"gate": {"keys": ["gate.pub"]}}} | given)]
        elif set(given) & {"apiVersion", "resources"}:
            continue
        else:
            base = small_project.config.model_dump(mode="json", exclude={"profile", "training"} & set(given))
            wholes = [(Config, merged(base, given))]
        for model, whole in wholes:
            assert isinstance(parse_settings(json.dumps(whole, default=str).encode(), page.name, model), model)


def test_from_a_table_to_a_replayed_verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header, *rows = table_rows()
    write_csv(Path("adult.csv"), [[*header[:-1], "income"], *rows])
    steps = commands(blocks("docs/projects.md", "sh")[0])
    assert commands(blocks("README.md", "sh")[1]) == [step for step in steps if step[0] != "plan"]
    follow("docs/projects.md", exits=JUDGED)
    assert json.loads(Path("income/first/verdict.json").read_text())["status"] in ("pass", "fail")
    assert follow("docs/replay.md", exits=JUDGED)[0].startswith("IDENTICAL")
    follow("docs/data.md")
    assert Path("rare.csv").exists()


def test_what_is_done_with_a_pass(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished.project.folder, tmp_path / "here", ignore=lambda *_: ["registry"]))
    shutil.copytree(finished.out, "out")
    digest = finished.verdict.candidate_model_sha256
    assert (
        "churn"
        in follow("docs/registries.md", **{"mlflow+https://mlflow.example": "registry", "income@3": f"churn@{digest}"})[
            1
        ]
    )

    with pytest.raises(privreg.PrivregError, match="is a run's folder"):
        privreg.evaluate("out", trust="trust.yaml", key="keys/gate.key", out="again")

    shutil.copytree("out", "first")
    exec(blocks("docs/own-models.md", "python")[1], found := {"privreg": privreg, "rows": pandas.read_csv("churn.csv")})
    assert found["model"].classes == ["No", "Yes"]

    shutil.copy("keys/gate.pub", ".")
    shutil.copy(finished.model, "model.safetensors")
    _, *arguments = shlex.split(blocks("docs/reports.md", "sh")[1].replace("\\\n", ""))
    subprocess.run([program("cosign"), *arguments], check=True)


def test_a_teams_own_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("digits.npz", **dict(zip("xy", pictures(), strict=True)))
    Path("digits").mkdir()
    Path("digits/nets.py").write_text(blocks("docs/own-models.md", "python")[0])
    follow("docs/own-models.md", exits=JUDGED)
    assert json.loads(Path("digits/first/verdict.json").read_text())["status"] in ("pass", "fail")


@pytest.mark.parametrize("block", range(3), ids=["plain", "Lightning", "Hugging Face"])
def test_a_teams_own_loop(block, tmp_path):
    data, glue = write_csv(tmp_path / "churn.csv", table_rows(900)), GLUE + blocks("docs/own-loop.md", "python")[block]
    project = start(tmp_path, glue, data=data, label="churn", model="glue:plain")
    curve = trainer_of(project, loop="glue:train", epochs=6, learning_rate=0.02).train().learning
    assert curve[-1].train_loss < curve[0].train_loss


def test_the_components_in_a_teams_own_pipeline(project, monkeypatch):
    monkeypatch.chdir(project.folder.parent)
    cluster = yaml.safe_load(blocks("docs/clusters.md", "yaml")[0].replace("DIGEST", "0" * 64))
    (home := project.folder.rename("income")).joinpath("privreg.yaml").write_text(
        changed(project, **cluster).config.model_dump_json()
    )
    (script := home / "release.py").write_text(blocks("docs/pipeline.md", "python")[0])
    runpy.run_path(str(script))
    assert "evaluate-evidence" in Path("release.yaml").read_text()
