"""The benchmarks keep up with the code that they time."""

import importlib
import inspect

import pytest
from all import PARTS
from audits import write_audit

import privreg


@pytest.mark.parametrize("name", PARTS)
def test_each_part_takes_its_options(name):
    function, whole, quick = PARTS[name]
    module, function = function.split(".")
    if name == "bootstrap":
        pytest.importorskip("rapidstats")
    assert set(whole | quick) <= set(inspect.signature(getattr(importlib.import_module(module), function)).parameters)


def test_the_benchmarks_evidence_is_judged(tmp_path):
    write_audit(tmp_path, rows=4000, resamples=1000)
    given = {"trust": tmp_path / "trust.yaml", "key": tmp_path / "gate.key", "out": tmp_path / "out"}
    assert privreg.evaluate(tmp_path / "evidence", **given).status in ("pass", "fail")
