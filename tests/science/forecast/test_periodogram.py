import itertools

import numpy as np
import pytest

from benchmarks.dense_curves import PERIODIC, RED_NOISES, periodic, red_noise
from wvsdb.science.forecast.periodogram import importance_periodogram
from wvsdb.science.forecast.rednoise import red_noise_like, variogram
from wvsdb.science.forecast.windowed import checked_samples


@pytest.mark.parametrize("kind", PERIODIC)
def test_the_period_is_found_with_30_percent_removed(kind):
    time, flux, period = periodic(kind, 500, 2000)
    kept = np.random.default_rng(0).random(len(time)) < 0.7
    found = importance_periodogram(checked_samples(time[kept], flux[kept]), 49)
    assert found.period_days == pytest.approx(period, rel=0.05)
    assert found.importance[0] < 0.1 * found.importance.max()  # no trivial peak at the shortest lag


def test_red_noise_seldom_gets_a_period():
    curves = [red_noise(kind, 500 + i, 450) for kind in RED_NOISES for i in range(5)]
    periods = [importance_periodogram(checked_samples(*curve), 49).period_days for curve in curves]
    assert np.count_nonzero(np.isfinite(periods)) <= 2  # at 2 %, three of 30 happen one time in 46


def test_the_variogram_is_the_mean_over_observed_pairs():
    value = np.random.default_rng(0).standard_normal(300).cumsum()
    value[np.random.default_rng(1).random(300) < 0.3] = np.nan
    direct = [np.nanmean((value[lag:] - value[:-lag]) ** 2) / 2 for lag in range(1, 41)]
    np.testing.assert_allclose(variogram(value, 40)[1:], direct)


def test_surrogates_have_the_gaps_and_the_variogram_of_red_noise():
    value = red_noise("damped walk", 1, 4000)[1]
    value[::7] = np.nan
    surrogates = list(itertools.islice(red_noise_like(value, 80, np.random.default_rng(0)), 20))
    assert (np.isnan(surrogates) == np.isnan(value)).all()
    mean = np.mean([variogram(each, 40) for each in surrogates], axis=0)
    np.testing.assert_allclose(mean[1:], variogram(value, 40)[1:], rtol=0.15)  # the data's own sampling error
