"""The examples that train, run at a small size by the very commands in their READMEs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch
from support import unavailable

import privreg
from privreg.contracts.verdict import EXIT_CODES
from privreg.project.config import load_project

EXAMPLES = Path(__file__).parent.parent / "examples"


def run_example(name, folder, smaller):
    """`smaller` has, for each file, the sizes to replace. Returns the candidate, whether it passed or failed."""
    shutil.copytree(EXAMPLES / name, folder, dirs_exist_ok=True)
    assert len((folder / "glue.py").read_text().splitlines()) < 30
    for file, sizes in smaller.items():
        text = (folder / file).read_text()
        assert all(text.count(size) == 1 for size in sizes)
        for size, small in sizes.items():
            text = text.replace(size, small)
        (folder / file).write_text(text)
    programs = {"python": [sys.executable], "privreg": [sys.executable, "-m", "privreg"]}
    commands = re.search(r"```bash\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1].splitlines()
    for program, *arguments in map(shlex.split, commands):
        environment = os.environ | {"HF_HUB_OFFLINE": "1"}
        done = subprocess.run(
            [*programs[program], *arguments], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0 or (folder / "first/verdict.json").exists(), done.stderr
    status = json.loads((folder / "first/verdict.json").read_text())["status"]
    assert status in ("pass", "fail"), done.stdout
    assert done.returncode == EXIT_CODES[status], done.stderr
    print(done.stdout)
    return privreg.load_model(folder / "first/evidence/candidate_model.safetensors", run_code=True)


def test_fashion_cnn(tmp_path):
    if not Path("/usr/share/datasets/fashion-mnist").is_dir():
        unavailable("Debian's dataset-fashion-mnist is not installed")
    smaller = {"glue.py": {"12000": "1500"}, "settings.yaml": {"epochs: 10": "epochs: 4"}}
    model = run_example("fashion_cnn", tmp_path, smaller)
    images, labels = load_project(tmp_path).code().call("glue:dataset").tensors
    assert np.mean(np.array(model.predict(images.numpy())) == labels.numpy().astype(str)) > 0.5


def test_regression(tmp_path):
    smaller = {"settings.yaml": {"epochs: 30": "epochs: 8", "references: 8": "references: 0"}}
    model = run_example("regression", tmp_path, smaller)
    table = pandas.read_csv(tmp_path / "diabetes.csv")
    assert np.mean((model.predict(table) - table["target"]) ** 2) < 0.7 * table["target"].var()


def test_distilgpt2(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    if not hub.try_to_load_from_cache("distilbert/distilgpt2", "model.safetensors"):
        unavailable("distilbert/distilgpt2 has not been downloaded")
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    smaller = {"glue.py": {"6, 2000": "1, 600"}, "settings.yaml": {"tokens: 32": "tokens: 6", "epochs: 2": "epochs: 1"}}
    model = run_example("distilgpt2", tmp_path, smaller)
    inputs = {name: torch.from_numpy(values) for name, values in model.encode(["The for statement"]).items()}
    logits = model.module(**inputs).logits
    assert logits.shape == (1, 3, 50257)
    assert logits.isfinite().all()
