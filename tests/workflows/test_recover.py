import json

import numpy as np
import pytest
from astropy.stats import binom_conf_interval
from astropy.table import Table

from wvsdb.errors import InputError
from wvsdb.science.simulate.field import FieldDesign, Truth
from wvsdb.science.simulate.recovery import Recovery, is_right_period
from wvsdb.workflows.ingest import ingest
from wvsdb.workflows.recover import map_recovery
from wvsdb.workflows.simulate import write_field


def store_field(conn, folder, span):
    design = FieldDesign(["CST"], span, w1_mags=(10, 12), cone_deg=(40, 10, 5))
    list(ingest(conn, write_field(folder, 4, 9, design).photometry_files))


def test_bright_stars_are_recovered_and_faint_ones_lost(conn, tmp_path):
    store_field(conn, tmp_path / "hosts", "full")
    recovery = map_recovery(conn, tmp_path / "map", 80, 1, FieldDesign(["RRAB"], w1_mags=(10, 18)), jobs=1)
    stars = Table.read(tmp_path / "map/injections.csv")
    is_recovered = stars["recovered"] == "True"
    assert is_recovered[stars["w1_mag"] < 13].mean() > 0.8
    assert not is_recovered[stars["w1_mag"] > 16.5].any()
    assert set(stars["host_source_id"]) == {
        row[0] for row in conn.execute("SELECT source_id FROM wvsdb.sources")
    }

    [total] = recovery.by_class()
    assert (total.injected, total.recovered) == (80, is_recovered.sum())
    assert total.right_class == np.sum(stars["found_class"] == "RR")
    bins = Table.read(tmp_path / "map/recovery.csv")[1:]
    assert set(bins["axis"]) == {"w1_mag", "amplitude_mag", "period_days"}
    for row in bins:
        inside = (stars[row["axis"]] >= row["low"]) & (stars[row["axis"]] < row["high"])
        assert (row["injected"], row["recovered"]) == (inside.sum(), is_recovered[inside].sum())
    assert (tmp_path / "map/recovery.png").read_bytes().startswith(b"\x89PNG")


def test_the_stored_cadence_limits_what_is_recovered(conn, database_url, tmp_path, run_wvsdb):
    store_field(conn, tmp_path / "hosts", "2010")
    options = ["--classes", "DCEP,CST", "--w1", 9, 11, "--cone", 40, 10, 6, "--format", "json"]
    done = run_wvsdb("simulate", tmp_path / "map", "--recover", "-n", 80, "--url", database_url, *options)
    cepheids, constants = json.loads(done.stdout)
    assert cepheids["injected"] + constants["injected"] == 80
    assert cepheids["share"] < 0.3  # two days of data cannot give a period of a week
    assert constants["share"] > 0.7


@pytest.mark.parametrize("design", [FieldDesign(span="neowise"), FieldDesign(cone_deg=(200, 0, 1))])
def test_no_cadence_to_inject_into(conn, tmp_path, design):
    store_field(conn, tmp_path / "hosts", "2010")
    with pytest.raises(InputError, match="wvsdb ingest"):
        map_recovery(conn, tmp_path / "map", 5, 0, design)
    assert list((tmp_path / "map").iterdir()) == []


@pytest.mark.parametrize(
    ("found_days", "is_right"),
    [
        (0.40001, True),
        (0.537, True),
        (0.2, False),
        (0.8, False),
        (1 / (2.5 + 1 / 365), False),
        (np.nan, False),
    ],
)
def test_right_periods(found_days, is_right):
    truth = Truth("RRD", "rr_double_mode", 0.4, 0.537, 0, 0.1, 12, 12, 0, 30)
    assert is_right_period(found_days, truth) == is_right


@pytest.mark.parametrize("recovered", [0, 3, 10])
def test_interval_is_wilsons(recovered):
    interval = Recovery("EA", None, None, None, 10, 10, recovered).share_interval
    assert interval == pytest.approx(binom_conf_interval(recovered, 10, interval="wilson"), abs=1e-5)
