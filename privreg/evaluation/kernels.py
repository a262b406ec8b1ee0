"""The compiled inner loops. Each gives whole numbers, so every CPU gives the same ones."""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from privreg.evaluation.kernel_cache import kernel
from privreg.evaluation.roc import Floats

LANES = 64
STRIDE = 4
"""Steps of a walk that `sweep` takes at once."""
SUMS = 5
"""Numbers that `sweep` keeps for each lane."""
CUTS = 256
_AHEAD = 32

# A row is drawn 256 times into one resample with a chance below 1/256!, so a byte holds its count.
Counts = NDArray[np.uint8]
Walk = NDArray[np.uint32]


@intrinsic
def _prefetch(typing: Any, address: Any) -> Any:
    """Ask for the memory at an address to be brought into the cache. No address is an error."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(function, [pointer, word(0), word(3), word(1)])

    return types.void(types.intp), emit


@kernel("(uint32[::1], uint8[::1], int64)")
def tally(words: NDArray[np.uint32], counts: Counts, wanted: int) -> tuple[int, int]:
    """Count up to `wanted` draws among the rows, as `Generator.integers` makes them from 32-bit words.

    That is Lemire's multiply-and-reject method. Returns the words used and the draws still wanted.
    """
    rows = np.uint64(len(counts))
    floor = np.uint32(np.uint64(1 << 32) % rows)
    used = min(len(words), wanted)
    rejected = 0
    for index in range(used):
        product = np.uint64(words[index]) * rows
        if np.uint32(product) < floor:
            rejected += 1
        else:
            counts[product >> np.uint64(32)] += np.uint8(1)
    return used, wanted - used + rejected


@kernel("(uint8[:, ::1], uint8[:, ::1])")
def transpose(by_lane: Counts, by_row: Counts) -> None:
    """Transpose in 8 by 8 blocks of bytes, each held in eight words."""

    def swap(first: np.uint64, second: np.uint64, shift: int, mask: int) -> tuple[np.uint64, np.uint64]:
        moved = ((first >> np.uint64(shift)) ^ second) & np.uint64(mask)
        return first ^ (moved << np.uint64(shift)), second ^ moved

    source, target = by_lane.view(np.uint64), by_row.view(np.uint64)
    for column in range(source.shape[1]):
        # There are more lanes than a CPU can read ahead by itself.
        for lane in range(column % 8, LANES, 8):
            _prefetch(np.intp(by_lane.ctypes.data) + lane * by_lane.strides[0] + 8 * column + 128)
        for block in range(LANES // 8):
            at = 8 * block
            a, e = swap(source[at, column], source[at + 4, column], 32, 0x00000000FFFFFFFF)
            b, f = swap(source[at + 1, column], source[at + 5, column], 32, 0x00000000FFFFFFFF)
            c, g = swap(source[at + 2, column], source[at + 6, column], 32, 0x00000000FFFFFFFF)
            d, h = swap(source[at + 3, column], source[at + 7, column], 32, 0x00000000FFFFFFFF)
            a, c = swap(a, c, 16, 0x0000FFFF0000FFFF)
            b, d = swap(b, d, 16, 0x0000FFFF0000FFFF)
            e, g = swap(e, g, 16, 0x0000FFFF0000FFFF)
            f, h = swap(f, h, 16, 0x0000FFFF0000FFFF)
            row = 8 * column
            target[row, block], target[row + 1, block] = swap(a, b, 8, 0x00FF00FF00FF00FF)
            target[row + 2, block], target[row + 3, block] = swap(c, d, 8, 0x00FF00FF00FF00FF)
            target[row + 4, block], target[row + 5, block] = swap(e, f, 8, 0x00FF00FF00FF00FF)
            target[row + 6, block], target[row + 7, block] = swap(g, h, 8, 0x00FF00FF00FF00FF)


@kernel("(uint8[:, ::1], uint32[::1], float64, float64, float64[::1])", fastmath=True)
def sweep(counts: Counts, walk: Walk, non_members: float, members: float, state: Floats) -> None:
    """Walk one ROC curve for every lane. All sums are whole numbers, which float64 holds exactly.

    `state` starts as zeros. Its first row of lanes ends as twice the pairs that are ordered wrongly, a tie being half
    wrong, and its second as the best TPR minus FPR, times all pairs.
    """
    for at in range(0, len(walk), STRIDE):
        for later in range(at + _AHEAD, min(at + _AHEAD + STRIDE, len(walk))):
            _prefetch(np.intp(counts.ctypes.data) + LANES * np.intp(walk[later] >> 2))
        steps = (walk[at], walk[at + 1], walk[at + 2], walk[at + 3])
        for lane in range(LANES):
            wrong, best, lead = state[lane], state[LANES + lane], state[2 * LANES + lane]
            fp, before_tie = state[3 * LANES + lane], state[4 * LANES + lane]
            for index in range(STRIDE):
                step = steps[index]
                count, member = np.float64(counts[step >> 2, lane]), np.float64((step >> 1) & 1)
                fp += count * (1 - member)
                wrong += count * member * (fp + before_tie)
                before_tie = fp if step & 1 else before_tie
                lead += count * (member * (non_members + members) - members)
                best = lead if lead > best else best
            state[lane], state[LANES + lane], state[2 * LANES + lane] = wrong, best, lead
            state[3 * LANES + lane], state[4 * LANES + lane] = fp, before_tie


@kernel("(float64[:, ::1], float64[:, ::1])")
def rank(table: Floats, cuts: Floats) -> Floats:
    """For each cell, how many of its column's `CUTS` ascending cuts are below it. The last cut is infinite."""
    ranks = np.empty_like(table)
    for row in range(len(table)):
        for column in range(len(cuts)):
            value, below = table[row, column], np.uint64(0)
            for halving in range(1, 9):
                half = np.uint64(CUTS >> halving)
                below += half * np.uint64(cuts[column, below + half - np.uint64(1)] < value)
            ranks[row, column] = below
    return ranks
