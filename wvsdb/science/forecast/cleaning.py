"""Find values that are not data. What is decided before a good sample rests on nothing after it."""

from collections.abc import Iterator

import numpy as np

from wvsdb.science.arrays import Floats, Mask

_FIRST_BLOCK = 48
_BLOCK_GROWTH = 1.05
_MEMORY = 20_000  # earlier samples that a block is judged by
_CUBIC_POINTS = 5  # the fewest that a cubic cannot always pass through
# Of the usual roughness. Noise is this smooth over six points about once in 2,000 times.
_TOO_SMOOTH = 0.02
_STEEP = 3.0


def interpolated(time: Floats, value: Floats) -> Mask:
    """Stretches that follow a constant, a line or a cubic far more closely than the noise allows."""
    is_fill = np.zeros(len(time), bool)
    if len(time) <= _CUBIC_POINTS:
        return is_fill
    third, fourth = _roughness(time, value, 3), _roughness(time, value, 4)
    usual = np.zeros(len(fourth))
    for block, earlier in _blocks(fourth):
        usual[block] = np.quantile(earlier, 0.75)
    is_smooth = fourth < _TOO_SMOOTH * usual
    # Five points alone convince only where the curve through them is itself far from ordinary.
    is_cubic = is_smooth & (np.minimum(third[:-1], third[1:]) > _STEEP * usual)
    twice = is_smooth[:-1] & is_smooth[1:]
    is_cubic[:-1] |= twice
    is_cubic[1:] |= twice
    for place in range(_CUBIC_POINTS):
        is_fill[place : place + len(is_cubic)] |= is_cubic
    return is_fill


def wild(value: Floats) -> Mask:
    """Values outside the range seen so far by more than its width. What recurs, as eclipses do, widens it."""
    is_wild = np.zeros(len(value), bool)
    for block, earlier in _blocks(value):
        low, high = np.quantile(earlier, (0.005, 0.995))
        if high > low:
            is_wild[block] = (value[block] < 2 * low - high) | (value[block] > 2 * high - low)
    return is_wild


def _roughness(time: Floats, value: Floats, order: int) -> Floats:
    """The size of each divided difference, scaled so that white noise gives its own at any spacing."""
    n = len(time) - order
    times = [time[i : i + n] for i in range(order + 1)]
    total, norm = np.zeros(n), np.zeros(n)
    for i, own in enumerate(times):
        weight = 1 / np.prod([own - other for j, other in enumerate(times) if j != i], axis=0)
        total += weight * (value[i : i + n] - value[:n])
        norm += weight**2
    return np.abs(total) / np.sqrt(norm)


def _blocks(values: Floats) -> Iterator[tuple[slice, Floats]]:
    """Ever longer blocks, each with the values before it. The first has only itself."""
    start, end = 0, _FIRST_BLOCK
    while start < len(values):
        yield slice(start, end), values[max(0, start - _MEMORY) : start or end]
        start, end = end, min(int(end * _BLOCK_GROWTH), end + _MEMORY // 10)
