"""The Kalman filter and the evidence, against dense linear algebra."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.science.periods.curves import damped_walk, wise_times
from wvsdb.science.lightcurve.curve import Band
from wvsdb.science.periods.evidence import solve, whitened_products
from wvsdb.science.periods.noise import fit_noise, without_walk
from wvsdb.science.periods.series import TIMESCALES_DAYS, merge_bands


@pytest.fixture(scope="module")
def red():
    """A series with no outliers, its fitted noise, and that noise's white and red covariances."""
    rng = np.random.default_rng(3)
    time = wise_times(rng, 12)
    mag = damped_walk(rng, time, 0.1, 2.5) + rng.uniform(-0.035, 0.035, len(time))
    series, _ = merge_bands(Band("W1", time, mag, rng.uniform(0.018, 0.022, len(time))), None, 0.1)
    noise = fit_noise(series, series.value, series.variance, 0.0, True)
    lags = np.abs(series.time[:, None] - series.time)
    walk = noise.scale * noise.ratio * np.exp(-lags / TIMESCALES_DAYS[noise.timescale])
    return series, noise, noise.scale * np.diag(noise.variance), walk


def test_recovers_the_walk(red):
    _, noise, _, _ = red
    assert TIMESCALES_DAYS[noise.timescale] == 2.5
    assert np.sqrt([noise.scale, noise.scale * noise.ratio]) == pytest.approx([0.02, 0.1], rel=0.3)


def test_smoother_matches_dense_algebra(red):
    series, noise, white, walk = red
    expected = white @ np.linalg.solve(white + walk, series.value)
    np.testing.assert_allclose(without_walk(noise, series.value), expected, atol=1e-10)


def test_evidence_is_the_marginal_likelihood(red):
    series, noise, white, walk = red
    rng = np.random.default_rng(0)
    design, mean, sigma = (
        rng.normal(size=(4, len(series.time))),
        rng.normal(0, 0.01, 4),
        rng.uniform(0.001, 0.1, 4),
    )
    step = solve(whitened_products(np.vstack([design, series.value]), noise), np.zeros(4), mean, sigma)

    covariance = white + walk
    with_model = multivariate_normal(mean @ design, covariance + design.T @ np.diag(sigma**2) @ design)
    peak = multivariate_normal(series.value, covariance).logpdf(series.value)
    assert step.log_occam - (step.misfit - step.gain) / 2 == pytest.approx(
        with_model.logpdf(series.value) - peak
    )
    precision = design @ np.linalg.solve(covariance, design.T) + np.diag(sigma**-2.0)
    pull = design @ np.linalg.solve(covariance, series.value) + mean / sigma**2
    np.testing.assert_allclose(step.change, np.linalg.solve(precision, pull))
    assert step.last_sigma**2 == pytest.approx(np.linalg.inv(precision)[-1, -1])
