import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import wvsdb
from tests.support import ARCSEC, load, records, rows, save, wise_rows
from wvsdb.science.lightcurve import cuts
from wvsdb.science.lightcurve.merge import same_exposures
from wvsdb.store.connection import connect, fetcher, scalar
from wvsdb.store.reading import read_curves
from wvsdb.workflows.classify_files import classify_files
from wvsdb.workflows.ingest import ingest

COUNTS = "SELECT (SELECT count(*) FROM wvsdb.sources), (SELECT count(*) FROM wvsdb.epochs)"


def counts(conn):
    return rows(conn, COUNTS)[0]


def test_loading_again_changes_nothing(conn, tmp_path):
    load(conn, save(tmp_path / "a.csv", wise_rows()))
    conn.execute("DELETE FROM wvsdb.jobs")
    reports = load(conn, tmp_path / "a.csv", save(tmp_path / "reversed.csv", wise_rows()[::-1]))
    assert [report.outcome for report in reports] == ["already loaded", "loaded"]
    assert rows(conn, "SELECT name, photometry_version, n_exposures FROM wvsdb.sources") == [("a", 1, 30)]
    assert scalar(conn, "SELECT count(*) FROM wvsdb.jobs") == 0


def test_a_file_loaded_under_another_survey_is_renamed_not_doubled(conn, tmp_path):
    star = pd.DataFrame({"mjd": 58000.123 + np.arange(30), "mag": 15 + np.arange(30) / 100, "band": "r"})
    path = save(tmp_path / "a.csv", star)
    for survey, expected in ((None, "other"), ("ZFT", "ZFT"), ("ZTF", "ZTF"), ("other", "ZTF")):
        assert [report.outcome for report in ingest(conn, [path], survey=survey)] == ["loaded"]
        assert rows(conn, "SELECT survey, count(*) FROM wvsdb.epochs GROUP BY 1") == [(expected, 30)]
        [stored] = read_curves(fetcher(conn), [1]).values()
        assert [(series.survey, len(series.exposures)) for series in stored.curve.series] == [(expected, 30)]


def test_a_correction_is_refused_until_it_is_said_to_replace(conn, tmp_path):
    star = pd.DataFrame({"name": "X", "mjd": 58000.123 + np.arange(30), "mag": 15.0, "ra": 10.0, "dec": 20.0})
    old, new = save(tmp_path / "a.csv", star), save(tmp_path / "b.csv", star.assign(mag=15.5))
    stored = "SELECT min(mag), max(mag), count(*) FROM wvsdb.epochs"
    reports = list(ingest(conn, [old, new]))
    assert [report.outcome for report in reports] == ["loaded", "refused"]
    assert "other magnitudes at 30 of these times" in reports[1].messages[0]
    assert rows(conn, stored) == [(15, 15, 30)]
    for path, mag in ((new, 15.5), (old, 15)):
        assert [report.outcome for report in ingest(conn, [path], replaces=True)] == ["loaded"]
        assert rows(conn, stored) == [(mag, mag, 30)]


def test_overlapping_loads_merge_alike_in_any_order(clone_database, tmp_path):
    paths = [
        save(tmp_path / "early.csv", wise_rows(frames=range(20))),
        save(tmp_path / "late.csv", wise_rows(dec=20 + 0.4 * ARCSEC, frames=range(15, 40))),
        save(tmp_path / "no_frames.csv", wise_rows(frames=range(10, 45)).drop(columns="source_id")),
    ]
    outcomes = []
    for order in itertools.permutations(paths):
        with clone_database() as url, connect(url) as conn:
            load(conn, *order)
            assert counts(conn) == (1, 45)
            outcomes.append(
                rows(conn, "SELECT s.ra, s.dec, e FROM wvsdb.sources s, wvsdb.epochs e ORDER BY mjd")
            )
    assert all(outcome == outcomes[0] for outcome in outcomes)


@pytest.mark.parametrize(("ra", "dec"), [(10.0, 20.0), (0.0, 0.0), (200.0, 89.99)])
def test_neighbours_stay_apart_and_each_finds_itself_in_another_file(conn, tmp_path, ra, dec):
    def pair(frames, shift_arcsec):
        east = (ra + shift_arcsec * ARCSEC) % 360
        return wise_rows(east, dec, 12, frames), wise_rows(east, dec + 4 * ARCSEC, 14, frames)

    load(
        conn,
        save(tmp_path / "a.csv", *pair(range(20), 0.3)),
        save(tmp_path / "b.csv", *pair(range(20, 40), -0.3)),
    )
    by_source = rows(
        conn, "SELECT count(*), round(max(w1_mag)) FROM wvsdb.epochs GROUP BY source_id ORDER BY 2"
    )
    assert by_source == [(40, 12), (40, 14)]


def test_one_id_at_two_positions_is_two_stars(conn, tmp_path):
    load(
        conn,
        save(tmp_path / "a.csv", wise_rows(object_id=1)),
        save(tmp_path / "b.csv", wise_rows(50, object_id=1)),
    )
    assert rows(conn, "SELECT name FROM wvsdb.sources ORDER BY source_id") == [("1",), ("1 (2)",)]


def test_two_ids_at_one_position_are_one_star_to_wise(conn, tmp_path):
    load(
        conn,
        save(tmp_path / "a.csv", wise_rows(object_id="x"), wise_rows(object_id="y", frames=range(10, 40))),
    )
    assert counts(conn) == (1, 40)
    assert rows(conn, "SELECT alias FROM wvsdb.source_aliases ORDER BY 1") == [("x",), ("y",)]


def test_close_stars_of_a_sharper_survey_keep_their_own_ids(conn, tmp_path):
    def star(object_id, dec):
        return pd.DataFrame(
            {
                "id": object_id,
                "ra": 80.0,
                "dec": dec,
                "mjd": 52000 + np.arange(30),
                "mag": 17,
                "err": 0.1,
                "band": "I",
            }
        )

    load(conn, save(tmp_path / "a.csv", star(1, -69), star(2, -69 + 0.7 * ARCSEC)))
    assert counts(conn) == (2, 60)


def test_an_id_for_each_band_is_one_star(conn, tmp_path):
    def part(oid, band):
        position = {"ra": 80.0, "dec": 5 + oid * 0.1 * ARCSEC}
        return pd.DataFrame({"oid": oid, **position, "mjd": 58000 + np.arange(30), "mag": 17, "filter": band})

    path = save(tmp_path / "ztf.csv", part(1, "zg"), part(2, "zr"), part(3, "zi"))
    load(conn, path)
    assert counts(conn) == (1, 90)
    assert [row["name"] for row in classify_files([path]).rows] == ["1"]


def test_a_table_of_sources_keeps_close_stars_apart_across_files(conn, tmp_path):
    listed = pd.DataFrame({"id": ["a", "b"], "ra": 80.0, "dec": [-69, -69 + 0.7 * ARCSEC]})
    sources = save(tmp_path / "ident.csv", listed)
    paths = [
        save(tmp_path / f"{name}.csv", pd.DataFrame({"mjd": 52000 + np.arange(30), "mag": mag, "band": "I"}))
        for name, mag in (("a", 17), ("b", 18))
    ]
    load(conn, *paths, sources_path=sources)
    assert rows(conn, "SELECT name, n_exposures FROM wvsdb.sources ORDER BY 1") == [("a", 30), ("b", 30)]
    assert [row["name"] for row in classify_files(paths, sources).rows] == ["a", "b"]


def test_a_placeholder_position_does_not_merge_stars(conn, tmp_path):
    path = save(tmp_path / "a.csv", wise_rows(0, 0, 12, object_id="x"), wise_rows(0, 0, 14, object_id="y"))
    [report] = ingest(conn, [path])
    for message in (report.messages[0], *classify_files([path]).errors):
        assert "a.csv: x and y are both at RA 0, Dec 0" in message
    assert counts(conn) == (0, 0)


def test_classifying_files_finds_the_stars_that_loading_them_does(conn, tmp_path):
    paths = [
        save(tmp_path / "1.csv", wise_rows(None, frames=range(20), object_id=7)),
        save(tmp_path / "2.csv", wise_rows(None, frames=range(20, 40), object_id=7)),
        save(tmp_path / "3.csv", wise_rows(30, frames=range(40, 50), object_id=7)),
        save(tmp_path / "4.csv", wise_rows(object_id="x"), wise_rows(object_id="y", frames=range(10, 40))),
        save(tmp_path / "theirs" / "1.csv", wise_rows(None, frames=range(50, 75), object_id=7)),
    ]
    load(conn, *paths)
    expected = [(30, 50), (10, 40), (None, 25)]
    assert rows(conn, "SELECT ra, n_exposures FROM wvsdb.sources ORDER BY 2 DESC") == expected
    assert [(row["ra"], row["n_epochs"]) for row in classify_files(paths).rows] == expected


def test_ids_without_positions_join_within_a_data_set_only(conn, tmp_path):
    def part(folder, name, frames):
        return save(tmp_path / folder / name, wise_rows(None, frames=frames, object_id=7))

    load(conn, part("mine", "1.csv", range(20)), part("mine", "2.csv", range(20, 40)))
    assert counts(conn) == (1, 40)
    load(conn, part("theirs", "1.csv", range(40, 60)))
    assert counts(conn) == (2, 60)


def test_reused_ids_for_other_stars_are_refused_until_the_data_set_is_named(conn, tmp_path):
    load(conn, save(tmp_path / "a.csv", wise_rows(None, object_id=7)))
    other = save(tmp_path / "b.csv", wise_rows(None, mag=9, object_id=7))
    [report] = ingest(conn, [other])
    assert "--dataset" in report.messages[0]
    load(conn, other, dataset="second run")
    assert counts(conn) == (2, 60)
    assert scalar(conn, "SELECT count(*) FROM wvsdb.refused_files") == 0


def test_files_of_one_name_are_one_star_only_if_they_share_exposures(conn, tmp_path):
    def curve(folder, mag, frames):
        return save(tmp_path / folder / "lightcurve.csv", wise_rows(None, mag=mag, frames=frames))

    load(conn, curve("a", 12, range(30)), curve("b", 12.1, range(30)), curve("c", 12, range(20, 50)))
    assert rows(conn, "SELECT n_exposures FROM wvsdb.sources ORDER BY source_id") == [(50,), (30,)]


def test_two_sources_found_to_be_one_leave_a_redirect(conn, tmp_path):
    load(conn, save(tmp_path / "placed.csv", wise_rows(frames=range(20))))
    load(conn, save(tmp_path / "V1_Cyg.csv", wise_rows(None, frames=range(20, 40))))
    conn.execute("INSERT INTO wvsdb.labels (source_id, class) VALUES (2, 'CST')")
    load(conn, save(tmp_path / "both.csv", wise_rows(frames=range(15, 25), object_id="V1 Cyg")))
    assert counts(conn) == (1, 40)
    assert rows(conn, "SELECT source_id, name, merged_into FROM wvsdb.source_redirects") == [(2, "V1_Cyg", 1)]
    assert rows(conn, "SELECT source_id, label FROM wvsdb.catalog") == [(1, "CST")]
    assert (
        scalar(conn, "SELECT count(DISTINCT file_id) FROM wvsdb.photometry_versions WHERE source_id = 1") == 3
    )
    assert scalar(conn, "SELECT (wvsdb.classify(2)).source_id") == 1


def test_a_bad_file_leaves_nothing_and_the_others_load(conn, tmp_path):
    bad = save(tmp_path / "bad.csv", wise_rows(30), wise_rows(40).assign(w1mpro="bright"))
    paths = [
        save(tmp_path / "a.csv", wise_rows()),
        bad,
        tmp_path / "gone.csv",
        save(tmp_path / "b.csv", wise_rows(50)),
    ]
    reports = list(ingest(conn, paths))
    assert [report.outcome for report in reports] == ["loaded", "refused", "refused", "loaded"]
    assert all(word in reports[1].messages[0] for word in ("bad.csv", "w1mpro", "bright"))
    assert counts(conn) == (2, 60)
    assert scalar(conn, "SELECT count(*) FROM wvsdb.ingested_files") == 2


@pytest.mark.parametrize("mjd", [-2409998.5, 9999.0])
def test_an_impossible_row_is_set_aside_and_counted(conn, tmp_path, mjd):
    table = wise_rows()
    table.loc[3, "mjd"] = mjd
    [report] = load(conn, save(tmp_path / "a.csv", table))
    assert counts(conn) == (1, 29)
    assert list(scalar(conn, "SELECT set_aside FROM wvsdb.ingested_files").values()) == [1]
    assert "Set aside 1 of 30 rows" in report.messages[0]


def test_an_empty_reply_is_not_an_error(conn, tmp_path):
    assert load(conn, save(tmp_path / "a.csv", wise_rows()[:0]))[0].outcome == "loaded"
    assert counts(conn) == (0, 0)


def test_overlapping_loads_at_the_same_time(database_url, conn, tmp_path):
    def load_part(start):
        stars = [wise_rows(ra, frames=range(start, start + 30)) for ra in range(20)]
        with connect(database_url) as own:
            load(own, save(tmp_path / f"{start}.csv", *stars))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load_part, (0, 10, 20, 30)))
    assert counts(conn) == (20, 20 * 60)


def test_epochs_shows_every_flag_as_given(conn, tmp_path):
    flags = {"cc_flags": "hD00", "ph_qual": "AU", "moon_masked": "01", "qual_frame": 5, "qi_fact": 0.5}
    flags |= {
        "saa_sep": -12.34,
        "nb": 2,
        "na": 1,
        "sso_flg": 0,
        "w1rchi2": 15.42,
        "w2mpro": 15.111,
        "w2sigmpro": None,
    }
    load(conn, save(tmp_path / "a.csv", wise_rows(frames=[3], **flags)))
    [epoch] = records(conn, "SELECT * FROM wvsdb.epochs")
    expected = {
        name: flags[name]
        for name in ("ph_qual", "moon_masked", "qual_frame", "qi_fact", "nb", "na", "sso_flg")
    }
    expected |= {"cc_flags": "hD", "saa_sep_deg": -12.34, "frame_id": "50003a100", "ra": 10, "dec": 20}
    expected |= {"w2_mag": None, "w2_limit_mag": 15.111, "w1_good": False, "w2_good": False, "w2_rchi2": None}
    assert {name: epoch[name] for name in expected} == expected
    assert epoch["w1_rchi2"] == pytest.approx(15.42, abs=0.005)


def test_stored_exposures_are_those_read_and_sql_cuts_as_python_does(classified, simulated_field):
    neowise = {curve.name: curve for curve in wvsdb.read(simulated_field.photometry_files[-1])}
    n_cut = 0
    for source_id, stored in read_curves(fetcher(classified), range(100)).items():
        exposures = stored.curve.series[0].exposures
        assert same_exposures(
            exposures[exposures["mjd"] > 56000], neowise[stored.curve.name].series[0].exposures
        )
        in_sql = rows(
            classified, "SELECT w1_good, w2_good FROM wvsdb.epochs WHERE source_id = %s", [source_id]
        )
        assert in_sql == list(zip(*cuts.usable(exposures), strict=True))
        n_cut += sum(not all(pair) for pair in in_sql)
    assert n_cut > 100


def test_the_real_set_keeps_every_distinct_exposure(conn, public_data):
    folder = public_data / "wise"
    load(conn, folder / "photometry.parquet", sources_path=folder / "objects.csv")
    table = pd.read_parquet(folder / "photometry.parquet")
    # Where tiles overlap, the multi-epoch table measures one frame twice.
    table.loc[table["source_table"] == "allwise_mep", ["w1mpro", "w2mpro"]] = 0
    assert counts(conn) == (249, len(table.drop_duplicates(["object_id", "mjd", "w1mpro", "w2mpro"])))
    assert scalar(conn, "SELECT count(*) FROM wvsdb.sources WHERE ra IS NULL") == 64
    # The same stars again, most of them with no position and another spelling of their name.
    reports = load(conn, *sorted((folder / "stars").iterdir()))
    assert {(report.counts.n_new_sources, report.counts.n_new_exposures) for report in reports} == {(0, 0)}


REAL_IRSA_FILES = {
    "allsky_catalog_J0100.tbl": (1, 0),
    "allsky_single_exposure_J0100.tbl": (1, 19),
    "allwise_catalog_J1205.tbl": (1, 0),
    "allwise_catalog_upload_unmatched.tbl": (376, 0),
    "allwise_mep_ASASSN-21qj.csv": (1, 35),
    "allwise_mep_M82.tbl": (1, 40),
    "allwise_mep_duplicates.csv": (1, 6),
    "allwise_mep_tap_renamed.csv": (25, 877),
    "allwise_reject_upload.tbl": (38, 0),
    "error_reply_votable.xml": "error reply",
    "neowise_cone_ASASSN-21qj.tbl": (1, 312),
    "neowise_cone_J1205.tbl": (1, 136),
    "neowise_cone_faint_J0220.tbl": (1, 79),
    "neowise_cone_no_mjd.tbl": "no time column",
    "neowise_cone_one_row.tbl": (1, 1),
    "neowise_export_ASASSN-21qj.csv": (1, 312),
    "neowise_export_V1403_Ori.csv": (1, 285),
    "neowise_export_w1_only.csv": (1, 284),
    "neowise_saturation_w1.tbl": "saturation corrections",
    "neowise_saturation_w2.tbl": "saturation corrections",
    "neowise_upload_3_quasars.tbl": (3, 293),
    "neowise_upload_no_keywords.tbl": (1, 114),
    "wise_and_neowise_ASASSN-24fa.csv": (1, 378),
}


def test_each_real_irsa_file(conn, public_data):
    found = {}
    for path in (public_data / "wise" / "irsa").iterdir():
        with conn.transaction(force_rollback=True):
            [report] = ingest(conn, [path])
            expected = REAL_IRSA_FILES[path.name]
            refused_as_expected = report.outcome == "refused" and expected in report.messages[0]
            found[path.name] = expected if refused_as_expected else counts(conn)
    assert found == REAL_IRSA_FILES


def test_many_small_files_at_once_are_as_one_after_another(clone_database, tmp_path):
    rng = np.random.default_rng(5)
    paths = []
    for number in range(40):
        star, start = rng.integers(6), rng.integers(30)
        ra = None if star > 3 else 10 + star * 5 * ARCSEC
        table = wise_rows(ra, mag=10 + star, frames=range(start, start + 15), object_id=f"star {star}")
        paths.append(save(tmp_path / f"{number}.csv", table.drop(columns="mjd") if number == 17 else table))
    outcomes = []
    for groups in ([paths], [[path] for path in paths]):
        with clone_database() as url, connect(url) as conn:
            reports = [report for group in groups for report in ingest(conn, group)]
            query = """SELECT name, photometry_version, mjd, w1_mag
                FROM wvsdb.sources JOIN wvsdb.epochs USING (source_id)"""
            outcomes.append((reports, sorted(rows(conn, query)), counts(conn)[0]))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][2] == 6


def test_an_id_that_many_data_sets_use_still_finds_its_own_source(conn, tmp_path):
    def part(number, frames):
        table = wise_rows(None, mag=10 + number / 10, frames=frames, object_id=1)
        return save(tmp_path / str(number) / f"{frames.start}.csv", table)

    load(
        conn, *(part(number, range(5)) for number in range(25)), part(24, range(5, 10)), part(9, range(5, 10))
    )
    assert counts(conn) == (25, 27 * 5)
