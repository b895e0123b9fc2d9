import csv
import io
import itertools

import psycopg
import pytest

from tests.support import ARCSEC, load, rows, save, wise_rows
from wvsdb.errors import InputError
from wvsdb.workflows.labels import import_labels
from wvsdb.workflows.truth import ensure_truth


@pytest.fixture
def give(conn, tmp_path):
    """Import lines of `name,ra,dec,type,period` under an origin."""

    def import_lines(origin, *lines, header="name,ra,dec,type,period", **options):
        (tmp_path / "labels.csv").write_text("\n".join([header, *lines]))
        return import_labels(conn, tmp_path / "labels.csv", origin=origin, **options)

    return import_lines


@pytest.fixture
def star(conn, tmp_path):
    """Ingest one star at RA 10, some arcsec north of Dec 20."""

    def ingest_star(name, north_arcsec=0.0, **options):
        load(conn, save(tmp_path / f"{name}.csv", wise_rows(dec=20 + north_arcsec * ARCSEC, **options)))

    return ingest_star


def shown(conn):
    return dict(rows(conn, "SELECT name, label FROM wvsdb.catalog"))


def removed(conn, paper=False):
    truth = ensure_truth(conn, paper)
    assert truth.steps[-1].n_left == len(truth.stars)
    return {step.description: step.n_removed for step in truth.steps if step.n_removed}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_brightest_match_takes_the_label_in_any_order(conn, give, star, order):
    steps = [
        lambda: star("faint", -1.5, mag=14),
        lambda: star("bright", 2.4, mag=10),
        lambda: give("A", "x,10,20,EA/SD,1.5"),
    ]
    for index in order:
        steps[index]()
    assert shown(conn) == {"faint": None, "bright": "EA"}
    assert rows(
        conn, "SELECT type, round(separation_arcsec::numeric, 1)::text FROM wvsdb.matched_labels"
    ) == [("EA/SD", "2.4")]


def test_the_radius_is_the_papers_unless_set(conn, give, star):
    star("star", 2.6)
    assert give("A", "x,10,20,EA,").n_matched == 0
    assert give("A", "x,10,20,EA,", radius_arcsec=3).n_matched == 1
    with pytest.raises(InputError, match="at most 30"):
        give("A", "x,10,20,EA,", radius_arcsec=31)


@pytest.mark.parametrize(
    ("types", "label", "steps"),
    [
        (["RR", "RRAB", "RRab"], "RRAB", {"duplicate, merged": 2}),
        (["EW", "EB"], "EB", {"duplicate, merged": 1}),
        (["RRC", "EW"], None, {"catalogues conflict": 2}),
        (["RRC", "RR", "RRAB"], None, {"catalogues conflict": 3}),
        (["RRC:", "EW", "EA+DSCT"], "EW", {"uncertain type": 1, "ambiguous type": 1}),
        (["E", "EA", "MISC"], "EA", {"type maps to no class": 2}),
        (["E", "RRC"], None, {"type maps to no class": 1, "catalogues conflict": 1}),
        (["BCEP", "DSCT"], None, {"type maps to no class": 1, "catalogues conflict": 1}),
    ],
)
def test_catalogues_are_weighed_together(conn, give, star, types, label, steps):
    star("star")
    for origin, text in enumerate(types):
        give(f"catalogue {origin}", f"x,10,20,{text},")
    assert (shown(conn), removed(conn)) == ({"star": label}, steps)


def test_a_person_settles_a_conflict_and_can_withdraw(conn, give, star):
    star("star")
    give("A", "x,10,20,RRC,0.3")
    give("B", "x,10,20,EW,0.6")
    conn.execute("INSERT INTO wvsdb.labels (source_id, class) VALUES (1, 'EA'), (1, 'EB')")
    assert removed(conn) == {"overruled by a person or a better label": 3}
    assert rows(conn, "SELECT class, label, label_origin FROM wvsdb.catalog") == [("EW", "EB", "postgres")]
    conn.execute("INSERT INTO wvsdb.labels (supersedes) VALUES (4)")
    assert rows(conn, "SELECT class, label FROM wvsdb.catalog") == [("EA", "EA")]
    conn.execute("INSERT INTO wvsdb.labels (supersedes) VALUES (3)")
    assert rows(conn, "SELECT class, label FROM wvsdb.catalog") == [(None, None)]


def test_a_persons_period_alone_leaves_the_catalogues_label_a_catalogues(conn, give, star):
    star("star")
    give("A", "x,10,20,EW,0.3")
    conn.execute("INSERT INTO wvsdb.labels (source_id, period_days) VALUES (1, 0.6)")
    query = "SELECT class, label, label_origin, period_days, period_origin FROM wvsdb.catalog"
    assert rows(conn, query) == [(None, "EW", "A", 0.6, "postgres")]
    assert [(each.label, each.period_days) for each in ensure_truth(conn).stars] == [("EW", 0.6)]
    conn.execute("INSERT INTO wvsdb.labels (source_id, class) VALUES (1, 'CST')")
    assert rows(conn, query) == [("CST", "CST", "postgres", None, None)]


def test_a_models_label_counts_only_alone(conn, give, star):
    star("star")
    conn.execute("INSERT INTO wvsdb.labels (kind, origin, source_id, class) VALUES ('model', 'm', 1, 'EA')")
    assert [each.kind for each in ensure_truth(conn).stars] == ["model"]
    give("A", "x,10,20,EW,")
    assert shown(conn) == {"star": "EW"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("(source_id, class, supersedes) VALUES (1, 'EW', 1)", "not an earlier label of yours"),
        ("(source_id, class) VALUES (99, 'EW')", "no source 99"),
        ("(class) VALUES ('EW')", "names_a_star"),
        ("(source_id) VALUES (1)", "says_something"),
    ],
)
def test_what_a_labeller_may_not_say(conn, give, star, values, message):
    star("star")
    give("A", "x,10,20,EA,")
    conn.execute("SET ROLE wvsdb_labeller")
    with pytest.raises(psycopg.Error, match=message):
        conn.execute(f"INSERT INTO wvsdb.labels {values}")


def test_a_worker_imports_catalogues_but_speaks_for_no_person(conn, give, star):
    star("star")
    conn.execute("SET ROLE wvsdb_worker")
    give("A", "x,10,20,EA,")
    assert shown(conn) == {"star": "EA"}
    for origin in ("someone", "wvsdb_worker"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            conn.execute(
                "INSERT INTO wvsdb.labels (origin, object_id, class) VALUES (%s, 'star', 'EW')", [origin]
            )


def test_importing_again_adds_only_changes_and_overwrites_nothing(conn, give, star):
    star("star")
    first = ["x,10,20,RR,", "twice,50,5,EA,", "twice,50,5,EB,", ",60,5,M,"]

    def counts(*lines):
        report = give("A", *lines)
        return report.n_added, report.n_superseding

    assert [counts(*first), counts(*first), counts(*first[::-1])] == [(4, 0), (0, 0), (0, 0)]
    assert counts("x,10,20.0001,EW,0.4", "twice,50,5,EW,", "twice,50,5,M,", ",60,5,SR,") == (4, 4)
    assert counts("x,100,-40,M,") == (1, 0)  # another star under a reused name
    assert shown(conn) == {"star": "EW"}
    assert rows(conn, "SELECT type FROM wvsdb.labels WHERE label_id = 1") == [("RR",)]
    assert rows(conn, "SELECT count(*) FROM wvsdb.label_imports") == [(3,)]


def test_a_bad_row_refuses_the_whole_file(conn, give):
    with pytest.raises(InputError, match="row 2, column 'period'"):
        give("A", "x,10,20,EA,1", "y,11,20,EA,long")
    assert rows(conn, "SELECT count(*) FROM wvsdb.labels") == [(0,)]


def test_unmapped_types_are_reported_and_can_be_mapped_to_a_new_class(conn, give, star):
    star("star")
    assert give("A", "x,10,20,GDOR,", "y,11,20,,").unmapped == {"GDOR": 1}
    conn.execute("INSERT INTO wvsdb.classes (code, description) VALUES ('GAMMA', 'gamma Dor')")
    assert give("A", "x,10,20,GDOR,", own_types={"GDOR": "GAMMA"}).n_superseding == 1
    assert shown(conn) == {"star": "GAMMA"}


@pytest.mark.parametrize("labels_first", [False, True])
def test_ids_match_within_their_data_set_and_names_anywhere(conn, give, star, tmp_path, labels_first):
    def photometry():
        load(conn, save(tmp_path / "other/p.csv", wise_rows(ra=None, mag=9, object_id=12, name="theirs")))
        load(conn, save(tmp_path / "p.csv", wise_rows(ra=None, mag=13, object_id=12, name="ours")))
        star("BK_Peg", ra=None, mag=7)

    def labels():
        give("own", "12.0,YSO", header="id,class")
        give(None, "BK    Peg,356.8,26.6,EA/D", header="GCVS,RAJ2000,DEJ2000,VarType")

    for step in (labels, photometry) if labels_first else (photometry, labels):
        step()
    assert shown(conn) == {"theirs": None, "ours": "IRR", "BK_Peg": "EA"}


def test_an_id_of_another_data_set_is_not_taken_against_the_evidence(conn, give, tmp_path):
    load(conn, save(tmp_path / "other/p.csv", wise_rows(ra=None, object_id=12, name="theirs")))
    assert give("named", "12,ours,EA", header="id,name,class").n_matched == 0
    assert give("bare", "12,EA", header="id,class").n_matched == 1
    load(conn, save(tmp_path / "p.csv", wise_rows(ra=None, mag=9, object_id=13)))
    assert give("later", "12,EA", header="id,class").n_matched == 0


def test_the_papers_cuts_apply_where_their_values_are_known(conn, give, star, tmp_path):
    flags = ["9000,12", "5900,12", "n000,12", "9000,6.9", "9000,12"]
    entries = [f"J{k},10,{20 + k * 60 * ARCSEC},{cells}" for k, cells in enumerate(flags)]
    (tmp_path / "allwise.csv").write_text("\n".join(["designation,ra,dec,var_flg,w1mpro", *entries]))
    load(conn, tmp_path / "allwise.csv")
    for k in (0, 1, 2, 3, 5):
        star(f"s{k}", 60 * k)
    give("A", *(f"x{k},10,{20 + k * 60 * ARCSEC},EA," for k in range(7)))
    always = {"no source matches": 1, "source has no exposures": 1}
    assert removed(conn) == always
    assert removed(conn, paper=True) == always | {"W1 var_flg below 6": 1, "W1 brighter than 7": 1}


def test_real_stars_from_the_command_line(conn, database_url, run_wvsdb, public_data):
    def run(*arguments, **options):
        done = run_wvsdb("labels", *arguments, "--url", database_url, "--format", "csv", **options)
        return list(csv.DictReader(io.StringIO(done.stdout))), done.stderr

    wise = public_data / "wise"
    reports, messages = run("import", wise / "objects.csv", wise / "missing.csv", expect=1)
    assert [(each["origin"], each["added"], each["matched"]) for each in reports] == [
        ("wise/objects.csv", "226", "0")
    ]
    assert "no class: E (4)" in messages
    assert "missing.csv: there is no such file" in messages

    load(conn, wise / "photometry.parquet", sources_path=wise / "objects.csv")
    labels = shown(conn)
    assert sum(label is not None for label in labels.values()) == 222
    assert rows(conn, "SELECT count(label) FROM wvsdb.catalog WHERE ra IS NULL") == [(64,)]
    run("import", public_data / "catalogues/gcvs.csv.gz")
    assert (labels["SW And"], shown(conn)["SW And"]) == ("RR", "RRAB")
    steps, _ = run("truth")
    assert int(steps[-1]["left"]) == len(run("truth", "--stars")[0]) == sum(map(bool, shown(conn).values()))
