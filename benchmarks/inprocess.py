"""The pipeline's steps called one after another in this process, for studies and tests that need many runs."""

from pathlib import Path

import privreg
from privreg.contracts.document import SIDES
from privreg.project.config import Config, Project
from privreg.project.draft import draft_approval
from privreg.signing.trust import load_trust
from privreg.steps import train
from privreg.steps.approval import verify_approval
from privreg.steps.evaluate import assemble_evidence
from privreg.steps.prepare import prepare_data
from privreg.steps.score import score
from privreg.steps.sign import sign_evidence
from privreg.steps.utility import compare_utility
from privreg.storage import file_sha256


def changed(project, **sections):
    """The project with some settings replaced. A dict is merged into its section."""
    settings = project.config.model_dump()
    for name, value in sections.items():
        settings[name] = (settings[name] or {}) | value if isinstance(value, dict) else value
    return Project(project.folder, Config.model_validate(settings))


def run_steps(project, out, cache=""):
    """Approve and run. Leaves `out/evidence`, `out/verdict.json` and each step's folder."""
    out, folder, trust_file = Path(out), privreg.approve(project), project.path(project.config.trust)
    trust = load_trust(trust_file)
    approval = verify_approval(folder, trust, file_sha256(folder / "policy.json"))
    dataset, signed = out / "dataset", out / "signed"
    draft, device = draft_approval(project), project.config.device
    prepare_data(approval, draft.data(), dataset)
    for side in SIDES:
        references, scores = out / f"{side}_references", out / f"{side}_scores"
        train.train(approval, side, dataset, device, out / side, cache)
        train.references(approval, side, dataset, device, references, cache=cache)
        score(approval, side, dataset, out / side, [references], device, scores, out / "private")
        sign_evidence(scores, "scorer", trust, project.key("scorer"), signed)
    compare_utility(approval, dataset, {side: out / side for side in SIDES}, device, out / "utility")
    sign_evidence(out / "utility", "utility_evaluator", trust, project.key("utility_evaluator"), signed)
    assemble_evidence(folder, [signed], [out / side for side in SIDES], out / "evidence")
    return privreg.evaluate(out / "evidence", trust=trust_file, key=project.key("gate"), out=out)
