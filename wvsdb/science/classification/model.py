"""A trained classifier, with all that is needed to apply, explain and audit it."""

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wvsdb.errors import InputError, ModelError
from wvsdb.science.arrays import Floats, Floats32, Ints
from wvsdb.science.classes import UNKNOWN
from wvsdb.science.classification import anomaly, calibration, container
from wvsdb.science.classification.inputs import feature_columns, feature_matrix
from wvsdb.science.features import FEATURE_INDEX, Measurement
from wvsdb.science.forest.bagging import draw_chances, out_of_bag_bits
from wvsdb.science.forest.trees import Forest

TITLE = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,47}")
MAX_TRAINING_STARS = 500_000
MAX_SEED = 2**32 - 1

_TREE_DTYPES = {"sizes": "<u4", "codes": "<u2", "thresholds": "<f4"}
_DTYPES = {
    **{
        f"{forest}.{part}": dtype
        for forest in ("forest", "anomaly_forest")
        for part, dtype in _TREE_DTYPES.items()
    },
    "matrix": "<f4",
    "targets": "u1",
    "out_of_bag_votes": "<u2",
    "calibration": "<f8",
    "training_anomaly": "<f4",
}
_HEADER = {  # each field's type, and that of its items
    "title": (str, str),
    "classes": (list, str),
    "periodic_classes": (list, str),
    "labels": (list, str),
    "label_classes": (list, int),
    "feature_names": (list, str),
    "feature_version": (int, None),
    "systems": (list, str),
    "simulated": (bool, None),
    "m_try": (int, None),
    "seed": (int, None),
    "thinning": (float, None),  # left out if 0
    "priors": (dict, float),
    "thresholds": (dict, float),
    "anomaly_features": (list, str),
    "anomaly_limits": (dict, float),
    "metadata": (dict, None),
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Trees vote for *labels*, the most specific codes of the training set; each label has a class."""

    title: str
    classes: tuple[str, ...]
    periodic_classes: tuple[str, ...]
    labels: tuple[str, ...]
    label_classes: tuple[int, ...]  # each label's place in `classes`
    feature_names: tuple[str, ...]
    feature_version: int
    systems: tuple[str, ...]  # the surveys and bands that it was trained for
    simulated: bool
    m_try: int
    seed: int  # with `thinning`, fixes which stars each tree was grown on
    thinning: float  # of the common labels; see `draw_chances`
    priors: Mapping[str, float]  # the mix of classes that its probabilities assume
    thresholds: Mapping[str, float]  # the probability below which a star of a class is unknown
    metadata: Mapping[str, Any]
    forest: Forest
    matrix: Floats32  # the training stars' features
    targets: Ints  # their places in `labels`
    out_of_bag_votes: NDArray[np.uint16]  # (star, label)
    calibration: Floats  # (term, label)
    anomaly_forest: Forest
    anomaly_features: tuple[str, ...]
    anomaly_limits: Mapping[str, float]  # the score past which a star of a class is unknown
    training_anomaly: Floats32  # each training star's score, from the trees that never saw it

    def __repr__(self) -> str:
        return f"<Model {self.name}: {', '.join(self.classes)}; {self.forest.n_trees} trees>"

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the model's whole content."""
        return container.checksum(*self._parts()).hex()

    @property
    def name(self) -> str:
        """The title and the start of the digest: one name means one model, in any database."""
        return f"{self.title}-{self.digest[:10]}"

    def to_bytes(self) -> bytes:
        return container.pack(*self._parts())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read a model file, checking everything that later code relies on."""
        try:
            header, arrays, checksum = container.unpack(data, _DTYPES)
            fields = _checked_fields(header)
            model = cls(
                **fields,
                forest=_forest(arrays, "forest", len(fields["feature_names"]), len(fields["labels"])),
                matrix=arrays["matrix"],
                targets=arrays["targets"].ravel().astype(np.int64),
                out_of_bag_votes=arrays["out_of_bag_votes"],
                calibration=arrays["calibration"],
                anomaly_forest=_forest(arrays, "anomaly_forest", len(fields["anomaly_features"]), 2),
                training_anomaly=arrays["training_anomaly"].ravel(),
            )
            model._check()
        except ValueError as error:
            raise ModelError(f"The model file is damaged: {error}. Export or train it again.") from error
        model.__dict__["digest"] = checksum.hex()
        return model

    @cached_property
    def columns(self) -> tuple[Ints, Ints]:
        """Where the inputs of the two forests are in a measurement's values."""
        missing = {
            name for name in (*self.feature_names, *self.anomaly_features) if name not in FEATURE_INDEX
        }
        if missing:
            raise ModelError(
                f"Model {self.name} needs features that this wvsdb does not measure: "
                f"{', '.join(sorted(missing))}. Run `wvsdb train` for a new one."
            )
        return feature_columns(self.feature_names), feature_columns(self.anomaly_features)

    def inputs(self, measurements: Sequence[Measurement]) -> Floats32:
        """The matrix (star, feature) that the forest takes."""
        return feature_matrix(measurements, self.columns[0])

    def anomaly_scores(self, measurements: Sequence[Measurement]) -> Floats32:
        """The share of the second forest's trees that find each star unlike the training stars."""
        matrix = anomaly.without_chance_periods(feature_matrix(measurements, self.columns[1]))
        votes = self.anomaly_forest.votes(matrix)[:, anomaly.STRANGE]
        return np.asarray(votes / self.anomaly_forest.n_trees, np.float32)

    @cached_property
    def membership(self) -> Floats:
        """(label, class): 1 where the label belongs to the class."""
        return np.eye(len(self.classes))[list(self.label_classes)]

    def add_up(self, by_label: Floats) -> Floats:
        """(star, label) summed to (star, class). Unlike a matrix product, it rounds alike in any batch."""
        by_class = np.zeros((len(by_label), len(self.classes)))
        for label, index in enumerate(self.label_classes):
            by_class[:, index] += by_label[:, label]
        return by_class

    @property
    def draw_chances(self) -> Ints:
        return draw_chances(self.targets, self.thinning)

    def trees_without(self, training_row: int) -> Ints:
        """The trees that were grown without a training star; all of them for a negative row."""
        if training_row >= len(self.matrix):
            raise InputError(f"Model {self.name} has no training row {training_row}.")
        if training_row >= 0 and len(trees := np.flatnonzero(self._unseen(training_row))):
            return trees
        return np.arange(self.forest.n_trees)

    def training_rows(self, matrix: Floats32) -> Ints:
        """For each row, the training star that has exactly its features; -1 if there is none."""
        keys, order = self._sorted_rows
        found = order[np.minimum(np.searchsorted(keys, _row_keys(matrix)), len(order) - 1)]
        return np.where((self.matrix[found].view(np.uint32) == matrix.view(np.uint32)).all(axis=1), found, -1)

    @cached_property
    def _sorted_rows(self) -> tuple[NDArray[np.uint64], Ints]:
        keys = _row_keys(self.matrix)
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def is_training_row(self, row: Floats32, training_row: int) -> bool:
        """Whether a star's features are still those that the model was trained on."""
        return 0 <= training_row < len(self.matrix) and row.tobytes() == self.matrix[training_row].tobytes()

    def votes_without(self, row: Floats32, training_row: int) -> Ints:
        """The votes of `trees_without` for a star as it is now, which new photometry may have changed."""
        if self.is_training_row(row, training_row) and self.out_of_bag_votes[training_row].any():
            return np.array(self.out_of_bag_votes[training_row], np.int64)
        leaves = self.forest.leaves(row[None])[0, self.trees_without(training_row)]
        return np.bincount(self.forest.leaf_labels(leaves), minlength=len(self.labels))

    def label_probabilities(self, votes: NDArray[Any], priors: Mapping[str, float] | None = None) -> Floats:
        """Calibrated probabilities (star, label) from vote counts.

        `priors` replace the model's own mix of classes (Masci et al. 2014, Eq. 13). If they name every
        class they may have any scale; otherwise the other classes share what is left of 1.
        """
        probabilities = calibration.calibrate(vote_shares(votes), self.calibration)
        if priors:
            probabilities *= self.membership @ self._prior_ratios(priors)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def by_class(self, values: Mapping[str, float], what: str, highest: float = math.inf) -> dict[str, float]:
        """A user's number for each of some classes, checked. Codes may be in any letter case."""
        codes = {code.upper(): code for code in self.classes}
        checked = {}
        for code, value in values.items():
            if (known := code if code in self.classes else codes.get(str(code).upper())) is None:
                raise InputError(
                    f"The {what} name {code!r}; the model's classes are {', '.join(self.classes)}."
                )
            is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
            if not (is_number and 0 <= value <= min(highest, 1e100)):
                allowed = "at least 0" if highest == math.inf else f"from 0 to {highest:g}"
                raise InputError(f"The {what} give {code} {value!r}; it must be a number, {allowed}.")
            checked[known] = float(value)
        return checked

    def _unseen(self, training_row: int) -> NDArray[np.uint8]:
        return self._out_of_bag_bits[:, training_row >> 3] & np.uint8(0x80 >> (training_row & 7))

    @cached_property
    def _out_of_bag_bits(self) -> NDArray[np.uint8]:
        return out_of_bag_bits(self.seed, self.forest.n_trees, self.draw_chances)

    def _prior_ratios(self, priors: Mapping[str, float]) -> Floats:
        given = self.by_class(priors, "priors")
        left_over = 1 - sum(given.values())
        others = sum(share for code, share in self.priors.items() if code not in given)
        if others and left_over < -1e-9:
            raise InputError("The priors add up to more than 1. Lower them, or give one for every class.")
        rest = max(left_over, 0) / others if others else 0
        ratios = np.array([given[c] / self.priors[c] if c in given else rest for c in self.classes])
        if not ratios.any():
            raise InputError("The priors are all zero. Give at least one class a prior above 0.")
        return np.asarray(ratios / ratios.max())

    def _parts(self) -> tuple[dict[str, Any], container.Arrays]:
        columns: dict[str, NDArray[Any]] = {
            "targets": self.targets,
            "training_anomaly": self.training_anomaly,
        }
        for name, forest in (("forest", self.forest), ("anomaly_forest", self.anomaly_forest)):
            columns.update(zip((f"{name}.{part}" for part in _TREE_DTYPES), forest.to_arrays(), strict=True))
        arrays = {
            **{name: column[:, None] for name, column in columns.items()},
            "matrix": self.matrix,
            "out_of_bag_votes": self.out_of_bag_votes,
            "calibration": self.calibration,
        }
        header = {name: getattr(self, name) for name in _HEADER if name != "thinning" or self.thinning}
        return header, {name: arrays[name].astype(dtype, copy=False) for name, dtype in _DTYPES.items()}

    def _check(self) -> None:
        n_stars, n_labels, classes = len(self.targets), len(self.labels), set(self.classes)
        names = (self.classes, self.labels, self.feature_names, self.anomaly_features)
        _require(TITLE.fullmatch(self.title), "title")
        _require(all(len(set(each)) == len(each) for each in names), "names")
        _require(all(0 < len(name) <= 200 and name.isprintable() for each in names for name in each), "names")
        _require(UNKNOWN not in classes and classes >= set(self.periodic_classes), "classes")
        _require(len(self.label_classes) == n_labels, "labels")
        _require(set(self.label_classes) == set(range(len(classes))), "labels")
        _require(0 <= self.seed <= MAX_SEED and 0 <= self.feature_version < 2**15, "numbers")
        _require(0 <= self.thinning <= 1, "thinning")
        _require(1 <= self.m_try <= len(self.feature_names), "m_try")
        _require(set(self.priors) == classes and all(1e-9 < p <= 1 for p in self.priors.values()), "priors")
        _require(set(self.thresholds) <= classes, "thresholds")
        _require(all(0 <= threshold <= 1 for threshold in self.thresholds.values()), "thresholds")
        _require(self.matrix.shape == (n_stars, len(self.feature_names)), "training stars")
        _require(n_stars <= MAX_TRAINING_STARS and not np.isinf(self.matrix).any(), "training stars")
        counts = np.bincount(self.targets)
        _require(len(counts) == n_labels and counts.all(), "training labels")
        _require(self.out_of_bag_votes.shape == (n_stars, n_labels), "out-of-bag votes")
        _require(self.calibration.shape == (calibration.N_TERMS, n_labels), "calibration")
        _require((np.abs(self.calibration) <= calibration.MAX_COEFFICIENT).all(), "calibration")
        _require(len(self.anomaly_features) >= len(anomaly.LEADING_FEATURES), "anomaly features")
        _require(set(self.anomaly_limits) == classes, "anomaly limits")
        scores = self.training_anomaly
        _require(len(scores) == n_stars and ((scores >= 0) & (scores <= 1)).all(), "anomaly scores")


def vote_shares(votes: NDArray[Any]) -> Floats:
    """Each label's share of a star's votes (Masci et al. 2014, Eq. 12); equal shares if there are none."""
    totals = votes.sum(axis=1, keepdims=True)
    shares = np.full(votes.shape, 1 / votes.shape[1])
    np.divide(votes, totals, out=shares, where=totals > 0)
    return shares


def _row_keys(matrix: Floats32) -> NDArray[np.uint64]:
    """A 64-bit hash of each row."""
    multipliers = np.cumprod(np.full(matrix.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    return np.asarray(np.einsum("sf,f->s", matrix.view(np.uint32), multipliers))


def _forest(arrays: container.Arrays, name: str, n_features: int, n_labels: int) -> Forest:
    sizes, codes, thresholds = (arrays[f"{name}.{part}"].ravel() for part in _TREE_DTYPES)
    return Forest.from_arrays(sizes, codes, thresholds, n_features, n_labels)


def _checked_fields(header: Any) -> dict[str, Any]:
    _require(isinstance(header, dict), "fields")
    header = {"thinning": 0.0} | header
    _require(header.keys() == _HEADER.keys(), "fields")
    for name, (kind, item_kind) in _HEADER.items():
        value = header[name]
        _require(type(value) is kind, name)
        if item_kind is not None:
            _require(
                all(type(item) is item_kind for item in (value.values() if kind is dict else value)), name
            )
    return {name: tuple(value) if isinstance(value, list) else value for name, value in header.items()}


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid {what}")
