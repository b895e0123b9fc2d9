"""The layout of trees in memory, and the kernels that walk them.

A tree is stored breadth first, so the two children of a split are neighbours. A node takes eight
bytes: a threshold, and a link that holds the distance to its left child above an input column. A
leaf has distance zero, its label in place of the column, and a threshold that nothing exceeds.

Each feature has two input columns. A missing value is -inf in the first and +inf in the second, so
a split sends missing values left or right by its choice of column, at no cost to the walk.
"""

import numpy as np
from numpy.typing import NDArray

from wvsdb.science.arrays import Floats32, Ints, Records
from wvsdb.science.kernels import kernel

NODE = np.dtype([("threshold", np.float32), ("link", np.uint32)], align=True)
COLUMN_BITS = 9
COLUMN_MASK = (1 << COLUMN_BITS) - 1
LEAF_CODE = 1 << COLUMN_BITS  # in a file, a node is its column, or this plus its label
MAX_FEATURES = 256
MAX_LABELS = 128
MAX_DEPTH = 250
MAX_TREES = 5_000
MAX_TREE_NODES = 1 << 20
NODE_BITS = 24
MAX_NODES = 1 << NODE_BITS
LARGEST = float(np.finfo(np.float32).max)

BLOCK_ROWS = 512  # rows that go through a tree together, while the tree is in the cache
TILE = 1024  # walks in flight at once
_SLOT_BITS = 16


@kernel()
def link_nodes(
    roots: Ints,
    codes: NDArray[np.uint16],
    thresholds: Floats32,
    n_features: int,
    n_labels: int,
    nodes: Records,
) -> bool:
    """Fill `nodes` from a file's arrays. False unless every walk is sure to end at a valid leaf."""
    n_splits = 0
    for tree in range(len(roots) - 1):
        child = level_end = roots[tree] + 1
        depth = 0
        for node in range(roots[tree], roots[tree + 1]):
            if node == level_end:
                depth += 1
                level_end = child
            if node >= child or depth > MAX_DEPTH:
                return False
            code = np.int64(codes[node])
            if LEAF_CODE <= code < LEAF_CODE + n_labels:
                nodes[node]["threshold"] = np.inf
                nodes[node]["link"] = code - LEAF_CODE
            elif code < 2 * n_features and n_splits < len(thresholds):
                nodes[node]["threshold"] = thresholds[n_splits]
                nodes[node]["link"] = (child - node) << COLUMN_BITS | code
                n_splits += 1
                child += 2
            else:
                return False
        if child != roots[tree + 1]:
            return False
    return n_splits == len(thresholds)


@kernel(inline="always")
def new_inputs(n_rows: int, n_features: int) -> Floats32:
    # At a leaf the walk reads, and ignores, the column that its label names.
    return np.zeros(n_rows * 2 * n_features + MAX_LABELS, np.float32)


@kernel(inline="always")
def set_input(inputs: Floats32, at: int, value: float) -> None:
    missing = np.isnan(value)
    inputs[at] = -np.inf if missing else value
    inputs[at + 1] = np.inf if missing else value


@kernel(inline="always")
def new_walk(root: int, slot: int, row_start: int) -> int:
    """One row's way down one tree: its node, where to report its leaf, and where its inputs start."""
    return root | slot << NODE_BITS | row_start << (NODE_BITS + _SLOT_BITS)


@kernel()
def descend(nodes: Records, inputs: Floats32, walks: Ints, n_walks: int, leaves: NDArray[np.int32]) -> None:
    """Take every walk one level down until all have reached a leaf.

    The walks are independent and the loop has no branch, so the processor overlaps their cache misses
    and never guesses a comparison wrongly.
    """
    while n_walks > 0:
        n_left = 0
        for index in range(n_walks):
            walk = walks[np.uint64(index)]
            node = walk & (MAX_NODES - 1)
            link = np.int64(nodes[node]["link"])
            value = inputs[np.uint64((walk >> (NODE_BITS + _SLOT_BITS)) + (link & COLUMN_MASK))]
            leaves[(walk >> NODE_BITS) & ((1 << _SLOT_BITS) - 1)] = node
            distance = link >> COLUMN_BITS
            walks[np.uint64(n_left)] = walk + distance + np.int64(value > nodes[node]["threshold"])
            n_left += distance != 0
        n_walks = n_left


@kernel()
def predict(
    nodes: Records, roots: Ints, matrix: Floats32, votes: NDArray[np.int32], leaves: NDArray[np.int32]
) -> None:
    """Add each tree's vote to `votes` (row, label), and fill `leaves` (tree, row) unless it is empty."""
    n_rows, n_features = matrix.shape
    n_trees = len(roots) - 1
    inputs = new_inputs(min(n_rows, BLOCK_ROWS), n_features)
    walks = np.empty(TILE, np.int64)
    reached = np.empty(TILE, np.int32)
    for first_row in range(0, n_rows, BLOCK_ROWS):
        n_block = min(BLOCK_ROWS, n_rows - first_row)
        for row in range(n_block):
            for feature in range(n_features):
                set_input(inputs, 2 * (row * n_features + feature), matrix[first_row + row, feature])
        tile_trees = TILE // n_block
        for first_tree in range(0, n_trees, tile_trees):
            last_tree = min(first_tree + tile_trees, n_trees)
            slot = 0
            for tree in range(first_tree, last_tree):
                for row in range(n_block):
                    walks[np.uint64(slot)] = new_walk(roots[tree], slot, 2 * row * n_features)
                    slot += 1
            descend(nodes, inputs, walks, slot, reached)
            slot = 0
            for tree in range(first_tree, last_tree):
                for row in range(first_row, first_row + n_block):
                    leaf = reached[np.uint64(slot)]
                    votes[np.uint64(row), nodes[np.uint32(leaf)]["link"]] += 1
                    if len(leaves):
                        leaves[tree, row] = leaf
                    slot += 1
