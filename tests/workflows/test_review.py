import csv
import io
import json

import numpy as np
import psycopg
import pytest

from tests.support import load, records, rows
from wvsdb.cli import run
from wvsdb.errors import InputError
from wvsdb.science.features import FEATURE_INDEX, FEATURES
from wvsdb.science.learning.active import ANOMALOUS, FOLLOW_UP, UNCERTAIN, pick_batch
from wvsdb.science.learning.clusters import find_clusters
from wvsdb.science.learning.recipe import Recipe
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.starter import starter_model
from wvsdb.store import labelling, models
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows import review
from wvsdb.workflows.review import close_round, start_round, take_answers
from wvsdb.workflows.simulate import write_field
from wvsdb.workflows.train import train
from wvsdb.workflows.worker import run_worker

STATUS = "SELECT status FROM wvsdb.review_queue WHERE source_id = %s"


def test_a_batch_is_spread_out_and_visits_a_crowd_of_strangers():
    model = starter_model()
    doubtful = np.argsort(model.out_of_bag_votes.max(axis=1) / model.out_of_bag_votes.sum(axis=1))[:20]
    pool = model.matrix[doubtful].repeat(30, axis=0)  # twenty stars, thirty times each
    is_anomalous = np.arange(len(pool)) >= 19 * 30
    picks = pick_batch(model, pool, is_anomalous, 10)
    assert len({pick.index // 30 for pick in picks}) == 10
    assert is_anomalous[[pick.index for pick in picks if pick.reason == ANOMALOUS]].all()
    assert is_anomalous[[pick.index for pick in picks]].any()
    assert sorted(pick.index for pick in pick_batch(model, pool[:3], is_anomalous[:3], 10)) == [0, 1, 2]


def test_stars_like_those_of_a_new_class_are_followed_up():
    model = starter_model()
    pool = model.matrix[:300].copy()
    pool[:20, :20] = pool[0, :20] + 1000  # a kind of star that the model has never seen
    picks = pick_batch(model, pool[2:], np.zeros(298, bool), 10, newcomers=pool[:2])
    followed = [pick.index for pick in picks if pick.reason == FOLLOW_UP]
    assert (len(followed), max(followed) < 18) == (3, True)


def test_clusters_are_found_among_scattered_stars():
    rng = np.random.default_rng(0)
    values = np.full((140, len(FEATURES)), np.nan)
    values[:, FEATURE_INDEX["period_security"]] = 2
    values[:, FEATURE_INDEX["cycle_days"]] = np.r_[
        rng.normal(5, 0.2, 60), rng.normal(0.2, 0.01, 40), 10 ** rng.uniform(-1, 3, 40)
    ]
    values[:, FEATURE_INDEX["range_mag"]] = np.r_[rng.normal(0.3, 0.02, 100), 10 ** rng.uniform(-2, 1, 40)]
    first, second, *_ = find_clusters(values)
    assert set(first) >= set(range(60))
    assert set(second) >= set(range(60, 100))


def test_a_round_takes_labels_skips_and_their_undoing(classified):
    round_id = start_round(classified, 5)
    assert start_round(classified, 7) == round_id
    queue = records(classified, "SELECT * FROM wvsdb.review_queue ORDER BY place")
    assert [row["status"] for row in queue] == ["waiting"] * 5
    one, other = queue[0]["source_id"], queue[1]["source_id"]
    shown = "SELECT class, period_days, label_origin FROM wvsdb.catalog WHERE source_id = %s"
    before = rows(classified, shown, [one])

    labelling.label(classified, one, "dsct", 0.11, author="first")
    labelling.skip(classified, other)
    assert [scalar(classified, STATUS, [each]) for each in (one, other)] == ["labelled", "skipped"]
    assert rows(classified, shown, [one]) == [("DSCT", 0.11, "first")]
    with pytest.raises(InputError, match="no label or skip"):
        labelling.undo(classified, one, author="second")
    assert (labelling.undo(classified, one, "first"), labelling.undo(classified, other)) == ("label", "skip")
    assert rows(classified, shown, [one]) == before
    assert scalar(classified, STATUS, [other]) == "waiting"

    labelling.label(classified, one, "EA")
    labelling.skip(classified, other)
    assert close_round(classified).model is None  # one label trains nothing, but the round ends
    start_round(classified, 1000)
    picked = {row[0] for row in rows(classified, "SELECT source_id FROM wvsdb.review_queue")}
    noise = {
        row[0]
        for row in rows(
            classified,
            "SELECT source_id FROM wvsdb.features WHERE period_security = 0 AND variability_sigma < 4",
        )
    }
    assert noise
    assert picked == set(range(1, 41)) - noise - {one, other}


def test_answers_from_the_printed_table(classified, classified_url, tmp_path, capsys):
    assert run(["review", "--size", "4", "--format", "csv", "--url", classified_url]) == 0
    table = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    def answer(*classes):
        with (tmp_path / "answers.csv").open("w", newline="") as stream:
            writer = csv.DictWriter(stream, table[0], delimiter=";")
            writer.writeheader()
            writer.writerows(row | {"class": code} for row, code in zip(table, classes, strict=True))
        return take_answers(classified, tmp_path / "answers.csv")

    assert answer("", "", "", "") == {}  # the model's own classes are not answers
    with pytest.raises(InputError, match=r"row 3: There is no class 'XX'"):
        answer("EA", "skip", "XX", "")
    assert scalar(classified, "SELECT count(*) FROM wvsdb.labels") == 0
    assert answer("EA", "skip", "rrab", "") == {"labelled": 2, "skipped": 1}
    assert answer("EA", "skip", "RRAB", "") == {"unchanged": 3}


def test_no_part_of_an_answer_is_dropped_or_given_to_the_wrong_star(classified, tmp_path):
    first, second = (
        name for (name,) in rows(classified, "SELECT name FROM wvsdb.sources ORDER BY source_id")[:2]
    )

    def answer(line):
        (tmp_path / "answers.csv").write_text(f"source_id,name,class,period_days,note\n{line}\n")
        return take_answers(classified, tmp_path / "answers.csv")

    assert answer(f"1,{first},EA,,") == answer("1,02-Jan,EA,,added later") == {"labelled": 1}
    for line, message in [
        (f"1,{second},EW,,", "another star"),
        ("2,,,,only a note", "Give a class or a period"),
        ("2,,skip,0.5,", "A skip keeps no period"),
    ]:
        with pytest.raises(InputError, match=message):
            answer(line)
    notes = rows(classified, "SELECT source_id, note FROM wvsdb.labels ORDER BY label_id")
    assert notes == [(1, None), (1, "added later")]


@pytest.mark.parametrize("option", ["--url=dbname=other", "--format=json", "--size=5"])
def test_an_option_before_a_subcommand_is_not_dropped(option, classified_url, monkeypatch, capsys):
    monkeypatch.setenv("WVSDB_URL", classified_url)
    assert run(["review", option, "disputed"]) == 1
    assert "wrong place" in capsys.readouterr().err
    assert run(["review", "disputed"]) == 0


def test_a_star_of_which_the_model_is_sure_is_not_called_uncertain(classified):
    start_round(classified, 1000)
    query = "SELECT max(model_probability) FROM wvsdb.review_queue WHERE (reason = %s) = %s"
    assert scalar(classified, query, [UNCERTAIN, True]) < 0.99 < scalar(classified, query, [UNCERTAIN, False])


def test_no_star_becomes_a_test_star_while_a_round_is_picked(classified, classified_url, monkeypatch):
    def pick_while_another_trains(*arguments):
        with connect(classified_url) as other, pytest.raises(psycopg.errors.LockNotAvailable):
            other.execute(
                "SET lock_timeout = 50; INSERT INTO wvsdb.splits (source_id, sample) VALUES (1, 'test')"
            )
        return pick_batch(*arguments)

    monkeypatch.setattr(review, "pick_batch", pick_while_another_trains)
    start_round(classified, 1000)
    assert rows(classified, "SELECT DISTINCT sample FROM wvsdb.splits") == [("train",)]


def test_a_model_that_would_forget_classes_is_not_promoted(classified, classified_url, capsys):
    start_round(classified, 5)
    for source_id in range(1, 41):
        labelling.label(classified, source_id, ("EA", "RRAB")[source_id % 2])
    labelling.undo(
        classified, scalar(classified, "SELECT min(source_id) FROM wvsdb.catalog WHERE p_cep > 0.5")
    )
    starter = models.current(classified)
    assert run(["review", "close", "--promote", "--jobs", "1", "--url", classified_url]) == 1
    assert "has not learnt CEP" in capsys.readouterr().err
    assert models.current(classified) == starter


def test_a_class_left_out_is_picked_defined_and_learnt(conn, database_url, tmp_path, capsys):
    design = FieldDesign(classes=["EA", "RRAB", "DCEP"], span="neowise", min_signal_to_noise=40)
    field = write_field(tmp_path / "field", 210, seed=1, design=design)
    load(conn, *field.photometry_files)
    run_worker(conn, until_idle=True)
    with field.truth.open() as stream:
        truth = {labelling.find_star(conn, row["object_id"]): row["type"] for row in csv.DictReader(stream)}
    known = [source_id for source_id, code in truth.items() if code != "DCEP"][:100]
    wrong = next(source_id for source_id in known if truth[source_id] == "RRAB")
    conn.cursor().executemany(
        "INSERT INTO wvsdb.labels (kind, origin, source_id, class) VALUES ('catalogue', 'a list', %s, %s)",
        [(source_id, "EA" if source_id == wrong else truth[source_id]) for source_id in known],
    )
    models.promote(conn, train(conn, Recipe(n_trees=100, m_try=8)).model.name)
    run_worker(conn, until_idle=True)
    test_stars = rows(conn, "SELECT source_id FROM wvsdb.splits WHERE sample = 'test' ORDER BY 1")

    def command(*arguments):
        assert run(["review", *map(str, arguments), "--url", database_url]) == 0
        return capsys.readouterr().out

    assert json.loads(command("disputed", "--format", "json"))[0]["source_id"] == wrong
    cluster = json.loads(command("clusters", "--format", "json"))[0]
    assert {truth[labelling.find_star(conn, name)] for name in cluster["typical_stars"]} == {"DCEP"}

    command("new-class", "MINE", "A class of my own")
    for star in json.loads(command("--size", 30, "--format", "json")):
        command("label", f"#{star['source_id']}", truth[star["source_id"]].replace("DCEP", "MINE"))
    compared = json.loads(command("close", "--promote", "--confident", 0.9, "--jobs", 1, "--format", "json"))
    assert compared[-1]["test_stars"] == len(test_stars)
    assert rows(conn, "SELECT source_id FROM wvsdb.splits WHERE sample = 'test' ORDER BY 1") == test_stars

    with connect(database_url) as fresh:
        given = dict(rows(fresh, "SELECT source_id, class FROM wvsdb.catalog WHERE label IS NULL"))
        sides = """SELECT DISTINCT sample FROM wvsdb.model_samples JOIN wvsdb.labels USING (label_id)
            WHERE kind = 'model'"""
        assert rows(fresh, sides) == [("train",)]
    assert np.mean([code == "MINE" for source_id, code in given.items() if truth[source_id] == "DCEP"]) > 0.6
