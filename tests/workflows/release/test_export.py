import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest
from astropy.io.votable.ucd import check_ucd
from astropy.table import Table

from tests.readers import (
    as_latin_1,
    normal,
    read_astropy,
    read_duckdb,
    read_lsdb,
    read_stilts,
    run_program,
    values_of,
)
from tests.release_support import frozen_state, promote_variant
from tests.support import load, records, rows, save, wise_rows
from wvsdb.columns import CATALOG, FIELDS
from wvsdb.errors import InputError
from wvsdb.formats.export import WRITERS
from wvsdb.science.classification import Model
from wvsdb.science.features import FEATURE_VERSION, FEATURES, Feature
from wvsdb.starter import starter_model
from wvsdb.store import feature_views, schema
from wvsdb.store.connection import connect
from wvsdb.workflows.backup import backup, restore
from wvsdb.workflows.database import install_schema
from wvsdb.workflows.labels import import_labels
from wvsdb.workflows.release import documents, verify
from wvsdb.workflows.release.create import create_release
from wvsdb.workflows.release.export import export_release
from wvsdb.workflows.release.verify import verify_files, verify_release
from wvsdb.workflows.worker import run_worker

NAME = "\N{GREEK SMALL LETTER BETA} Lyr 星"
IN_ASCII = "\\u03b2 Lyr \\u661f"


@pytest.fixture(scope="module")
def template(clone_database, _classified_template):
    with clone_database(_classified_template) as url:
        with connect(url) as conn:
            conn.execute("UPDATE wvsdb.sources SET name = %s WHERE source_id = 1", [NAME])
            conn.execute("INSERT INTO wvsdb.labels (source_id, class, period_days) VALUES (1, 'EB', 12.9)")
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(documents, "evaluate", lambda conn, model: ({}, {}))  # it has a test of its own
                create_release(conn, "DR1", classes=["all"], note="Première")
                create_release(conn, "empty", condition="false")
        yield url


@pytest.fixture
def url(clone_database, template):
    with clone_database(template) as url:
        yield url


@pytest.fixture
def released(url):
    with connect(url) as conn:
        yield conn


@pytest.fixture(scope="module")
def exports(template, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    with connect(template) as conn:
        for name in ("DR1", "empty"):
            export_release(conn, name, folder / name, features=True, light_curves=True)
    return folder


def stored(conn, query):
    found = records(conn, query)
    return {
        name: [normal(",".join(row[name]) if name == "flags" else row[name]) for row in found]
        for name in found[0]
    }


def checksums(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }


def problems(checks):
    return [problem for check in checks for problem in check.problems]


def test_other_programs_read_every_format_with_equal_values(exports, released, tmp_path):
    names = ", ".join(f'"{field.name}"' for field in CATALOG if field.name != "probabilities")
    query = f"""SELECT {names}, iau_name, true AS simulated_model
        FROM wvsdb.release_catalog WHERE release = 'DR1' ORDER BY 1"""
    expected = stored(released, query)
    in_ascii = expected | {"name": [IN_ASCII, *expected["name"][1:]]}
    assert expected["name"][0] == NAME

    path = exports / "DR1" / "catalog"
    suffixes = [".fits", ".vot", ".mrt", ".csv", ".ecsv"]
    by_stilts = read_stilts([path.with_suffix(suffix) for suffix in suffixes], tmp_path)
    for suffix, table in zip(suffixes, by_stilts, strict=True):
        by_suffix = {".vot": expected["name"]} | dict.fromkeys(suffixes[3:], as_latin_1(expected["name"]))
        names = by_suffix.get(suffix, in_ascii["name"])
        assert values_of(table) == expected | {"name": names}, suffix
    for suffix in (".fits", ".vot", ".ecsv", ".mrt", ".dat"):
        found = values_of(read_astropy(path.with_suffix(suffix)))
        assert found == (in_ascii if suffix in (".fits", ".mrt", ".dat") else expected), suffix
    for suffix in (".csv", ".parquet"):
        assert read_duckdb(path.with_suffix(suffix)) == expected
    by_astropy = Table.read(path.with_suffix(".parquet"))
    assert by_astropy["period_days"].unit == "d"
    for name, values in values_of(by_astropy).items():  # it has no null for Parquet's text
        assert [None if value == "None" else value for value in values] == expected[name]

    cone = read_lsdb(exports / "DR1" / "catalog_hats", (150, 40, 2000))
    inside = stored(released, "SELECT source_id, name FROM wvsdb.cone(150, 40, 2000) ORDER BY 1")
    assert (
        dict(zip(cone["source_id"], cone["name"], strict=True))
        == dict(zip(*inside.values(), strict=True))
        != {}
    )
    assert run_program("stilts", "votlint", path.with_suffix(".vot")) == ""
    assert run_program("fitsverify", "-q", *exports.glob("*/*.fits")).count("verification OK") == 6


def test_an_empty_release_has_every_column_and_no_row(exports, tmp_path):
    path = exports / "empty" / "catalog"
    expected = {name: [] for name in read_duckdb(exports / "DR1" / "catalog.parquet")}
    paths = [path.with_suffix(suffix) for suffix in (".fits", ".vot", ".mrt", ".ecsv")]
    tables = [
        *read_stilts(paths, tmp_path),
        *map(read_astropy, paths),
        Table.read(path.with_suffix(".parquet")),
    ]
    assert [values_of(table) for table in tables] == [expected] * 9
    assert read_duckdb(path.with_suffix(".parquet")) == read_duckdb(path.with_suffix(".csv")) == expected
    assert len(read_lsdb(exports / "empty" / "catalog_hats", (150, 40, 2000))) == 0
    assert run_program("stilts", "votlint", path.with_suffix(".vot")) == ""


def test_light_curves_and_features(exports, released):
    for name, query in {
        "light_curves": "SELECT source_id, mjd, w1_good, frame_id, nb FROM wvsdb.epochs ORDER BY 1, 2",
        "features": "SELECT source_id, flags, stetson_l FROM wvsdb.features ORDER BY 1",
    }.items():
        expected, found = stored(released, query), values_of(read_astropy(exports / "DR1" / f"{name}.fits"))
        assert {column: found[column] for column in expected} == expected
    assert len(read_astropy(exports / "DR1" / "features.dat")) == 40


def test_every_catalogue_column_has_a_ucd_of_the_ivoa_list():
    assert all(field.ucd for field in CATALOG)
    assert [
        name for name, f in FIELDS.items() if f.ucd and not check_ucd(f.ucd, check_controlled_vocabulary=True)
    ] == []


@pytest.mark.parametrize("name", ["DR1", "empty"])
def test_the_manifest_lists_every_file_and_each_says_simulated(exports, name):
    folder = exports / name
    manifest, found = json.loads((folder / "manifest.json").read_text()), checksums(folder)
    assert {key: entry["sha256"] for key, entry in manifest["files"].items()} | {
        "manifest.json": found["manifest.json"]
    } == found
    assert manifest["n_stars"] == manifest["n_rows"]["catalog"] == sum(manifest["counts"]["classes"].values())
    assert len(list(folder.glob("figures/*.png"))) == 3
    assert (
        Model.from_bytes((folder / f"{manifest['model_version']}.model").read_bytes()).digest
        == starter_model().digest
    )
    # These have no place for it: an index of pixels, and rows whose header is ReadMe.
    silent = [key for key in found if b"simulated" not in (folder / key).read_bytes()]
    assert [key for key in silent if not key.endswith(("partition_info.csv", ".dat"))] == []


def test_the_report_and_the_labels_credit_are_frozen(classified, simulated_field, tmp_path):
    import_labels(classified, simulated_field.truth, origin="Truth", credit="A paper (2020)")
    create_release(classified, "DR1")
    export_release(classified, "DR1", tmp_path, ["csv"])
    text = " ".join((tmp_path / "ACKNOWLEDGEMENTS.txt").read_text().split())
    assert "Truth: A paper (2020)" in text
    assert "NASA/IPAC Infrared Science Archive" in text
    assert starter_model().name in (tmp_path / "validation" / "report.html").read_text()
    scores = json.loads((tmp_path / "validation" / "out_of_bag.json").read_text())
    n_right = sum(row["classified_as"][code] for code, row in scores["per_class"].items())
    assert scores["accuracy"] == round(n_right / len(starter_model().matrix), 4)


def test_a_catalogues_own_words_of_acknowledgement_are_quoted(classified, tmp_path):
    ((ra, dec),) = rows(classified, 'SELECT ra, "dec" FROM wvsdb.sources WHERE source_id = 1')
    (tmp_path / "macho.csv").write_text(f"Field,Tile,Seqn,RAJ2000,DEJ2000,Class\n1,3441,25,{ra},{dec},9\n")
    import_labels(classified, tmp_path / "macho.csv")
    create_release(classified, "DR1")
    export_release(classified, "DR1", tmp_path / "DR1", ["csv"])
    text = " ".join((tmp_path / "DR1" / "ACKNOWLEDGEMENTS.txt").read_text().split())
    assert "public domain data obtained by the MACHO Project" in text
    assert "AAVSO" not in text


def test_a_users_class_gets_a_column(classified, tmp_path):
    model = starter_model()

    def renamed(codes):
        names = ["Spotted star" if code == "ROT" else code for code in codes]
        return dict(zip(names, codes.values(), strict=True)) if isinstance(codes, dict) else tuple(names)

    fields = ("classes", "periodic_classes", "labels", "priors", "anomaly_limits", "thresholds")
    classified.execute("INSERT INTO wvsdb.classes (code, description) VALUES ('Spotted star', '')")
    promote_variant(
        classified, title="own", simulated=False, **{name: renamed(getattr(model, name)) for name in fields}
    )
    run_worker(classified, until_idle=True)
    create_release(classified, "DR1", classes=["all"])
    export_release(classified, "DR1", tmp_path, ["parquet"])
    found = read_duckdb(tmp_path / "catalog.parquet")
    shown = records(classified, "SELECT probabilities FROM wvsdb.catalog ORDER BY source_id")
    assert found["p_spotted_star"] == [row["probabilities"].get("Spotted star") for row in shown]
    assert "simulated_model" not in found
    assert problems(verify_release(classified, "DR1", 5, folder=tmp_path)) == []


def test_a_release_outlasts_ingestion_a_model_an_upgrade_and_a_restore(
    exports, released, url, clone_database, tmp_path, monkeypatch
):
    before = frozen_state(released, "DR1")
    stars = records(released, "SELECT ra, dec, w1_mag FROM wvsdb.catalog ORDER BY source_id LIMIT 5")
    load(released, save(tmp_path / "more.csv", *(wise_rows(*star.values()) for star in stars), wise_rows()))
    released.execute("INSERT INTO wvsdb.labels (source_id, class) VALUES (2, 'CST')")
    promote_variant(released, title="next", classes=starter_model().classes[::-1])
    run_worker(released, until_idle=True)
    assert frozen_state(released, "DR1") == before

    backup(url, tmp_path / "backup")
    with clone_database() as other_url:
        restore(other_url, tmp_path / "backup")
        with connect(other_url) as restored:
            assert frozen_state(restored, "DR1") == before
            restored.execute("SET timezone = 'Asia/Tokyo'")
            export_release(restored, "DR1", tmp_path / "again", features=True, light_curves=True)
            assert checksums(tmp_path / "again") == checksums(exports / "DR1")
            checks = verify_release(restored, "DR1", 100, folder=exports / "DR1")
            assert [(check.n_checked, check.outcome) for check in checks] == [(40, "passed")] * 3

    # The next version drops one feature and adds another.
    monkeypatch.setattr(feature_views, "FEATURES", (Feature("new_mag", "mag", "New."), *FEATURES[1:]))
    for module in (schema, verify):
        monkeypatch.setattr(module, "FEATURE_VERSION", FEATURE_VERSION + 1)
    install_schema(url)
    after = frozen_state(released, "DR1")
    after[2] = [(row.removesuffix(",)") + ")",) for (row,) in after[2]]  # the new feature's empty column
    assert after == before
    assert [check.outcome for check in verify_release(released, "DR1", 100)] == ["not run", "passed"]


def test_an_export_appears_whole_and_replaces_only_an_export_when_told(released, tmp_path, monkeypatch):
    folder = tmp_path / "DR1"
    export_release(released, "DR1", folder, ["csv"])
    first = checksums(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        export_release(released, "DR1", folder, ["fits"])

    def fill_the_disk(table, path):
        path.write_text(str(next(iter(table.batches))))
        raise OSError("No space left on device")

    monkeypatch.setitem(WRITERS, "ecsv", fill_the_disk)
    for target in (folder, tmp_path / "new"):
        with pytest.raises(OSError, match="No space"):
            export_release(released, "DR1", target, ["ecsv"], overwrite=True)
    assert (checksums(tmp_path), list(tmp_path.iterdir())) == (first, [folder])

    export_release(released, "DR1", folder, ["fits"], overwrite=True)
    assert [path.name for path in folder.glob("catalog*")] == ["catalog.fits"]
    (folder / "paper.tex").write_text("mine")
    for target, message in ((folder, r"paper\.tex"), (tmp_path, "not an export")):
        with pytest.raises(InputError, match=message):
            export_release(released, "DR1", target, ["fits"], overwrite=True)


def test_verify_names_each_changed_missing_and_extra_file(exports, tmp_path):
    folder = shutil.copytree(exports / "DR1", tmp_path / "copy")
    assert verify_files(folder).outcome == "passed"
    (folder / "catalog.csv").write_bytes((folder / "catalog.csv").read_bytes().replace(b"12.9,", b"12.8,", 1))
    (folder / "ReadMe").rename(folder / "README")
    assert verify_files(folder).problems == [
        "README is not in the manifest.",
        "ReadMe is missing.",
        "catalog.csv differs from its checksum.",
    ]
    for content in ("", "[]", '{"format": "wvsdb release 1", "release": "DR1", "files": {"a": 1}}'):
        (folder / "manifest.json").write_text(content)
        with pytest.raises(InputError, match="damaged"):
            verify_files(folder)


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ("release_stars SET period_days = 0.5", [True, False, True]),
        ("release_stars SET p_rr = p_rr + 0.1", [True, False, True]),
        ("photometry SET mag1 = ARRAY(SELECT 1.2 * unnest(mag1))", [False, True, True]),
        ("measurements SET feature_values[17] = 99", [False, True, False]),
    ],
)
def test_verify_notices_what_an_owner_changed_with_the_triggers_off(exports, released, change, failing):
    released.execute(f"SET session_replication_role = replica; UPDATE wvsdb.{change} WHERE source_id = 2")
    checks = verify_release(released, "DR1", 40, folder=exports / "DR1")
    assert [len(check.problems) > 0 for check in checks] == failing


@pytest.mark.parametrize("file_format", ["fits", "votable", "ecsv", "csv", "mrt", "hats"])
def test_verify_reads_whichever_format_there_is(released, tmp_path, file_format):
    export_release(released, "DR1", tmp_path, [file_format])
    assert problems(verify_release(released, "DR1", 2, folder=tmp_path)) == []
    released.execute(
        "SET session_replication_role = replica; UPDATE wvsdb.release_stars SET w2_mag = w2_mag + 1e-9"
    )
    assert len(problems(verify_release(released, "DR1", 2, folder=tmp_path))) == 2


def test_verify_allows_for_rounding_and_for_an_epoch_in_another_cycle(released):
    released.execute(
        """SET session_replication_role = replica;
        UPDATE wvsdb.release_stars
        SET epoch_bjd = epoch_bjd + period_days, period_days = period_days * (1 + 1e-7), p_ea = p_ea + 0.003"""
    )
    assert problems(verify_release(released, "DR1", 40)) == []
    released.execute("UPDATE wvsdb.release_stars SET epoch_bjd = epoch_bjd + period_days / 2")
    assert "epoch_bjd" in problems(verify_release(released, "DR1", 40))[0]


def test_the_manuals_queries_find_rows(released):
    create_release(released, "DR2")
    examples = re.findall(
        r"```sql\n(.*?)```", (Path(__file__).parents[3] / "docs/releases.md").read_text(), re.DOTALL
    )
    assert [len(records(released, example)) > 0 for example in examples] == [True, True]


def test_the_commands(url, run_wvsdb, tmp_path):
    run_wvsdb("release", "export", "DR1", tmp_path / "a b", "--formats", "parquet, CSV", "--url", url)
    done = run_wvsdb("release", "verify", tmp_path / "a b", "--sample", 2, "--format", "json", "--url", url)
    assert [row["outcome"] for row in json.loads(done.stdout)] == ["passed"] * 4
    (tmp_path / "a b" / "catalog.csv").unlink()
    assert (
        "catalog.csv is missing"
        in run_wvsdb("release", "verify", tmp_path / "a b", "--sample", 0, expect=1).stderr
    )
