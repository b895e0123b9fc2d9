"""Scores of a classifier. `truth` and `predicted` are class numbers; a score of no stars is NaN."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from wvsdb.science.arrays import Floats, Ints, Mask

PROBABILITY_STEPS = np.arange(51) / 50
CALIBRATION_BINS = 10
_BOOTSTRAP_SAMPLES = 10_000


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole))


@dataclass(frozen=True, slots=True)
class Confusion:
    counts: Ints  # (true class, predicted class); a last column counts the stars left unknown

    @classmethod
    def of(cls, truth: Ints, predicted: Ints, n_classes: int) -> "Confusion":
        """`predicted` is -1 for an unknown star."""
        counts = np.zeros((n_classes, n_classes + 1), np.int64)
        np.add.at(counts, (truth, predicted), 1)
        return cls(counts)

    @property
    def n_true(self) -> Ints:
        return np.asarray(self.counts.sum(axis=1))

    @property
    def n_predicted(self) -> Ints:
        return np.asarray(self.counts.sum(axis=0)[:-1])

    @property
    def accuracy(self) -> float:
        return float(ratio(self.counts.trace(), self.counts.sum()))

    @property
    def efficiency(self) -> Floats:
        """Recall: the share of each class's stars that are given it."""
        return ratio(self.counts.diagonal(), self.n_true)

    @property
    def specificity(self) -> Floats:
        """1 - false-positive rate, which Masci et al. 2014 call purity."""
        return 1 - ratio(self.n_predicted - self.counts.diagonal(), self.counts.sum() - self.n_true)

    @property
    def precision(self) -> Floats:
        return ratio(self.counts.diagonal(), self.n_predicted)

    @property
    def f1(self) -> Floats:
        return ratio(2 * self.counts.diagonal(), self.n_true + self.n_predicted)

    def class_mean(self, scores: Floats) -> float:
        """The mean over the classes that have stars."""
        present = self.n_true > 0
        return float(ratio(scores[present].sum(), present.sum()))


def interval(n_right: int, n_stars: int, seed: int = 0) -> tuple[float, float]:
    """The 95 % bootstrap interval of a share.

    Where resampling has too few successes or failures to go on, it would claim a false precision, and
    the exact binomial interval stands in.
    """
    if n_stars == 0:
        return np.nan, np.nan
    if min(n_right, n_stars - n_right) < 10:
        low, high = stats.binomtest(n_right, n_stars).proportion_ci()
    else:  # the number right in a resample of the stars is binomial
        resampled = np.random.default_rng(seed).binomial(n_stars, n_right / n_stars, _BOOTSTRAP_SAMPLES)
        low, high = np.percentile(resampled / n_stars, [2.5, 97.5])
    return float(low), float(high)


def roc_curve(is_member: Mask, scores: Floats) -> tuple[Floats, Floats]:
    """Efficiency and false-positive rate of the stars that reach each of `PROBABILITY_STEPS`."""
    passes = scores >= PROBABILITY_STEPS[:, None]
    return (
        ratio(passes[:, is_member].sum(axis=1), is_member.sum()),
        ratio(passes[:, ~is_member].sum(axis=1), (~is_member).sum()),
    )


def area_under_roc(is_member: Mask, scores: Floats) -> float:
    n_members, n_others = is_member.sum(), (~is_member).sum()
    wins = stats.rankdata(scores)[is_member].sum() - n_members * (n_members + 1) / 2
    return float(ratio(wins, n_members * n_others))


def threshold_for_efficiency(is_member: Mask, scores: Floats, efficiency: float) -> float | None:
    """The highest threshold that keeps this share of the class; None if none does.

    A star's score is its probability if it is given the class, and otherwise negative.
    """
    ordered = np.sort(scores[is_member])[::-1]
    lowest_kept = ordered[max(int(np.ceil(efficiency * len(ordered) - 1e-9)), 1) - 1]
    return float(lowest_kept) if lowest_kept >= 0 else None


def threshold_for_false_positives(is_member: Mask, scores: Floats, rate: float) -> float:
    """The lowest threshold that lets in at most this share of the other classes' stars."""
    ordered = np.sort(scores[~is_member])[::-1]
    n_allowed = int(rate * len(ordered) + 1e-9)
    if n_allowed >= len(ordered) or ordered[n_allowed] < 0:
        return 0.0
    return float(np.nextafter(ordered[n_allowed], 1))


@dataclass(frozen=True, slots=True)
class Reliability:
    """Stars binned by the probability of their winning class."""

    n_stars: Ints
    probability: Floats
    accuracy: Floats

    @classmethod
    def of(cls, truth: Ints, probabilities: Floats) -> "Reliability":
        confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
        bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        n_stars, claimed, right = (
            np.bincount(bins, w, CALIBRATION_BINS) for w in (None, confidence, is_right)
        )
        return cls(n_stars, ratio(claimed, n_stars), ratio(right, n_stars))

    @property
    def expected_calibration_error(self) -> float:
        gaps = np.nansum(self.n_stars * np.abs(self.probability - self.accuracy))
        return float(ratio(gaps, self.n_stars.sum()))


def paired_p_value(first_right: Mask, second_right: Mask) -> float:
    """McNemar's exact test that two classifiers are equally accurate on the same stars."""
    gains, losses = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    return float(stats.binomtest(gains, gains + losses).pvalue) if gains + losses else 1.0
