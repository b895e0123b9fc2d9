"""The work on one pixel, which runs on a Dask worker and knows no database.

A source belongs to the cell that holds its centre, and is found among the rows of that cell and those
around it. So each source has one owner, who sees all its rows. A pixel's files are read once: that gives
the sources of its inner cells, and for itself and each neighbour a rim, the rows that its edge cells need.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

import wvsdb
from wvsdb.archives.bulk import BulkCopy, PixelFile
from wvsdb.archives.detections import group_exposures, source_curve
from wvsdb.errors import InputError, WvsdbError
from wvsdb.science.arrays import Ints, Records
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES, LightCurve
from wvsdb.science.lightcurve.exposures import MAS_PER_DEG
from wvsdb.science.screen import MIN_POINTS, variability_scores
from wvsdb.science.sky import separation_arcsec
from wvsdb.science.sky.cells import centre_cells, pixel_cells, pixels_around, with_neighbours, with_tracks
from wvsdb.workflows.scan_spool import Spool, spooled

PATCH_ROWS = 300_000
_FEWEST_CELLS = 16  # any smaller patch would be mostly margin
_LONG_TRACK_ARCSEC = 20.0  # beyond the scatter of any source at rest


@dataclass(frozen=True, slots=True)
class Screening:
    copy: BulkCopy
    min_score: float
    version: str = wvsdb.__version__


@dataclass(slots=True)
class Harvest:
    n_rows: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    n_sources: int = 0  # with enough good exposures to be screened
    candidates: list[LightCurve] = field(default_factory=list)
    error: str | None = None  # why some or all of the pixel is missing


@dataclass(frozen=True, slots=True)
class Reading:
    """A pixel's inner sources and its rims, by the pixel that needs them; or, with no rims, an error."""

    harvest: Harvest
    rims: dict[int, Records]


def read_pixel(screening: Screening, pixel: int, files: Sequence[PixelFile], only_rims: bool) -> Reading:
    if screening.version != wvsdb.__version__:
        raise WvsdbError(f"A worker has wvsdb {wvsdb.__version__}. Install {screening.version} on every one.")
    harvest = Harvest()
    inner, edge = pixel_cells(pixel)
    try:
        chunks = (chunk for file in files for chunk in screening.copy.exposures(file, harvest.set_aside))
        with spooled(chunks) as spool:
            # A row within rounding of the edge may be filed on either side of it.
            if n_strays := spool.n_rows - spool.count(np.union1d(inner, with_neighbours(edge))):
                raise InputError(
                    f"{n_strays:,} rows of healpix_k5={pixel} lie outside that pixel. Folders must be "
                    "numbered by NESTED HEALPix of order 5, in equatorial coordinates."
                )
            harvest.n_rows = spool.n_rows + harvest.set_aside.total()
            if not only_rims:
                _sweep(spool, inner, screening, harvest)
            rims = {each: spool.take(with_neighbours(pixel_cells(each)[1])) for each in pixels_around(pixel)}
    except InputError as error:
        return Reading(Harvest(error=str(error)), {})
    return Reading(harvest, rims)


def inner_harvest(reading: Reading) -> Harvest:
    return reading.harvest


def rim_for(reading: Reading, pixel: int) -> Records | str:
    """A task of its own, so that Dask can drop each rim once it is used. An error comes as text."""
    return reading.harvest.error or reading.rims[pixel]


def finish_pixel(screening: Screening, pixel: int, inner: Harvest, rims: dict[int, Records | str]) -> Harvest:
    """Add the sources along the edges, except where a neighbour could not be read."""
    if inner.error:
        return inner
    harvest = Harvest(inner.n_rows, inner.set_aside, inner.n_sources, list(inner.candidates))
    edge = pixel_cells(pixel)[1]
    for neighbour, rim in rims.items():
        if isinstance(rim, str):
            edge = np.setdiff1d(edge, with_neighbours(pixel_cells(neighbour)[1]))
            harvest.error = f"Its edge with pixel {neighbour} is left out: {rim}"
    with spooled(rim for rim in rims.values() if not isinstance(rim, str)) as spool:
        _sweep(spool, edge, screening, harvest)
    harvest.candidates.sort(key=lambda curve: (curve.ra, curve.dec))
    return harvest


def harvests_in_turn(
    screening: Screening, files: Mapping[int, Sequence[PixelFile]], pixels: Sequence[int]
) -> Iterator[tuple[int, Harvest]]:
    """The same steps with no cluster. `files` are those of the pixels and their neighbours; all rims are held."""
    readings = {each: read_pixel(screening, each, own, each not in pixels) for each, own in files.items()}
    for pixel in pixels:
        rims = {each: rim_for(readings[each], pixel) for each in pixels_around(pixel) if each in readings}
        yield pixel, finish_pixel(screening, pixel, readings[pixel].harvest, rims)


def _sweep(spool: Spool, cells: Ints, screening: Screening, harvest: Harvest) -> None:
    for patch in _patches(spool, cells):
        exposures, starts = _sources(spool, with_neighbours(patch))
        if _any_moves(exposures, starts):
            exposures, starts = _sources(spool, with_tracks(patch))
        if len(exposures) == 0:
            continue
        exposures, starts = _chosen(exposures, starts, np.isin(centre_cells(exposures, starts), patch))
        scores = variability_scores(exposures, starts)
        harvest.n_sources += int(np.isfinite(scores).sum())
        for index in np.flatnonzero(scores >= screening.min_score):
            curve = source_curve(exposures[starts[index] : starts[index + 1]])
            if curve.n_exposures > MAX_EXPOSURES:
                harvest.set_aside[f"a source of over {MAX_EXPOSURES:,} exposures"] += curve.n_exposures
            else:
                harvest.candidates.append(curve)


def _sources(spool: Spool, cells: Ints) -> tuple[Records, Ints]:
    exposures, starts = group_exposures(spool.take(cells))
    return _chosen(exposures, starts, np.diff(starts) >= MIN_POINTS)


def _any_moves(exposures: Records, starts: Ints) -> bool:
    """Whether a source ends so far from where it began that a margin of one cell may have cut its track."""
    ends = exposures[starts[:-1]], exposures[starts[1:] - 1]
    angles = [end[name] / MAS_PER_DEG for end in ends for name in ("ra_mas", "dec_mas")]
    return bool((separation_arcsec(*angles) > _LONG_TRACK_ARCSEC).any())


def _patches(spool: Spool, cells: Ints) -> Iterator[Ints]:
    """Halves of halves of the cells, until each holds few enough rows."""
    if len(cells) <= _FEWEST_CELLS or spool.count(cells) <= PATCH_ROWS:
        yield cells
        return
    # Cut where the highest bit changes, so that the halves are squares or pairs of squares.
    bit = int(cells[0] ^ cells[-1]).bit_length() - 1
    for half in np.split(cells, [cells.searchsorted(cells[-1] >> bit << bit)]):
        yield from _patches(spool, half)


def _chosen(exposures: Records, starts: Ints, keep: np.ndarray) -> tuple[Records, Ints]:
    sizes = np.diff(starts)
    return exposures.compress(keep.repeat(sizes)), np.append(0, sizes[keep].cumsum())
