"""Periodograms, the paper's features, and folding."""

import io
import os

import numpy as np

from benchmarks.plain.files import connection, w1_curves

MIN_FREQUENCY, MAX_FREQUENCY, OVERSAMPLING = 1 / 10, 1 / 0.126, 5


def grid_of(mjd):
    """The first and last trial frequencies, and their number."""
    return MIN_FREQUENCY, MAX_FREQUENCY, int((MAX_FREQUENCY - MIN_FREQUENCY) * np.ptp(mjd) * OVERSAMPLING) + 2


def nifty_peak(star, grid=None):
    """The frequency and power of the highest peak."""
    import nifty_ls

    found = nifty_ls.lombscargle(*star, *(grid or grid_of(star[0])), nthreads=1)
    best = np.nanargmax(found.power)
    return found.fmin + found.df * best, found.power[best]


def astropy_peak(star, grid=None):
    from astropy.timeseries import LombScargle

    frequencies = np.linspace(*(grid or grid_of(star[0])))
    power = LombScargle(*star).power(frequencies, assume_regular_frequency=True)
    return frequencies[np.nanargmax(power)], np.nanmax(power)


def light_curve_peak(star, grid):
    """Its fast method is unweighted, and rounds the grid up to a power of two."""
    import light_curve

    nyquist = len(star[0]) / np.ptp(star[0]) / 2
    return light_curve.Periodogram(peaks=1, resolution=5, max_freq_factor=grid[1] / nyquist)(*star[:2])


def peak_powers(peak, stars, grids):
    return [peak(star, grid)[1] for star, grid in zip(stars, grids, strict=True)]


def print_astropy_period(path):
    from astropy.table import Table
    from astropy.timeseries import LombScargle

    rows = Table.read(path, format="ascii.ipac")
    periodogram = LombScargle(rows["mjd"].value, rows["w1mpro"].value, rows["w1sigmpro"].value)
    frequency, power = periodogram.autopower(minimum_frequency=MIN_FREQUENCY, maximum_frequency=MAX_FREQUENCY)
    print(1 / frequency[power.argmax()])


def fourier_design(mjd, frequency):
    angles = 2 * np.pi * frequency * mjd[:, None] * np.arange(1, 6)
    return np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(mjd))])


def paper_features(star, peak=nifty_peak):
    (mjd, mag, err), frequency = star, peak(star)[0]
    delta = (mag - mag.mean()) / err
    pairs = delta[1:] * delta[:-1]
    stetson_k = abs(delta).mean() / np.sqrt(np.mean(delta**2))
    stetson_l = np.mean(np.sign(pairs) * np.sqrt(abs(pairs))) * stetson_k / 0.798
    near = np.clip(np.arange(len(mjd))[:, None] + np.arange(-6, 7), 0, len(mjd) - 1)  # the times are sorted
    weights = np.exp(-0.5 * ((mjd[:, None] - mjd[near]) / 0.05) ** 2)
    smooth = (weights * mag[near]).sum(axis=1) / weights.sum(axis=1)
    fit = np.linalg.lstsq(fourier_design(mjd, frequency), smooth)[0]
    terms = fit[:5] - 1j * fit[5:10]
    phases = np.angle(terms)
    ratio = (mag.max() - np.median(mag)) / np.ptp(mag)
    relative = (phases[1:3] - np.array([2, 3]) * phases[0]) % (2 * np.pi)
    return [1 / frequency, stetson_l, ratio, abs(terms[1]), abs(terms[3]), *relative]


def for_each_star(function, path):
    """A row for each star in the files; for many, on every core."""
    stars = w1_curves(path)
    if len(stars) == 1:
        return np.nan_to_num([function(stars[0])])

    import multiprocessing

    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        return np.nan_to_num(pool.map(function, stars, chunksize=20))


def folded(star, period_days):
    """Phases, magnitudes and their Fourier fit. The times are not barycentred."""
    mjd, mag, err = star
    design = fourier_design(mjd, 1 / period_days)
    return mjd / period_days % 1, mag, design @ np.linalg.lstsq(design / err[:, None], mag / err)[0]


def fold_stored(url, source_ids, period_days):
    sql = """SELECT array_agg(mjd), array_agg(w1_mag), array_agg(w1_err_mag) FROM wvsdb.epochs
        WHERE source_id = ANY (%s) AND w1_good GROUP BY source_id"""
    for star in connection(url).execute(sql, [source_ids], binary=True):
        folded(np.array(star), period_days)


def plot_folded(path, period_days):
    from matplotlib.figure import Figure

    star = w1_curves(path)[0]
    phase, mag, fit = folded(star, period_days)
    figure = Figure()
    by_time, by_phase = figure.subplots(2)
    by_time.errorbar(*star, fmt=".")
    by_phase.errorbar(phase, mag, star[2], fmt=".")
    by_phase.plot(np.sort(phase), fit[np.argsort(phase)])
    figure.savefig(io.BytesIO(), format="png")
