import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table

import wvsdb
from wvsdb.columns import CATALOG
from wvsdb.errors import InputError


def test_queries_give_units_masks_and_exact_ids(classified_url):
    with wvsdb.connect(classified_url) as db:
        table = db.query("SELECT source_id, period_days AS p, flags, 2 * ra AS twice FROM wvsdb.catalog")
        assert (table["p"].unit, table["twice"].unit, table["source_id"].dtype) == (u.d, None, np.int64)
        assert table["p"].mask.any()
        assert "simulated_model" in table["flags"][0].split(",")
        nearby = db.query("SELECT * FROM wvsdb.cone(%s, %s, 3600)", [np.float64(150), 40])
        assert (nearby["separation_arcsec"].unit, nearby["w1_mag"].unit, len(nearby)) == (u.arcsec, u.mag, 40)
        assert db.query("SELECT * FROM wvsdb.catalog WHERE false")["ra"].unit == u.deg
        odd = db.query("SELECT %s::bigint AS id, sum(2::bigint) AS id, 0.5 AS x", [2569127201351021166])
        assert (odd.colnames, list(odd[0])) == (["id", "id_2", "x"], [2569127201351021166, 2, 0.5])
        assert len(db.query("SELECT * FROM wvsdb.classify(%s::bigint[])", [table["source_id"][:3]])) == 3


def test_tables_have_the_catalogue_columns_and_can_be_saved(simulated_field, tmp_path):
    curves = wvsdb.read(simulated_field.photometry_files[-1])[:8]
    table = wvsdb.classify(curves)
    assert table.colnames == [field.name for field in CATALOG]
    table.write(tmp_path / "classes.ecsv")
    assert list(Table.read(tmp_path / "classes.ecsv")["class"]) == list(table["class"])
    features = wvsdb.features(curves[0])
    assert features["gls_period_days"].quantity[0] == table["gls_period_days"][0] * u.d
    assert len(wvsdb.classify([])) == 0


def test_arrays_are_wise_only_when_they_say_so_or_have_its_cadence(simulated_field):
    rows = wvsdb.read(simulated_field.photometry_files[-1])[0].series[0].exposures
    nights = 57000 + np.arange(len(rows))
    systems = wvsdb.features(
        [
            wvsdb.light_curve(rows["mjd"] + 2400000.5, rows["mag1"], rows["err1"]),
            wvsdb.light_curve(nights, rows["mag1"], rows["err1"]),
            wvsdb.light_curve(nights, rows["mag1"], bands=["w2"]),
            wvsdb.light_curve(rows["mjd"], rows["mag1"], survey="ZTF", bands=["r"]),
        ]
    )["system"]
    assert list(systems) == ["WISE W1", "other unknown", "WISE W2", "ZTF r"]


def test_a_path_is_not_a_light_curve():
    with pytest.raises(InputError, match=r"wvsdb\.read"):
        wvsdb.classify("star.csv")


def test_classifying_a_file_loads_no_heavy_library(simulated_field):
    script = f"""
import pathlib, sys
from wvsdb.workflows.classify_files import classify_files
assert len(classify_files([pathlib.Path({str(simulated_field.photometry_folder)!r})]).rows) == 40
print(*{{"astropy", "sklearn", "pandas", "matplotlib", "sqlalchemy", "psycopg"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_arrays_keep_their_units_and_dates_are_not_taken_for_days():
    hours, mag = np.arange(12.0), np.full(12, 12.0)
    rows = wvsdb.light_curve(hours * u.h, mag * u.ABmag, np.full(12, 5) * u.mmag).series[0].exposures
    assert (rows["mjd"][6], rows["mag1"][6], rows["err1"][6]) == pytest.approx((0.25, 12, 0.005))
    with pytest.raises(InputError, match="holds dates"):
        wvsdb.light_curve(np.arange("2015-01-01", "2015-01-13", dtype="datetime64[D]"), mag)
    with pytest.raises(InputError, match="32-bit"):
        wvsdb.light_curve(np.float32(58000 + hours), mag)
    with pytest.raises(InputError, match="one name for each"):
        wvsdb.light_curve(hours, mag, None, mag, bands=["g", "g", "r"])
