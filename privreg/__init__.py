"""privreg, the privacy release gate for PyTorch models.

    import privreg

    privreg.init("income", data="adult.csv", label="income")
    privreg.approve("income")
    verdict = privreg.run("income", out="income/first")

Each name is imported on first use, so that verifying a verdict never waits for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from privreg.errors import PrivregError as PrivregError
    from privreg.project.approve import approve as approve
    from privreg.project.compile import compile as compile
    from privreg.project.compile import export_components as export_components
    from privreg.project.demo import demo as demo
    from privreg.project.elsewhere import reference_rows as reference_rows
    from privreg.project.fleet import Fleet as Fleet
    from privreg.project.init import init as init
    from privreg.project.ledger import trained_on as trained_on
    from privreg.project.measure import audit_model as audit_model
    from privreg.project.plan import plan as plan
    from privreg.project.replay import replay as replay
    from privreg.project.run import run as run
    from privreg.project.score import score as score
    from privreg.project.script import open_loop as open_loop
    from privreg.project.search import search as search
    from privreg.project.submit import status as status
    from privreg.project.submit import submit as submit
    from privreg.project.survey import survey as survey
    from privreg.registry import models as models
    from privreg.signing.keys import keygen as keygen
    from privreg.signing.signer import sign as sign
    from privreg.steps.annotate import annotate as annotate
    from privreg.steps.attest import attest as attest
    from privreg.steps.evaluate import evaluate as evaluate
    from privreg.steps.load import load_model as load_model
    from privreg.steps.reports import diff as diff
    from privreg.steps.reports import fleet_report as fleet_report
    from privreg.steps.reports import write_report as write_report
    from privreg.steps.verify import verify as verify

_HOMES = {
    "Fleet": "project.fleet",
    "PrivregError": "errors",
    "annotate": "steps.annotate",
    "approve": "project.approve",
    "attest": "steps.attest",
    "audit_model": "project.measure",
    "compile": "project.compile",
    "demo": "project.demo",
    "diff": "steps.reports",
    "evaluate": "steps.evaluate",
    "export_components": "project.compile",
    "fleet_report": "steps.reports",
    "init": "project.init",
    "keygen": "signing.keys",
    "load_model": "steps.load",
    "models": "registry",
    "open_loop": "project.script",
    "plan": "project.plan",
    "reference_rows": "project.elsewhere",
    "replay": "project.replay",
    "run": "project.run",
    "score": "project.score",
    "search": "project.search",
    "sign": "signing.signer",
    "status": "project.submit",
    "submit": "project.submit",
    "survey": "project.survey",
    "trained_on": "project.ledger",
    "verify": "steps.verify",
    "write_report": "steps.reports",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'privreg' has no attribute {name!r}")
    return getattr(importlib.import_module(f"privreg.{_HOMES[name]}"), name)
