"""Which rows each tree is grown on, and what the trees make of the rows that they never saw."""

import numpy as np
from numpy.typing import NDArray

from wvsdb.science.arrays import Floats, Floats32, Ints, Records
from wvsdb.science.forest.nodes import TILE, descend, new_inputs, new_walk, set_input
from wvsdb.science.forest.trees import Forest
from wvsdb.science.kernels import kernel

MAX_DRAWS = 50_000  # a tree's bootstrap sample, which bounds its size however many stars are labelled
RARE_LABEL_ROWS = 150  # a label with no more is never thinned
_CHANCE_STEPS = 1 << 24


def draw_chances(targets: Ints, thinning: float = 0.0) -> Ints:
    """For each row, the chance that a draw of it is kept, in `_CHANCE_STEPS`.

    With `thinning`, a label that is k times `RARE_LABEL_ROWS` keeps k ** -thinning of its draws.
    """
    sizes = np.maximum(np.bincount(targets) / RARE_LABEL_ROWS, 1)
    # Rounding hides the last digits, which differ between processors.
    chances = np.round(sizes**-thinning, 4)[targets]
    return np.ceil(_CHANCE_STEPS * chances * min(MAX_DRAWS / chances.sum(), 1)).astype(np.int64)


def random_state(seed: int, tree: int) -> NDArray[np.uint64]:
    """The start of one tree's random numbers, the same in every version of numpy."""
    return np.array([(seed << 32 | tree) * 0xD1342543DE82EF95 % 2**64], np.uint64)


@kernel(inline="always")
def random_below(state: NDArray[np.uint64], limit: int) -> int:
    """The next SplitMix64 number, scaled to 0 <= n < limit."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@kernel()
def bootstrap(state: NDArray[np.uint64], chances: Ints) -> NDArray[np.int32]:
    """How many times each row is drawn."""
    draws = np.zeros(len(chances), np.int32)
    for _ in range(len(chances)):
        row = random_below(state, len(chances))
        if chances[row] == _CHANCE_STEPS or random_below(state, _CHANCE_STEPS) < chances[row]:
            draws[row] += 1
    return draws


def typical_rows(chances: Ints) -> Ints:
    """Rows, evenly spaced, whose mix of labels is that of the trees' samples."""
    return np.flatnonzero(np.diff(np.cumsum(chances) // chances.max(), prepend=0))


def rows_out_of_bag(seed: int, tree: int, chances: Ints) -> Ints:
    return np.flatnonzero(bootstrap(random_state(seed, tree), chances) == 0)


def out_of_bag_bits(seed: int, n_trees: int, chances: Ints) -> NDArray[np.uint8]:
    """For each tree, one packed bit a row: set if the tree was grown without it."""
    return np.array(
        [np.packbits(bootstrap(random_state(seed, tree), chances) == 0) for tree in range(n_trees)]
    )


def out_of_bag_votes(forest: Forest, matrix: Floats32, seed: int, chances: Ints) -> NDArray[np.int32]:
    """Each training row's votes from the trees that were grown without it: (row, label)."""
    votes = np.zeros((len(matrix), forest.n_labels), np.int32)
    for tree in range(forest.n_trees):
        rows = rows_out_of_bag(seed, tree, chances)
        votes[rows] += forest.subset(tree, tree + 1).votes(matrix[rows])
    return votes


@kernel()
def _count_right(
    nodes: Records, root: int, matrix: Floats32, donors: Ints, truth: Ints, groups: Ints, right: Ints
) -> None:
    """Count one tree's right votes by group: with each feature in turn from `donors`, then with none."""
    n_rows, n_features = matrix.shape
    inputs = new_inputs(TILE, n_features)
    walks = np.empty(TILE, np.int64)
    reached = np.empty(TILE, np.int32)
    for first in range(0, n_rows, TILE):
        n_block = min(TILE, n_rows - first)
        for row in range(n_block):
            for feature in range(n_features):
                set_input(inputs, 2 * (row * n_features + feature), matrix[first + row, feature])
        for feature in range(n_features + 1):
            for row in range(n_block):
                walks[row] = new_walk(root, row, 2 * row * n_features)
                if feature < n_features:
                    set_input(inputs, 2 * (row * n_features + feature), matrix[donors[first + row], feature])
            descend(nodes, inputs, walks, n_block, reached)
            for row in range(n_block):
                right[feature, truth[first + row]] += (
                    groups[nodes[reached[row]]["link"]] == truth[first + row]
                )
                if feature < n_features:
                    set_input(inputs, 2 * (row * n_features + feature), matrix[first + row, feature])


def permutation_losses(
    forest: Forest, matrix: Floats32, targets: Ints, groups: Ints, seed: int, chances: Ints
) -> Floats:
    """The out-of-bag accuracy lost when a feature is shuffled: (tree, feature, group).

    `groups` maps labels to the classes that are scored. NaN where a tree saw every star of a class.
    """
    n_groups = int(groups.max()) + 1
    losses = np.full((forest.n_trees, forest.n_features, n_groups), np.nan)
    shuffler = np.random.default_rng(seed)
    for tree in range(forest.n_trees):
        rows = rows_out_of_bag(seed, tree, chances)
        truth = groups[targets[rows]]
        right = np.zeros((forest.n_features + 1, n_groups), np.int64)
        donors = shuffler.permutation(len(rows))
        _count_right(forest.nodes, forest.roots[tree], matrix[rows], donors, truth, groups, right)
        counts = np.bincount(truth, minlength=n_groups)
        np.divide(right[-1] - right[:-1], counts, out=losses[tree], where=counts > 0)
    return losses
