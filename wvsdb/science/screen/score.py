"""Four signs that a source varies. Each must be both significant and larger than WISE's own faults.

Noise is taken from each source's scatter, since quoted errors are too small for galaxies and in crowds.
The limits were set on simulated stars.
"""

from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints, Mask, Records
from wvsdb.science.lightcurve import cuts, quality, saturation
from wvsdb.science.lightcurve.cadence import MISSION_MJD
from wvsdb.science.lightcurve.exposures import LOG_RCHI2_SCALE, MAS_PER_DEG
from wvsdb.science.lightcurve.noise import MAD_TO_SIGMA
from wvsdb.science.screen.statistics import N_LAGS, Sources
from wvsdb.science.sky.geometry import squared_length, vectors_arcsec

MIN_POINTS = 20
_CLIP_SIGMA = 3.0
_TYPICAL_POINTS = 200
_STRAY_FACTOR, _STRAY_ARCSEC = 4.0, 1.0  # times the median offset, and at least
_TWO_COMPONENTS = 3  # the stored code of nb = 2

# The rms that a constant source can show in both bands at once.
_CALIBRATION_MAG = 0.02
_BLEND_MAG = 0.045  # reached at this reduced chi-square of the fit, as the neighbour's share of it changes
_BLEND_RCHI2 = 4.0
_SHARE_OF_SATURATION_BIAS = 0.05  # by which it drifted as the telescope warmed
_SHARE_OF_NOISE = 0.15

_LAG_SIGMA = 5.0
_BAND_SIGMA, _BAND_CORRELATION = 3.0, 0.25  # the bands' noise is itself a little correlated
_DIP_MAG, _FOUR_DIPS_SIGMA, _TWO_DIPS_SIGMA = 0.045, 2.8, 4.5
_OUTBURST_MAG, _OUTBURST_SIGMA = 0.2, 5.5


@dataclass(frozen=True, slots=True)
class _Band:
    median_mag: Floats  # by source
    sigma_mag: Floats  # by source; robust
    deviation: Floats  # by row; 0 where not measured
    clipped: Floats  # the same with outliers pulled in, and centred


def variability_scores(exposures: Records, starts: Ints) -> Floats:
    """Each source's strongest sign, scaled so that a candidate has 1 or more.

    Source i is `exposures[starts[i]:starts[i + 1]]`, in time order. With under `MIN_POINTS` good
    detections in W1 its score is NaN.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        rows, has_w2, sources = _comparable_rows(exposures, starts)
        mjd = np.ascontiguousarray(rows["mjd"])
        w1, w2 = _band(sources, rows["mag1"], np.ones(len(rows), bool)), _band(sources, rows["mag2"], has_w2)
        w2_share = (
            np.nan_to_num(w1.sigma_mag**2 / (w1.sigma_mag**2 + w2.sigma_mag**2))[sources.of_row] * has_w2
        )
        err, log_fit = rows["err1"].astype(np.float64), rows["log_rchi2_1"] / LOG_RCHI2_SCALE
        usual_err, usual_log_fit = sources.medians(err), sources.medians(log_fit)
        floor_mag = _floor_mag(w1.median_mag, usual_err, np.exp(usual_log_fit))

        # A smeared frame or a cosmic ray spoils the fit, and an eclipse or outburst does not.
        fits = log_fit < usual_log_fit[sources.of_row] + np.log(2)
        mean = w1.deviation + w2_share * (w2.deviation - w1.deviation)
        sigma_mag = MAD_TO_SIGMA * sources.medians(np.abs(mean))
        w2_allows = np.where(has_w2, 2 * (w2.deviation + w2.sigma_mag[sources.of_row]), np.inf)
        depth = np.minimum(np.minimum(mean, w1.deviation), w2_allows) / np.fmax(
            1, err / usual_err[sources.of_row]
        )
        shared = np.minimum(np.abs(w1.deviation), np.abs(w2.deviation)) * (w1.deviation * w2.deviation > 0)
        signs = [
            _memory(sources, mjd, w1.clipped + w2_share * (w2.clipped - w1.clipped), floor_mag),
            _band_agreement(sources, w1.clipped * has_w2, w2.clipped, has_w2, floor_mag),
            _eclipses(sources, mjd, depth * fits, sigma_mag),
            _outburst(sources, mjd, shared * fits, sigma_mag),
        ]
    return np.where(sources.sizes >= MIN_POINTS, np.fmax.reduce(signs, initial=0.0), np.nan)


def _comparable_rows(exposures: Records, starts: Ints) -> tuple[Records, Mask, Sources]:
    """Good W1 detections, without strays and without the minority that has another zero point.

    That is where a blend was fitted differently, and across WISE's hibernation.
    """
    sizes = np.diff(starts)
    every = Sources(np.arange(len(sizes)).repeat(sizes), sizes)
    has_w1, has_w2 = cuts.usable(exposures)
    is_kept = has_w1 & ~_is_stray(exposures, every)
    for side in (
        quality.NB.codes(exposures["quality"]) >= _TWO_COMPONENTS,
        exposures["mjd"] > MISSION_MJD[1][0],
    ):
        is_kept &= side == (2 * every.sums(side.astype(np.float64)) > sizes)[every.of_row]
    kept = np.flatnonzero(is_kept)
    source = every.of_row[kept]
    return exposures.take(kept), has_w2[kept], Sources(source, np.bincount(source, minlength=len(sizes)))


def _is_stray(exposures: Records, sources: Sources) -> Mask:
    """Detections far outside the source's own scatter: something else, in a frame that lacks the source."""
    points = vectors_arcsec(exposures["ra_mas"] / MAS_PER_DEG, exposures["dec_mas"] / MAS_PER_DEG)
    offsets = (
        points - np.stack([sources.sums(axis) / sources.sizes for axis in points.T], axis=1)[sources.of_row]
    )
    offset_arcsec = np.sqrt(squared_length(offsets))
    limit_arcsec = np.maximum(_STRAY_FACTOR * sources.medians(offset_arcsec), _STRAY_ARCSEC)
    is_stray: Mask = offset_arcsec > limit_arcsec[sources.of_row]
    return is_stray


def _band(sources: Sources, mag: Floats, given: Mask) -> _Band:
    mag = np.where(given, mag.astype(np.float64), np.nan)
    median_mag = sources.medians(mag)
    deviation = mag - median_mag[sources.of_row]
    sigma_mag = MAD_TO_SIGMA * sources.medians(np.abs(deviation))
    limit = _CLIP_SIGMA * sigma_mag[sources.of_row]
    clipped = np.where(given, deviation.clip(-limit, limit), 0)
    mean = sources.sums(clipped) / sources.sums(given.astype(np.float64))
    return _Band(
        median_mag,
        sigma_mag,
        np.where(given, deviation, 0),
        np.where(given, clipped - mean[sources.of_row], 0),
    )


def _floor_mag(w1_mag: Floats, err_mag: Floats, rchi2: Floats) -> Floats:
    floor: Floats = np.sqrt(
        _CALIBRATION_MAG**2
        + (_BLEND_MAG * ((rchi2 - 1) / (_BLEND_RCHI2 - 1)).clip(0, 1)) ** 2
        + (_SHARE_OF_SATURATION_BIAS * saturation.bias_mag(w1_mag, 0)) ** 2
        + _SHARE_OF_NOISE**2 * (np.nan_to_num(err_mag) ** 2 + saturation.scatter_mag(w1_mag, 0) ** 2)
    )
    return floor


def _memory(sources: Sources, mjd: Floats, deviation: Floats, floor_mag: Floats) -> Floats:
    """Covariance of either sign at lags of a few orbits: no period can make them all vanish."""
    totals, counts = sources.lagged_products(mjd, deviation)
    variance = sources.sums(deviation**2) / sources.sizes
    chi2 = (totals**2 / np.maximum(counts, 1)).sum(axis=1) / variance**2
    rms_mag = np.sqrt(variance * np.sqrt(np.maximum(chi2 - N_LAGS, 0) / np.maximum(counts.sum(axis=1), 1)))
    sign: Floats = np.minimum(np.sqrt(chi2) / _LAG_SIGMA, rms_mag / floor_mag)
    return sign


def _band_agreement(sources: Sources, w1: Floats, w2: Floats, has_w2: Mask, floor_mag: Floats) -> Floats:
    n_pairs, products = sources.sums(has_w2.astype(np.float64)), sources.sums(w1 * w2)
    correlation = products / np.sqrt(sources.sums(w1**2) * sources.sums(w2**2))
    sigma = (np.arctanh(0.999 * correlation) - _BAND_CORRELATION) * np.sqrt(n_pairs - MIN_POINTS / 2)
    sign: Floats = np.minimum(sigma / _BAND_SIGMA, np.sqrt(products / n_pairs) / floor_mag)
    return sign


def _eclipses(sources: Sources, mjd: Floats, depth_mag: Floats, sigma_mag: Floats) -> Floats:
    """Dips in several visits; bad frames come in runs within one. More exposures give noise more chances."""
    dips_mag = sources.visit_peaks(mjd, depth_mag)
    noise_mag = (
        sigma_mag * (np.log(np.maximum(sources.sizes, _TYPICAL_POINTS)) / np.log(_TYPICAL_POINTS)) ** 1.5
    )
    sign: Floats = np.maximum(
        dips_mag[:, 3] / np.hypot(_DIP_MAG, _FOUR_DIPS_SIGMA * noise_mag),
        dips_mag[:, 1] / np.hypot(_DIP_MAG, _TWO_DIPS_SIGMA * noise_mag),
    )
    return sign


def _outburst(sources: Sources, mjd: Floats, shared_mag: Floats, sigma_mag: Floats) -> Floats:
    """One large change, up or down, that both bands show in two exposures running."""
    lasting_mag = np.minimum(shared_mag, np.roll(shared_mag, 1)) * (np.diff(sources.of_row, prepend=-1) == 0)
    sign: Floats = sources.visit_peaks(mjd, lasting_mag)[:, 0] / np.hypot(
        _OUTBURST_MAG, _OUTBURST_SIGMA * sigma_mag
    )
    return sign
