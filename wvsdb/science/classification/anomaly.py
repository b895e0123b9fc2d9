"""How unlike the training stars of its class a star is."""

from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Floats32
from wvsdb.science.kernels import kernel

N_NEIGHBOURS = 5
MAX_REFERENCE_STARS = 2_000


@kernel(fastmath=True)
def neighbour_distances(points: Floats32, reference: Floats32, rank: int) -> Floats:
    """From each of `points` (star, axis), how far is the `rank`-th nearest of `reference` (axis, star)."""
    distances = np.empty(len(points))
    squares = np.empty(reference.shape[1], np.float32)
    nearest = np.empty(rank, np.float32)
    for star in range(len(points)):
        for other in range(len(squares)):
            squares[other] = 0
        for axis in range(len(reference)):
            value = points[star, axis]
            for other in range(len(squares)):
                squares[other] += (reference[axis, other] - value) ** 2
        for place in range(rank):
            nearest[place] = 1e30
        for square in squares:
            place = rank - 1
            if square < nearest[place]:
                while place > 0 and nearest[place - 1] > square:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = square
        distances[star] = np.sqrt(nearest[rank - 1])
    return distances


@dataclass(frozen=True, slots=True)
class ClassSpace:
    """One class's own view of the features, and its training stars in that view."""

    centre: Floats32
    spread: Floats32
    weight: Floats32
    reference: Floats32

    @classmethod
    def around(cls, members: Floats32, centre: Floats32, spread: Floats32, weight: Floats32) -> "ClassSpace":
        step = -(-len(members) // MAX_REFERENCE_STARS)
        empty = cls(centre, spread, weight, members[:0])
        return cls(centre, spread, weight, np.ascontiguousarray(empty.place(members[::step]).T))

    def place(self, matrix: Floats32) -> Floats32:
        scaled = np.arcsinh((matrix.astype(np.float64) - self.centre) / self.spread) * self.weight
        return np.where(np.isnan(scaled), 0, scaled).astype(np.float32)

    def distances(self, matrix: Floats32) -> Floats:
        return neighbour_distances(
            self.place(matrix), self.reference, min(N_NEIGHBOURS, self.reference.shape[1])
        )
