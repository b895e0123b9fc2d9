import numpy as np
import pytest
from scipy import stats

from wvsdb.science.features import measure
from wvsdb.science.features.visits import _levels
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.periods import PeriodSolution

VISIT_DAYS = np.concatenate(([55300, 55480], 56700 + 182.6 * np.arange(20)))
TIME = (VISIT_DAYS[:, None] + 0.0655 * np.arange(16)).ravel()
ERR = 0.1


def measured(signal, seed=0, err=ERR):
    noise = np.random.default_rng(seed).normal(0, ERR, (2, len(TIME)))
    w1, w2 = (Band(f"W{i + 1}", TIME, 14 + signal + noise[i], np.full(len(TIME), err)) for i in (0, 1))
    return measure(PreparedCurve("WISE", w1, w2, ()), PeriodSolution())


def test_levels_are_scipys_trimmed_means():
    rng = np.random.default_rng(0)
    visit, mag = np.sort(rng.integers(0, 12, 100)), rng.normal(size=100)
    expected = [stats.trim_mean(mag[visit == each], 0.25) for each in range(12)]
    np.testing.assert_allclose(_levels(visit, mag)[0], expected)


def test_the_significance_of_noise_is_about_standard_normal_whatever_errors_are_quoted():
    sigmas = [measured(0, seed, err=ERR / 3)["visit_sigma"] for seed in range(100)]
    assert -0.8 < np.mean(sigmas) < 0.2
    assert np.std(sigmas) == pytest.approx(1, abs=0.25)


def test_a_slow_change_under_the_noise_of_one_exposure_shows():
    signal = 0.08 * np.sin(TIME / 250)
    found = measured(signal)
    assert found["visit_sigma"] > 5
    assert found["visit_scatter_mag"] == pytest.approx(signal.std(), rel=0.25)
    assert found["visit_band_correlation"] > 0.6
    assert found["visit_roughness"] < 0.6 < 1.5 < found["visit_alternation"]


def test_a_blend_that_follows_the_scan_direction_alternates():
    assert measured(0.2 * (np.arange(len(TIME)) // 16 % 2))["visit_alternation"] < 0.2


@pytest.mark.parametrize("fault", [0.2 * (TIME < 56000), 1.0 * np.isin(np.arange(len(TIME)), (80, 81, 82))])
def test_a_step_at_the_hibernation_or_a_few_smeared_frames_are_no_change(fault):
    assert measured(fault)["visit_sigma"] < 2.5


def test_a_step_at_the_hibernation_is_measured_apart():
    assert measured(0)["gap_step_mag"] == 0
    assert 0.7 < measured(0.8 * (TIME < 56000))["gap_step_mag"] < 0.8


def test_a_wave_of_the_detectable_amplitude_shows_at_ten_sigma():
    wave = measured(0)["detectable_amplitude_mag"] / 2 * np.sin(TIME * 7.3)
    assert np.sqrt(2 * np.sum((wave / ERR) ** 2)) == pytest.approx(10, rel=0.05)
