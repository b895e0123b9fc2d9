"""Forecast errors, periods and false alarms.

python -m benchmarks.forecast [periods] [backtests] [wise] [simulated] [leads] [timing]
"""

import math
import sys
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import dense_curves
from benchmarks.catalina import DATA
from wvsdb.formats import read
from wvsdb.formats.flux import read_flux
from wvsdb.plots.forecast import lomb_scargle
from wvsdb.science.forecast.backtest import FOREST
from wvsdb.science.forecast.methods import forecast_curve
from wvsdb.science.forecast.periodogram import importance_periodogram
from wvsdb.science.forecast.result import History, Request
from wvsdb.science.forecast.star import Star
from wvsdb.science.forecast.windowed import RIDGE, backtest, checked_samples, make_plan
from wvsdb.science.lightcurve.from_arrays import light_curve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods import solve_periods
from wvsdb.science.simulate.cadence import wise_cadence

KEPLER_17 = "kepler17_downsample2.dat"
# The file, the last time used, and the rotation period in days.
CURVES = {
    "Kepler-17": (KEPLER_17, None, 12.0),
    "Kepler-17 to day 600": (KEPLER_17, 600, 12.0),
    "GJ 1243": ("kplr009726699-2009350155506_llc.fits", None, 0.5925),
    "KIC 1430163": ("kplr001430163-2013011073258_llc.fits", None, 3.88),
}
N_THINNINGS = 3
N_RED_NOISES = 20  # of each kind
N_LEADS = 100
N_PERIODIC = 10
FIRST_SEED = 1000  # the methods were chosen on lower seeds


def kepler_samples(name, kept_share=1.0, seed=0):
    file, origin, _ = CURVES[name]
    series = read_flux(DATA / "kepler" / file)
    kept = np.random.default_rng(seed).random(len(series.time)) < kept_share
    return checked_samples(series.time[kept], series.flux[kept], origin)


def periods():
    print(f"{'Periods (d)':22}{'listed':>8}{'adopted':>9}{'top peak':>9}{'FAP':>6}{'LS':>8}   30 % removed")
    for name, (_, _, listed) in CURVES.items():
        samples = kepler_samples(name)
        found = importance_periodogram(samples)
        lags = found.lag_days
        trial, power = lomb_scargle(History(samples.time, samples.value, samples.is_data), lags[0], lags[-1])
        thinned = [importance_periodogram(kepler_samples(name, 0.7, seed)) for seed in range(N_THINNINGS)]
        print(
            f"{name:22}{listed:8.4g}{found.period_days:9.4g}{lags[found.importance.argmax()]:9.4g}"
            f"{found.false_alarm_probability:6.2f}{trial[power.argmax()]:8.4g}  ",
            *(f"{each.period_days:.4g}" for each in thinned),
        )


def backtests():
    print("Back-tests: mean absolute error over one rotation, then one step ahead; the published forest's")
    print("on the same bins and window; and both again one step ahead in the published 0.2 d and 20 d")
    titles = "bin forest no-trees ridge repeat persist cover step-1 ridge publ. ratio 0.2-d publ. ratio"
    print(" " * 22 + "".join(f"{title:>9}" for title in titles.split()))
    for name, (_, _, rotation_days) in CURVES.items():
        samples = kepler_samples(name)
        plan = make_plan(samples, Request(horizon_days=rotation_days))
        skill, _ = backtest(samples, plan).scored(0.9)
        baselines, first = skill.baseline_errors, skill.first_step_errors
        row = [plan.forest.bin_days, skill.error, skill.error_without_trees, baselines[RIDGE]]
        row += [baselines.get("repeat-last-period", math.nan), baselines["persistence"], skill.coverage]
        one_step = replace(plan.forest, horizon_days=plan.forest.bin_days)
        published = first_step_error(samples, replace(plan, is_published=True, forest=one_step))
        row += [first[FOREST], first[RIDGE], published, first[FOREST] / published]
        if not math.isclose(plan.forest.bin_days, 0.2, rel_tol=0.01):
            ours = first_step_error(samples, make_plan(samples, Request(horizon_days=0.2, bin_days=0.2)))
            published = first_step_error(samples, make_plan(samples, Request("published")))
            row += [ours, published, ours / published]
        print(f"{name:22}" + "".join(f"{value:9.4g}" for value in row))


def first_step_error(samples, plan):
    return backtest(samples, plan).scored(0.9)[0].first_step_errors[FOREST]


def wise():
    """Every real star with a secure period; its last year is forecast with the period found without it."""
    rows = []
    for curve in read(DATA / "wise/photometry.parquet", DATA / "wise/objects.csv"):
        prepared = prepare(curve)
        band, solution = prepared.first, solve_periods(prepared)
        if solution.verdict != "secure" or np.ptp(band.time) < 3 * 365.25:
            continue
        origin = band.time[-1] - 365.25
        last = band.time > origin + 0.01
        clock = forecast_curve(curve, Request("fold", origin=origin, n_events=0), origin).clock
        result = forecast_curve(curve, Request("fold", clock.utc_mjd(band.time[last]), origin), origin)
        track, truth = result.tracks[0], band.mag[last]
        rms = np.sqrt(np.mean((track.value - truth) ** 2))
        rows.append(
            (
                rms / np.sqrt(np.mean(band.err[last] ** 2)),
                rms / np.std(band.mag - solution.fit(band.time)),
                np.mean((track.lower <= truth) & (truth <= track.upper)),
                result.skill.beats_baselines,
                result.skill.error / result.skill.error_without_trees,
            )
        )
    quoted, scatter, coverage, beats, trees = np.transpose(rows)
    print(f"{len(rows)} real WISE stars with a secure period, last year in W1. Median rms error over")
    print(
        f"  the quoted errors {np.median(quoted):.2f}, the scatter about the full fit {np.median(scatter):.2f}"
    )
    print(
        f"  90 % intervals hold {coverage.mean():.1%}; {beats.sum():.0f} beat every baseline in their back-test"
    )
    print(f"  median error with the trees over that without: {np.median(trees):.3f}")


def simulated():
    print("Simulated curves of 2,000 points")
    for kind in dense_curves.RED_NOISES:
        curves = (dense_curves.red_noise(kind, FIRST_SEED + i) for i in range(N_RED_NOISES))
        n_claimed = sum(importance_periodogram(checked_samples(*curve)).period_days > 0 for curve in curves)
        print(f"  {kind:18}a period is claimed for {n_claimed} of {N_RED_NOISES}")
    for kind in dense_curves.PERIODIC:
        curves = (dense_curves.periodic(kind, FIRST_SEED + i, 2000) for i in range(N_PERIODIC))
        ratios = np.array(
            [importance_periodogram(checked_samples(t, f)).period_days / p for t, f, p in curves]
        )
        print(f"  {kind:18}right within 5 % for {np.sum(np.abs(ratios - 1) < 0.05)} of {N_PERIODIC}", end="")
        print(f"; none for {np.isnan(ratios).sum()}")


def leads():
    """A peak that leads the first surrogates threefold ends the search, so noise must seldom have one."""
    print("Simulated aperiodic curves: the highest peak over the highest of 19 surrogates")
    for kind in dense_curves.RED_NOISES:
        curves = (dense_curves.red_noise(kind, FIRST_SEED + i) for i in range(N_LEADS))
        found = (importance_periodogram(checked_samples(*curve), 19) for curve in curves)
        ratios = np.array([np.max(each.importance / each.threshold) for each in found])
        print(f"  {kind:18}over 3 for {np.sum(ratios > 3)} of {N_LEADS}; at most {ratios.max():.2f}")


def timing_errors(kind, seeds):
    """Errors, in stated sigmas, of an event two years after a simulated WISE curve whose period drifts."""
    errors = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        mjd = wise_cadence(rng, rng.uniform(0, 360), rng.uniform(-60, 60), "full").mjd
        period, event = rng.uniform(0.4, 3), 61_250 + rng.random()
        x = (mjd - event) / 5000
        phase = (mjd - event) / period + rng.choice((0, 0.05)) * rng.normal() * x**2
        if kind == "maximum":
            mag = -0.12 * np.cos(2 * np.pi * phase) - 0.03 * np.cos(4 * np.pi * phase)
        else:
            mag = sum(
                d * np.exp(-0.5 * (((phase - at + 0.5) % 1 - 0.5) / 0.03) ** 2)
                for at, d in ((0, 0.5), (0.5, 0.2))
            )
        curve = light_curve(mjd, 12 + mag + 0.025 * rng.standard_normal(len(mjd)), np.full(len(mjd), 0.025))
        events = Star(prepare(curve)).events(event - period / 2, 2, 0.0)
        errors += [(each.time - event) / each.time_err_days for each in events if each.kind == kind][:1]
    return np.abs(errors)


def timing():
    print("Simulated WISE stars, an event two years after the mission: share within 1, 2 and 3 stated sigmas")
    for kind in ("primary eclipse", "maximum"):
        errors = timing_errors(kind, range(FIRST_SEED, FIRST_SEED + 100))
        print(f"  {kind:18}{len(errors):4} of 100 stars", *(f"{np.mean(errors < n):6.0%}" for n in (1, 2, 3)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (periods, backtests, wise, simulated, leads, timing)}
    with threadpool_limits(1):
        for part in sys.argv[1:] or parts:
            parts[part]()
