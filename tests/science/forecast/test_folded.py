from dataclasses import astuple, replace

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.time import Time
from astropy.utils import iers

from wvsdb.errors import InputError
from wvsdb.science.forecast import star
from wvsdb.science.forecast.clock import Clock
from wvsdb.science.forecast.drift import Drift, clock_family
from wvsdb.science.forecast.methods import forecast_curve
from wvsdb.science.forecast.result import Request
from wvsdb.science.lightcurve.from_arrays import light_curve
from wvsdb.science.simulate.cadence import wise_cadence
from wvsdb.workflows.forecast import Question, forecast_star

RA, DEC, NOW = 80.0, 40.0, 61_300.0
PERIOD, EPOCH = 1.37219, 58_000.3
CLOCK = Clock(2_400_000.5, True, (RA, DEC))
MJD = wise_cadence(np.random.default_rng(0), RA, DEC, "full").mjd
NOISE = 0.02 * np.random.default_rng(1).standard_normal(len(MJD))


def algol(mjd):
    phase = (CLOCK.from_utc_mjd(mjd) - EPOCH) / PERIOD
    return 11 + sum(
        d * np.exp(-0.5 * (((phase - at + 0.5) % 1 - 0.5) / 0.03) ** 2) for at, d in ((0, 0.6), (0.5, 0.2))
    )


def curve(mag, *, placed=True, errors=True):
    position = {"ra_deg": RA, "dec_deg": DEC} if placed else {}
    return light_curve(MJD, mag + NOISE, np.full(len(MJD), 0.02) if errors else None, **position)


def test_eclipses_and_magnitudes_are_forecast_within_their_errors():
    at = NOW + np.linspace(0, 3, 200)
    result = forecast_curve(curve(algol(MJD)), Request(at=at, n_events=4), NOW)
    assert len(result.events) == 4
    assert 0 < CLOCK.utc_mjd(np.array([result.events[0].time]))[0] - NOW < PERIOD / 2
    for event in result.events:
        phase = (event.time - EPOCH) / PERIOD - {"primary eclipse": 0, "secondary eclipse": 0.5}[event.kind]
        assert abs(phase - round(phase)) * PERIOD < 3 * event.time_err_days < 20 / 1440
    track = result.tracks[0]
    assert np.abs(track.value - algol(at)).mean() < 0.012
    assert np.mean((track.lower < algol(at) + NOISE[:200]) & (algol(at) + NOISE[:200] < track.upper)) > 0.8
    assert result.skill.beats_baselines


def test_a_given_period_settles_an_alias():
    mjd = wise_cadence(np.random.default_rng(0), RA, DEC, "2010").mjd
    mag = 11 - 0.2 * np.cos(2 * np.pi * (CLOCK.from_utc_mjd(mjd) - EPOCH) / 0.56) + NOISE[: len(mjd)]
    short = light_curve(mjd, mag, np.full(len(mjd), 0.02), ra_deg=RA, dec_deg=DEC)
    assert forecast_curve(short, Request(), mjd[-1]).events == ()
    result = forecast_curve(short, Request(given_period_days=0.56), mjd[-1])
    cycles = [(event.time - EPOCH) / 0.56 for event in result.events if event.kind == "maximum"]
    assert len(cycles) == 5
    assert cycles == pytest.approx(np.round(cycles), abs=0.06)


@pytest.mark.parametrize("given_days", [1e-9, 1e9])
def test_a_given_period_that_cannot_be_searched_gives_no_events(given_days):
    assert forecast_curve(curve(algol(MJD)), Request(given_period_days=given_days), NOW).events == ()


@pytest.mark.parametrize(
    "moment", [{"at": ["2027-03-01"]}, {"after": "2027-03-01"}, {"origin": "2020-01-01"}]
)
def test_a_date_is_refused_for_times_that_are_not_dates(moment):
    with pytest.raises(InputError, match="own axis"):
        forecast_star(light_curve(MJD - MJD[0], algol(MJD) + NOISE), Question(Request(), **moment))


def test_utc_agrees_with_astropy():
    mjd = np.array([58_000.2, 58_090.7, 58_180.1])
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        utc = Time(mjd, format="mjd", location=EarthLocation(0, 0, 0, unit="m"))
        bjd = (utc.tdb + utc.light_travel_time(SkyCoord(RA * u.deg, DEC * u.deg))).mjd
    np.testing.assert_allclose(CLOCK.utc_mjd(bjd), mjd, atol=0.1 / 86_400, rtol=0)


def test_no_position_widens_the_timing_error_and_gives_no_bjd():
    result = forecast_curve(curve(algol(MJD), placed=False), Request(), NOW)
    assert result.events[0].time_err_days > 350 / 86_400
    assert np.isnan(result.clock.bjd(np.array([NOW]))).all()
    assert "no position" in result.notes[-1]


def test_changing_the_data_after_the_origin_changes_nothing():
    request, later = Request(origin=59_000.0), MJD > 59_000
    first = forecast_curve(curve(algol(MJD), errors=False), request, NOW)
    second = forecast_curve(curve(np.where(later, 14 + np.sin(MJD), algol(MJD)), errors=False), request, NOW)
    np.testing.assert_equal(astuple(first.tracks[0]), astuple(second.tracks[0]))
    assert (first.events, first.skill) == (second.events, second.skill)


def test_a_back_test_does_not_use_a_period_from_later_data():
    last_year = MJD > MJD[-1] - 365  # noqa: SIM300
    first = forecast_curve(curve(algol(MJD)), Request(), NOW)
    second = forecast_curve(curve(np.where(last_year, algol(MJD + 0.02), algol(MJD))), Request(), NOW)
    assert first.period_days != second.period_days
    np.testing.assert_equal(astuple(first.trials.track), astuple(second.trials.track))


def test_a_star_with_no_period_gets_its_level_and_no_events():
    result = forecast_curve(
        curve(12 + (MJD - 55_000) / 5000), Request(at=np.array([60_600.0, 70_000.0])), NOW
    )
    track = result.tracks[0]
    assert np.isnan(result.period_days)
    assert result.events == ()
    assert track.lower[0] < 13.12 < track.upper[0] < track.lower[0] + 0.5
    assert track.upper[1] - track.lower[1] > 2 * (track.upper[0] - track.lower[0])


def test_an_alias_leaves_the_phase_unknown(monkeypatch):
    solve = star.solve_periods
    monkeypatch.setattr(
        star,
        "solve_periods",
        lambda each: replace(solve(each), verdict="ambiguous", rival_kind="six-month alias"),
    )
    result = forecast_curve(curve(algol(MJD)), Request(), NOW)
    assert result.events == ()
    assert (result.tracks[0].upper - result.tracks[0].lower > 0.25).all()
    assert "alias" in result.notes[0]


def test_a_changing_period_is_followed_and_its_error_grows():
    time = np.linspace(0, 10, 21)
    drift = Drift(clock_family, time, 0.002 * time**2, np.full(21, 0.002))
    mean, err = drift.at(np.array([10.0, 11.0, 20.0]))
    assert mean[1] == pytest.approx(0.242, abs=0.01)
    assert err[0] < err[1] < err[2] / 5
