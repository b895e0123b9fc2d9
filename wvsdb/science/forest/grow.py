"""Grow Breiman's forest: unpruned Gini trees on bootstrap samples, `m_try` random features a split.

The splits are scikit-learn's, missing values included. The speed comes from ranking each feature
once: a node then sorts its rows in linear time, by setting their ranks in a bit set and reading it.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats32, Ints
from wvsdb.science.forest.bagging import bootstrap, draw_chances, random_below, random_state
from wvsdb.science.forest.nodes import LARGEST, LEAF_CODE, MAX_DEPTH, MAX_NODES
from wvsdb.science.forest.trees import Forest
from wvsdb.science.kernels import kernel, trailing_zeros

Ints32 = NDArray[np.int32]
_LABEL_BITS = 8
_LABEL_MASK = (1 << _LABEL_BITS) - 1


@kernel(inline="always")
def _read_ranks(words: Ints, summary: Ints, ranks: Ints32) -> None:
    """Empty a bit set into `ranks`, in order. `summary` has a bit for each word that is not zero."""
    n_read = 0
    for group in range(len(summary)):
        occupied = summary[group]
        summary[group] = 0
        while occupied:
            word = np.uint64(group << 6 | trailing_zeros(occupied))
            occupied &= occupied - 1
            bits = words[word]
            words[word] = 0
            while bits:
                ranks[np.uint64(n_read)] = np.int64(word) << 6 | trailing_zeros(bits)
                bits &= bits - 1
                n_read += 1


@kernel(inline="always")
def _best_cut(
    values: Floats32, tags: Ints32, n_cuts: int, left: Ints, totals: Ints
) -> tuple[float, int, bool]:
    """Move sorted rows into `left` one by one: the best score, its last row, and whether left is heavier.

    The score, the sum over both sides of sum(count^2) / sum(count), is highest where Gini impurity is
    lowest. It is -1 if the values are all equal.
    """
    weight = left_weight = left_squares = right_squares = 0
    for label in range(len(totals)):
        weight += totals[label]
        left_weight += left[label]
        left_squares += left[label] ** 2
        right_squares += (totals[label] - left[label]) ** 2
    best_score, best_cut, best_weight = -1.0, 0, 0
    for cut in range(n_cuts):
        tag = tags[np.uint64(cut)]
        label, draws = tag & _LABEL_MASK, tag >> _LABEL_BITS
        before = left[label]
        left[label] = before + draws
        left_weight += draws
        left_squares += draws * (2 * before + draws)
        right_squares -= draws * (2 * (totals[label] - before) - draws)
        right_weight = weight - left_weight
        score = (left_squares * right_weight + right_squares * left_weight) / (left_weight * right_weight)
        if (score > best_score) & (values[np.uint64(cut)] != values[np.uint64(cut + 1)]):
            best_score, best_cut, best_weight = score, cut, left_weight
    return best_score, best_cut, 2 * best_weight > weight


@kernel()
def _grow_tree(
    columns: Floats32,
    ranks: Ints32,
    targets: Ints,
    n_labels: int,
    draws: Ints32,
    m_try: int,
    state: NDArray[np.uint64],
    codes: NDArray[np.uint16],
    thresholds: Floats32,
) -> int:
    """Fill `codes` and `thresholds` breadth first, and return the number of nodes."""
    n_features, n_rows = columns.shape
    members = np.empty(n_rows, np.uint32)
    row_tags = np.empty(n_rows, np.int32)
    n_members = 0
    for row in range(n_rows):
        row_tags[row] = draws[row] << _LABEL_BITS | targets[row]
        members[n_members] = row
        n_members += draws[row] > 0
    spans = np.empty((2 * n_members, 3), np.int64)  # each node's start and end in `members`, and its depth
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, n_members, 0
    words = np.zeros((n_rows >> 6) + 1, np.int64)
    summary = np.zeros((n_rows >> 12) + 1, np.int64)
    row_of_rank = np.empty(n_rows, np.uint32)
    sorted_ranks = np.empty(n_members, np.int32)
    values = np.empty(n_members, np.float32)
    tags = np.empty(n_members, np.int32)
    totals = np.empty(n_labels, np.int64)
    left = np.empty(n_labels, np.int64)
    features = np.arange(n_features)

    node, n_nodes, n_splits = -1, 1, 0
    while node + 1 < n_nodes:
        node += 1
        start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        size = end - start
        for label in range(n_labels):
            totals[label] = 0
        for index in range(start, end):
            tag = row_tags[members[np.uint64(index)]]
            totals[tag & _LABEL_MASK] += tag >> _LABEL_BITS
        majority = n_present = 0
        for label in range(n_labels):
            n_present += totals[label] > 0
            if totals[label] > totals[majority]:
                majority = label
        codes[node] = LEAF_CODE + majority
        if n_present == 1 or depth == MAX_DEPTH:
            continue

        best_score, best_column, threshold = -1.0, 0, np.float32(0)
        for tried in range(n_features):
            if tried >= m_try and best_score >= 0:
                break
            pick = tried + random_below(state, n_features - tried)
            feature = features[pick]
            features[pick] = features[tried]
            features[tried] = feature
            for index in range(start, end):
                row = members[np.uint64(index)]
                rank = np.int64(ranks[np.uint64(feature), row]) & 0x7FFFFFFF
                row_of_rank[rank] = row
                words[rank >> 6] |= 1 << (rank & 63)
                summary[rank >> 12] |= 1 << (rank >> 6 & 63)
            _read_ranks(words, summary, sorted_ranks)
            for index in range(size):
                row = row_of_rank[np.uint32(sorted_ranks[index])]
                values[index] = columns[np.uint64(feature), row]
                tags[index] = row_tags[row]
            n_known = size
            while n_known > 0 and np.isnan(values[n_known - 1]):
                n_known -= 1
            # Missing values, which rank last, are tried on the right and then on the left.
            for missing_left in range(1 + (n_known < size)):
                for label in range(n_labels):
                    left[label] = 0
                for index in range(n_known, size if missing_left else n_known):
                    left[tags[index] & _LABEL_MASK] += tags[index] >> _LABEL_BITS
                n_cuts = n_known - 1 if missing_left else min(n_known, size - 1)
                score, cut, left_is_heavier = _best_cut(values, tags, n_cuts, left, totals)
                if score > best_score:
                    goes_left = missing_left == 1 if n_known < size else left_is_heavier
                    best_score, best_column = score, 2 * feature + (not goes_left)
                    low, high = values[cut], values[cut + 1]
                    threshold = np.float32(LARGEST if np.isnan(high) else low / 2 + high / 2)
                    if threshold >= high:
                        threshold = low
        if best_score < 0:
            continue

        middle = start
        for index in range(start, end):
            row = members[np.uint64(index)]
            value = columns[np.uint64(best_column >> 1), row]
            members[np.uint64(index)] = members[np.uint64(middle)]
            members[np.uint64(middle)] = row
            middle += (value <= threshold) | (np.isnan(value) & (best_column & 1 == 0))
        codes[node] = best_column
        thresholds[n_splits] = threshold
        n_splits += 1
        spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = start, middle, depth + 1
        spans[n_nodes + 1, 0], spans[n_nodes + 1, 1], spans[n_nodes + 1, 2] = middle, end, depth + 1
        n_nodes += 2
    return n_nodes


def grow_forest(
    matrix: Floats32,
    targets: Ints,
    n_labels: int,
    *,
    n_trees: int,
    m_try: int,
    seed: int,
    thinning: float = 0.0,
    first_tree: int = 0,
    jobs: int = 1,
) -> Forest:
    """A forest that depends on its arguments alone, whatever the number of threads `jobs`.

    Each tree follows from the seed and its own number, so a forest can be grown in parts.
    """
    n_rows, n_features = matrix.shape
    columns, chances = np.ascontiguousarray(matrix.T), draw_chances(targets, thinning)
    ranks = np.empty(columns.shape, np.int32)
    np.put_along_axis(ranks, np.argsort(columns, axis=1, kind="stable"), np.arange(n_rows), axis=1)

    def grow(tree: int) -> tuple[NDArray[np.uint16], Floats32]:
        state = random_state(seed, tree)
        draws = bootstrap(state, chances)
        codes, thresholds = np.empty(2 * n_rows, np.uint16), np.empty(n_rows, np.float32)
        n_nodes = _grow_tree(columns, ranks, targets, n_labels, draws, m_try, state, codes, thresholds)
        return codes[:n_nodes].copy(), thresholds[: n_nodes // 2].copy()

    with ThreadPoolExecutor(jobs) as pool:
        codes, thresholds = zip(*pool.map(grow, range(first_tree, first_tree + n_trees)), strict=True)
    sizes = np.array([len(tree) for tree in codes], np.uint32)
    if sizes.sum() > MAX_NODES:
        raise InputError(
            f"{n_trees:,} trees on these stars have {sizes.sum():,} nodes, past the limit of {MAX_NODES:,}. "
            f"Use at most {MAX_NODES // int(sizes.max()):,} trees."
        )
    return Forest.from_arrays(sizes, np.concatenate(codes), np.concatenate(thresholds), n_features, n_labels)
