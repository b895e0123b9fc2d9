"""From labelled stars to a promoted model and its report, on a real database."""

import dataclasses
import io
import json
import sys
from html.parser import HTMLParser

import pandas as pd
import pytest

from tests.support import records, rows
from wvsdb import cli
from wvsdb.errors import InputError, ModelError
from wvsdb.science.classification import decide
from wvsdb.science.learning.recipe import Recipe
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.store import models, samples
from wvsdb.store.connection import connect, fetcher, scalar
from wvsdb.store.reading import read_measurements
from wvsdb.workflows.evaluate import evaluate, save_thresholds
from wvsdb.workflows.ingest import ingest
from wvsdb.workflows.labels import import_labels
from wvsdb.workflows.models import compare, export_model, import_model, load
from wvsdb.workflows.simulate import write_field
from wvsdb.workflows.train import train
from wvsdb.workflows.worker import run_worker

QUICK = Recipe("paper", n_trees=50, m_try=2)
MARKUP = "<i>$x^$</i>"


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    design = FieldDesign(["EA", "EW", "RR"], "2010", w1_mags=(9, 12), min_signal_to_noise=20)
    return write_field(tmp_path_factory.mktemp("labelled"), 200, seed=1, design=design)


@pytest.fixture(scope="module")
def template(clone_database, field):
    with clone_database() as url:
        with connect(url) as conn:
            list(ingest(conn, field.photometry_files))
            run_worker(conn, until_idle=True)
        yield url


@pytest.fixture
def url(clone_database, template):
    with clone_database(template) as url:
        yield url


@pytest.fixture
def unlabelled(url):
    with connect(url) as conn:
        yield conn


@pytest.fixture
def labelled(unlabelled, field):
    import_labels(unlabelled, field.truth)
    return unlabelled


def sides(conn, model):
    return dict(
        rows(conn, "SELECT source_id, sample FROM wvsdb.model_samples WHERE model_version = %s", [model.name])
    )


def measurable(conn):
    query = "SELECT source_id FROM wvsdb.catalog WHERE 'too_few_points' <> ALL (flags) ORDER BY name"
    return [source_id for (source_id,) in rows(conn, query)]


def relabel(conn, code, source_ids):
    conn.execute(
        "INSERT INTO wvsdb.labels (source_id, class) SELECT unnest(%s::bigint[]), %s",
        [list(source_ids), code],
    )


def test_the_commands_train_evaluate_promote_export_and_import(
    labelled, url, database_url, run_wvsdb, tmp_path
):
    def run(*arguments, at=url, **options):
        return run_wvsdb(*arguments, "--url", at, cwd=tmp_path, **options)

    settings = (
        "--features",
        "paper",
        "--classes",
        "ea, EW,RR",
        "--trees",
        50,
        "--tuning-trees",
        10,
        "--folds",
        3,
    )
    trained = json.loads(run("train", *settings, "--format", "json").stdout)
    name = trained["model_version"]
    assert name.startswith("paper-simulated-")
    results = json.loads(run("evaluate", "--format", "json").stdout)
    assert results["model_version"] == name
    assert results["accuracy"] == trained["accuracy"] > 0.6
    assert {"report.html", "results.json", "tuning.pdf", "roc.png"} <= {
        p.name for p in tmp_path.glob("report-*/*")
    }

    compared = json.loads(run("models", "promote", "--format", "json").stdout)
    assert compared[-1]["test_stars"] == results["n_stars"]
    assert compared[-1]["right_new"] == round(results["catalogue"]["accuracy"], 4)
    listed = json.loads(run("models", "list", "--format", "json").stdout)
    assert [(row["model_version"], row["test"]) for row in listed if row["current"]] == [
        (name, results["n_stars"])
    ]

    run("models", "export", "mine.model")
    assert "exists" in run("models", "export", "paper", "mine.model", expect=1).stderr
    assert name in run("models", "import", "mine.model", at=database_url).stderr
    assert "No labelled star" in run("evaluate", at=database_url, expect=1).stderr


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_worse_model_is_promoted_only_on_purpose(labelled, url, capsys, monkeypatch):
    starter = models.current(labelled)
    model = train(labelled, QUICK).model
    muddled = dataclasses.replace(model, thresholds=dict.fromkeys(model.classes, 0.999))
    models.save(labelled, muddled)
    samples.copy_samples(labelled, model.name, muddled.name)
    command = ["models", "promote", "--url", url]
    assert (cli.run([*command, "--dry-run"]), cli.run([*command, "--unless-worse"])) == (0, 1)
    assert "was not promoted. It has not learnt" in capsys.readouterr().err
    monkeypatch.setattr(sys, "stdin", Terminal("\n"))
    assert cli.run(command) == 1
    assert models.current(labelled) == starter
    monkeypatch.setattr(sys, "stdin", Terminal("y\n"))
    assert cli.run(command) == 0
    assert models.current(labelled) == muddled.name


def test_the_same_stars_give_the_same_model_whatever_their_ids(labelled, conn, field):
    conn.execute("SELECT setval('wvsdb.sources_source_id_seq', 5000)")
    import_labels(conn, field.truth)
    list(ingest(conn, field.photometry_files[::-1]))
    with pytest.raises(InputError, match="wvsdb work --until-idle"):
        train(conn, QUICK)
    run_worker(conn, until_idle=True)
    first = train(labelled, QUICK)
    assert train(conn, QUICK, jobs=2).model.to_bytes() == first.model.to_bytes()
    train(labelled, dataclasses.replace(QUICK, seed=1))
    assert not train(labelled, QUICK).is_new
    assert models.find(labelled, None) == first.model.name
    with pytest.raises(ModelError, match="could be any of"):
        models.find(labelled, "paper")


def test_a_star_keeps_its_side_through_new_labels_seeds_and_merges(unlabelled, field, tmp_path):
    conn = unlabelled
    pd.read_csv(field.truth)[:120].to_csv(tmp_path / "some.csv", index=False)
    import_labels(conn, tmp_path / "some.csv")
    first = train(conn, QUICK).model
    before = sides(conn, first)
    training, test = (
        sorted(star for star, side in before.items() if side == each) for each in ("train", "test")
    )
    labels_before = evaluate(conn, first, draw=False, ablate=[])[0]["per_class"]
    import_labels(conn, field.truth)
    relabel(conn, "EA", test[:10])
    assert evaluate(conn, first, draw=False, ablate=[])[0]["per_class"] == labels_before

    newcomer = next(star for star in measurable(conn) if star not in before)
    for absorbed, survivor in ((test[0], training[0]), (test[1], newcomer)):
        conn.execute("CALL wvsdb.merge_sources(survivor_id => %s, absorbed_id => %s)", [survivor, absorbed])
        relabel(conn, "EA", [survivor])
    after = sides(conn, train(conn, dataclasses.replace(QUICK, seed=9)).model)
    assert len(after) > 180
    assert after[newcomer] == "test"
    assert {star for star in before if after.get(star) != before[star]} == {*test[:2], training[0]}
    assert training[0] not in after
    assert evaluate(conn, first, draw=False, ablate=[])[0]["n_stars"] == len(test) - 1


def test_stored_classes_of_training_stars_dispute_a_wrong_label(labelled):
    query = "SELECT source_id FROM wvsdb.catalog WHERE label = 'EA' AND class = 'EA' ORDER BY probability DESC LIMIT 4"
    planted = [source_id for (source_id,) in rows(labelled, query)]
    relabel(labelled, "RRAB", planted)
    model = train(labelled, Recipe(n_trees=100, m_try=8)).model
    models.promote(labelled, model.name)
    run_worker(labelled, until_idle=True)
    stored = records(
        labelled, "SELECT * FROM wvsdb.catalog WHERE source_id = ANY (%s) AND sample = 'train'", [planted]
    )
    assert len(stored) >= 2
    assert all(row["p_ea"] > row["p_rr"] for row in stored)
    traced = """SELECT count(*) FROM wvsdb.model_samples AS m JOIN wvsdb.labels AS l USING (label_id)
        WHERE model_version = %s AND m.label = l.class"""
    assert scalar(labelled, traced, [model.name]) == len(sides(labelled, model)) > 190


def test_too_few_labels_are_refused_before_anything_is_stored(unlabelled):
    ids = measurable(unlabelled)
    for code, chosen, message in (
        ("EA", [], "has: none"),
        ("EA", ids[:40], "EA 32"),
        ("CEP", ids[40:43], "CEP 2"),
    ):
        relabel(unlabelled, code, chosen)
        with pytest.raises(InputError, match=message):
            train(unlabelled, QUICK)
    relabel(unlabelled, "EW", ids[50:80])
    for classes, message in (
        (["EA", "EW", "CEP"], "each class"),
        (["EA", "RRAB"], "subclass"),
        (["EA", "X"], "no class"),
    ):
        with pytest.raises(InputError, match=message):
            train(unlabelled, QUICK, classes=classes)
    assert scalar(unlabelled, "SELECT count(*) FROM wvsdb.splits") == 0
    model = train(unlabelled, QUICK).model
    assert model.classes == ("EA", "EW")
    assert "Under 20 test stars of EA, EW" in evaluate(unlabelled, model, draw=False)[0]["notes"][-1]


def test_saved_thresholds_make_the_version_that_training_with_them_makes(labelled):
    plain = train(labelled, QUICK).model
    revised = save_thresholds(labelled, plain, 0.5, None)
    assert set(revised.thresholds) == {"EA", "EW", "RR"}
    assert sides(labelled, revised) == sides(labelled, plain)
    assert load(labelled, plain.name).thresholds == {}
    assert train(labelled, dataclasses.replace(QUICK, efficiency=0.5)).model.name == revised.name
    *_, right_before, right_after, unknown_before, unknown_after = compare(labelled, plain, revised).rows[-1]
    assert right_after < right_before
    assert unknown_after > unknown_before


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_model_with_a_users_class_moves_to_another_database_and_is_tested_on_unseen_stars(
    labelled, clone_database, template, field, tmp_path
):
    labelled.execute("INSERT INTO wvsdb.classes (code, description) VALUES (%s, 'Mine')", [MARKUP])
    contact = rows(labelled, "SELECT source_id FROM wvsdb.catalog WHERE label IN ('EW', 'EB')")
    relabel(labelled, MARKUP, [source_id for (source_id,) in contact])
    trained = train(labelled, QUICK)
    path = export_model(trained.model, tmp_path)
    with clone_database(template) as url, connect(url) as other:
        model, is_new = import_model(other, path)
        assert (model.name, is_new, import_model(other, path)[1]) == (trained.model.name, True, False)
        assert scalar(other, "SELECT periodic FROM wvsdb.classes WHERE code = %s", [MARKUP])
        stars = [each.measurement for each in read_measurements(fetcher(other), range(1, 50)).values()]
        assert repr(decide(load(other, None), stars)) == repr(decide(trained.model, stars))
        import_labels(other, field.truth)
        results, files = evaluate(other, model)
    assert results["n_stars"] <= len(trained.test) - sum(star.label == MARKUP for star in trained.test) + 3
    page = Page(files["report.html"].decode())
    assert MARKUP in page.text
    assert "simulated" in page.text
    assert "i" not in page.tags
    assert len(page.links) >= 10
    assert all(link.startswith("data:image/png") for link in page.links)


def test_a_damaged_file_is_refused_by_name(conn, tmp_path):
    (tmp_path / "cut.model").write_bytes(load(conn, "current").to_bytes()[:-9])
    with pytest.raises(ModelError, match=r"cut\.model: The model file is damaged"):
        import_model(conn, tmp_path / "cut.model")
    assert len(models.listing(conn)) == 1
