import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from benchmarks.dense_curves import RED_NOISES, periodic, red_noise
from wvsdb.science.forecast.cleaning import interpolated, wild
from wvsdb.science.forecast.grid import binned, cadence_days
from wvsdb.science.forecast.windowed import checked_samples

FILLERS = {
    "spline": lambda at, time, flux: CubicSpline(time, flux)(at),
    "line": np.interp,
    "constant": lambda at, time, flux: np.median(flux),
}


@given(st.sampled_from(list(FILLERS)), st.integers(100, 700), st.integers(6, 200), st.integers(0, 99))
def test_a_filled_gap_is_found(filler, start, length, seed):
    time, flux, _ = periodic("spots", seed, 1000)
    is_gap = (np.arange(len(time)) >= start) & (np.arange(len(time)) < start + length)
    flux[is_gap] = FILLERS[filler](time[is_gap], time[~is_gap], flux[~is_gap])
    found = interpolated(time, flux)
    assert found[is_gap].all()
    assert found[~is_gap].mean() < 0.04


@pytest.mark.parametrize("kind", RED_NOISES)
def test_measurements_are_seldom_taken_for_fill(kind):
    assert interpolated(*red_noise(kind, 0, 20_000)).mean() < 0.01


def test_a_glitch_is_wild_and_recurring_eclipses_are_not():
    flux = 1 + 0.001 * np.random.default_rng(0).standard_normal(3000) - 0.5 * (np.arange(3000) % 100 > 96)
    flux[[2000, 2500]] = 9, -9
    assert np.flatnonzero(wild(flux))[-2:].tolist() == [2000, 2500]
    assert not wild(flux)[200:2000].any()


def test_bins_hold_means_and_a_gap_stays_empty():
    time = np.delete(np.arange(1000.0), np.s_[400:900])
    flux = np.random.default_rng(1).uniform(size=len(time))
    samples = checked_samples(time, flux)
    grid = binned(samples, 4.0, cadence_days(time), max_gap_bins=20)
    assert np.count_nonzero(grid.count == 0) == 19
    assert np.isnan(grid.value[grid.count == 0]).all()
    clean = samples.is_data.reshape(-1, 4).all(axis=1)
    np.testing.assert_allclose(grid.value[grid.count > 0][clean], flux.reshape(-1, 4).mean(axis=1)[clean])
    np.testing.assert_allclose(grid.time[grid.count > 0], time.reshape(-1, 4).mean(axis=1))
