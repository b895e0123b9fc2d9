"""Search a frequency grid: for its exact highest power, or for its leading peaks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats, Floats32, Ints
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.blocks import (
    BLOCK,
    DOUBLE,
    SHORT_CURVE_DAYS,
    SIGNAL,
    WINDOW,
    VisitSums,
    lower_ceilings,
    matrix_error,
    split_visits,
    sum_block,
    sum_visits,
)
from wvsdb.science.periods.loops import aligned_zeros, count_above, inner_kernel
from wvsdb.science.periods.power import (
    NO_BOUND,
    bound_powers,
    estimate_powers,
    exact_power,
    reaches,
    standardise,
)

OVERSAMPLING = 5
MAX_VISITS = 400  # beyond this a non-uniform FFT is faster
MAX_EXACT_TERMS = 5e9  # points times frequencies evaluated in float64: a few seconds
WEAK_EIGENVALUE = 0.15  # an evenly sampled sinusoid has 0.5
NUFFT_CHUNK = 1024 * BLOCK  # frequencies a transform, to bound its memory
NUFFT_TOLERANCE = 1e-7
NUFFT_ERROR = 5e-6  # of a sum: many times the tolerance, plus rounding to float32


class Grid(NamedTuple):
    """Trial frequencies `first + step * arange(size)`, in cycles a day."""

    first: float
    step: float
    size: int

    @property
    def frequency(self) -> Floats:
        return self.first + self.step * np.arange(self.size, dtype=np.float64)


def make_grid(span_days: float, min_period: float, max_period: float) -> Grid:
    """The grid of astropy's `autofrequency` for these limits, at its default 5 samples a peak."""
    step = 1 / span_days / OVERSAMPLING
    return Grid(1 / max_period, step, 1 + round((1 / min_period - 1 / max_period) / step))


@kernel()
def _rank_blocks(visits: VisitSums) -> Ints:
    """The few most promising blocks, then the rest: an early high peak prunes more."""
    ceiling = visits.ceiling[SIGNAL]
    order = np.arange(len(ceiling))
    for rank in range(min(8, len(order))):
        best = rank
        for i in range(rank + 1, len(order)):
            if ceiling[order[i]] > ceiling[order[best]]:
                best = i
        order[rank], order[best] = order[best], order[rank]
    return order


@inner_kernel
def _sum_if_promising(visits: VisitSums, block: int, power: float, eigenvalue: float, sums: Floats32) -> bool:
    """Fill `sums` for a block, unless it stays below `power`.

    A power is at most |SIGNAL|^2 over the smaller eigenvalue, which the window's ceilings bound from
    below. Frequencies whose eigenvalue is under `eigenvalue` may be missed; with 0 that is a proof.
    """
    floor = (1 - 2 * visits.ceiling[WINDOW, block] ** 2 - visits.ceiling[DOUBLE, block]) / 2
    needed = np.sqrt(power * max(floor, eigenvalue))
    if visits.ceiling[SIGNAL, block] < needed:
        return False
    for kind in range(3):
        sum_block(visits, block, kind, sums)
        if kind == SIGNAL and not reaches(sums, needed - visits.error[SIGNAL, block]):
            return False
    return True


@inner_kernel
def _index_of_highest(values: Floats32, limit: np.float32) -> int:
    """Of the highest of a block's values below `limit`, to four digits.

    Positive floats sort as their bits do, so the index can ride in the last bits of a vectorised maximum.
    """
    bits, highest = values.view(np.int32), np.int32(0)
    for j in range(len(values)):
        highest = max(highest, np.int32(bits[j] & -BLOCK | j) if values[j] < limit else np.int32(0))
    return int(highest) % BLOCK


@inner_kernel
def _verify_block(
    time: Floats,
    weight: Floats,
    signal: Floats,
    grid: Grid,
    block: int,
    bounds: Floats32,
    best: tuple[int, float],
    scratch: Floats,
) -> tuple[int, float]:
    """Update `best`, an index and its power, with each frequency whose bound reaches it."""
    if count_above(bounds, best[1]) == 0:
        return best
    size, (best_index, best_power) = min(BLOCK, grid.size - block * BLOCK), best
    # The likeliest goes first, to raise the bar for the rest.
    j, following = _index_of_highest(bounds[:size], NO_BOUND), 0
    while j < size:
        index = block * BLOCK + j
        power = exact_power(time, weight, signal, grid.first + grid.step * index, scratch)
        if power > best_power or (power == best_power and index < best_index):
            best_index, best_power = index, power
        j, bar = following, np.float32(best_power)
        while j < size and bounds[j] < bar:
            j += 1
        following = j + 1
    return best_index, best_power


@kernel()
def _highest_by_visits(
    time: Floats, weight: Floats, signal: Floats, starts: Ints, first: float, step: float, size: int
) -> tuple[int, float]:
    visits, grid = sum_visits(time, weight, signal, starts, first, step, size), Grid(first, step, size)
    if time[-1] - time[0] < SHORT_CURVE_DAYS and len(time) <= 100:
        lower_ceilings(visits, time, weight, signal, first, step)
    sums, bounds = aligned_zeros(6 * BLOCK).reshape(3, 2, BLOCK), np.empty(BLOCK, np.float32)
    scratch, best = np.empty((2, len(time))), (np.int64(0).item(), 0.0)  # a literal 0 would compile twice
    for block in _rank_blocks(visits):
        if _sum_if_promising(visits, block, best[1], 0.0, sums):
            bound_powers(sums, np.float64(visits.error[SIGNAL, block]), matrix_error(visits, block), bounds)
            best = _verify_block(time, weight, signal, grid, block, bounds, best, scratch)
    return best


@kernel()
def _estimate_by_visits(
    time: Floats, weight: Floats, signal: Floats, starts: Ints, grid: Grid, floor: float, powers: Floats32
) -> None:
    visits = sum_visits(time, weight, signal, starts, grid.first, grid.step, grid.size)
    sums, best = aligned_zeros(6 * BLOCK).reshape(3, 2, BLOCK), 0.0
    for block in _rank_blocks(visits):
        if _sum_if_promising(visits, block, floor * best, WEAK_EIGENVALUE, sums):
            estimate_powers(sums, powers[block])
            size = min(BLOCK, grid.size - block * BLOCK)
            best = max(best, powers[block, _index_of_highest(powers[block, :size], NO_BOUND)])


def _nufft_blocks(time: Floats, weight: Floats, signal: Floats, grid: Grid) -> Iterator[Floats32]:
    """Each block's sums, as `sum_block` lays them out, for a curve that has no short visits."""
    import finufft

    for start in range(0, grid.size, NUFFT_CHUNK):
        n_blocks = -(-min(NUFFT_CHUNK, grid.size - start) // BLOCK)
        centre = grid.first + grid.step * (start + n_blocks * BLOCK // 2)
        plan = finufft.Plan(1, (n_blocks * BLOCK,), eps=NUFFT_TOLERANCE, isign=1, nthreads=1, upsampfac=1.25)
        sums = np.empty((n_blocks, 3, 2, BLOCK), np.float32)
        for kind, strength, harmonic in ((SIGNAL, signal, 1), (WINDOW, weight, 1), (DOUBLE, weight, 2)):
            angle = 2 * np.pi * harmonic * time
            plan.setpts(angle * grid.step)
            transform = plan.execute(strength * np.exp(1j * centre * angle)).reshape(n_blocks, BLOCK)
            sums[:, kind, 0], sums[:, kind, 1] = transform.real, transform.imag
        yield from sums


def _suits_visits(starts: Ints, grid: Grid) -> bool:
    return len(starts) <= MAX_VISITS and int(starts[-1]) * grid.size <= MAX_EXACT_TERMS


def highest_power(time: Floats, value: Floats, err: Floats, grid: Grid) -> tuple[int, float]:
    """The index and exact value of the grid's highest power. Times are sorted, and near zero."""
    weight, signal = standardise(value, err)
    starts = split_visits(time, grid.step)
    if _suits_visits(starts, grid):
        return _highest_by_visits(time, weight, signal, starts, *grid)
    bounds = np.empty((-(-grid.size // BLOCK), BLOCK), np.float32)
    for row, sums in zip(bounds, _nufft_blocks(time, weight, signal, grid), strict=True):
        bound_powers(sums, NUFFT_ERROR, 5 * NUFFT_ERROR, row)
    scratch, best, tops = np.empty((2, len(time))), (0, 0.0), bounds.max(axis=1)
    n_terms = 0
    for block in np.argsort(-tops, kind="stable"):
        if tops[block] < best[1]:
            break
        n_terms += len(time) * int(np.count_nonzero(bounds[block] >= best[1]))
        if n_terms > MAX_EXACT_TERMS:
            raise InputError(
                f"Nearly all the weight of these {len(time):,} points lies at a few times, so an exact search "
                "would take too long. Check for tiny errors, or bin the curve."
            )
        best = _verify_block(time, weight, signal, grid, block, bounds[block], best, scratch)
    return best


def periodogram(time: Floats, value: Floats, err: Floats, grid: Grid, floor: float = 0.0) -> Floats32:
    """Powers good to a few per cent. Blocks that stay below `floor` times the highest may be left 0."""
    weight, signal = standardise(value, err)
    starts = split_visits(time, grid.step)
    powers = np.zeros((-(-grid.size // BLOCK), BLOCK), np.float32)
    if _suits_visits(starts, grid):
        _estimate_by_visits(time, weight, signal, starts, grid, floor, powers)
    else:
        for row, sums in zip(powers, _nufft_blocks(time, weight, signal, grid), strict=True):
            estimate_powers(sums, row)
    return powers.reshape(-1)[: grid.size]
