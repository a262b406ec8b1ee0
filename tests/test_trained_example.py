"""examples/sklearn_predictions, by its README's own commands."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

from support import REPOSITORY
from typer.testing import CliRunner

from privreg.cli.main import app
from privreg.storage import file_sha256

EXAMPLE = REPOSITORY / "examples/sklearn_predictions"


def test_the_readme_leads_to_a_counted_verdict(tmp_path, monkeypatch):
    assert len([line for line in (EXAMPLE / "train.py").read_text().splitlines() if line]) < 30
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "example"))
    script = re.search(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.DOTALL)[1]
    for program, *arguments in map(shlex.split, script.replace("\\\n", "").splitlines()):
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        else:
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert done.exit_code in ((0, 3) if arguments[0] == "evaluate" else (0,)), done.output
    result = tmp_path / "example/result"
    verdict = json.loads((result / "verdict.json").read_text())
    assert verdict["candidate_model_sha256"] == file_sha256(tmp_path / "example/candidate.joblib")
    assert (verdict["replay_records_verified"], verdict["attack_plan"]["references"]) == (False, 8)
    assert verdict["comparison"]["finding"] == "leaks_less" and verdict["comparison"]["baseline_auc"] > 0.8
    for page in ("summary.md", "report.html"):
        assert "nobody checked how this pair was trained" in (result / page).read_text()
    assert json.loads(CliRunner().invoke(app, ["models", "gate/registry", "--json"]).stdout)["models"]
