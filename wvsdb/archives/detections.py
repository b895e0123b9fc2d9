"""The columns that wvsdb takes from IRSA's photometry tables, and their rows as exposures of sources."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from wvsdb.formats.photometry.identity import Identity
from wvsdb.formats.photometry.layout import find_layout
from wvsdb.formats.photometry.rows import Converter
from wvsdb.formats.table import Table
from wvsdb.formats.table.positions import require_position
from wvsdb.science.arrays import Ints, Records
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.curve import (
    WISE,
    WISE_BANDS,
    LightCurve,
    PositionOrigin,
    Series,
    median_position,
)
from wvsdb.science.lightcurve.exposures import MAS_PER_DEG, NO_POSITION, mark_upper_limits
from wvsdb.science.lightcurve.merge import merge_exposures
from wvsdb.science.sky import iau_name
from wvsdb.science.sky.grouping import group_detections

_SHARED = ("ra", "dec", "mjd", "nb", "na", "cc_flags", "qi_fact", "saa_sep", "moon_masked")
_FIT = tuple(f"w{band}{kind}" for band in (1, 2) for kind in ("mpro", "sigmpro", "rchi2"))
NEOWISE_COLUMNS = (*_SHARED, *_FIT, "scan_id", "frame_num", "ph_qual", "qual_frame", "sso_flg")
MEP_COLUMNS = (*_SHARED, *(f"{name}_ep" for name in _FIT), "frame_id", "cat")


def read_exposures(table: Table, set_aside: Counter[str]) -> Iterator[Records]:
    """The table's rows, a chunk at a time, as `wvsdb ingest` reads them. Each has a position."""
    layout, position = find_layout(table), require_position(table)
    if not layout.is_wise_pair:
        raise table.lacks("WISE magnitude", "w1mpro")
    converter = Converter(layout, Identity(True, None, False, None, position, None), None, set_aside)
    for chunk in table.chunks([*layout.columns, *position]):
        exposures = converter.convert(chunk, layout.time.mjd(chunk)).exposures
        if n_unplaced := int(np.count_nonzero(exposures["dec_mas"] == NO_POSITION)):
            set_aside["no position"] += n_unplaced
            exposures = exposures.compress(exposures["dec_mas"] != NO_POSITION)
        mark_upper_limits(exposures)
        yield exposures


def group_exposures(exposures: Records) -> tuple[Records, Ints]:
    """The exposures sorted by source and then time, and where each source starts, with the end added."""
    source = group_detections(
        exposures["ra_mas"] / MAS_PER_DEG,
        exposures["dec_mas"] / MAS_PER_DEG,
        np.ascontiguousarray(exposures["mjd"]),
        exposures["mag1"].astype(np.float64),
        (quality.ORIGIN.codes(exposures["quality"]) == quality.Origin.SINGLE_EXPOSURE).astype(np.int64),
    )
    order = ((source << 34) + (exposures["mjd"] * 86_400).astype(np.int64)).argsort()
    sizes = np.bincount(source)
    return exposures.take(order), np.append(0, sizes[sizes > 0].cumsum())


def source_curve(exposures: Records) -> LightCurve:
    """One source's curve, with each frame once, named after its position."""
    merged = merge_exposures(exposures.copy())
    ra, dec = median_position(merged) or (0.0, 0.0)
    return LightCurve(
        iau_name(ra, dec), (Series(WISE, WISE_BANDS, merged),), ra, dec, PositionOrigin.EXPOSURES
    )
