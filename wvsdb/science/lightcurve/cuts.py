"""The default quality cuts, and the flags that warn of a star without cutting it."""

import numpy as np

from wvsdb.science.arrays import Floats, Ints, Mask, Records
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.exposures import LOG_RCHI2_SCALE, NOT_GIVEN

POOR_FIT_RCHI2 = 10.0  # bright, isolated stars often reach 3 to 5
DEBLENDING_DOUBT_MAG = 0.5
_ZERO, _ONE = 1, 2  # the codes of these counts


def usable(rows: Records) -> tuple[Mask, Mask]:
    """Which rows are good detections, in each of the two bands. A flag that was not given passes.

    Nothing is cut on its magnitude: clipping outliers would remove eclipses.
    """
    words = np.ascontiguousarray(rows["quality"])
    saa_sep = rows["saa_sep_cdeg"]
    good_frame = (
        (quality.QUAL_FRAME.codes(words) != _ZERO)
        & (quality.QI_FACT_TENTHS.codes(words) != _ZERO)
        & (quality.SSO_FLG.codes(words) < _ONE)
        & ((saa_sep > 0) | (saa_sep == NOT_GIVEN))
    )

    def in_band(slot: int) -> Mask:
        artifact = quality.CC_FLAG[slot].codes(words)
        good: Mask = (
            good_frame
            & np.isfinite(rows[f"mag{slot + 1}"])
            & (quality.UPPER_LIMIT[slot].codes(words) == 0)
            & (quality.MOON_MASKED[slot].codes(words) < _ONE)
            & ((artifact < ord("A")) | (artifact > ord("Z")))
        )
        return good

    return in_band(0), in_band(1)


def is_blended(words: Ints) -> Mask:
    """Which frames were fitted together with a neighbour."""
    return (quality.NB.codes(words) > _ONE) | (quality.NA.codes(words) >= _ONE)


def with_deblending_doubt(err: Floats, words: Ints) -> Floats:
    """Errors, made large where a frame treats a neighbour otherwise than most of the star's frames do.

    Splitting off a neighbour's light dims both bands at once, exactly as an eclipse would.
    """
    is_split = is_blended(words)
    if not is_split.any():
        return err
    is_whole = ~is_split & (quality.NB.codes(words) > 0)
    is_odd = is_split if is_split.sum() < is_whole.sum() else is_whole
    doubted: Floats = np.hypot(err, is_odd * DEBLENDING_DOUBT_MAG)
    return doubted


def warning_flags(rows: Records, kept: Mask) -> list[str]:
    """Flags for the faults that most of a star's W1 exposures share."""
    words = rows["quality"][kept]
    faults = {
        "contaminated": quality.CC_FLAG[0].codes(words) >= ord("a"),
        "blended": is_blended(words),
        "poor_fit": rows["log_rchi2_1"][kept] > np.log(POOR_FIT_RCHI2) * LOG_RCHI2_SCALE,
        "mostly_cut": ~kept,
        "no_frame_scores": words & (quality.QUAL_FRAME.mask | quality.QI_FACT_TENTHS.mask) == 0,
    }
    return [flag for flag, has_fault in faults.items() if 2 * np.count_nonzero(has_fault) > len(has_fault)]
