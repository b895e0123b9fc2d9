"""A regression forest on inputs rounded to a few levels, grown and queried in one pass."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.kernels import kernel

Codes = NDArray[np.uint8]
MISSING = 255  # the code of an input that was not observed; it follows the larger branch
_ROWS_FOR_LEVELS = 1024


@dataclass(frozen=True, slots=True)
class Recipe:
    n_trees: int
    input_share: float  # of the inputs, tried at each split
    min_leaf: int
    max_depth: int
    max_draws: int  # rows in a tree's bootstrap sample
    n_levels: int  # of each input, at most 255
    rising_only: bool = False  # split only where a higher input means a higher target


@dataclass(frozen=True, slots=True)
class Grown:
    predictions: Floats  # (query, output)
    importance: Floats  # variance of the split target that each input removes


def fit_predict(inputs: Floats, target: Floats, outputs: Floats, queries: Floats, recipe: Recipe) -> Grown:
    """Split on `target`, and give each query its leaves' means of `outputs`. Only `target` may not be NaN."""
    n_rows, n_inputs = inputs.shape
    # Rounded, so that the last bits, which differ between machines, seldom decide between tied splits.
    columns = np.concatenate((inputs, queries), dtype=np.float32).T.astype(np.float64, order="C")
    target = np.round(target, 6)
    codes = np.array([encode(column, column[:n_rows], recipe.n_levels) for column in columns])
    rows, offsets = np.arange(codes.shape[1]), np.arange(n_inputs) * codes.shape[1]
    return grow(codes.ravel(), offsets, rows[:n_rows], target, outputs, rows[n_rows:], recipe)


def encode(values: Floats, known: Floats, n_levels: int) -> Codes:
    """Each value's level, among levels that share out the `known` values equally."""
    known = known[~np.isnan(known)]
    ordered = np.sort(known[:: len(known) // _ROWS_FOR_LEVELS + 1])
    edges = ordered[np.arange(1, n_levels) * len(ordered) // n_levels] if len(ordered) else ordered
    return np.where(np.isnan(values), MISSING, np.searchsorted(edges, values, "right")).astype(np.uint8)


def grow(
    codes: Codes,
    offsets: Ints,
    rows: Ints,
    target: Floats,
    outputs: Floats,
    queries: Ints,
    recipe: Recipe,
    seed: int = 0,
) -> Grown:
    """Input i of a row or query is `codes[row + offsets[i]]`, so a sliding window needs no copy."""
    draws = np.random.default_rng(seed).integers(
        len(rows), size=(recipe.n_trees, min(len(rows), recipe.max_draws))
    )
    n_tried = max(1, round(recipe.input_share * len(offsets)))
    predictions, gains = np.zeros((len(queries), outputs.shape[1])), np.zeros(len(offsets))
    grow_trees(
        codes, offsets, rows, np.ascontiguousarray(target), np.ascontiguousarray(outputs), queries, draws,
        n_tried, recipe.min_leaf, recipe.max_depth, recipe.rising_only, seed, predictions, gains,
    )  # fmt: skip
    return Grown(predictions / recipe.n_trees, gains / draws.size)


@kernel()
def _best_cut(
    codes: Codes,
    offset: int,
    rows: Ints,
    target: Floats,
    min_leaf: int,
    rising_only: bool,
    sums: Floats,
    counts: Floats,
) -> tuple[float, int, bool]:
    """The best split on one input: its gain, its last code on the left, and if that side is larger.

    `sums` and `counts` are zero before and after.
    """
    low, high, total = MISSING, 0, 0.0
    for i in range(len(rows)):
        code = np.int64(codes[np.uint64(rows[i] + offset)])
        sums[code] += target[i]
        counts[code] += 1.0
        total += target[i]
        low, high = min(low, code), max(high, code * (code != MISSING))  # type: ignore[assignment]
    total, n = total - sums[MISSING], len(rows) - counts[MISSING]
    sums[MISSING] = counts[MISSING] = 0.0
    best, cut, left_is_larger, left, n_left = 0.0, 0, False, 0.0, 0.0
    for place in range(low, high + 1):
        level = np.uint64(place)
        if counts[level] == 0:
            continue
        left, n_left = left + sums[level], n_left + counts[level]
        sums[level] = counts[level] = 0.0
        if min_leaf <= n_left <= n - min_leaf:
            rise = total * n_left - left * n
            gain = rise * (abs(rise) if rising_only else rise) / (n * n_left * (n - n_left))
            if gain > best:
                best, cut, left_is_larger = gain, place, 2 * n_left >= n
    return best, cut, left_is_larger


@kernel()
def _partition(codes: Codes, offset: int, cut: int, missing_left: bool, rows: Ints, members: Ints) -> int:
    """Move the members that go left to the front, with their rows, and count them."""
    n_left = 0
    for i in range(len(rows)):
        row, member = rows[i], members[i]
        code = codes[row + offset]
        rows[i], members[i] = rows[n_left], members[n_left]
        rows[n_left], members[n_left] = row, member
        n_left += (code <= cut) | (missing_left & (code == MISSING))
    return n_left


@kernel()
def grow_trees(
    codes: Codes,
    offsets: Ints,
    rows: Ints,
    target: Floats,
    outputs: Floats,
    queries: Ints,
    draws: Ints,
    n_tried: int,
    min_leaf: int,
    max_depth: int,
    rising_only: bool,
    seed: int,
    predictions: Floats,
    gains: Floats,
) -> None:
    """Add each tree's leaf means to `predictions`, and its splits' gains to `gains`."""
    np.random.seed(seed)
    n_draws, n_queries = draws.shape[1], len(queries)
    sums, counts, values = np.zeros(MISSING + 1), np.zeros(MISSING + 1), np.zeros(n_draws)
    order, asking, asking_rows = np.arange(len(offsets)), np.arange(n_queries), queries.copy()
    member_rows = np.arange(n_draws)
    for tree in range(len(draws)):
        members = draws[tree]
        for i in range(n_draws):
            member_rows[i] = rows[members[i]]
        pending = [(0, n_draws, 0, n_queries, 0)]
        while pending:
            start, end, first, last, depth = pending.pop()
            best, chosen, cut, missing_left = 0.0, 0, 0, False
            if depth < max_depth and end - start >= 2 * min_leaf:
                for i in range(start, end):
                    values[i - start] = target[members[i]]
                for i in range(n_tried):
                    pick = i + int(np.random.random() * (len(order) - i))
                    order[i], order[pick] = order[pick], order[i]
                    gain, level, left_is_larger = _best_cut(
                        codes,
                        offsets[order[i]],
                        member_rows[start:end],
                        values,
                        min_leaf,
                        rising_only,
                        sums,
                        counts,
                    )
                    if gain > best:
                        best, chosen, cut, missing_left = gain, order[i], level, left_is_larger
            if best > 0:
                gains[chosen] += best
                offset = offsets[chosen]
                middle = start + _partition(
                    codes, offset, cut, missing_left, member_rows[start:end], members[start:end]
                )
                between = first + _partition(
                    codes, offset, cut, missing_left, asking_rows[first:last], asking[first:last]
                )
                pending.append((start, middle, first, between, depth + 1))
                pending.append((middle, end, between, last, depth + 1))
            elif last > first:
                for output in range(outputs.shape[1]):
                    total, n = 0.0, 0
                    for i in range(start, end):
                        if not np.isnan(outputs[members[i], output]):
                            total, n = total + outputs[members[i], output], n + 1
                    for i in range(first, last):
                        predictions[asking[i], output] += total / max(n, 1)
