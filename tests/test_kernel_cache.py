"""Kernels that an image's build compiles are loaded by a user who can write nowhere but to /tmp, on any CPU."""

import json
import os
import re
import subprocess
import sys

import pytest
from llvmlite.binding import get_host_cpu_features
from support import REPOSITORY, program

from privreg.evaluation.kernel_cache import FOLDER_VARIABLE, LEVELS, level_of

WORK = """
import numpy as np
from privreg.evaluation.bootstrap import bootstrap
from privreg.evaluation.roc import Roc
rng = np.random.default_rng(0)
figures = np.ravel(bootstrap([Roc.of(rng.normal(size=999).round(2), rng.random(999) < 0.4)], iterations=70, seed=1))
"""
POD = f"""
import json, sys, numba
from privreg.evaluation import kernel_cache
host = kernel_cache.get_host_cpu_features()
kernel_cache.get_host_cpu_features = lambda: dict(host) | dict.fromkeys(sys.argv[1:], False)
{WORK}
from privreg.evaluation import kernels
stats = [each.stats for each in vars(kernels).values() if isinstance(each, numba.core.dispatcher.Dispatcher)]
loaded = [bool(each.cache_hits) and not each.cache_misses for each in stats]
print(json.dumps([numba.config.CPU_NAME, loaded, figures.tolist()]))
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Runs the Dockerfiles' own step."""
    for name in ("Dockerfile.eval", "Dockerfile.train"):
        text = (REPOSITORY / name).read_text()
        ((setting, module),) = re.findall(rf"^RUN ({FOLDER_VARIABLE}=/opt/privreg/\S+) \S+ -m (\S+)$", text, re.M)
        assert setting in text.rpartition("\nENV ")[2].split()
    folder = tmp_path_factory.mktemp("kernels")
    variables = os.environ | {FOLDER_VARIABLE: str(folder)}
    subprocess.run([sys.executable, "-m", module], cwd=REPOSITORY, env=variables, check=True)
    return folder


def in_a_pod(built, scratch, *lacking):
    sandbox = [program("bwrap"), "--unshare-user", "--uid", "65532", "--ro-bind", "/", "/", "--chdir", REPOSITORY]
    variables = {FOLDER_VARIABLE: str(built), "HOME": "/nonexistent"}
    if scratch:
        sandbox += ["--bind", scratch, scratch]
        variables["TMPDIR"] = str(scratch)
    done = subprocess.run([*sandbox, sys.executable, "-c", POD, *lacking], env=variables, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    level, loaded, figures = json.loads(done.stdout)
    exec(WORK, here := {})
    assert figures == here["figures"].tolist()
    return level, loaded


@pytest.mark.parametrize("lacking", [[], ["avx512f"], ["avx2"]], ids=["this CPU", "no AVX-512", "no AVX2"])
def test_nothing_is_compiled_in_a_read_only_image(built, tmp_path, lacking):
    expected = level_of(dict(get_host_cpu_features()) | dict.fromkeys(lacking, False))
    assert in_a_pod(built, tmp_path, *lacking) == (expected, [True] * 4)
    assert not list(tmp_path.iterdir())


def test_with_nowhere_to_write_the_kernels_are_compiled_in_memory(built):
    assert in_a_pod(built, None) == (None, [False] * 4)


def test_a_level_needs_every_one_of_its_features():
    everything = dict.fromkeys(LEVELS["x86-64-v4"], True)
    found = [level_of(everything | {name: False}) for name in ("other", "avx512vl", "fma", "popcnt")]
    assert found == ["x86-64-v4", "x86-64-v3", "generic", "generic"]
    if "avx2" in (host := get_host_cpu_features()):
        assert set(everything) <= set(host)
