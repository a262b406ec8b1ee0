"""`--json`: on every command, one strict object on stdout and the same exit code."""

import json

import pytest
import typer
from signed_verdicts import Gate
from support import cli
from typer.testing import CliRunner

from privreg.cli.answers import Commands, answer
from privreg.cli.main import app


def walk(command, path=()):
    if not hasattr(command, "commands"):
        return [(path, command)]
    return [leaf for name, child in command.commands.items() for leaf in walk(child, (*path, name))]


def strict(text):
    found = json.loads(text, parse_constant=pytest.fail)
    assert isinstance(found, dict)
    return found


def asked(*arguments, code=0, application=app):
    done = CliRunner().invoke(application, [*map(str, arguments), "--json"])
    assert done.exit_code == code, done.output
    return strict(done.stdout)


def test_every_command_has_it_and_answers_a_wrong_command_line_with_it():
    commands = walk(typer.main.get_command(app))
    assert len(commands) > 20
    for path, command in commands:
        assert any("--json" in option.opts for option in command.params), f"{path}: make its group with Commands()"
        assert asked(*path, "--no-such-option", code=2)["error"]["type"] == "UsageError"


def test_other_output_goes_to_stderr_and_a_strange_error_is_not_quoted():
    group = Commands()

    @group.command()
    def noisy():
        print("chatter")
        answer(figure=float("nan"), name="<script>=1+1\x9b\udcff")
        raise ValueError("a row")

    done = CliRunner().invoke(group, ["--json"])
    error = {"type": "ValueError", "problems": ["unexpected ValueError"], "remedy": ""}
    assert strict(done.stdout) == {"figure": None, "name": "<script>=1+1\x9b\udcff", "error": error}
    assert done.stdout.isascii() and "chatter" in done.stderr
    assert CliRunner().invoke(group, []).stdout == "chatter\n"


@pytest.mark.parametrize(("status", "code"), [("pass", 0), ("fail", 3), ("insufficient_data", 4), ("error", 1)])
def test_verify_keeps_its_exit_codes(signers, tmp_path, status, code):
    gate = Gate(signers, tmp_path)
    done = cli("verify", gate.verdict(status), "--trust", gate.trust, "--model", gate.model, "--json")
    found = strict(done.stdout)
    assert (done.returncode, found["approved"], "error" in found) == (code, not code, bool(code))


def test_the_commands_on_verdicts_give_their_results(signers, evidence, tmp_path):
    out, trust, key = tmp_path / "out", ("--trust", signers.trust), ("--key", signers.key("gate"))
    model, registry = ("--model", evidence / "candidate_model.bin"), tmp_path / "registry"
    judged = asked("evaluate", evidence, *trust, *key, "--out", out)
    assert judged["verdict"] == json.loads((out / "verdict.json").read_text()) and judged["status"] == "pass"
    assert asked("evaluate", evidence, *trust, *key, "--out", out, code=1)["error"]["remedy"] == "Choose another --out."
    assert asked("verify", out, *trust, code=2)["error"]["type"] == "UsageError"
    recorded = asked("annotate", out, *trust, *model, "--registry", registry, "--name", "a")["model"]
    assert asked("models", registry) == {"models": [recorded]}
    assert asked("attest", out, *trust, *key, *model)["approved"] is True
    assert asked("diff", out, out, *trust)["changes"] == []
    assert asked("report", out, *trust, "--out", tmp_path)["paths"][0] == str(tmp_path / "report.html")
    private, _ = asked("keygen", "a", "--out", tmp_path)["paths"]
    assert asked("sign", out / "summary.md", "--key", private) == {"paths": [f"{out}/summary.md.sigstore.json"]}


def test_the_commands_on_projects_give_their_results(project, tmp_path):
    made = asked("init", tmp_path / "new", "--data", project.folder / "churn.csv", "--label", "churn")
    assert made["settings"]["data"]["label"] == "churn"
    assert asked("plan", project.folder)["plan"]["references"] == 8
    assert "nothing was signed" in asked("approve", project.folder, code=1)["error"]["problems"]
    assert asked("approve", project.folder, "--yes")["path"].startswith(str(project.folder))
    assert asked("components", "--out", tmp_path / "yaml")["placeholder_images"] is True
