"""Reduce rows from any number of files to one row an exposure, whatever their order."""

from collections.abc import Iterable

import numpy as np

from wvsdb.science.arrays import Floats, Ints, Mask, Records
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.curve import WISE, Series
from wvsdb.science.lightcurve.exposures import EXPOSURE, NO_FRAME, NO_POSITION, NOT_GIVEN

# WISE's frames are 11 s apart, and a file that rounds its times to four decimals moves them by 4.3 s.
SAME_FRAME_DAYS = 5 / 86400
SAME_TIME_DAYS = 1 / 86400  # for other surveys: a JD, an ISO date and an MJD round differently
_LIGHT_TIME_DAYS = 600 / 86400  # BJD(TDB) is within 9.7 minutes of the observer's time
_SAME_MAG = 1e-4
_CONVINCING_MATCHES = 3

# These describe the frame, not the measurement, so any row of the frame may supply them.
_FRAME_FLAGS = (quality.QUAL_FRAME, quality.QI_FACT_TENTHS, *quality.MOON_MASKED)
_FRAME_BITS = sum(field.mask for field in _FRAME_FLAGS)
_TIE_BREAKERS = ("mag1", "mag2", "err1", "err2", "mjd", "ra_mas", "dec_mas", "log_rchi2_1", "log_rchi2_2")


def merge_series(parts: Iterable[Series]) -> tuple[Series, ...]:
    """One merged series for each survey and band, in name order."""
    rows_of: dict[tuple[str, str], list[Records]] = {}
    for part in parts:
        rows_of.setdefault((part.survey, part.band), []).append(part.exposures)
    return tuple(
        Series(survey, band, merge_exposures(rows[0] if len(rows) == 1 else np.concatenate(rows), survey))
        for (survey, band), rows in sorted(rows_of.items())
    )


def merge_exposures(rows: Records, survey: str = WISE) -> Records:
    """One star's rows sorted by time, with each exposure once.

    A WISE exposure is its frame, and a row with no frame within five seconds of a known frame is that
    frame. Otherwise an exposure is its time and magnitude, or its time alone in the multi-epoch table.
    Of the rows of one exposure, the one kept has a frame, then the higher `Origin`, then more columns,
    then the brighter magnitude.
    """
    tolerance_days = SAME_FRAME_DAYS if survey == WISE else SAME_TIME_DAYS
    rows = _on_one_time_scale(rows)
    mjd = rows["mjd"]
    gaps_days = mjd[1:] - mjd[:-1]
    if len(rows) > 1 and gaps_days.min() < 0:
        rows = rows.take(np.argsort(mjd))
        gaps_days = np.diff(rows["mjd"])
    if len(rows) < 2 or (gaps_days.min() > tolerance_days and not _repeats_a_frame(rows)):
        return rows

    frame = _frames_by_time(rows)
    frameless = frame == NO_FRAME
    moment = np.where(frameless, moments(rows["mjd"], tolerance_days), 0)
    # Multi-epoch photometry is forced at one position, so its time alone names a frame.
    forced = np.isin(moment, moment[quality.ORIGIN.codes(rows["quality"]) == quality.Origin.ALLWISE_MEP])
    identity = (np.where(frameless & ~forced, magnitudes(rows), 0), moment, frame)
    order = np.lexsort((*_precedence(rows), *identity))
    starts = np.flatnonzero(np.r_[True, np.any([key[order][1:] != key[order][:-1] for key in identity], 0)])

    kept = rows.take(order[starts])
    kept["quality"] &= ~_FRAME_BITS
    for field in _FRAME_FLAGS:
        kept["quality"] |= np.maximum.reduceat(rows["quality"][order] & field.mask, starts)
    kept["saa_sep_cdeg"] = np.maximum.reduceat(rows["saa_sep_cdeg"][order], starts)
    return kept.take(np.lexsort((kept["frame"], kept["mag2"], kept["mag1"], kept["mjd"])))


def same_exposures(left: Records, right: Records) -> bool:
    """Whether two merged arrays hold the same values."""
    return all(np.array_equal(left[name], right[name], equal_nan=True) for name in EXPOSURE.names or ())


def count_copies(left: Records, right: Records) -> tuple[int, int]:
    """Of the `left` rows, how many the merged `right` has at the same time and magnitude, and at the same time."""
    twins, same_time = at_times_of(left, right, SAME_FRAME_DAYS)
    same_value = same_time & (np.abs(right["mag1"][twins] - left["mag1"]) < _SAME_MAG)
    return int(same_value.sum()), int(same_time.sum())


def share_measurements(left: Records, right: Records) -> bool:
    """Whether two merged arrays hold the same magnitudes at most of the times that they have in common."""
    n_copies, n_shared = count_copies(left, right)
    return n_copies >= max(n_shared / 2, min(_CONVINCING_MATCHES, len(left), len(right)))


def at_times_of(rows: Records, others: Records, tolerance_days: float) -> tuple[Ints, Mask]:
    """For each row, the first of the sorted `others` at its time, and whether there is one."""
    after = np.minimum(np.searchsorted(others["mjd"], rows["mjd"] - tolerance_days), len(others) - 1)
    return after, np.abs(others["mjd"][after] - rows["mjd"]) <= tolerance_days


def magnitudes(rows: Records) -> Floats:
    """Of the first band that each row has."""
    mag = np.where(np.isnan(rows["mag1"]), rows["mag2"], rows["mag1"]).astype(np.float64)
    return np.nan_to_num(mag, nan=np.inf)


def moments(mjd: Floats, tolerance_days: float) -> Ints:
    """One number for sorted times that differ only by rounding. In high-speed photometry every time counts."""
    is_new = np.diff(mjd, prepend=-np.inf) > tolerance_days
    starts = np.flatnonzero(is_new)
    is_fast = np.maximum.reduceat(mjd, starts) - mjd[starts] > 2 * tolerance_days
    is_new |= is_fast[is_new.cumsum() - 1] & (np.diff(mjd, prepend=-np.inf) > 0)
    return is_new.cumsum()


def _on_one_time_scale(rows: Records) -> Records:
    """Give a row in HJD or BJD the time of a less corrected row that has its magnitude, within the light time."""
    scales = quality.TIME_SCALE.codes(rows["quality"])
    if not scales.any() or scales.min() == scales.max():
        return rows
    rows, mag = rows.copy(), magnitudes(rows)
    for scale in np.unique(scales)[1:]:
        plain, corrected = np.flatnonzero(scales < scale), np.flatnonzero(scales == scale)
        keys = mag + 1j * rows["mjd"]  # complex numbers sort by their real part, then by the other
        plain = plain[np.argsort(keys[plain])]
        after = keys[plain].searchsorted(keys[corrected] - 1j * _LIGHT_TIME_DAYS)
        twins = plain[np.minimum(after, len(plain) - 1)]
        is_copy = mag[twins] == mag[corrected]
        is_copy &= np.abs(rows["mjd"][twins] - rows["mjd"][corrected]) <= _LIGHT_TIME_DAYS
        copies, twins = corrected[is_copy], twins[is_copy]
        rows["mjd"][copies] = rows["mjd"][twins]
        rows["quality"][copies] &= ~quality.TIME_SCALE.mask
        rows["quality"][copies] |= rows["quality"][twins] & quality.TIME_SCALE.mask
    return rows


def is_tidy(rows: Records) -> bool:
    """A quick test that most downloads pass: nothing to sort or to merge."""
    mjd, scales = rows["mjd"], rows["quality"] & quality.TIME_SCALE.mask
    if len(rows) < 2 or (mjd[1:] - mjd[:-1]).min() <= SAME_FRAME_DAYS:
        return False
    return not (scales.any() or _repeats_a_frame(rows))


def _repeats_a_frame(rows: Records) -> bool:
    frames = np.sort(rows["frame"])
    return bool(frames[-1] != NO_FRAME and ((frames[1:] == frames[:-1]) & (frames[1:] != NO_FRAME)).any())


def _frames_by_time(rows: Records) -> Ints:
    """Each row's frame, or that of a row within `SAME_FRAME_DAYS` of it."""
    frame = rows["frame"].astype(np.int64)
    known = frame != NO_FRAME
    if known.all() or not known.any():
        return frame
    after, is_near = at_times_of(rows, rows.compress(known), SAME_FRAME_DAYS)
    return np.where(~known & is_near, frame[known][after], frame)


def _precedence(rows: Records) -> list[np.ndarray]:
    """Sort keys, least significant first, that put the row to keep first in a total order."""
    words = rows["quality"]
    measured = sum(np.isfinite(rows[name]).astype(int) for name in ("mag1", "err1", "mag2", "err2"))
    described = (rows["ra_mas"] != NO_POSITION).astype(int) + (rows["log_rchi2_1"] != NOT_GIVEN)
    for field in (*quality.CC_FLAG, *quality.PH_QUAL, quality.NB, quality.SSO_FLG):
        described += field.codes(words) != 0
    return [
        words & ~_FRAME_BITS,
        *(rows[name] for name in reversed(_TIE_BREAKERS)),
        -described,
        -np.asarray(measured),
        -quality.ORIGIN.codes(words),
        rows["frame"] == NO_FRAME,
    ]
