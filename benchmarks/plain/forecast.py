"""Forecasts, each with a period and a back-test."""

import numpy as np

from benchmarks.plain import periods
from benchmarks.plain.files import w1_curves

BINS_A_PERIOD, LAGS = 30, 100


def by_fourier_fit(path):
    [star] = w1_curves(path)
    mjd, mag, err = star
    frequency = periods.nifty_peak(star)[0]
    design = periods.fourier_design(mjd, frequency)
    for known in (mjd < mjd.max() - 365, slice(None)):
        fit = np.linalg.lstsq((design / err[:, None])[known], (mag / err)[known])[0]
        periods.fourier_design(mjd.max() + np.linspace(0, 1 / frequency), frequency) @ fit


def by_forest(path):
    """One forest for every horizon of a period, which is far quicker than the published forest for each."""
    from astropy.timeseries import LombScargle
    from sklearn.ensemble import RandomForestRegressor

    time, flux = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    cadence = np.median(np.diff(time))
    frequency, power = LombScargle(time, flux).autopower(
        minimum_frequency=8 / np.ptp(time), maximum_frequency=0.25 / cadence
    )
    bin_days = max(cadence, 1 / frequency[power.argmax()] / BINS_A_PERIOD)
    binned = np.interp(np.arange(time[0], time[-1], bin_days), time, flux)
    windows = np.lib.stride_tricks.sliding_window_view(binned, LAGS + BINS_A_PERIOD)
    forest = RandomForestRegressor(48, max_features=0.3, min_samples_leaf=5, n_jobs=-1)
    for known in (windows[: len(windows) // 2], windows):
        forest.fit(known[:, :LAGS], known[:, LAGS:]).predict(windows[len(windows) // 2 :, :LAGS])
