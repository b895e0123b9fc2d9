"""Signs that rows which would be read as one star belong to several."""

import itertools

import numpy as np

from wvsdb.formats.photometry.rows import Converter, Rows
from wvsdb.formats.table.ids import may_be_rounded
from wvsdb.science.arrays import Records
from wvsdb.science.lightcurve.curve import median_position
from wvsdb.science.lightcurve.exposures import positions_deg
from wvsdb.science.lightcurve.sameness import OTHER_STAR_GAP_MAG, SAME_ID_RADIUS_ARCSEC, range_gap_mag
from wvsdb.science.sky import separation_arcsec

_MAX_ROWS_A_TIME = 3
_MIN_ROWS = 10  # fewer say little of a star's brightness
_MAX_RUNS_TO_COMPARE = 50
_FAR_ARCSEC = 180  # Barnard's star moves 150 arcsec in the whole mission
_MIN_FAR_ROWS = 5


def find_blend(rows: Rows, converter: Converter) -> str | None:
    """The cause and its cure, for rows that are grouped by an id or by nothing."""
    if converter.identity.label is None:
        return _crowded_times(rows) or _stacked_curves(rows)
    for label in np.flatnonzero(np.bincount(rows.label)).tolist():
        text = converter.labels[label]
        if may_be_rounded(text) and _is_several(rows.where(rows.label == label)):
            return (
                f"the id {text} holds several stars, and ends in zeros as if a spreadsheet had rounded it. "
                "Export the ids again as text."
            )
    if not converter.identity.position or (scattered := scattered_label(rows)) is None:
        return None
    return (
        f"the rows of {converter.labels[scattered]} lie over {_FAR_ARCSEC / 60:g} arcmin apart, "
        "so they are not one star. Give each star its own id, or remove the id column."
    )


def _is_several(rows: Rows) -> bool:
    is_scattered = scattered_label(rows, SAME_ID_RADIUS_ARCSEC) is not None
    return bool(is_scattered or _crowded_times(rows) or _stacked_curves(rows))


def _crowded_times(rows: Rows) -> str | None:
    n_times = len(np.unique(rows.exposures["mjd"] + 1e5 * rows.channel))
    if rows.size < _MAX_ROWS_A_TIME * n_times or len(np.unique(rows.exposures["mag1"])) <= 2 * n_times:
        return None
    return (
        f"its {rows.size:,} rows have only {n_times:,} different times. If it holds several stars, "
        "name their id column object_id; if its times were rounded, export them again."
    )


def _stacked_curves(rows: Rows) -> str | None:
    """One curve after another, over the same dates at other magnitudes."""
    for channel in np.unique(rows.channel):
        exposures = rows.where((rows.channel == channel) & np.isfinite(rows.exposures["err1"])).exposures
        exposures = exposures if len(exposures) else rows.where(rows.channel == channel).exposures
        edges = np.r_[0, np.flatnonzero(np.diff(exposures["mjd"]) < 0) + 1, len(exposures)]
        long = np.flatnonzero(np.diff(edges) >= _MIN_ROWS)[:_MAX_RUNS_TO_COMPARE]
        for one, other in itertools.pairwise(exposures[edges[run] : edges[run + 1]] for run in long):
            mags = _during(one, other)["mag1"], _during(other, one)["mag1"]
            if min(map(len, mags)) >= _MIN_ROWS and (range_gap_mag(*mags) or 0) > OTHER_STAR_GAP_MAG:
                return (
                    f"it covers the same dates twice, near {np.nanmedian(mags[0]):.1f} and "
                    f"{np.nanmedian(mags[1]):.1f} mag. If it holds several stars, name their id column "
                    "object_id; if several bands, name that column band."
                )
    return None


def _during(run: Records, other: Records) -> Records:
    return run[run["mjd"].searchsorted(other["mjd"][0]) : run["mjd"].searchsorted(other["mjd"][-1], "right")]


def scattered_label(rows: Rows, far_arcsec: float = _FAR_ARCSEC) -> int | None:
    """The first label whose rows lie too far apart for one star."""
    if (np.diff(rows.label) < 0).any():
        rows = rows.take(rows.label.argsort(kind="stable"))
    edges = np.r_[0, np.flatnonzero(np.diff(rows.label)) + 1, rows.size]
    is_wide = np.zeros(len(edges) - 1, bool)
    for name in ("ra_mas", "dec_mas"):
        lowest, highest = (end.reduceat(rows.exposures[name], edges[:-1]) for end in (np.minimum, np.maximum))
        is_wide |= highest.astype(np.int64) - lowest > 1000 * far_arcsec
    for star in np.flatnonzero(is_wide):
        exposures = rows.exposures[edges[star] : edges[star + 1]]
        if centre := median_position(exposures):
            n_far = np.count_nonzero(separation_arcsec(*positions_deg(exposures), *centre) > far_arcsec)
            if n_far >= max(_MIN_FAR_ROWS, len(exposures) / 10):
                return int(rows.label[edges[star]])
    return None
