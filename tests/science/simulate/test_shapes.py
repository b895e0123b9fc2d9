import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.science.simulate.binaries import Binary, binary_curve
from wvsdb.science.simulate.populations import POPULATIONS
from wvsdb.science.simulate.pulsators import Pulsation, pulsation_template
from wvsdb.science.simulate.signal import red_noise, smooth_noise


def test_twins_seen_edge_on_lose_half_their_light():
    phase, mag = binary_curve(Binary(0.03, 0.03, 1, 1, 0))
    depths = np.interp([0, 0.5], phase, mag) - np.interp(0.25, phase, mag)
    assert depths == pytest.approx(2.5 * np.log10(2), abs=1e-3)
    in_eclipse = phase[(mag > mag.min() + 1e-3) & (phase < 0.25)]
    assert in_eclipse.max() == pytest.approx(np.arcsin(0.06) / (2 * np.pi), rel=0.1)


def test_a_dark_companion_hides_its_own_area():
    phase, mag = binary_curve(Binary(0.04, 0.02, 1e-3, 0.5, 0))
    assert mag[0] - np.interp(0.25, phase, mag) == pytest.approx(-2.5 * np.log10(0.75), abs=1e-3)


def test_eccentricity_moves_the_secondary_eclipse():
    e = 0.3
    phase, mag = binary_curve(Binary(0.05, 0.05, 0.8, 1, 0, e, np.pi / 2))
    middle = (phase > 0.1) & (phase < 0.9)
    # Kepler's equation, for an orbit whose periastron comes halfway from one eclipse to the other.
    expected = (np.arccos(e) - e * np.sqrt(1 - e**2)) / np.pi
    assert phase[middle][mag[middle].argmax()] == pytest.approx(expected, abs=1e-3)


def test_a_pulsator_rises_faster_than_it_falls():
    template = pulsation_template(Pulsation(0.3, rise=0.15, thermal_share=0.45, cooling=1.5))
    assert np.ptp(template) == pytest.approx(0.3)
    assert template.argmin() == 0
    assert 0.55 < template.argmax() / len(template) < 0.9


def test_random_curves_have_unit_variance_and_the_stated_memory():
    rng, time = np.random.default_rng(0), np.arange(40_000.0)
    walk = red_noise(rng, time, 5)
    assert walk.std() == pytest.approx(1, abs=0.05)
    assert np.corrcoef(walk[5:], walk[:-5])[0, 1] == pytest.approx(np.exp(-1), abs=0.03)
    assert smooth_noise(rng, time, 10).std() == pytest.approx(1, abs=0.05)


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_every_population_gives_a_finite_signal(seed, n_points):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(55200, 60500, n_points))
    for population in POPULATIONS:
        signal = population.source(rng, time)
        assert np.isfinite([signal.w1, signal.w2]).all(), population.kind
        assert np.isnan(signal.period_days) == (population.label in ("IRR", "CST"))
