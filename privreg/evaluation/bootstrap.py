"""The control's paired, stratified bootstrap of AUC and advantage, on its exact random stream.

A resample is a count for each row, so no score is sorted twice. Resamples are swept `LANES` at a time,
side by side, which the compiler turns into vector instructions. Working memory is `2 * LANES` bytes a
row, and four more for each curve, however many resamples there are.

    auc, advantage = bootstrap([baseline, candidate], iterations=2000, seed=11)
    lower, upper = interval(auc[0] - auc[1], level=0.95)
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from privreg.contracts.policy import tail_of
from privreg.evaluation import kernels
from privreg.evaluation.kernels import LANES as LANES
from privreg.evaluation.kernels import STRIDE, Counts, Walk
from privreg.evaluation.roc import Floats, Mask, Roc
from privreg.evaluation.threads import workers

_WORDS = 1 << 15
_CACHE_LINE = 64


def walk_of(roc: Roc) -> Walk:
    """For each row in score order: four times its place among the counts, 2 for a member, and 1 at the end of a tie.

    Within a tie non-members come first, so that the walk never rises above the curve. Its padding has a count of zero.
    """
    is_member, rows = roc.is_member, len(roc.is_member)
    members_so_far = np.cumsum(is_member, dtype=np.int32)
    place = np.where(
        is_member, members_so_far + (roc.non_members - 1), np.arange(rows, dtype=np.int32) - members_so_far
    )
    steps = (4 * place.astype(np.uint32) + 2 * is_member.astype(np.uint32))[roc.order]
    walk = np.full(-(-rows // STRIDE) * STRIDE, 4 * rows, np.uint32)
    if len(roc.tp) <= rows:
        ranked = is_member[roc.order]
        for side, own, passed in ((~ranked, roc.fp, roc.tp[:-1]), (ranked, roc.tp, roc.fp[1:])):
            walk[np.arange(own[-1]) + np.repeat(passed, np.diff(own))] = steps[side]
    else:
        walk[:rows] = steps
    walk[(roc.tp + roc.fp)[1:] - 1] += 1
    return walk


def _aligned(rows: int, columns: int) -> NDArray[np.uint8]:
    """Zeros that start on a cache line, so that a row of `LANES` counts is fetched at once."""
    memory = np.zeros(rows * columns + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][: rows * columns].reshape(rows, columns)


def _draw(by_lane: Counts, non_members: int, members: int, iterations: int, seed: int) -> Iterator[None]:
    """Each `next` fills the lanes with further resamples."""
    stream = np.random.default_rng(seed).bit_generator
    words = np.empty(0, np.uint32)
    for start in range(0, iterations, LANES):
        for lane in by_lane[: iterations - start]:
            lane.fill(0)
            for counts in (lane[:non_members], lane[non_members : non_members + members]):
                wanted = len(counts)
                while wanted:
                    if not len(words):
                        words = stream.random_raw(_WORDS).view(np.uint32)
                    used, wanted = kernels.tally(words, counts, wanted)
                    words = words[used:]
        yield


def resample(walks: Sequence[Walk], is_member: Mask, *, iterations: int, seed: int) -> tuple[Floats, Floats]:
    """Each walk's AUC and advantage in each resample. All rank the same rows, two or more a class."""
    members = int(is_member.sum())
    non_members, width = len(is_member) - members, (len(is_member) // 8 + 1) * 8
    by_lane, by_row = _aligned(LANES, width), _aligned(width, LANES)
    # Signals that order the rows alike, as a loss and a confidence do, are swept once.
    keys = [hashlib.sha256(walk.data).digest() for walk in walks]
    distinct = dict(zip(keys, walks, strict=True))
    sums = {key: np.empty((2, iterations)) for key in distinct}

    def sweep(key: bytes, start: int) -> None:
        state = _aligned(kernels.SUMS, 8 * LANES).view(np.float64)
        kernels.sweep(by_row, distinct[key], non_members, members, state.reshape(-1))
        sums[key][:, start : start + LANES] = state[:2, : iterations - start]

    draw = partial(next, _draw(by_lane, non_members, members, iterations, seed), None)
    draw()
    with workers(len(is_member), most=8) as run:
        for start in range(0, iterations, LANES):
            kernels.transpose(by_lane, by_row)
            run([draw, *(partial(sweep, key, start) for key in distinct)])
    pairs = non_members * members
    aucs = np.array([(2 * pairs - sums[key][0]) / (2 * pairs) for key in keys])
    return aucs, np.array([sums[key][1] / pairs for key in keys])


def bootstrap(curves: Sequence[Roc], *, iterations: int, seed: int) -> tuple[Floats, Floats]:
    return resample([walk_of(curve) for curve in curves], curves[0].is_member, iterations=iterations, seed=seed)


def interval(resamples: Floats, level: float) -> tuple[float, float]:
    tail = tail_of(level)
    lower, upper = np.quantile(resamples, [tail, 1 - tail])
    return float(lower), float(upper)
