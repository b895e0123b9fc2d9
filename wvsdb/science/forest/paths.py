"""Split one row's votes among the features that its walks tested (Saabas's decomposition)."""

import numpy as np
from numpy.typing import NDArray

from wvsdb.science.arrays import Floats, Floats32, Ints, Records
from wvsdb.science.forest.nodes import COLUMN_BITS, COLUMN_MASK
from wvsdb.science.forest.trees import Forest
from wvsdb.science.kernels import kernel

MAX_REFERENCE_ROWS = 10_000
_ROWS_AT_ONCE = 1000

Counts = NDArray[np.uint16]  # (node, label)


@kernel()
def _count_in_leaves(leaves: NDArray[np.int32], targets: Ints, counts: Counts) -> None:
    for tree in range(len(leaves)):
        for row in range(len(targets)):
            counts[leaves[tree, row], targets[row]] += 1


@kernel()
def _count_in_splits(nodes: Records, counts: Counts) -> None:
    for node in range(len(nodes) - 1, -1, -1):  # children come after their parent
        if nodes[node]["link"] > COLUMN_MASK:
            left = node + np.int64(nodes[node]["link"] >> COLUMN_BITS)
            for label in range(counts.shape[1]):
                counts[node, label] = counts[left, label] + counts[left + 1, label]


@kernel()
def _add_shifts(
    nodes: Records, roots: Ints, row: Floats32, counts: Counts, base: Floats, shifts: Floats
) -> None:
    n_labels = len(base)
    shares = np.empty(n_labels)
    for node in roots:
        for label in range(n_labels):
            shares[label] = base[label]
        feature = len(shifts) - 1  # where the vote of a tree that is a single leaf goes
        while nodes[node]["link"] > COLUMN_MASK:
            n_rows = 0
            for label in range(n_labels):
                n_rows += counts[node, label]
            for label in range(n_labels if n_rows else 0):
                shifts[feature, label] += counts[node, label] / n_rows - shares[label]
                shares[label] = counts[node, label] / n_rows
            column = nodes[node]["link"] & COLUMN_MASK
            feature = column >> 1
            goes_right = (row[feature] > nodes[node]["threshold"]) | (
                np.isnan(row[feature]) & (column & 1 == 1)
            )
            node += (nodes[node]["link"] >> COLUMN_BITS) + goes_right
        for label in range(n_labels):
            shifts[feature, label] += (label == nodes[node]["link"]) - shares[label]


def label_counts(forest: Forest, matrix: Floats32, targets: Ints) -> Counts:
    """How many training rows of each label pass through each node; of a sample, if they are many."""
    step = -(-len(matrix) // MAX_REFERENCE_ROWS)
    matrix, targets = matrix[::step], np.ascontiguousarray(targets[::step])
    counts = np.zeros((len(forest.nodes), forest.n_labels), np.uint16)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        _count_in_leaves(forest.leaves(matrix[part]).T, targets[part], counts)
    _count_in_splits(forest.nodes, counts)
    return counts


def contributions(forest: Forest, row: Floats32, counts: Counts, trees: Ints) -> tuple[Floats, Floats]:
    """A base (label) and each feature's shift (feature, label), which add up to the vote shares of `trees`.

    The base is the mix of labels in `label_counts`. A split is credited with the change in that mix
    among the training rows that have come the same way; a leaf holds only its vote.
    """
    base = counts[0] / counts[0].sum()
    shifts = np.zeros((forest.n_features + 1, forest.n_labels))
    _add_shifts(forest.nodes, forest.roots[trees], row, counts, base, shifts)
    shifts /= len(trees)
    return base + shifts[-1], shifts[:-1]
