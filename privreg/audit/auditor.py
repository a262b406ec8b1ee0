"""The audit, from recording to report.

report = run(program, data, epsilon=1.0, delta=1e-6)
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from privreg.audit import neighbouring
from privreg.audit.marks import ORDERS, Gaussian, Primitive, Sampler, resolve
from privreg.audit.movement import ROUNDING, Call, Movement
from privreg.audit.neighbouring import Neighbour, Relation
from privreg.audit.report import Finding, Report
from privreg.audit.tape import Program, Recording
from privreg.audit.values import digest, layout, leaves, shifted, to_array
from privreg.errors import InputError

if TYPE_CHECKING:
    from privreg.audit.accounting import Loss


def _declared_loss(call: Call) -> Loss | Finding:
    from privreg.audit.accounting import GaussianLoss, LaplaceLoss
    from privreg.audit.declared import noise_problem

    noise, event = call.mark.noise, call.event
    assert noise is not None
    scale = resolve(noise.scale, event.parameters)
    if not 0 < scale < math.inf:
        return Finding("noise", event.where, "declares no positive, finite noise")
    if problem := noise_problem(call.mark.given(event.parameters), event.value, noise, scale):
        return Finding("noise", event.where, problem)
    kind, order = (GaussianLoss, 2) if isinstance(noise, Gaussian) else (LaplaceLoss, 1)
    # A bound in a weaker norm than the noise needs allows every entry to move at once.
    widening = call.input.size ** max(0.0, 1 / order - 1 / ORDERS[call.mark.norm])
    return kind(call.sensitivity * widening / scale, call.rate)


def _sampled_loss(call: Call, samples: int) -> Loss | Finding:
    from privreg.audit.accounting import GaussianLoss, SampledLoss
    from privreg.audit.declared import gaussian_scale
    from privreg.audit.estimate import output_distributions

    event = call.event
    if call.shift is None:
        return Finding("untested", event.where, "is untrusted, and no neighbour moved its input")
    # Real numbers are moved by the whole declared sensitivity; integers only as far as a neighbour moved them.
    real = all(to_array(leaf).dtype.kind == "f" for leaf in leaves(event.value))
    stretch = call.sensitivity / call.farthest if real else 1.0
    pair = [event.value, shifted(event.value, call.shift * stretch)]
    without, present = pair[::-1] if call.removed else pair
    release = call.mark.given(event.parameters)
    found = output_distributions(release, without, present, samples)
    if found is None:
        return Finding("noise", event.where, "gives outputs that always tell two neighbours apart")
    scale = gaussian_scale(release, event.value)
    fitted = GaussianLoss(float(np.linalg.norm(call.shift)) * stretch / scale, call.rate) if scale else None
    return SampledLoss(*found, call.rate, fitted)


def _sampler_findings(recording: Recording) -> Iterable[Finding]:
    from privreg.audit.declared import sampler_problem

    for event in {(event.where, *event.public.values()): event for event in recording.events}.values():
        if isinstance(event.mark, Sampler):
            rate = resolve(event.mark.rate, event.parameters)
            if problem := sampler_problem(event.mark.given(event.parameters), rate):
                yield Finding("noise", event.where, problem)


def _seeded_findings(first: Recording, second: Recording) -> Iterable[Finding]:
    """Continuous noise never comes out the same twice, unless the program seeds it."""
    for i, (one, other) in enumerate(zip(first.events, second.events, strict=False)):
        declared = isinstance(one.mark, Primitive) and one.mark.noise and first.inputs[i].size
        if declared and digest(one.output) == digest(other.output):
            yield Finding("noise", one.where, "draws the same noise in every run")


def _losses(calls: Iterable[Call], samples: int) -> list[tuple[Loss | Finding, int]]:
    """The loss of each distinct call, and how often it was made."""
    alike: dict[object, list[Call]] = defaultdict(list)
    for call in calls:
        if call.input.size:
            alike[call.mark, call.rate, layout(call.event.value), *call.event.public.values()].append(call)
    worst = [(max(group, key=lambda call: call.farthest), len(group)) for group in alike.values()]
    return [(_declared_loss(call) if call.mark.noise else _sampled_loss(call, samples), n) for call, n in worst]


def _replay_all(movement: Movement, data: Any, neighbours: Iterable[Neighbour]) -> int:
    if not movement.calls:
        movement.findings.append(Finding("untested", "the program", "called no function marked as a primitive"))
        return 0
    movement.repeat(data)
    if movement.findings:
        return 0
    count = 0
    for neighbour in neighbours:
        movement.visit(neighbour)
        count += 1
    if not movement.findings and not any(call.farthest for call in movement.calls.values()):
        movement.findings.append(Finding("untested", "the program", "gave its primitives inputs that never moved"))
    return count


def run(
    program: Program,
    data: Any,
    *,
    epsilon: float,
    delta: float = 0.0,
    relation: Relation = "add_remove",
    neighbours: Iterable[Neighbour] | None = None,
    samples: int = 100_000,
    repeats: int | Fraction = 1,
) -> Report:
    """Audit the claim that `program(data)`, run `repeats` times, is (epsilon, delta)-differentially private.

    `program` returns everything that it releases. `samples` is how often an untrusted primitive runs on each input.
    """
    from privreg.audit.accounting import compose

    if not (0 < epsilon < math.inf and 0 <= delta < 1):
        raise InputError("epsilon must be positive and finite, and delta at least 0 and below 1")
    if relation not in get_args(Relation):
        raise InputError(f"relation must be one of {', '.join(get_args(Relation))}")
    if not (samples >= 10_000 and repeats >= 1):
        raise InputError("samples must be at least 10,000, and repeats at least 1")
    recording = Recording(program, data)
    seeded = list(_seeded_findings(recording, Recording(program, data)))
    movement = Movement(recording, relation)
    with np.errstate(all="ignore"):
        tried = _replay_all(
            movement, data, neighbouring.neighbours(data, relation) if neighbours is None else neighbours
        )
    findings = [*recording.findings, *seeded, *movement.findings, *_sampler_findings(recording)]
    calls = movement.calls.values()
    losses = [] if findings else _losses(calls, samples)
    findings += [loss for loss, _ in losses if isinstance(loss, Finding)]
    spent = math.inf
    if not findings:
        repeated = [(loss, math.ceil(n * repeats)) for loss, n in losses if not isinstance(loss, Finding)]
        spent = compose(repeated, delta, epsilon)
        if not spent <= epsilon * (1 + ROUNDING):
            problem = f"spends epsilon {spent:.4g} at delta {delta:g}, but claims {epsilon:g}"
            if any(call.only_sampled is False for call in calls):
                problem += "; sampling earned nothing where a record outside the sample moved the input"
            findings.append(Finding("budget", "the program", problem))
    distinct: dict[object, Finding] = {}
    for finding in findings:
        distinct.setdefault((finding.kind, finding.where, finding.problem), finding)
    sampled = any(call.mark.noise is None for call in calls)
    return Report(tuple(distinct.values()), spent, epsilon, delta, sampled, len(calls), tried)
