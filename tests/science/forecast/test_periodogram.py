import itertools

import numpy as np
import pytest

from benchmarks.dense_curves import PERIODIC, RED_NOISES, periodic, red_noise
from wvsdb.science.forecast import periodogram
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


@pytest.mark.parametrize(
    ("samples_a_period", "amplitudes", "noise"),
    [(5.3, [1], 0.1), (300, [0.25], 1), (120, [0.15, 1], 0.02)],
    ids=["a few samples a cycle", "deep in noise", "nearly equal halves"],
)
def test_the_period_is_neither_a_multiple_nor_a_half(samples_a_period, amplitudes, noise):
    time = np.arange(4000.0)
    flux = sum(a * np.cos(2 * np.pi * k * time / samples_a_period) for k, a in enumerate(amplitudes, 1))
    flux += noise * np.random.default_rng(0).standard_normal(len(time))
    found = importance_periodogram(checked_samples(time, flux), 49)
    assert found.period_days == pytest.approx(samples_a_period, rel=0.05)


def test_red_noise_seldom_gets_a_period():
    curves = [red_noise(kind, 500 + i, 450) for kind in RED_NOISES for i in range(3)]
    periods = [importance_periodogram(checked_samples(*curve), 49).period_days for curve in curves]
    assert np.count_nonzero(np.isfinite(periods)) <= 1  # at 2 %, two of 18 happen one time in 20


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


@pytest.mark.parametrize(("amplitude", "stops_early"), [(3.0, True), (0.2, False), (0.0, False)])
def test_only_a_clear_peak_spares_the_other_surrogates(monkeypatch, amplitude, stops_early):
    time = np.arange(450.0)
    flux = amplitude * np.sin(2 * np.pi * time / 17) + np.random.default_rng(0).standard_normal(len(time))
    samples = checked_samples(time, flux)
    found = importance_periodogram(samples)
    monkeypatch.setattr(periodogram, "_CLEAR_LEAD", np.inf)
    whole = importance_periodogram(samples)
    np.testing.assert_equal(found.period_days, whole.period_days)
    assert found.false_alarm_probability == whole.false_alarm_probability
    assert np.array_equal(found.threshold, whole.threshold) != stops_early
