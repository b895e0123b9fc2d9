"""Small aids to fast compiled loops."""

import numpy as np

from wvsdb.science.arrays import Floats32
from wvsdb.science.kernels import kernel

# For loops that allocate nothing: counting references to their arrays can cost as much as their sums.
inner_kernel = kernel(fastmath=True, _nrt=False)


@kernel()
def aligned_zeros(size: int) -> Floats32:
    """An array that starts on a cache line, so that no vector load straddles two."""
    spare = np.zeros(size + 16, np.float32)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + size]


@inner_kernel
def count_above(values: Floats32, limit: float) -> int:
    count, limit32 = 0, np.float32(limit)
    for j in range(len(values)):
        count += values[j] >= limit32
    return count
