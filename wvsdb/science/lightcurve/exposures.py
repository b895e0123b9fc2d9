"""The record of one exposure, at the precision that the database keeps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wvsdb.science.arrays import Floats, Ints, Mask, Records
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.quality import Origin, TimeScale

MAS_PER_DEG = 3_600_000
NO_FRAME = 0
NO_POSITION = np.iinfo(np.int32).min
NOT_GIVEN = np.iinfo(np.int16).min
LOG_RCHI2_SCALE = 2000  # keeps IRSA's four digits to 0.025 %
SAA_SEP_SCALE = 100
_BRIGHTEST_LIMITS_MAG = (15.0, 14.0)  # in W1 and W2, of one exposure in a crowded field

# A WISE exposure holds W1 in the fields ending in 1 and W2 in those ending in 2. Another survey's
# holds one band, in the first. A magnitude or error that was not measured is NaN.
EXPOSURE = np.dtype(
    [
        ("mjd", np.float64),
        ("quality", np.int64),
        ("frame", np.int32),
        ("ra_mas", np.int32),
        ("dec_mas", np.int32),
        ("mag1", np.float32),
        ("err1", np.float32),
        ("mag2", np.float32),
        ("err2", np.float32),
        ("log_rchi2_1", np.int16),
        ("log_rchi2_2", np.int16),
        ("saa_sep_cdeg", np.int16),
    ],
    align=True,
)

BandPair = Sequence[ArrayLike | None]


def frame_code(scan_number: Ints, scan_letter: Ints, frame_num: Ints) -> Ints:
    """One int32 for the frame 11158a145: scan 11158, letter 0 (a) to 25, frame 145 (below 800)."""
    return (scan_number * 26 + scan_letter) * 800 + frame_num + 1


def build_exposures(
    mjd: ArrayLike,
    mag: BandPair,
    err: BandPair = (),
    *,
    origin: ArrayLike = Origin.UNKNOWN,
    time_scale: TimeScale = TimeScale.OBSERVER_UTC,
    frame: ArrayLike = NO_FRAME,
    ra_deg: ArrayLike | None = None,
    dec_deg: ArrayLike | None = None,
    is_limit: BandPair = (),
    cc_flag: BandPair = (),
    ph_qual: BandPair = (),
    moon_masked: BandPair = (),
    rchi2: BandPair = (),
    qual_frame: ArrayLike | None = None,
    qi_fact: ArrayLike | None = None,
    saa_sep_deg: ArrayLike | None = None,
    nb: ArrayLike | None = None,
    na: ArrayLike | None = None,
    sso_flg: ArrayLike | None = None,
) -> Records:
    """`EXPOSURE` records from columns, which may hold many stars.

    A `BandPair` is (W1, W2), or one entry for another survey's band. `cc_flag` and `ph_qual` are ASCII
    codes with 0 for "not given"; in the other columns that is NaN. A whole column may be None.
    """
    times = np.asarray(mjd, np.float64)
    rows = np.zeros(len(times), EXPOSURE)
    rows["mjd"], rows["frame"] = times, frame
    rows["ra_mas"] = _scaled(None if ra_deg is None else np.mod(ra_deg, 360.0), MAS_PER_DEG, np.int32)
    rows["dec_mas"] = _scaled(dec_deg, MAS_PER_DEG, np.int32)
    rows["saa_sep_cdeg"] = _scaled(saa_sep_deg, SAA_SEP_SCALE, np.int16)

    words = quality.ORIGIN.pack(origin) | quality.TIME_SCALE.pack(time_scale)
    counts = [
        (quality.QUAL_FRAME, qual_frame),
        (quality.QI_FACT_TENTHS, None if qi_fact is None else np.round(np.multiply(qi_fact, 10.0), 3)),
        (quality.NB, nb),
        (quality.NA, na),
        (quality.SSO_FLG, sso_flg),
        *zip(quality.MOON_MASKED, moon_masked, strict=False),
    ]
    for field, values in counts:
        if values is not None:
            words = words | field.pack_count(values)
    for fields, pair in (
        (quality.UPPER_LIMIT, is_limit),
        (quality.CC_FLAG, cc_flag),
        (quality.PH_QUAL, ph_qual),
    ):
        for field, values in zip(fields, pair, strict=False):
            if values is not None:
                words = words | field.pack(values)
    rows["quality"] = words

    for slot in (0, 1):
        for name, pair in (("mag", mag), ("err", err)):
            values = _slot(pair, slot)
            rows[f"{name}{slot + 1}"] = np.nan if values is None else values
        fit = _slot(rchi2, slot)
        log_fit = None if fit is None else np.log(np.maximum(fit, 1e-6))
        rows[f"log_rchi2_{slot + 1}"] = _scaled(log_fit, LOG_RCHI2_SCALE, np.int16)
    for name in ("err1", "err2"):
        rows[name][~(rows[name] > 0)] = np.nan  # files write a missing error as 0 or -99
    return rows


def mark_upper_limits(
    rows: Records,
    starts: Ints | None = None,
    error_columns: Sequence[bool] = (True, True),
    errors_expected: Mask | bool = False,
) -> None:
    """Flag, in place, each magnitude that is a limit or a failed fit rather than a measurement.

    That is one with no error, unless the star comes with no errors at all and from no table that
    always gives them, and is not `errors_expected`. `starts` holds each star's first row, if `rows`
    holds several. A band that is false in `error_columns` had no column of errors, so their lack says nothing.
    """
    if len(rows) == 0:
        return
    starts = np.zeros(1, np.int64) if starts is None else starts
    words = rows["quality"]
    has_error = np.isfinite(rows["err1"]) | np.isfinite(rows["err2"])
    expected = np.repeat(np.logical_or.reduceat(has_error, starts), np.diff(starts, append=len(rows)))
    expected |= errors_expected | np.isin(
        quality.ORIGIN.codes(words), (Origin.ALLWISE_MEP, Origin.ALLWISE_REJECT)
    )
    for slot in (0, 1):
        grade = quality.PH_QUAL[slot].codes(words)
        graded_as_limit = (grade == ord("U")) | (grade == ord("X"))
        lacks_error = expected & np.isnan(rows[f"err{slot + 1}"]) & error_columns[slot]
        is_limit = np.isfinite(rows[f"mag{slot + 1}"]) & (lacks_error | graded_as_limit)
        words |= quality.UPPER_LIMIT[slot].pack(is_limit)


def may_be_wise_limits(rows: Records, starts: Ints) -> Mask:
    """For each star, whether WISE rows that all have empty errors are limits and not a table that dropped them.

    They are if they still have their frames, or if most are as faint as limits in each band that they have.
    """
    is_bright = (rows["mag1"] < _BRIGHTEST_LIMITS_MAG[0]) | (rows["mag2"] < _BRIGHTEST_LIMITS_MAG[1])
    n_bright = np.add.reduceat(is_bright & (rows["frame"] == NO_FRAME), starts, dtype=np.int64)
    return 2 * n_bright < np.diff(starts, append=len(rows))


def positions_deg(rows: Records) -> tuple[Floats, Floats]:
    """RA and Dec of the rows that have a position."""
    known = (rows["ra_mas"] != NO_POSITION) & (rows["dec_mas"] != NO_POSITION)
    return rows["ra_mas"][known] / MAS_PER_DEG, rows["dec_mas"][known] / MAS_PER_DEG


def _slot(pair: BandPair, slot: int) -> ArrayLike | None:
    return pair[slot] if slot < len(pair) else None


def _scaled(values: ArrayLike | None, scale: int, kind: type[np.integer]) -> NDArray[np.float64] | int:
    """Fixed-point numbers for an integer field, whose lowest value stands for NaN."""
    limits = np.iinfo(kind)
    if values is None:
        return limits.min
    scaled = np.clip(np.rint(np.asarray(values, np.float64) * scale), limits.min + 1, limits.max)
    return np.where(np.isnan(scaled), limits.min, scaled)
