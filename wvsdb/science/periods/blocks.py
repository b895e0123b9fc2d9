"""The periodogram's trigonometric sums, a block of frequencies at a time, with their error bounds.

With weights w that sum to 1 and values y of zero mean and unit variance, the GLS power at angular
frequency o follows from three sums: SIGNAL = sum w y exp(i o t), WINDOW = sum w exp(i o t) and
DOUBLE = sum w exp(2 i o t). A curve is cut into visits so short that a visit's own sums, taken about
its centre, hardly change across a block. A frequency then costs one term a visit, not one a point.
"""

from typing import NamedTuple

import numpy as np

from wvsdb.science.arrays import Floats, Floats32, Ints
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.loops import aligned_zeros, inner_kernel
from wvsdb.science.periods.trig import cos_sin, cos_sin32

BLOCK = 512  # frequencies
HALF = BLOCK // 2
MAX_VISIT_TURNS = 0.045  # a visit's length times a block's width
SIGNAL, WINDOW, DOUBLE = 0, 1, 2
SUB_BLOCKS = 16
SHORT_CURVE_DAYS = 1500  # the visits of a longer one can last half a day
UNROLL = 4  # visits added in one pass over a block
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)
EPSILON32 = float(np.finfo(np.float32).eps)


class VisitSums(NamedTuple):
    """Axes: `kind` is SIGNAL, WINDOW or DOUBLE; `part` is real or imaginary."""

    centres: Floats  # [visit], days
    edges: Floats32  # [visit, 2 kind + part, block edge]: each visit's sums about its centre
    ceiling: Floats32  # [kind, block]: no sum in the block has a larger modulus
    error: Floats32  # [kind, block]: nor is further than this from what `sum_block` gives
    turns: Floats32  # [0, or 1 for DOUBLE; flattened (visit, part, offset from a block's centre)]
    terms: Floats32  # [part, visit], scratch
    products: Floats32  # [2 BLOCK], scratch
    first_centre: float  # of block 0, cycles a day
    width: float  # of a block, cycles a day


@kernel()
def split_visits(time: Floats, step: float) -> Ints:
    """Where each visit of a sorted curve starts, then its length, for a grid of this step."""
    starts, count = np.empty(len(time) + 1, np.int64), 0
    # For a few points, where long visits would save little, short ones give tighter bounds.
    for turns in (MAX_VISIT_TURNS, MAX_VISIT_TURNS / 5):
        starts[0], count = 0, 1
        for i in range(len(time)):
            if time[i] - time[starts[count - 1]] > turns / (BLOCK * step):
                starts[count] = i
                count += 1
        if 3 * count <= len(time) or len(time) > 100:
            break
    starts[count] = len(time)
    return starts[: count + 1]


@inner_kernel
def _add_point(
    sums: Floats32, frequency: Floats32, lag: np.float32, weight: np.float32, signal: np.float32
) -> None:
    for edge in range(len(frequency)):
        cos, sin = cos_sin32(frequency[edge] * lag)
        sums[0, edge] += signal * cos
        sums[1, edge] += signal * sin
        sums[2, edge] += weight * cos
        sums[3, edge] += weight * sin
        sums[4, edge] += weight * (cos * cos - sin * sin)
        sums[5, edge] += weight * TWO * cos * sin


@inner_kernel
def _add_moduli(real: Floats32, imag: Floats32, ceiling: Floats32, error: Floats32) -> None:
    for block in range(len(ceiling)):
        sum_re, sum_im = real[block + 1] + real[block], imag[block + 1] + imag[block]
        step_re, step_im = real[block + 1] - real[block], imag[block + 1] - imag[block]
        ceiling[block] += np.sqrt(sum_re * sum_re + sum_im * sum_im) / TWO
        error[block] += np.sqrt(step_re * step_re + step_im * step_im) / TWO


@inner_kernel
def _fill_turns(single: Floats32, double: Floats32, turns_per_step: float) -> None:
    for offset in range(HALF):
        turns = (offset + 0.5) * turns_per_step
        cos, sin = cos_sin32(np.float32(turns - np.rint(turns)))
        single[offset], single[HALF + offset] = cos, sin
        double[offset], double[HALF + offset] = cos * cos - sin * sin, TWO * cos * sin


@kernel()
def sum_visits(
    time: Floats, weight: Floats, signal: Floats, starts: Ints, first: float, step: float, count: int
) -> VisitSums:
    """Each visit's sums at the edges of the blocks of a grid. `signal` is weight times value.

    A block uses the mean of its two edges. That errs by at most half their difference, plus the
    error of linear interpolation (width^2 / 8 times the second derivative), plus rounding.
    """
    n_blocks, n_visits, width = (count + BLOCK - 1) // BLOCK, len(starts) - 1, BLOCK * step
    padded = (n_visits + UNROLL - 1) // UNROLL * UNROLL
    frequency = np.empty((n_blocks + 16) // 16 * 16, np.float32)  # whole vectors
    for edge in range(len(frequency)):
        frequency[edge] = first - step / 2 + edge * width
    centres = np.zeros(padded)
    edges = aligned_zeros(padded * 6 * len(frequency)).reshape(padded, 6, len(frequency))
    turns = aligned_zeros(2 * padded * BLOCK).reshape(2, padded * BLOCK)
    ceiling, error = np.zeros((3, n_blocks), np.float32), np.zeros((3, n_blocks), np.float32)
    signal_slack = window_slack = 0.0
    for visit in range(n_visits):
        start, stop = starts[visit], starts[visit + 1]
        centres[visit] = (time[start] + time[stop - 1]) / 2
        for i in range(start, stop):
            lag = time[i] - centres[visit]
            _add_point(edges[visit], frequency, np.float32(lag), np.float32(weight[i]), np.float32(signal[i]))
            rounding = EPSILON32 * (100 + stop - start + n_visits + 20 * abs(lag) * frequency[n_blocks])
            slack = (2 * np.pi * width * lag) ** 2 / 8 + rounding
            signal_slack += abs(signal[i]) * slack
            window_slack += weight[i] * slack
        for kind in range(3):
            _add_moduli(edges[visit, 2 * kind], edges[visit, 2 * kind + 1], ceiling[kind], error[kind])
        _fill_turns(turns[0, visit * BLOCK :], turns[1, visit * BLOCK :], step * centres[visit])
    for kind, slack in enumerate((signal_slack, window_slack, 4 * window_slack)):
        for block in range(n_blocks):
            error[kind, block] += slack
            ceiling[kind, block] += error[kind, block]
    terms, products = np.empty((2, padded), np.float32), aligned_zeros(2 * BLOCK)
    return VisitSums(
        centres, edges, ceiling, error, turns, terms, products, first + (HALF - 0.5) * step, width
    )


@inner_kernel
def _add_four_visits(products: Floats32, turns: Floats32, terms: Floats32, visit: int) -> None:
    re0, re1, re2, re3 = terms[0, visit], terms[0, visit + 1], terms[0, visit + 2], terms[0, visit + 3]
    im0, im1, im2, im3 = terms[1, visit], terms[1, visit + 1], terms[1, visit + 2], terms[1, visit + 3]
    for j in range(BLOCK):
        x0, x1, x2, x3 = turns[j], turns[BLOCK + j], turns[2 * BLOCK + j], turns[3 * BLOCK + j]
        products[j] += re0 * x0 + re1 * x1 + re2 * x2 + re3 * x3
        products[BLOCK + j] += im0 * x0 + im1 * x1 + im2 * x2 + im3 * x3


@inner_kernel
def sum_block(visits: VisitSums, block: int, kind: int, sums: Floats32) -> None:
    """Fill `sums[kind]`, an array [part, BLOCK], with one kind of sum at the block's frequencies."""
    harmonic = 2 if kind == DOUBLE else 1
    centres, edges, terms, products = visits.centres, visits.edges, visits.terms, visits.products
    frequency = harmonic * (visits.first_centre + block * visits.width)
    for visit in range(len(centres)):
        terms[0, visit], terms[1, visit] = cos_sin(frequency * centres[visit])
    for visit in range(len(centres)):
        real = (edges[visit, 2 * kind, block] + edges[visit, 2 * kind, block + 1]) / TWO
        imag = (edges[visit, 2 * kind + 1, block] + edges[visit, 2 * kind + 1, block + 1]) / TWO
        cos, sin = terms[0, visit], terms[1, visit]
        terms[0, visit], terms[1, visit] = real * cos - imag * sin, real * sin + imag * cos
    for j in range(2 * BLOCK):
        products[j] = 0
    for visit in range(0, len(centres), UNROLL):
        _add_four_visits(products, visits.turns[harmonic - 1, visit * BLOCK :], terms, visit)
    # Frequencies on either side of the block's centre share their products, which halves the work.
    real, imag = sums[kind, 0], sums[kind, 1]
    for j in range(HALF):
        real[HALF + j] = products[j] - products[3 * HALF + j]
        imag[HALF + j] = products[2 * HALF + j] + products[HALF + j]
    for j in range(HALF):
        real[j] = products[HALF - 1 - j] + products[4 * HALF - 1 - j]
        imag[j] = products[3 * HALF - 1 - j] - products[2 * HALF - 1 - j]


@kernel()
def lower_ceilings(
    visits: VisitSums, time: Floats, weight: Floats, signal: Floats, first: float, step: float
) -> None:
    """Tighten the ceilings with those of narrower blocks, whose visits can be longer.

    A short curve has blocks so wide that each point is a visit of its own, and nothing cancels.
    """
    n_blocks, narrow = visits.ceiling.shape[1], step / SUB_BLOCKS
    starts, count = split_visits(time, narrow), n_blocks * BLOCK * SUB_BLOCKS
    ceiling = sum_visits(time, weight, signal, starts, first - (step - narrow) / 2, narrow, count).ceiling
    for kind in range(3):
        for block in range(n_blocks):
            highest = ZERO
            for part in range(block * SUB_BLOCKS, (block + 1) * SUB_BLOCKS):
                highest = max(highest, ceiling[kind, part])
            # The error is added because the ceilings also bound the approximate sums.
            visits.ceiling[kind, block] = min(
                visits.ceiling[kind, block], highest + visits.error[kind, block]
            )


@inner_kernel
def matrix_error(visits: VisitSums, block: int) -> float:
    """A bound on the errors of 1 - |WINDOW|^2 and of DOUBLE - WINDOW^2 together."""
    return float(
        4 * visits.ceiling[WINDOW, block] * visits.error[WINDOW, block] + visits.error[DOUBLE, block]
    )
