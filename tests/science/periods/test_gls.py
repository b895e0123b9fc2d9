import numpy as np
import pytest
from astropy import units
from astropy.table import MaskedColumn
from astropy.time import Time
from astropy.timeseries import LombScargle
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.science.periods.curves import CADENCES, algol, wise_times
from wvsdb.errors import InputError
from wvsdb.formats import read
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import gls_peak, scan
from wvsdb.science.periods.checks import checked_band


def assert_astropys_peak(time, mag, err, min_period=0.126, max_period=10):
    peak = gls_peak(time, mag, err, min_period, max_period)
    frequency, power = LombScargle(time - time.min(), mag, err).autopower(
        method="cython", minimum_frequency=1 / max_period, maximum_frequency=1 / min_period
    )
    np.testing.assert_allclose(peak.grid.frequency, frequency, rtol=1e-12)
    # Both are exact; 1e-6 leaves room for astropy's rounding where the fit is nearly singular.
    assert peak.power == pytest.approx(power.max(), abs=1e-6)
    assert power[np.argmin(np.abs(frequency - peak.frequency))] == pytest.approx(power.max(), abs=1e-6)


@pytest.mark.parametrize("cadence", CADENCES)
@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**32),
    signal_to_noise=st.sampled_from([0, 0.5, 3, 100, 1e5]),
    error_spread=st.sampled_from([0, 0.3, 2]),
    eclipsing=st.booleans(),
)
def test_peak_is_astropys(cadence, seed, signal_to_noise, error_spread, eclipsing):
    rng = np.random.default_rng(seed)
    time = CADENCES[cadence](rng)
    err = 0.02 * rng.lognormal(0, error_spread, len(time))
    phase = time / np.exp(rng.uniform(np.log(0.12), np.log(30)))
    shape = algol(phase) if eclipsing else np.sin(2 * np.pi * phase)
    assert_astropys_peak(time, 12 + 0.02 * signal_to_noise * shape + rng.normal(0, err), err)


@pytest.mark.parametrize("name", ["BK_Peg", "VZ_Vir", "FN_Del"])
def test_peak_is_astropys_on_real_stars(public_data, name):
    band = prepare(read(public_data / "wise" / "stars" / f"{name}.csv")[0]).first
    assert_astropys_peak(band.time, band.mag, band.err)


def test_a_search_that_bounds_cannot_shorten_is_refused(monkeypatch):
    rng = np.random.default_rng(0)
    time, mag, err = np.sort(rng.uniform(0, 100, 2000)), rng.normal(size=2000), np.ones(2000)
    monkeypatch.setattr(scan, "MAX_EXACT_TERMS", 3e6)
    assert gls_peak(time, mag, err).power < 0.02
    err[7] = 1e-7
    with pytest.raises(InputError, match="tiny errors"):
        gls_peak(time, mag, err)


@pytest.mark.parametrize("limits", [(0.02, 1), (2, 5000), (0.99, 1.01)])
def test_other_period_ranges(limits):
    rng = np.random.default_rng(1)
    time = wise_times(rng, 4)
    assert_astropys_peak(time, rng.normal(size=len(time)) + time / 300, np.ones(len(time)), *limits)


def test_regular_sampling_has_no_false_peak_at_its_singular_frequencies():
    time = np.arange(101.0)
    peak = gls_peak(time, np.sin(2 * np.pi * time / 2.5), min_period=0.5, max_period=10)
    assert peak.power == pytest.approx(1)
    assert min(peak.frequency % 1, -peak.frequency % 1) == pytest.approx(0.4)


@pytest.fixture
def curve():
    rng = np.random.default_rng(2)
    time = wise_times(rng, 5)
    err = rng.uniform(0.02, 0.04, len(time))
    return time, 12 + 0.2 * np.sin(time * 11) + rng.normal(0, err), err


def test_input_forms_give_one_answer(curve):
    time, mag, err = curve
    order = np.random.default_rng(0).permutation(len(time))
    padded = [np.append(column, 1.0) for column in curve]
    forms = [
        (time[order], mag[order], err[order]),
        (list(time), tuple(mag), list(err)),
        (time + 2400000.5, mag, err),
        (Time(time, format="mjd"), mag * units.mag, err * units.mag),
        (time * 24 * units.hour, mag, err, 0.126 * 24 * units.hour, 10),
        (time, mag * 1000 * units.mmag, err * 1000 * units.mmag),
        (padded[0], [*mag, None], padded[2]),
        (padded[0], padded[1], np.append(err, np.nan)),
        (padded[0], MaskedColumn(padded[1], mask=padded[0] == 1), padded[2]),
        (padded[0], np.ma.masked_equal(padded[1], 1), padded[2]),
    ]
    expected = gls_peak(time, mag, err)
    for form in forms:
        assert gls_peak(*form)[:2] == pytest.approx(expected[:2], rel=1e-7)


def test_millimagnitudes_become_magnitudes():
    _, mag, err = checked_band([1, 2], [11_000, 11_500] * units.mmag, 20 * units.mmag)
    assert (mag.tolist(), err.tolist()) == ([11, 11.5], [0.02, 0.02])


def test_missing_errors_mean_equal_weights(curve):
    time, mag, _ = curve
    expected = gls_peak(time, mag, np.full(len(time), 0.3))
    for err in (None, 0.1, np.float32(0.1), 20 * units.mmag, np.full(len(time), np.nan)):
        assert gls_peak(time, mag, err)[:2] == pytest.approx(expected[:2])


@pytest.mark.parametrize(
    ("time", "mag"), [([], []), ([1, 2, 3], [1, 2, 1]), ([5] * 6, range(6)), (range(9), [12.1] * 9)]
)
def test_too_little_data_gives_nan(time, mag):
    assert np.isnan(gls_peak(time, mag)[:2]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], [1, 2]), "3, 2 and 2 values"),
        (([[1, 2]], [[1, 2]]), "one-dimensional"),
        (([1, 2], ["a", "b"]), "`mag` must hold numbers"),
        ((np.array(["2020-01-01"], "datetime64[D]"), [1]), "numbers in days"),
        (([1, 2] * units.m, [1, 2]), "numbers in days"),
        (([1, 2], [1, 2], [0.1, -99]), r"`err\[1\]` is -99"),
        (([1, 2], [1, 2], [0, 0.1]), r"`err\[0\]` is 0"),
        (([1, 2], [1, 2], None, 10, 1), "min_period < max_period"),
        (([1, 2], [1, 2], None, None, 1), "min_period < max_period"),
        (([55000, 55001, 55002, 2455003], [1, 2, 3, 1]), "on one scale"),
        ((np.arange(500_001), np.arange(500_001)), "limit of 500,000"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        gls_peak(*arguments)
