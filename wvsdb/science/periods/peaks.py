"""The highest local maxima of a long array."""

import numpy as np

from wvsdb.science.arrays import Floats, Floats32
from wvsdb.science.periods.loops import count_above, inner_kernel

STRETCH = 128


@inner_kernel
def _collect_peaks(values: Floats32, heights: Floats, positions: Floats) -> int:
    count, found = len(heights) - 1, 0
    for start in range(1, len(values) - 1, STRETCH):
        stop = min(start + STRETCH, len(values) - 1)
        lowest = max(heights[count - 1], 1e-30)
        if count_above(values[start:stop], lowest) == 0:
            continue
        for i in range(start, stop):
            if values[i] > lowest and values[i - 1] < values[i] >= values[i + 1]:
                slope, bend = (
                    (values[i + 1] - values[i - 1]) / 2,
                    2 * values[i] - values[i - 1] - values[i + 1],
                )
                height, rank = values[i] + slope * slope / bend / 2, found
                while rank > 0 and heights[rank - 1] < height:
                    heights[rank], positions[rank] = heights[rank - 1], positions[rank - 1]
                    rank -= 1
                heights[rank], positions[rank] = height, i + slope / bend
                found = min(found + 1, count)
    return found


def leading_peaks(values: Floats32, count: int) -> Floats:
    """The positions of up to `count` positive peaks, highest first, interpolated between indices."""
    positions = np.empty(count + 1)
    return positions[: _collect_peaks(values, np.zeros(count + 1), positions)]
