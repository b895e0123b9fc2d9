"""The bounds that make the search exact, checked at every frequency of a grid."""

import numpy as np
import pytest
from astropy.timeseries import LombScargle
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.science.periods.curves import CADENCES, wise_times
from wvsdb.science.periods import blocks, power, scan
from wvsdb.science.periods.blocks import BLOCK, DOUBLE, SIGNAL, WINDOW


def true_sums(time, weight, signal, frequency):
    turn = np.exp(2j * np.pi * np.outer(frequency, time))
    return np.array([turn @ signal, turn @ weight, turn**2 @ weight])


@pytest.mark.parametrize("cadence", [name for name in CADENCES if name != "no visits"])
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32), strength=st.sampled_from([0, 1e4]), error_spread=st.sampled_from([0, 3]))
def test_block_sums_keep_within_their_stated_errors(cadence, seed, strength, error_spread):
    rng = np.random.default_rng(seed)
    time = CADENCES[cadence](rng)
    time -= time[0]
    err = rng.lognormal(0, error_spread, len(time))
    weight, signal = power.standardise(rng.normal(0, err) + strength * np.sin(time * rng.uniform(1, 40)), err)
    grid = scan.make_grid(time[-1], 0.126, 10)
    visits = blocks.sum_visits(time, weight, signal, blocks.split_visits(time, grid.step), *grid)
    blocks.lower_ceilings(visits, time, weight, signal, grid.first, grid.step)
    sums, bounds = np.empty((3, 2, BLOCK), np.float32), np.empty(BLOCK, np.float32)
    scratch = np.empty((2, len(time)))
    for block in range(visits.error.shape[1]):
        frequency = grid.first + grid.step * (block * BLOCK + np.arange(BLOCK))
        for kind in (SIGNAL, WINDOW, DOUBLE):
            blocks.sum_block(visits, block, kind, sums)
        exact, error = true_sums(time, weight, signal, frequency), visits.error[:, block]
        assert (np.abs(sums[:, 0] + 1j * sums[:, 1] - exact).max(axis=1) <= error).all()
        assert (np.abs(exact).max(axis=1) <= visits.ceiling[:, block]).all()
        power.bound_powers(sums, float(error[SIGNAL]), blocks.matrix_error(visits, block), bounds)
        assert (
            bounds >= [power.exact_power(time, weight, signal, each, scratch) for each in frequency]
        ).all()


@pytest.mark.parametrize("n_points", [60, 3000], ids=["by visits", "by transform"])
def test_periodogram_is_near_astropys(n_points):
    rng = np.random.default_rng(0)
    time = wise_times(rng, 5, 12) if n_points == 60 else np.sort(rng.uniform(0, 40, n_points))
    time -= time[0]
    mag, err = np.sin(13 * time) + rng.normal(0, 0.5, n_points), rng.uniform(0.4, 0.6, n_points)
    grid = scan.make_grid(time[-1], 0.2, 1)
    exact = LombScargle(time, mag, err).power(grid.frequency, method="cython")
    np.testing.assert_allclose(scan.periodogram(time, mag, err, grid), exact, atol=0.03 * exact.max())


def test_a_grid_longer_than_one_transform(monkeypatch):
    rng = np.random.default_rng(1)
    time = np.sort(rng.uniform(0, 100, 2000))
    mag, err, grid = np.sin(40 * time) + rng.normal(size=2000), np.ones(2000), scan.make_grid(100, 0.126, 10)
    whole = scan.highest_power(time, mag, err, grid)
    monkeypatch.setattr(scan, "NUFFT_CHUNK", 3 * BLOCK)
    assert scan.highest_power(time, mag, err, grid) == whole
    assert grid.frequency[whole[0]] == pytest.approx(40 / (2 * np.pi), abs=grid.step)
