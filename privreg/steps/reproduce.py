"""The part of a replay that compares and signs. No model's code runs here.

run = open_run("out", Path("out/evidence"), trust)
entry = sign_reproduction(compare(run, trust, remeasured), replayer(trust, key))
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from privreg import storage
from privreg.contracts.document import SIDES, parse
from privreg.contracts.replay import ReplayRecord
from privreg.contracts.reproduction import Digests, Figure, Finding, Reproduction
from privreg.contracts.verdict import Decided, Findings
from privreg.errors import InputError, InsufficientDataError
from privreg.evaluation.decision import decide, failed_gates
from privreg.evaluation.evidence import Evidence
from privreg.registry.base import Entry
from privreg.signing.content import Content
from privreg.signing.signer import Signer
from privreg.signing.trust import Signed, Trust
from privreg.steps import tolerance
from privreg.steps.evaluate import decided, now
from privreg.steps.evidence import VerifiedFiles, parse_evidence, verify_files
from privreg.steps.verify import open_verdict

# A replayer's trust file and clock are its own, and only a registry knows the attempt's number.
_NOT_FROM_EVIDENCE = {"evaluated_at", "self_attested", "attempt"}


@dataclass(frozen=True)
class Run:
    """A trusted verdict, and the very evidence that it names."""

    verdict: Decided
    signed: Signed
    files: VerifiedFiles
    evidence: Evidence


def open_run(verdict: storage.PathLike, evidence: storage.Location, trust: Trust) -> Run:
    """A wrong or damaged folder is an error here, so that it can never be signed as a failed replay."""
    document, signed = open_verdict(verdict, trust)
    if not isinstance(document, Decided):
        raise InputError(f"the verdict is {document.status}, so it has no figures to reproduce")
    files = verify_files(evidence, trust.as_of(document.evaluated_at))
    if other := [name for name, value in files.digests().items() if getattr(document, name) != value]:
        raise InputError(f"the evidence is not what this verdict was made from ({', '.join(other)})")
    return Run(document, signed, files, parse_evidence(files))


@dataclass
class _Comparison:
    run: Run
    problems: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    digests: dict[str, Digests] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)

    def _note(self, group: str, figures: dict[str, Figure]) -> None:
        for name, figure in figures.items():
            self.figures[f"{group}.{name}"] = figure
            if not figure.close:
                self.problems.append(
                    f"{group}.{name}: is {figure.replayed:.4f} in the replay and {figure.original:.4f} in the run, "
                    f"more than {figure.tolerance:.4f} apart"
                )

    def _gates(self, group: str, findings: Findings, *, same_scores: bool = False) -> None:
        failures, verdict = failed_gates(findings.gates), self.run.verdict
        if bool(failures) != bool(verdict.failures):
            outcome = f"fails {', '.join(failures)}" if failures else "passes"
            self.problems.append(f"{group}: {outcome}, and the verdict is {verdict.status}")
        self._note(group, tolerance.gate_figures(verdict, findings, same_scores=same_scores))

    def recompute(self, trust: Trust) -> bool:
        """Judge the signed scores again, and say whether that gives the very same verdict."""
        verdict = self.run.verdict
        again = decided(self.run.files, self.run.evidence, trust, at=verdict.evaluated_at)
        # An earlier release's verdict lacks the fields that were added since.
        names = (verdict.model_fields_set | {"replay_required", "max_attempts"}) - _NOT_FROM_EVIDENCE
        other = {name for name in names if getattr(verdict, name) != getattr(again, name)}
        if {name: gate.limit for name, gate in verdict.gates.items()} != {n: g.limit for n, g in again.gates.items()}:
            self.problems.append("evidence: the verdict's limits are not the policy's")
        if terms := other - {*Findings.model_fields, "status"}:
            self.problems.append(f"evidence: gives a verdict that differs in {', '.join(sorted(terms))}")
        self._gates("evidence", again, same_scores=True)
        return not other

    def _files(self, folder: Path, group: str) -> VerifiedFiles:
        """The run's files, with all that its scoring and utility tasks made replaced by the replay's."""
        signed = dict(self.run.files.signed)
        for name, file in self.run.files.signed.items():
            if file.role in ("scorer", "utility_evaluator"):
                signed[name] = replace(file, content=Content.kept(folder / f"{group}.{name}"))
        models = {side: _record(signed, side).model_sha256 for side in SIDES}
        return replace(self.run.files, signed=signed, models=models)

    def _judged(self, group: str, files: VerifiedFiles) -> Evidence | None:
        try:
            evidence = parse_evidence(files)
            self._gates(group, decide(evidence))
        except InsufficientDataError as error:
            self.problems += [f"{group}: {problem}" for problem in error.problems]
            return None
        before, again = (each.models["candidate"].scores for each in (self.run.evidence, evidence))
        if before.ids.equals(again.ids) and np.array_equal(before.is_member, again.is_member):
            return evidence
        self.problems.append(f"{group}: the run's scores are for other records or other members than the split's")
        return None

    def _note_differences(self, files: VerifiedFiles, build: str) -> None:
        found = set() if build == self.run.evidence.policy.score_evaluator_image_sha256 else {"build"}
        for side in SIDES:
            before, again = (_record(each.signed, side).environment for each in (self.run.files, files))
            found |= {name for name in before | again if before.get(name) != again.get(name)}
        if _record(files.signed, "candidate").config.privacy:
            found.add("secret randomness")
        self.differences = sorted(found)

    def retrained(self, folder: Path) -> bool:
        """Compare with what `remeasure` made, and say whether every digest is the same."""
        files, original = self._files(folder, "retrained"), self.run.files
        self._note_differences(files, storage.read(folder / "build").decode())
        for side in SIDES:
            self.digests[f"{side}_model"] = Digests(original=original.models[side], replayed=files.models[side])
        for name in ("utility.json", *(f"{side}_{kind}" for side in SIDES for kind in ("scores.csv", "attack.json"))):
            self.digests[name] = Digests(original=original.signed[name].sha256, replayed=files.signed[name].sha256)
        if not (other := [name for name, digests in self.digests.items() if not digests.same]):
            return True
        if not self.differences:
            self.problems.append(f"the build and hardware are the run's, and yet these differ: {', '.join(other)}")

        # The run's own tasks say what its hardware was, so what follows must hold up against a lie about that.
        shipped = retrained = self._judged("retrained", files)
        if files.models != original.models:
            rescored = replace(self._files(folder, "shipped"), models=original.models)
            shipped = self._judged("shipped", rescored)
        if shipped and retrained:
            self._note("shipped", tolerance.utility_figures(self.run.evidence.utility, shipped.utility))
            for side in SIDES:
                signed, measured, honest = (
                    each.models[side].scores for each in (self.run.evidence, shipped, retrained)
                )
                self._note("shipped", {f"{side}_loss_error": tolerance.loss_error(signed, measured)})
                self._note("retrained", {f"{side}_membership_fit": tolerance.membership_fit(measured, honest)})
        return False


def _record(signed: dict[str, Signed], side: str) -> ReplayRecord:
    return parse(signed[name := f"{side}_replay.json"].data, name, ReplayRecord)


def compare(run: Run, trust: Trust, remeasured: Path | None) -> Reproduction:
    """With no `remeasured` folder, only the verdict is recomputed."""
    comparison = _Comparison(run)
    same = [comparison.recompute(trust), remeasured is None or comparison.retrained(remeasured)]
    finding: Finding = "not_reproduced" if comparison.problems else "identical" if all(same) else "within_tolerance"
    return Reproduction(
        schema_version="privreg.reproduction.v1",
        verdict_sha256=run.signed.sha256,
        candidate_model_sha256=run.verdict.candidate_model_sha256,
        replayed_at=now(),
        self_attested=trust.self_attested,
        retrained=remeasured is not None,
        finding=finding,
        problems=comparison.problems,
        differences=comparison.differences,
        digests=comparison.digests,
        figures=comparison.figures,
    )


def sign_reproduction(found: Reproduction, signer: Signer) -> Entry:
    return Entry(data := found.to_bytes(), signer.sign(data))
