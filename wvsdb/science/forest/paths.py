"""Split one row's votes among the features that its walks tested (Saabas's decomposition)."""

import numpy as np

from wvsdb.science.arrays import Floats, Floats32, Ints, Records
from wvsdb.science.forest.nodes import COLUMN_BITS, COLUMN_MASK
from wvsdb.science.forest.trees import Forest
from wvsdb.science.kernels import kernel

MAX_REFERENCE_ROWS = 10_000


@kernel(inline="always")
def _goes_right(value: float, threshold: float, column: int) -> bool:
    return (value > threshold) | (np.isnan(value) & (column & 1 == 1))  # type: ignore[no-any-return]


@kernel()
def _add_shifts(
    nodes: Records, roots: Ints, row: Floats32, columns: Floats32, targets: Ints, base: Floats, shifts: Floats
) -> None:
    n_labels = len(base)
    members = np.empty(len(targets), np.uint32)
    shares = np.empty(n_labels)
    counts = np.empty(n_labels, np.int64)
    for node in roots:
        n_members = len(targets)
        for index in range(n_members):
            members[index] = index
        for label in range(n_labels):
            shares[label] = base[label]
        while nodes[node]["link"] > COLUMN_MASK:
            threshold, column = nodes[node]["threshold"], nodes[node]["link"] & COLUMN_MASK
            feature = column >> 1
            side = _goes_right(row[feature], threshold, column)
            node += (nodes[node]["link"] >> COLUMN_BITS) + side
            n_kept = 0
            for index in range(n_members):
                member = members[index]
                members[np.uint64(n_kept)] = member
                n_kept += _goes_right(columns[feature, member], threshold, column) == side
            n_members = n_kept
            for label in range(n_labels):
                counts[label] = 0
            if nodes[node]["link"] <= COLUMN_MASK:
                n_kept = counts[nodes[node]["link"]] = 1
            else:
                for index in range(n_members):
                    counts[np.uint64(targets[members[index]])] += 1
            for label in range(n_labels if n_kept else 0):
                shifts[feature, label] += counts[label] / n_kept - shares[label]
                shares[label] = counts[label] / n_kept
        for label in range(n_labels):  # nothing is left over unless the tree is a single leaf
            shifts[-1, label] += (label == nodes[node]["link"]) - shares[label]


def contributions(
    forest: Forest, row: Floats32, matrix: Floats32, targets: Ints, trees: Ints
) -> tuple[Floats, Floats]:
    """A base (label) and each feature's shift (feature, label), which add up to the vote shares of `trees`.

    The base is the mix of labels in the training `matrix`. A split is credited with the change in that
    mix among the training rows that have come the same way; a leaf holds only its vote.
    """
    step = -(-len(matrix) // MAX_REFERENCE_ROWS)
    columns, targets = np.ascontiguousarray(matrix[::step].T), np.ascontiguousarray(targets[::step])
    base = np.bincount(targets, minlength=forest.n_labels) / len(targets)
    shifts = np.zeros((forest.n_features + 1, forest.n_labels))
    _add_shifts(forest.nodes, forest.roots[trees], row, columns, targets, base, shifts)
    shifts /= len(trees)
    return base + shifts[-1], shifts[:-1]
