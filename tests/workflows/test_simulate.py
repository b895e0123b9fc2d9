import csv

import numpy as np
import pyarrow.parquet
import pytest
from astropy.table import Table

from wvsdb.errors import InputError
from wvsdb.formats import read
from wvsdb.science.lightcurve.loads import merge_curves
from wvsdb.science.simulate.field import FieldDesign, simulate_field
from wvsdb.science.simulate.photometry import Columns
from wvsdb.workflows import simulate
from wvsdb.workflows.simulate import write_field


@pytest.mark.parametrize("file_format", ["parquet", "csv", "tbl"])
def test_files_read_back_as_the_simulated_exposures(tmp_path, file_format):
    design = FieldDesign(w1_mags=(9, 15.5), cone_deg=(10, 5, 20))
    field = write_field(tmp_path, 6, 3, design, file_format=file_format, stars_per_file=4)
    assert len(field.photometry_files) == 4
    parts = read(field.photometry_folder)
    with field.truth.open() as stream:
        truth = list(csv.DictReader(stream))
    for star, row in zip(simulate_field(6, 3, design), truth, strict=True):
        [series] = merge_curves([part for part in parts if part.object_id == row["object_id"]]).series
        written = star.curve.series[0].exposures
        for name in ("mjd", "frame", "quality", "mag1", "err1", "mag2", "err2", "saa_sep_cdeg"):
            np.testing.assert_array_equal(series.exposures[name], written[name], err_msg=name)
        assert (row["type"], float(row["dec"])) == (star.truth.label, star.curve.dec)
        assert float(row["period_days"] or "nan") == pytest.approx(star.truth.period_days, nan_ok=True)
    assert field.n_exposures == sum(part.n_exposures for part in parts)


def test_every_file_says_that_it_is_simulated(tmp_path):
    design = FieldDesign(span="2010", columns=Columns(w2=False))
    fields = {
        kind: write_field(tmp_path / kind, 2, 0, design, file_format=kind)
        for kind in ("parquet", "csv", "tbl")
    }
    [parquet], [text], [ipac] = (field.photometry_files for field in fields.values())
    assert b"SIMULATED" in pyarrow.parquet.read_schema(parquet).metadata[b"simulated"]
    assert set(Table.read(text)["simulated"]) == {"true"}
    assert set(Table.read(fields["csv"].truth)["simulated"]) == {"True"}
    table = Table.read(ipac, format="ascii.ipac")
    assert "SIMULATED" in table.meta["keywords"]["SIMULATED"]["value"]
    assert "w1mpro_ep" in table.colnames
    assert "w2mpro_ep" not in table.colnames


def test_a_used_folder_is_never_overwritten(tmp_path):
    (tmp_path / "truth.csv").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        write_field(tmp_path, 1)
    with pytest.raises(InputError, match="Cannot write"):
        write_field(tmp_path / "truth.csv", 1)
    assert (tmp_path / "truth.csv").read_text() == "mine"


def test_an_interrupted_run_leaves_nothing(tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_field(tmp_path, 4, stars_per_file=2, progress=interrupt)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("n_stars", [0, simulate.MAX_STARS + 1])
def test_impossible_sizes_are_refused(tmp_path, n_stars):
    with pytest.raises(InputError, match="Ask for 1 to"):
        write_field(tmp_path, n_stars)


def test_command(tmp_path, run_wvsdb):
    options = ["-n", 8, "--classes", "rrab, EB", "--span", "2010", "--w1", 10, 11, "--cone", 20, -30, 1]
    assert "8 simulated stars" in run_wvsdb("simulate", tmp_path, *options).stderr
    truth = Table.read(tmp_path / "truth.csv")
    assert set(truth["type"]) == {"RRAB", "EB"}
    assert np.all((np.abs(truth["w1_mag"] - 10.5) <= 0.5) & (np.abs(truth["dec"] + 30) <= 1))
    assert "Choose from" in run_wvsdb("simulate", tmp_path / "other", "--classes", "Algol", expect=1).stderr
