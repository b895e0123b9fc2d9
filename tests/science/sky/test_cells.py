import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy_healpix import HEALPix
from hypothesis import given
from hypothesis import strategies as st

from wvsdb.science.sky.cells import (
    CELLS_PER_PIXEL,
    N_PIXELS,
    cells_at,
    pixel_cells,
    pixels_around,
    with_neighbours,
)

# The corners of the twelve base pixels, where cells are most distorted, and any other pixel.
CORNERS = [base * 1024 + corner for base in range(12) for corner in (0, 341, 682, 1023)]
PIXELS = st.sampled_from(CORNERS) | st.integers(0, N_PIXELS - 1)


@given(PIXELS)
def test_all_within_17_arcsec_of_a_cell_is_in_a_neighbour(pixel):
    rng = np.random.default_rng(pixel)
    cell = rng.choice(pixel_cells(pixel)[1], 1)
    points = SkyCoord(*HEALPix(2**13, "nested").healpix_to_lonlat(cell.repeat(500), *rng.random((2, 500))))
    moved = points.directional_offset_by(rng.uniform(0, 360, 500) * u.deg, 17 * u.arcsec)
    assert np.isin(cells_at(moved.ra.deg, moved.dec.deg), with_neighbours(cell)).all()


@given(PIXELS)
def test_only_edge_cells_touch_other_pixels(pixel):
    inner, edge = pixel_cells(pixel)
    assert set(with_neighbours(inner) // CELLS_PER_PIXEL) == {pixel}
    assert np.unique(with_neighbours(edge) // CELLS_PER_PIXEL).tolist() == pixels_around(pixel)
