import warnings

import astropy.units as u
import hats
import numpy as np
import pyarrow as pa
from astropy.coordinates import SkyCoord
from astropy_healpix import HEALPix
from hats.io.validation import is_valid_catalog
from hats.pixel_math.spatial_index import compute_spatial_index

from tests.readers import read_lsdb
from wvsdb.formats.export import Column, OutputTable
from wvsdb.formats.export import hats as our_hats

COLUMNS = [Column("id", "int64"), Column("ra", "float64"), Column("dec", "float64"), Column("name", "string")]


def test_lsdb_finds_the_stars_of_a_cone_across_partitions(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    # Half are all over the sky, and half in a clump across RA 0.
    ra = np.r_[rng.uniform(0, 360, 1500), rng.normal(0, 2, 1500) % 360]
    dec = np.r_[np.degrees(np.arcsin(rng.uniform(-1, 1, 1500))), rng.normal(20, 2, 1500)]
    ids, unplaced = 2**62 + np.arange(3000), np.arange(3000) == 7
    rows = pa.table(
        [ids, pa.array(ra, mask=unplaced), pa.array(dec, mask=unplaced), ["星"] * 3000],
        [c.name for c in COLUMNS],
    )
    monkeypatch.setattr(our_hats, "_SORTED_ROWS", 1000)
    table = OutputTable(COLUMNS, iter(rows.to_batches(400)), notes=["two\nlines \\ é"])
    assert our_hats.write_hats(table, tmp_path / "hats", "stars", partition_rows=400) == 2999

    assert is_valid_catalog(tmp_path / "hats", strict=True)
    assert len({pixel.order for pixel in hats.read_hats(tmp_path / "hats").get_healpix_pixels()}) > 2
    everything = read_lsdb(tmp_path / "hats")
    assert everything.index.is_monotonic_increasing
    np.testing.assert_array_equal(
        everything.index, compute_spatial_index(everything["ra"], everything["dec"])
    )
    assert sorted(everything["id"]) == ids[~unplaced].tolist()
    found = read_lsdb(tmp_path / "hats", (359.5, 20, 7200))
    inside = SkyCoord(ra, dec, unit="deg").separation(SkyCoord(359.5, 20, unit="deg")).arcsec <= 7200
    assert sorted(found["id"]) == ids[inside & ~unplaced].tolist() != []
    assert set(found["name"]) == {"星"}


def test_lsdb_matches_across_the_edges_of_partitions(tmp_path):
    """Each star is just inside an edge or corner of a pixel; that at the pole borders on empty ones."""
    rng = np.random.default_rng(2)
    along, across = rng.choice([1e-6, 0.3, 0.6, 1 - 1e-6], 300), rng.choice([1e-6, 1 - 1e-6], 300)
    places = np.unique([rng.integers(0, 16, 300), along, across], axis=1)
    ra, dec = HEALPix(4, "nested").healpix_to_lonlat(places[0].astype(int), *places[1:])
    stars = SkyCoord(ra, dec)
    targets = stars.directional_offset_by(rng.uniform(0, 360, len(stars)) * u.deg, 14.5 * u.arcsec)
    for name, sky, most_rows in (("stars", stars, 30), ("targets", targets, 40)):
        rows = pa.table(
            [np.arange(len(sky)), sky.ra.deg, sky.dec.deg, ["x"] * len(sky)], [c.name for c in COLUMNS]
        )
        our_hats.write_hats(OutputTable(COLUMNS, rows.to_batches()), tmp_path / name, name, most_rows)

    with warnings.catch_warnings(action="ignore"):  # it uses options that pandas has deprecated
        import lsdb

        left, right = (lsdb.open_catalog(tmp_path / name) for name in ("targets", "stars"))
        found = left.crossmatch(right, radius_arcsec=15, n_neighbors=9, suffixes=("", "_star")).compute()
    expected = np.argwhere(targets[:, None].separation(stars).arcsec <= 15)
    assert sorted(found[["id", "id_star"]].to_numpy().tolist()) == expected.tolist()
