"""WISE's quality flags, packed into one 64-bit word an exposure.

The layout is a storage format: `db/10_epochs.sql` decodes the same bits. In every field, 0 means
that the file did not give the flag.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.science.arrays import Ints


class Origin(IntEnum):
    """The IRSA table of a row. When two rows measure one frame, the higher value is kept."""

    UNKNOWN = 0
    ALLWISE_REJECT = 1  # multi-epoch photometry of an entry that the AllWISE catalogue rejected
    SINGLE_EXPOSURE = 2  # NEOWISE, or the three tables of 2010
    ALLWISE_MEP = 3


class TimeScale(IntEnum):
    """What the stored time already includes."""

    OBSERVER_UTC = 0
    HELIOCENTRIC_UTC = 1
    BARYCENTRIC_TDB = 2


@dataclass(frozen=True, slots=True)
class BitField:
    shift: int
    width: int

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.shift

    def pack(self, codes: ArrayLike) -> Ints:
        """Words that hold only this field. Codes too large for it saturate."""
        packed: Ints = np.clip(np.asarray(codes, np.int64), 0, (1 << self.width) - 1) << self.shift
        return packed

    def pack_count(self, values: ArrayLike) -> Ints:
        """The same for a non-negative number, stored plus one; NaN is "not given"."""
        counts = np.asarray(values, np.float64)
        return self.pack(np.where(counts >= 0, np.minimum(np.ceil(counts), 255) + 1, 0))

    def codes(self, words: Ints) -> Ints:
        return (words >> self.shift) & ((1 << self.width) - 1)


ORIGIN = BitField(0, 2)
TIME_SCALE = BitField(2, 2)
# Pairs are (W1, W2); another survey's single band uses the first.
UPPER_LIMIT = (BitField(4, 1), BitField(5, 1))
CC_FLAG = (BitField(6, 7), BitField(13, 7))  # the character's ASCII code
PH_QUAL = (BitField(20, 7), BitField(27, 7))  # the same
# The rest are counts.
NB = BitField(34, 4)
NA = BitField(38, 2)
SSO_FLG = BitField(40, 2)
MOON_MASKED = (BitField(42, 2), BitField(44, 2))
QUAL_FRAME = BitField(46, 4)
QI_FACT_TENTHS = BitField(50, 4)
