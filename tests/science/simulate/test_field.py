import numpy as np
import pytest
from astropy.coordinates import SkyCoord, get_sun
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.errors import InputError
from wvsdb.science.classes import BUILT_IN_CLASSES, TOP_LEVEL_CODES, top_level
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.simulate.cadence import ecliptic_deg, wise_cadence
from wvsdb.science.simulate.field import FieldDesign, field_position_deg, simulate_field, simulate_star
from wvsdb.science.simulate.photometry import Columns
from wvsdb.science.simulate.populations import POPULATIONS
from wvsdb.science.simulate.training import training_star


def exposures(star):
    return star.curve.series[0].exposures


def test_a_seed_fixes_every_star():
    *_, last = simulate_field(5, 7)
    for name in ("mjd", "mag1", "mag2", "quality"):
        np.testing.assert_array_equal(exposures(simulate_star(4, 7))[name], exposures(last)[name])
    assert simulate_star(4, 8).truth.w1_mag != last.truth.w1_mag


def test_every_class_and_subclass_has_a_population():
    labels = {population.label for population in POPULATIONS}
    assert {top_level(label) for label in labels} == set(TOP_LEVEL_CODES)
    assert labels >= {entry.code for entry in BUILT_IN_CLASSES if entry.parent}


def test_classes_are_selected_with_their_subclasses():
    stars = simulate_field(60, 0, FieldDesign(["rr", "EB"], "2010"))
    assert {star.truth.label for star in stars} == {"RRAB", "RRC", "RRD", "EB"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"classes": ["XYZ"]}, "XYZ"),
        ({"classes": []}, "empty"),
        ({"span": "1999"}, "1999"),
        ({"w1_mags": (14, 9)}, "bright to faint"),
        ({"cone_deg": (10, 95, 1)}, "Dec"),
        ({"span": (56000.0, 56001.0)}, "did not pass"),
        ({"classes": ["ROT"], "span": "2010", "w1_mags": (16, 17), "min_signal_to_noise": 50}, "brighter"),
    ],
)
def test_impossible_designs_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate_star(0, 0, FieldDesign(**settings))


@given(st.floats(0, 360), st.floats(-90, 90), st.floats(0.1, 180))
def test_positions_fill_the_cone_evenly(ra_deg, dec_deg, radius_deg):
    positions = np.array(
        [field_position_deg(index, 3, (ra_deg, dec_deg, radius_deg)) for index in range(100)]
    )
    away = SkyCoord(*positions.T, unit="deg").separation(SkyCoord(ra_deg, dec_deg, unit="deg")).rad
    enclosed_area = (np.sin(away / 2) / np.sin(np.radians(radius_deg) / 2)) ** 2
    np.testing.assert_allclose(np.sort(enclosed_area), np.linspace(0.005, 0.995, 100), atol=0.04)


@pytest.mark.parametrize(("ra_deg", "dec_deg"), [(0, 0), (123, -40), (300, 25)])
def test_visits_come_at_wises_solar_elongation(ra_deg, dec_deg):
    star = SkyCoord(ra_deg, dec_deg, unit="deg")
    ecliptic = star.barycentricmeanecliptic
    assert ecliptic_deg(ra_deg, dec_deg)[1] == pytest.approx(ecliptic.lat.deg, abs=0.01)
    cadence = wise_cadence(np.random.default_rng(1), ra_deg, dec_deg)
    sun = get_sun(Time(cadence.mjd[::10], format="mjd", scale="tt"))
    elongation_deg = SkyCoord(sun.ra, sun.dec).separation(star).deg
    assert 83 < elongation_deg.min() < elongation_deg.max() < 117
    assert 22 <= 1 + np.count_nonzero(np.diff(cadence.mjd) > 30) <= 25
    assert (np.diff(cadence.mjd) > 0).all()
    assert len(set(cadence.frame)) == len(cadence.frame)


def test_the_orbit_shrinks_and_the_pole_is_seen_on_every_orbit():
    mjd = wise_cadence(np.random.default_rng(1), 270, 66.56).mjd
    for start_mjd, orbit_days in ((55250, 0.0661), (60400, 0.0643)):
        gaps = np.diff(mjd[(mjd > start_mjd) & (mjd < start_mjd + 60)])
        assert np.median(gaps) == pytest.approx(orbit_days, abs=2e-4)


@pytest.mark.parametrize(("code", "sign"), [("EA", 1), ("EW", 1), ("RRAB", -1), ("DCEP", -1)])
def test_curves_fold_at_their_true_ephemeris(code, sign):
    """At the epoch a binary is faint and a pulsator is bright."""
    offsets = []
    for star in simulate_field(25, 1, FieldDesign([code], w1_mags=(9, 11))):
        band, truth = prepare(star.curve).first, star.truth
        phase = ((band.time + 2_400_000.5 - truth.epoch_bjd) / truth.period_days + 0.5) % 1 - 0.5
        nearest = np.argsort(np.abs(phase))[:3]
        offsets.append(sign * (np.median(band.mag[nearest]) - truth.w1_mag) / truth.amplitude_mag)
    assert np.median(offsets) > (0.55 if sign > 0 else 0.25)


def test_faint_stars_have_upper_limits_and_stripped_files_hide_them():
    def kept_share(columns):
        star = simulate_star(0, 0, FieldDesign(["CST"], columns=columns, w1_mags=(15.7, 15.7)))
        curve = prepare(star.curve)
        return len(curve.second.time) / star.curve.n_exposures, curve.flags

    assert kept_share(Columns())[0] < 0.7
    assert kept_share(Columns(flags=False, errors=False)) == (1, ("no_frame_scores", "no_errors"))


def test_the_training_set_spans_the_files_that_people_bring():
    curves = [prepare(training_star(index, 0).curve) for index in range(300)]
    assert {"no_errors", "one_band", "saturated"} <= {flag for curve in curves for flag in curve.flags}
    n_points = [len(curve.first.time) for curve in curves]
    assert np.percentile(n_points, 10) < 40
    assert np.percentile(n_points, 90) > 400
