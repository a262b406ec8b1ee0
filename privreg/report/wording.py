"""A verdict in plain words: one sentence on what it means, and what to try next."""

from privreg.contracts.outputs import FULL_OUTPUTS, OutputPolicy
from privreg.contracts.verdict import Decided, Errored, Verdict
from privreg.report.gates import gates_of

GATE_COLUMNS = ["gate", "figure", "bound", "limit", "result", "worst attacker"]
SELF_ATTESTED = "Self-attested: one party held every key, so no signer checked another."
SCOPE = "A pass covers query access to this very file, under these attacks. It is not a formal guarantee."
TRAINED_ELSEWHERE = (
    "Trained elsewhere: nobody checked how this pair was trained, on which rows, or that it differs in one thing only. "
    "That the attacked outputs are these files' own, at full precision, rests on the scorer's word."
)
NO_REFERENCES = "No reference models were used, so this audit misses much of what LiRA would find."
NO_FEATURES = "The data had no features, so nobody checked for duplicates or a shift between members and non-members."
NO_PROOF = "Anyone can edit this. The proof is the signed verdict:"
VERIFY = "privreg verify verdict.json --trust trust.yaml --model MODEL"

_FIXES = {
    "SignatureError": "Have each file named above signed by its role's holder, with a key that the trust file lists.",
    "DocumentError": "Correct the fields named above, and sign that file again.",
    "PolicyError": "Have the owners approve a new policy.",
    "InputError": "Put right the files named above. Each signed file needs its `.sigstore.json` beside it.",
    "ImportError": "Install privreg again, with its dependencies, where the gate runs.",
}
_FIXES["ModuleNotFoundError"] = _FIXES["ImportError"]


def printable(text: object) -> str:
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in str(text))


def status(word: str) -> str:
    return word.replace("_", " ").upper()


def moment(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"


def attacker(name: str | None) -> str:
    return (name or "").removeprefix("threshold:")


def profile(verdict: Decided) -> str:
    if verdict.mechanism == "declared":
        return "declared, not checked" + (f": {verdict.description}" if verdict.description else "")
    if claim := verdict.differential_privacy:
        return f"DP-SGD, epsilon {claim.epsilon:g}, delta {claim.delta:g}"
    strength = "" if verdict.strength is None else f" at {verdict.strength:g}"
    return f"{verdict.mechanism}{strength}" if verdict.mechanism else "not recorded"


def exposure(outputs: OutputPolicy | None) -> str:
    return str(outputs or FULL_OUTPUTS)


def attempt(verdict: Decided) -> str:
    allowed = f" of {verdict.max_attempts} allowed" if verdict.max_attempts else ""
    return f"{verdict.attempt}{allowed}" if verdict.attempt else "not counted"


def facts(verdict: Decided) -> dict[str, str]:
    """What was judged, and on what terms."""
    plan, counts = verdict.attack_plan, verdict.sample_counts
    references = f", {plan.references} reference models a side" if plan else ""
    return {
        "Change": profile(verdict),
        "Exposure": exposure(verdict.outputs),
        "Attack": f"{len(verdict.attackers)} attackers{references}",
        "Tested on": f"{counts.test_member:,} members, {counts.test_nonmember:,} non-members",
        "Attempt": attempt(verdict),
        "Policy": f"version {verdict.policy_version}" + (f", expires {verdict.expires_on}" * bool(verdict.expires_on)),
    }


def gate_rows(verdict: Decided) -> list[list[str]]:
    return [
        [gate.title, gate.figure_text, gate.bound_text, gate.limit_text, gate.result, attacker(gate.gate.attacker)]
        for gate in gates_of(verdict)
    ]


def sentence(verdict: Verdict) -> str:
    if not isinstance(verdict, Decided):
        lead = "could not be checked" if verdict.status == "error" else "does not support a comparison"
        return f"The evidence {lead}, so the model is not approved."
    comparison = verdict.comparison
    aucs = f"(best attack AUC {comparison.candidate_auc:.3f} against {comparison.baseline_auc:.3f})"
    finding = {
        "leaks_less": "The candidate leaks less than its baseline",
        "leaks_more": "The candidate leaks more than its baseline",
        "no_clear_difference": "The candidate's leakage is not clearly different from its baseline's",
    }[comparison.finding]
    missed = ", ".join(gate.title for gate in gates_of(verdict) if not gate.gate.passed)
    outcome = f"fails on {missed}" if missed else "meets every limit"
    already = "; the baseline was already within limits" if comparison.baseline_within_limits else ""
    small = verdict.slices.too_small if verdict.slices and verdict.status == "pass" else 0
    unbounded = f"; {small} of its slices had too few rows to be cleared" if small else ""
    return f"{finding} {aucs} and it {outcome}{already}{unbounded}."


def next_steps(verdict: Verdict) -> list[str]:
    """These quote nothing of the user's, so they may hold `code`."""
    again = "Run the gate again, into a new folder: a verdict is never overwritten."
    if isinstance(verdict, Errored):
        return [_FIXES.get(verdict.error_class, "Check the gate's memory, disk and installed packages."), again]
    if not isinstance(verdict, Decided):
        return [
            "Fix each cause named above. If rows are too few, `privreg plan` says how many the policy needs.",
            again,
        ]
    if verdict.status == "pass":
        how = "Serve it with `privreg serve`, or run `privreg verify --restricted-outputs`"
        return [f"{how if verdict.outputs else 'Run `privreg verify`'} on the very file that you deploy."]
    failed = {name: verdict.gates[name] for name in verdict.failures}
    utility = [name for name in failed if name.startswith("utility")]
    privacy = [name for name in failed if name not in utility]
    steps = []
    if any(gate.attacker == "threshold:vocabulary" for gate in failed.values()):
        steps.append("Rare categories give members away, whatever the profile. Ignore or coarsen those columns.")
    elif failed.keys() & {"dp_audit", "empirical_epsilon"}:
        steps.append("No epsilon can be claimed. See `privacy_audit` in candidate_replay.json, and the preprocessing.")
    elif verdict.mechanism == "dp_sgd":
        steps.append(
            "Try a lower profile.epsilon." if privacy else "Try another profile.clipping_norm, or larger batches."
        )
    elif verdict.mechanism == "declared":
        aim = (
            "leaks less and keeps its utility" if privacy and utility else "leaks less" if privacy else "is more useful"
        )
        steps.append(f"Train a candidate that {aim}, and run `privreg score` on it.")
    elif verdict.mechanism == "none" and privacy:
        gain = privacy == ["privacy_improvement"]
        steps.append(f"These outputs {'show no clear gain' if gain else 'still leak'}. Add a mechanism.")
    elif verdict.comparison.finding == "leaks_more":
        other = "a different strength" if verdict.mechanism == "input_noise" else "input_noise"
        steps.append(f"This change makes leakage worse. Try {other} instead.")
    elif privacy == ["train_validation_gap"] and not utility:
        steps.append("The model overfits. Try fewer epochs, a smaller model or more data.")
    elif privacy and utility:
        steps.append("Strength alone cannot fix both. Try fewer epochs, a smaller model or more data.")
    elif privacy:
        steps.append("Try a higher profile.strength, fewer epochs or a smaller model.")
    elif "utility_floor" in utility and len(utility) == 1:
        steps.append("Neither model is useful enough. Improve the features or the training settings first.")
    else:
        steps.append("Try a lower profile.strength, or more epochs.")
    if verdict.mechanism not in (None, "declared", "dp_sgd"):
        steps.append("`privreg search` looks for a profile that passes, and costs no attempt.")
    if all(
        gate.figure is None or (gate.figure <= gate.limit if gate.direction == "at_most" else gate.figure >= gate.limit)
        for gate in failed.values()
    ):
        steps.append("Only bounds miss their limits, not figures. More held-out rows narrow them: see `privreg plan`.")
    return steps


def notes(verdict: Verdict) -> list[str]:
    """Findings that no gate shows, then the verdict's standing."""
    found = remarks(verdict) if isinstance(verdict, Decided) else []
    return found + cautions(verdict) + [SCOPE] * (verdict.status == "pass")


def cautions(verdict: Verdict) -> list[str]:
    """What a reader must know before relying on the status."""
    found = [SELF_ATTESTED] * verdict.self_attested
    if not isinstance(verdict, Decided):
        return found
    if verdict.mechanism == "declared":
        found.append(TRAINED_ELSEWHERE)
    if verdict.attack_plan and not verdict.attack_plan.features:
        found.append(NO_FEATURES)
    if (claim := verdict.differential_privacy) and claim.warning:
        found.append(f"{claim.warning.capitalize()}.")
    if verdict.replay_required and verdict.status == "pass":
        found.append("The policy requires an independent replay. Without one, this pass approves nothing.")
    if (outputs := exposure(verdict.outputs)) != exposure(None):
        found.append(f"The attacks saw limited outputs ({outputs}). The verdict does not cover fuller ones.")
    if (verdict.attempt or 1) > 1:
        found.append(f"This is attempt {attempt(verdict)} on this data split. Each is a chance to pass by luck.")
    return found


def remarks(verdict: Decided) -> list[str]:
    found = []
    if any(gate.figure is None for gate in verdict.gates.values()):
        found.append("n/a: too small a rate for these rows to resolve. Its bound still holds.")
    if gate := verdict.gates.get("worst_slice_auc"):
        found.append(f"Worst slice: {gate.slice}.")
    if variation := verdict.training_variation:
        found.append(
            f"Over {variation.pairs} pairs of reference models the improvement in AUC was {variation.mean:.3f}, "
            f"with a standard deviation of {variation.standard_deviation:.3f}."
        )
    elif verdict.attack_plan:
        found.append(NO_REFERENCES)
    else:
        found.append("This policy format has no attack record: no one checked the attack's strength or its ids.")
    if verdict.mechanism == "early_stopping" and (epochs := (verdict.learning or {}).get("candidate")):
        found.append(f"Early stopping kept epoch {epochs[-1].epoch}.")
    if claim := verdict.differential_privacy:
        found.append(
            f"Differential privacy: epsilon {claim.epsilon:g} at delta {claim.delta:g}, by the {claim.accountant} "
            f"accountant, covers {claim.covers}. It does not cover {', '.join(claim.does_not_cover)}."
        )
    if canaries := verdict.canaries:
        baseline, candidate = canaries.figures["baseline"], canaries.figures["candidate"]
        found.append(
            f"Canaries: attack AUC {candidate.auc:.3f} against the baseline's {baseline.auc:.3f}. They show that "
            f"the candidate's epsilon is at least {canaries.epsilon_at_least['candidate']:.2f}; "
            "it may be far higher, and this guarantees nothing."
        )
    return found
