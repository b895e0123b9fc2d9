import hats
import numpy as np
import pyarrow as pa
from astropy.coordinates import SkyCoord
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
