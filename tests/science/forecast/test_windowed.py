from dataclasses import astuple

import numpy as np
import pytest

from benchmarks.dense_curves import periodic
from wvsdb.errors import InputError
from wvsdb.science.forecast.filtering import run_filter
from wvsdb.science.forecast.result import Request, Skill
from wvsdb.science.forecast.trees import grow_trees
from wvsdb.science.forecast.windowed import backtest, checked_samples, forecast_window, make_plan

TIME = 0.02 * np.arange(500)
NOISE = np.random.default_rng(0).standard_normal(500)


def spoiled(time, flux, after):
    """Other values after a time, with a filled gap and a glitch among them."""
    other = 3 * flux[::-1] - 1990
    other[-60:-30], other[-10] = 1000, 1e9
    return np.where(time > after, other, flux)


@pytest.mark.parametrize("options", [{}, {"method": "published", "bin_days": 0.06, "window_days": 1.0}])
def test_changing_the_data_after_the_origin_changes_nothing(options):
    time, flux, _ = periodic("spots", 1, 900)
    request = Request(origin=time[650], **options)
    first = forecast_window(time, flux, request)
    second = forecast_window(time, spoiled(time, flux, time[650]), request)
    np.testing.assert_equal(astuple(first.tracks[0]), astuple(second.tracks[0]))
    assert (first.skill, first.period_days, first.window_days) == (
        second.skill,
        second.period_days,
        second.window_days,
    )
    assert first.tracks[0].time[0] > time[650]


@pytest.mark.parametrize(("share", "bin_days"), [(0.53, None), (0.77, 0.061)])
def test_no_later_sample_reaches_a_back_tested_forecast_or_its_interval(share, bin_days):
    time, flux, _ = periodic("spots", 2, 1200)
    change = time[int(share * len(time))]
    tests = []
    for values in (flux, spoiled(time, flux, change)):
        samples = checked_samples(time, values)
        tests.append(backtest(samples, make_plan(samples, Request(bin_days=bin_days))))
    grid = tests[0].grid
    n = np.count_nonzero(grid.time[tests[0].origins] + grid.bin_days / 2 < change)
    assert tests[0].origins[n - 1] >= tests[0].first_scored
    for name, forecasts in tests[0].forecasts.items():
        # A matrix product's last bits depend on how many rows it has.
        np.testing.assert_allclose(forecasts[:n], tests[1].forecasts[name][:n], rtol=1e-12)
        assert not np.allclose(forecasts[n + 1 : n + 9], tests[1].forecasts[name][n + 1 : n + 9], rtol=1e-9)
    now = tests[0].origins[n - 1]
    np.testing.assert_allclose(tests[0].half_widths(now, 0.9), tests[1].half_widths(now, 0.9), rtol=1e-8)


def test_the_forecast_follows_the_truth_at_the_times_asked_for():
    def truth(time):
        return np.sin(2 * np.pi * time / 0.83) + 0.4 * np.cos(4 * np.pi * time / 0.83)

    at = np.array([10.9, 10.1, 11.37])
    result = forecast_window(TIME, truth(TIME) + 0.05 * NOISE, Request(at=at))
    np.testing.assert_allclose(result.tracks[0].value, truth(at), atol=0.08)
    np.testing.assert_allclose(result.tracks[0].upper - result.tracks[0].value, 1.645 * 0.05, rtol=0.4)
    assert result.period_days == pytest.approx(0.83, rel=0.01)
    assert len(grow_trees.compiled) == len(run_filter.compiled) == 1


def test_order_repeats_and_nan_change_nothing():
    flux = np.sin(TIME * 9) + 0.1 * NOISE
    order = np.random.default_rng(0).permutation(1002)
    untidy = np.concatenate((TIME, TIME, [np.nan, 3.003])), np.concatenate((flux, flux, [1, np.inf]))
    tidy = forecast_window(TIME, flux, Request())
    assert forecast_window(untidy[0][order], untidy[1][order], Request()).skill == tidy.skill


AWKWARD = {
    "no noise": (TIME, np.sin(TIME * 9)),
    "flat between eclipses": (TIME, 1.0 - (TIME % 0.7 < 0.1)),
    "whole counts": (TIME, np.round(0.4 * NOISE)),
    "tiny units": (TIME, 1e-15 * NOISE),
    "a trend": (TIME, TIME**2 + 0.01 * NOISE),
    "a year's gap": (TIME + 365 * (TIME > 7), np.sin(TIME * 9) + 0.1 * NOISE),
    "nights": (TIME + np.arange(500) // 100 * 5, NOISE),
    "the fewest points": (TIME[:200], NOISE[:200]),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_series_is_forecast_near_its_last_values(name):
    time, flux = AWKWARD[name]
    track = forecast_window(time, flux, Request()).tracks[0]
    assert (track.lower <= track.value).all()
    assert (track.value <= track.upper).all()
    assert track.time[0] > time[-1]
    assert np.abs(track.value - np.median(flux[-40:])).max() <= 2 * np.ptp(flux[-40:])


@pytest.mark.parametrize(
    ("time", "flux", "options", "message"),
    [
        (TIME[:199], NOISE[:199], {}, "199 usable points"),
        (TIME, 0 * TIME, {}, "constant or interpolated"),
        (TIME + np.arange(500) // 10 * 180, NOISE, {}, "too sparse"),
        (TIME, NOISE, {"at": np.array([5.0])}, "must follow the data"),
        (TIME, NOISE, {"horizon_days": 3}, "at most 2.5 d"),
        (TIME, NOISE, {"window_days": 6}, "half the curve"),
        (TIME, NOISE, {"bin_days": 1.0}, "too few"),
        (TIME, NOISE, {"method": "published", "horizon_days": 1}, "one bin ahead"),
    ],
)
def test_what_cannot_be_forecast_is_refused_with_its_cause(time, flux, options, message):
    with pytest.raises(InputError, match=message):
        forecast_window(time, flux, Request(**options))


def test_the_statement_names_the_baselines_that_are_not_beaten():
    after_a_step = forecast_window(TIME, 0.1 * NOISE + 100 * (TIME > 8), Request())
    assert "does NOT beat persistence" in after_a_step.statement
    skill = Skill(10, 2.0, {"persistence": 3.0, "ridge autoregression": 1.9}, 2.0, 0.9)
    assert not skill.beats_baselines
    assert "does NOT beat ridge autoregression:" in skill.statement
