"""A grown forest: its votes, leaves and proximities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wvsdb.errors import InputError, ModelError
from wvsdb.science.arrays import Floats, Floats32, Ints, Records
from wvsdb.science.forest import nodes as layout

_NO_LEAVES = np.empty((0, 0), np.int32)
_PROXIMITY_ROWS = 2048


def as_inputs(matrix: ArrayLike) -> Floats32:
    """Features in the precision that trees compare, with infinities brought within its range."""
    return np.ascontiguousarray(np.clip(np.asarray(matrix), -layout.LARGEST, layout.LARGEST), np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Forest:
    """Trees that each vote for one of the labels 0 to `n_labels - 1`. Build it with `from_arrays`.

    A row goes left where its value is at most the threshold. NaN goes the way that training chose for
    that split, as in scikit-learn.
    """

    nodes: Records
    roots: Ints  # where each tree starts in `nodes`, then where the last one ends
    n_features: int
    n_labels: int

    @classmethod
    def from_arrays(
        cls,
        tree_sizes: NDArray[np.uint32],
        codes: NDArray[np.uint16],
        thresholds: Floats32,
        n_features: int,
        n_labels: int,
    ) -> Self:
        """Check and link breadth-first trees: a code for every node, and a threshold for every split."""
        for what, count, limit in (
            ("trees", len(tree_sizes), layout.MAX_TREES),
            ("nodes", len(codes), layout.MAX_NODES),
            ("features", n_features, layout.MAX_FEATURES),
            ("classes and subclasses", n_labels, layout.MAX_LABELS),
        ):
            if not 1 <= count <= limit:
                raise ModelError(f"The forest has {count:,} {what}; it needs 1 to {limit:,}.")
        roots = np.concatenate([[0], np.cumsum(tree_sizes, dtype=np.int64)])
        nodes = np.empty(len(codes), layout.NODE)
        if not (
            roots[-1] == len(codes)
            and tree_sizes.max() <= layout.MAX_TREE_NODES
            and np.isfinite(thresholds).all()
            and layout.link_nodes(roots, codes, thresholds, n_features, n_labels, nodes)
        ):
            raise ModelError("The forest's nodes do not form valid trees.")
        return cls(nodes, roots, n_features, n_labels)

    @classmethod
    def joined(cls, parts: Sequence["Forest"]) -> Self:
        """The trees of forests that have the same features and labels."""
        sizes, codes, thresholds = map(
            np.concatenate, zip(*(part.to_arrays() for part in parts), strict=True)
        )
        return cls.from_arrays(sizes, codes, thresholds, parts[0].n_features, parts[0].n_labels)

    def to_arrays(self) -> tuple[NDArray[np.uint32], NDArray[np.uint16], Floats32]:
        """The arrays that `from_arrays` takes."""
        link = self.nodes["link"]
        is_split = link > layout.COLUMN_MASK
        codes = np.where(is_split, link & layout.COLUMN_MASK, link + layout.LEAF_CODE).astype(np.uint16)
        return np.diff(self.roots).astype(np.uint32), codes, self.nodes["threshold"][is_split]

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    def subset(self, first_tree: int, last_tree: int) -> "Forest":
        """The trees from `first_tree` up to but not including `last_tree`, sharing this forest's memory."""
        roots = self.roots[first_tree : last_tree + 1]
        return Forest(self.nodes[roots[0] : roots[-1]], roots - roots[0], self.n_features, self.n_labels)

    def votes(self, matrix: ArrayLike) -> NDArray[np.int32]:
        """How many trees vote for each label: (row, label)."""
        return self._predict(self.checked(matrix), _NO_LEAVES)

    def leaves(self, matrix: ArrayLike) -> NDArray[np.int32]:
        """The node at which each row ends in each tree: (row, tree). No two trees share a number."""
        rows = self.checked(matrix)
        leaves = np.empty((self.n_trees, len(rows)), np.int32)
        self._predict(rows, leaves)
        return leaves.T

    def leaf_labels(self, leaves: NDArray[np.int32]) -> Ints:
        """The label that each of these leaves votes for."""
        return self.nodes["link"][leaves].astype(np.int64)

    def proximity(self, row: ArrayLike, matrix: ArrayLike) -> Floats:
        """For each row of `matrix`, the share of trees in which it ends in the same leaf as `row`."""
        own_leaves = self.leaves(np.reshape(row, (1, -1)))
        rows = self.checked(matrix)
        shares = np.empty(len(rows))
        for start in range(0, len(rows), _PROXIMITY_ROWS):
            block = slice(start, start + _PROXIMITY_ROWS)
            shares[block] = (self.leaves(rows[block]) == own_leaves).mean(axis=1)
        return shares

    def checked(self, matrix: ArrayLike) -> Floats32:
        """`matrix` as the kernels need it."""
        rows = as_inputs(matrix)
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise InputError(f"The forest takes rows of {self.n_features} features, not shape {rows.shape}.")
        return rows

    def _predict(self, rows: Floats32, leaves: NDArray[np.int32]) -> NDArray[np.int32]:
        votes = np.zeros((len(rows), self.n_labels), np.int32)
        layout.predict(self.nodes, self.roots, rows, votes, leaves)
        return votes
