import dataclasses
from pathlib import Path

import astropy.units
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from wvsdb.science.features import EXTENDED_FEATURES, FEATURE_INDEX, FEATURES, PAPER_FEATURES, measure
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import FoldedFit, PeriodSolution, solve_periods
from wvsdb.science.simulate.cadence import wise_cadence
from wvsdb.science.simulate.field import FieldDesign, simulate_field, simulate_star

TIME = wise_cadence(np.random.default_rng(0), 100.0, 70.0).mjd
EPOCH = 58000.0


def band(name, mag, time=TIME, err=0.01):
    return Band(name, time, np.asarray(mag, float), np.full(len(time), err))


def measure_shape(shape, period, kind, gain=1.0):
    """Measure a noiseless curve of phase at its true period."""
    mag = shape((TIME - EPOCH) / period % 1)
    fit = FoldedFit(period, EPOCH, 10 + shape(np.arange(1000) / 1000))
    solution = PeriodSolution(period, 1e-6, "secure", shape=kind, candidate_period=period, fit=fit)
    return measure(PreparedCurve("WISE", band("W1", 10 + mag), band("W2", 9.7 + gain * mag), ()), solution)


def dip(phase, centre, depth, full_width):
    return depth * np.maximum(1 - np.abs((phase - centre + 0.5) % 1 - 0.5) / (full_width / 2), 0)


def test_registry_is_sound():
    assert len(FEATURE_INDEX) == len(FEATURES)
    assert len(PAPER_FEATURES) == 7
    assert set(EXTENDED_FEATURES) <= set(FEATURE_INDEX)
    for feature in FEATURES:
        astropy.units.Unit(feature.unit)


def test_every_feature_can_be_measured():
    curve = prepare(simulate_star(0, 2, FieldDesign(["RRD"], w1_mags=(9, 11))).curve)
    solution = dataclasses.replace(solve_periods(curve), period_err=1e-6, rival_period=0.7, second_period=0.5)
    found = measure(curve, solution)
    assert [feature.name for feature in FEATURES if np.isnan(found[feature.name])] == []


def test_model_inputs_do_not_depend_on_apparent_magnitude():
    curve = prepare(simulate_star(1, 0, FieldDesign(["RRAB"], w1_mags=(11, 12))).curve)
    fainter = [dataclasses.replace(each, mag=each.mag + 2) for each in (curve.first, curve.second)]
    before, after = measure(curve), measure(PreparedCurve("WISE", *fainter, ()))
    assert after["w1_mag"] == pytest.approx(before["w1_mag"] + 2)
    for name in EXTENDED_FEATURES + PAPER_FEATURES:
        assert after[name] == pytest.approx(before[name], rel=1e-3, abs=1e-4, nan_ok=True), name


def test_an_eccentric_binarys_eclipses():
    found = measure_shape(
        lambda phase: dip(phase, 0, 0.6, 0.1) + dip(phase, 0.42, 0.15, 0.1), 3.1234, "eclipsing"
    )
    assert found["minima_per_period"] == 2
    assert found["cycle_days"] == pytest.approx(3.1234 / 2)
    assert found["amplitude_mag"] == pytest.approx(0.6)
    assert found["second_minimum_depth"] == pytest.approx(0.25)
    assert found["second_minimum_shift"] == pytest.approx(0.08)
    assert found["minimum_width"] == pytest.approx(0.1, abs=0.005)
    assert found["epoch_min_bjd"] == pytest.approx(EPOCH + 2_400_000.5, abs=1e-6)
    assert found["skewness"] > 2


def test_fourier_terms_colour_and_amplitude_ratio():
    def wave(phase):
        return 0.2 * np.cos(2 * np.pi * phase) + 0.05 * np.cos(4 * np.pi * phase + 1.0)

    found = measure_shape(wave, 0.5678, "pulsating", gain=0.9)
    assert found["minima_per_period"] == 1
    assert found["a1_mag"] == pytest.approx(0.19, rel=0.02)  # the mean of the two bands
    assert (found["a2_cos"], found["a2_sin"]) == pytest.approx(
        (0.25 * np.cos(1), 0.25 * np.sin(1)), abs=0.005
    )
    assert found["a3_ratio"] < 0.005
    assert found["odd_even_depth"] < 0.005
    assert found["colour_mag"] == pytest.approx(0.3, abs=0.01)
    assert found["amplitude_ratio"] == pytest.approx(0.9, abs=0.01)
    flux = 10 ** (-0.4 * (10 + wave(np.arange(1000) / 1000)))
    assert found["w1_mag"] == pytest.approx(-2.5 * np.log10(flux.mean()))


def test_odd_and_even_minima():
    found = measure_shape(
        lambda p: 0.2 * np.cos(4 * np.pi * p) + 0.03 * np.cos(2 * np.pi * p), 0.4321, "eclipsing"
    )
    assert found["odd_even_depth"] == pytest.approx(0.03 / 0.2, rel=0.05)


def test_moments_and_percentiles_match_scipy():
    mag = 10 + np.random.default_rng(1).gamma(2, 0.05, len(TIME))
    found = measure(PreparedCurve("WISE", band("W1", mag), None, ()))
    assert found["scatter_mag"] == pytest.approx(mag.std())
    assert found["skewness"] == pytest.approx(stats.skew(mag))
    assert found["kurtosis"] == pytest.approx(stats.kurtosis(mag, fisher=False))
    assert found["range_mag"] == pytest.approx(np.ptp(np.percentile(mag, [2, 98])))
    i, j = np.nonzero(np.abs(TIME[:, None] - TIME - 0.065) < 0.035)
    assert found["change_orbit"] == pytest.approx(np.mean((mag[i] - mag[j]) ** 2) / (2 * mag.var()))
    assert found["between_visit_share"] == pytest.approx(0, abs=0.06)


def test_slow_change_lies_between_visits():
    found = measure(PreparedCurve("WISE", band("W1", 10 + 0.3 * np.sin(TIME / 900)), None, ()))
    assert found["between_visit_share"] > 0.99
    assert found["next_visit_correlation"] > 0.8
    assert found["change_orbit"] < 0.01


def test_variability_separates_constants_from_variables():
    def sigmas(code):
        stars = simulate_field(200, 4, FieldDesign([code], w1_mags=(9, 13.5)))
        stars = [star for star in stars if star.truth.blend_fraction == 0]  # a blend's light does change
        return np.array(
            [measure(prepare(star.curve), PeriodSolution())["variability_sigma"] for star in stars]
        )

    assert np.mean(sigmas("CST") > 3) < 0.02
    assert np.mean(sigmas("RRAB") > 3) > 0.9


def test_mean_magnitudes_cover_the_truth():
    design = FieldDesign(["RRAB"], "2010", w1_mags=(13, 14))
    stars = [star for star in simulate_field(60, 5, design) if star.truth.blend_fraction == 0]
    found = [measure(prepare(star.curve)) for star in stars]
    pulls = [(m["w1_mag"] - s.truth.w1_mag) / m["w1_err_mag"] for m, s in zip(found, stars, strict=True)]
    assert 0.4 < np.nanmedian(np.abs(pulls)) < 2.5  # the simulator adds a zero point that no star can know


@pytest.mark.parametrize("n_points", [0, 1, 11])
def test_too_few_points(n_points):
    found = measure(PreparedCurve("WISE", band("W1", np.full(n_points, 12.0), TIME[:n_points]), None, ()))
    assert "too_few_points" in found.flags
    assert found["n_epochs"] == n_points
    assert all(np.isnan(found[name]) for name in EXTENDED_FEATURES + PAPER_FEATURES)


def test_systems_and_sparse_flag():
    mag = 12 + np.random.default_rng(2).normal(0, 0.01, 30)
    w1, w2 = band("W1", mag, TIME[:30]), band("W2", mag - 1, TIME[:30])
    swapped = measure(PreparedCurve("WISE", w2, w1, ()))
    assert (swapped.system, swapped.flags) == ("WISE W1+W2", ("sparse",))
    assert swapped["colour_mag"] == pytest.approx(1)
    assert swapped["w1_mag"] == pytest.approx(12, abs=0.01)
    thin = measure(PreparedCurve("WISE", w1, band("W2", mag[:3], TIME[:3]), ()))
    assert (thin.system, "one_band" in thin.flags) == ("WISE W1", True)
    other = measure(PreparedCurve("other", band("V", mag, TIME[:30]), None, ()))
    assert other.system == "other V"
    assert np.isnan(other["w1_mag"])
    assert other["mean_mag"] == pytest.approx(12, abs=0.01)


@given(st.data(), st.integers(12, 60), st.sampled_from([0.0, 1e-4, 0.07, 3.0, 200.0]))
def test_any_curve_is_measured_without_warning_or_infinity(data, n_points, step_days):
    time = 57000 + np.cumsum(step_days * data.draw(arrays(float, n_points, elements=st.floats(0, 1))))
    mags = data.draw(arrays(float, (2, n_points), elements=st.floats(-2, 25, width=32)))
    curve = PreparedCurve("WISE", band("W1", mags[0], time), band("W2", mags[1], time), ())
    found = measure(curve)
    assert not np.isinf(found.values).any()
    np.testing.assert_array_equal(found.values, measure(curve, solve_periods(curve)).values)


def test_the_rr_lyrae_relations_follow_the_period_at_a_fixed_shape():
    def shape(phase):
        return 0.2 * np.cos(2 * np.pi * phase) + 0.04 * np.cos(6 * np.pi * phase + 1)

    short, long = (measure_shape(shape, period, "pulsating") for period in (0.5123, 1.0246))
    assert short["phi31_for_period_rad"] == pytest.approx(1 - 4 * 0.5123, abs=0.02)
    assert long["phi31_for_period_rad"] == pytest.approx(1 - 4 * 1.0246, abs=0.02)
    for name in ("period_for_amplitude", "period_for_rise"):
        assert long[name] - short[name] == pytest.approx(np.log10(2), abs=0.01)


def test_the_manual_lists_every_feature():
    manual = (Path(__file__).parents[3] / "docs/features.md").read_text(encoding="utf-8")
    for feature in FEATURES:
        assert f"| `{feature.name}` | {feature.unit} | {feature.doc} |" in manual


def test_a_slow_change_smaller_than_the_errors_has_an_amplitude():
    mag = 6 + 0.15 * np.sin(TIME / 300) + np.random.default_rng(3).normal(0, 0.1, len(TIME))
    found = measure(PreparedCurve("WISE", band("W1", mag, err=0.15), None, ()), PeriodSolution())
    assert found["amplitude_mag"] == pytest.approx(0.3, abs=0.07)
