"""HEALPix cells of about 26 arcsec, in which the edges of the archive's order-5 pixels are drawn.

Both are NESTED, so a pixel's cells are consecutive numbers, and a run of numbers is a compact patch.
A cell is nowhere narrower than 17 arcsec, which is twice as far as a source's detections reach.
"""

import astropy.units as u
import astropy_healpix
import numpy as np

from wvsdb.science.arrays import Floats, Ints, Records
from wvsdb.science.lightcurve.exposures import MAS_PER_DEG
from wvsdb.science.sky.geometry import vectors_arcsec

PIXEL_ORDER, CELL_ORDER = 5, 13
_TRACK_ORDER = 11
N_PIXELS = 12 * 4**PIXEL_ORDER
CELLS_PER_PIXEL = 4 ** (CELL_ORDER - PIXEL_ORDER)
_X_BITS = (CELLS_PER_PIXEL - 1) // 3  # a number interleaves the bits of x and y
_Y_BITS = _X_BITS << 1


def cells_at(ra_deg: Floats, dec_deg: Floats) -> Ints:
    cells: Ints = astropy_healpix.lonlat_to_healpix(
        ra_deg * u.deg, dec_deg * u.deg, 2**CELL_ORDER, order="nested"
    )
    return cells


def centre_cells(exposures: Records, starts: Ints) -> Ints:
    """The cell of each source's mean position. The sums are exact, so the order of its rows cannot move it."""
    points = vectors_arcsec(exposures["ra_mas"] / MAS_PER_DEG, exposures["dec_mas"] / MAS_PER_DEG)
    x, y, z = np.add.reduceat(np.rint(points * 1000), starts[:-1]).T
    return cells_at(np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y))))


def pixel_cells(pixel: int) -> tuple[Ints, Ints]:
    """A pixel's inner cells, and those along its edges; both ascending."""
    cells = np.arange(pixel * CELLS_PER_PIXEL, (pixel + 1) * CELLS_PER_PIXEL)
    x, y = cells & _X_BITS, cells & _Y_BITS
    on_edge = (x == 0) | (x == _X_BITS) | (y == 0) | (y == _Y_BITS)
    return cells[~on_edge], cells[on_edge]


def neighbours(cells: Ints, order: int = CELL_ORDER) -> Ints:
    """Eight rows of the cells that touch each. At a few corners there are seven, and -1 for the eighth."""
    with np.errstate(invalid="ignore"):
        around: Ints = astropy_healpix.neighbours(cells, 2**order, order="nested")
    return around


def with_neighbours(cells: Ints, order: int = CELL_ORDER) -> Ints:
    """These cells and all that touch them, ascending."""
    ordered = np.sort(np.append(neighbours(cells, order), cells))
    touched: Ints = ordered[(np.diff(ordered, prepend=-1) != 0) & (ordered >= 0)]
    return touched


def with_tracks(cells: Ints) -> Ints:
    """These cells and all within 68 arcsec or more, which is half the track of the fastest star. Ascending."""
    n_parts = 4 ** (CELL_ORDER - _TRACK_ORDER)
    coarse = with_neighbours(np.unique(cells // n_parts), _TRACK_ORDER)
    parts: Ints = (coarse[:, None] * n_parts + np.arange(n_parts)).ravel()
    return parts


def pixels_around(pixel: int) -> list[int]:
    """The pixel and those that touch it."""
    return [int(each) for each in with_neighbours(np.array([pixel]), PIXEL_ORDER)]
