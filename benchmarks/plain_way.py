"""The paper's features as a user would write them with numpy: the baseline of several benchmarks."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

MIN_FREQUENCY, MAX_FREQUENCY, OVERSAMPLING = 1 / 10, 1 / 0.126, 5


def n_frequencies(mjd):
    return int((MAX_FREQUENCY - MIN_FREQUENCY) * np.ptp(mjd) * OVERSAMPLING) + 2


def paper_features(mjd, mag, err, frequency):
    delta = (mag - mag.mean()) / err
    pairs = delta[1:] * delta[:-1]
    stetson_l = (
        np.mean(np.sign(pairs) * np.sqrt(abs(pairs))) * abs(delta).mean() / np.sqrt(np.mean(delta**2)) / 0.798
    )
    near = np.clip(np.arange(len(mjd))[:, None] + np.arange(-6, 7), 0, len(mjd) - 1)  # the times are sorted
    weights = np.exp(-0.5 * ((mjd[:, None] - mjd[near]) / 0.05) ** 2)
    angles = 2 * np.pi * frequency * (mjd - mjd[0])[:, None] * np.arange(1, 6)
    design = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(mjd))])
    fit = np.linalg.lstsq(design, (weights * mag[near]).sum(axis=1) / weights.sum(axis=1))[0]
    terms = fit[:5] - 1j * fit[5:10]
    phases = np.angle(terms)
    ratio = (mag.max() - np.median(mag)) / np.ptp(mag)
    relative = (phases[1:3] - np.array([2, 3]) * phases[0]) % (2 * np.pi)
    return [1 / frequency, stetson_l, ratio, abs(terms[1]), abs(terms[3]), *relative]


def forest_like_the_papers():
    """700 trees on 6,620 rows of 7 features, with classes that overlap about as the paper's do."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=6620)
    matrix = rng.normal(size=(6620, 7)) + rng.normal(scale=0.8, size=(3, 7))[labels]
    return (
        RandomForestClassifier(700, max_features=2, random_state=0, n_jobs=-1)
        .fit(matrix, labels)
        .set_params(n_jobs=1)
    )
