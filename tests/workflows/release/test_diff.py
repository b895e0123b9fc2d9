import json
import math
from collections import Counter

import psycopg
import pytest

from tests.release_support import classified_star, frozen_state, promote_variant
from tests.support import load, records, rows, save, wise_rows
from wvsdb.starter import starter_model
from wvsdb.store import reading, results
from wvsdb.store.connection import scalar
from wvsdb.workflows.ingest import ingest
from wvsdb.workflows.release.create import create_release
from wvsdb.workflows.worker import run_worker


def changes(conn, old="A", new="B", sigma=3):
    found = rows(
        conn, "SELECT source_id, change, cause FROM wvsdb.release_diff(%s, %s, %s)", [old, new, sigma]
    )
    return {source_id: (change, cause) for source_id, change, cause in found}


def members(conn, name):
    return {
        row["source_id"]: row
        for row in records(conn, "SELECT * FROM wvsdb.release_catalog WHERE release = %s", [name])
    }


def assert_all_changes_have_cause(conn, cause):
    """The diff of A and B lists just the stars whose rows differ, in both directions."""
    a, b = members(conn, "A"), members(conn, "B")
    reclassified = {
        key: ("reclassified", cause)
        for key in a.keys() & b.keys()
        if (a[key]["class"], a[key]["subclass"]) != (b[key]["class"], b[key]["subclass"])
    }
    for old, new, before, after in (("A", "B", a, b), ("B", "A", b, a)):
        expected = dict.fromkeys(before.keys() - after.keys(), ("dropped", cause)) | reclassified
        expected |= dict.fromkeys(after.keys() - before.keys(), ("added", cause))
        found = changes(conn, old, new)
        assert expected
        assert {key: change for key, change in found.items() if change != ("new_period", cause)} == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": ["EA", "CST"]}, "selection"),
        ({"condition": "source_id > 20"}, "selection"),
        ({"thresholds": {"all": 0.99}}, "thresholds"),
    ],
)
def test_another_selection(classified, options, cause):
    create_release(classified, "A")
    create_release(classified, "B", **options)
    assert_all_changes_have_cause(classified, cause)


def test_a_new_model(classified):
    create_release(classified, "A")
    promote_variant(classified, classes=starter_model().classes[::-1])
    run_worker(classified, until_idle=True)
    create_release(classified, "B")
    assert_all_changes_have_cause(classified, "model")

    a, b = members(classified, "A"), members(classified, "B")
    pairs = Counter((a.get(key, {}).get("class"), b.get(key, {}).get("class")) for key in a | b)
    table = rows(classified, "SELECT * FROM wvsdb.release_transitions('A', 'B')")
    assert {(old, new): n_stars for old, new, n_stars in table} == pairs


def test_the_same_forest_with_new_thresholds(classified):
    create_release(classified, "A")
    promote_variant(classified, thresholds=dict.fromkeys(starter_model().classes, 0.99))
    run_worker(classified, until_idle=True)
    create_release(classified, "B")
    assert_all_changes_have_cause(classified, "thresholds")


def test_new_features(classified, monkeypatch):
    create_release(classified, "A")
    version = scalar(
        classified,
        "UPDATE wvsdb.installation SET feature_version = feature_version + 1 RETURNING feature_version",
    )
    for module in (reading, results):
        monkeypatch.setattr(module, "FEATURE_VERSION", version)
    # The next version's features give each star those of another.
    classified.execute(
        """INSERT INTO wvsdb.measurements
        SELECT 41 - source_id, (SELECT photometry_version FROM wvsdb.sources WHERE source_id = 41 - m.source_id),
            %s, system, period_verdict, rival_kind, flags, feature_values
        FROM wvsdb.measurements AS m""",
        [version],
    )
    run_worker(classified, until_idle=True)
    create_release(classified, "B")
    assert_all_changes_have_cause(classified, "features")


def test_more_photometry(conn, simulated_field):
    for name, path in zip("AB", sorted(simulated_field.photometry_files), strict=True):
        list(ingest(conn, [path]))
        run_worker(conn, until_idle=True)
        create_release(conn, name)
    assert_all_changes_have_cause(conn, "photometry")
    a, b = members(conn, "A"), members(conn, "B")
    moved = {key for key in a.keys() & b.keys() if a[key]["period_days"] != b[key]["period_days"]}
    assert moved <= changes(conn, sigma=0).keys()
    shifts = {
        key: abs(a[key]["period_days"] - b[key]["period_days"]) / math.hypot(*errors)
        for key in moved
        if all(errors := [each[key]["period_err_days"] for each in (a, b)])
        and all(a[key][column] == b[key][column] for column in ("class", "subclass"))
    }
    least = min(shifts, key=shifts.get)
    assert least in changes(conn, sigma=0.99 * shifts[least])
    assert least not in changes(conn, sigma=1.01 * shifts[least]), (
        "a period within its uncertainty is not new"
    )


@pytest.mark.parametrize("model_first", [False, True])
def test_new_photometry_is_told_from_a_new_model_that_came_with_it(conn, simulated_field, model_first):
    early, late = sorted(simulated_field.photometry_files)
    classes = starter_model().classes
    steps = [
        ("photometry", lambda: list(ingest(conn, [late]))),
        ("model", lambda: promote_variant(conn, classes=(classes[1], classes[0], *classes[2:]))),
    ][:: -1 if model_first else 1]
    for name, (_, step) in zip("AMB", [("", lambda: list(ingest(conn, [early]))), *steps], strict=True):
        step()
        run_worker(conn, until_idle=True)
        create_release(conn, name, classes=["all"])

    a, m, b = ({k: (v["class"], v["subclass"]) for k, v in members(conn, name).items()} for name in "AMB")
    expected = {
        key: steps[0][0] if m[key] == b[key] else steps[1][0] if m[key] == a[key] else "photometry, model"
        for key in a
        if a[key] != b[key]
    }
    assert {"photometry", "model"} <= set(expected.values())
    for order in ("AB", "BA"):
        found = changes(conn, *order)
        assert {key: found[key][1] for key in expected} == expected


def test_a_persons_edits_are_told_from_a_new_model_that_came_with_them(classified):
    create_release(classified, "A")
    periodic = [
        key for key, row in members(classified, "A").items() if row["period_days"] and row["class"] != "CEP"
    ]
    left_out = scalar(classified, "SELECT min(source_id) FROM wvsdb.release_omissions")
    classified.cursor().executemany(
        "INSERT INTO wvsdb.labels (source_id, class, period_days) VALUES (%s, %s, %s)",
        [
            (periodic[0], "CW", None),
            (periodic[1], None, 1.234),
            (periodic[2], "CST", None),
            (left_out, "EA", None),
        ],
    )
    promote_variant(classified, title="renamed")
    run_worker(classified, until_idle=True)
    create_release(classified, "B")
    assert changes(classified) == {
        periodic[0]: ("reclassified", "edit"),
        periodic[1]: ("new_period", "edit"),
        periodic[2]: ("dropped", "edit"),
        left_out: ("added", "edit"),
    }


def test_a_merge_keeps_the_old_release_and_hands_on_the_name(conn, tmp_path):
    classified_star(conn, tmp_path / "one" / "a.csv", ra=None, object_id="V1 Tst")
    classified_star(conn, tmp_path / "two" / "b.csv", frames=range(40, 70))
    create_release(conn, "A", classes=["all"])
    before = frozen_state(conn, "A")
    load(conn, save(tmp_path / "one" / "c.csv", wise_rows(frames=range(20, 50), object_id="V1 Tst")))
    run_worker(conn, until_idle=True)
    create_release(conn, "B", classes=["all"])

    assert frozen_state(conn, "A") == before
    assert rows(conn, "SELECT DISTINCT source_id FROM wvsdb.epochs") == [(1,)]
    assert {cause for _, cause in changes(conn).values()} == {"merge"}
    assert rows(
        conn, "SELECT source_id, merged_into FROM wvsdb.release_diff('A', 'B') WHERE change = 'dropped'"
    ) == [(2, 1)]
    assert (
        members(conn, "B")[1]["iau_name"] == members(conn, "A")[2]["iau_name"] == "WVSDB J004000.00+200000.0"
    )


def test_the_command_line(classified, classified_url, run_wvsdb):
    url = ("--url", classified_url)
    create_release(classified, "A")
    made = run_wvsdb("release", "create", "B", "--classes", "EA,RR", "--threshold", "0.3,RR=0.4", *url)
    assert "simulated" in made.stderr
    listed = json.loads(run_wvsdb("release", "diff", "A", "B", "--format", "json", *url).stdout)
    assert {row["source_id"]: (row["change"], row["cause"]) for row in listed} == changes(classified) != {}
    assert "(dropped)" in run_wvsdb("release", "diff", "A", "B", *url).stdout
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="no release 'C'"):
        changes(classified, "A", "C")
