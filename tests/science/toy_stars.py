"""Measurements drawn from overlapping Gaussian classes, whose true probabilities are known."""

import numpy as np

from wvsdb.science.features import FEATURE_INDEX, PAPER_FEATURES, Measurement

CENTRES = {"EA": (3, 0), "EW": (0, 0), "RRAB": (0, 3), "RRC": (-3, 3), "CST": (6, 6), "DSCT": (1.5, -1.5)}
AXES = PAPER_FEATURES[:2]  # the other features are noise


def measurement(verdict="secure", rival_kind=None, system="WISE W1+W2", flags=(), **features):
    values = np.full(len(FEATURE_INDEX), np.nan)
    for name, value in features.items():
        values[FEATURE_INDEX[name]] = value
    return Measurement(values, flags, system, verdict, rival_kind)


def typical(label, **changes):
    features = dict.fromkeys(PAPER_FEATURES, 0.0) | dict(zip(AXES, CENTRES[label], strict=True))
    return measurement(**features | {"cycle_days": 0.3, "fit_amplitude_mag": 0.3} | changes)


def toy_stars(counts, seed=0):
    rng = np.random.default_rng(seed)
    labels = [str(label) for label in rng.permutation(np.repeat(list(counts), list(counts.values())))]
    rows = rng.normal(size=(len(labels), len(PAPER_FEATURES)))
    rows[:, :2] += [CENTRES[label] for label in labels]
    names = (*PAPER_FEATURES, "cycle_days", "fit_amplitude_mag")
    rows = np.hstack([rows, rng.uniform(0.2, 0.4, (len(rows), 2))])
    return [measurement(**dict(zip(names, row, strict=True))) for row in rows], labels
