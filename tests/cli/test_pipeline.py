import csv
import io
import json

from tests.support import save, wise_rows


def test_real_files_to_classes_in_sql(run_wvsdb, database_url, public_data):
    folder, url = public_data / "wise", ("--url", database_url)
    run_wvsdb("ingest", folder / "photometry.parquet", "--sources", folder / "objects.csv", *url)
    assert "Classified 249 sources" in run_wvsdb("work", "--until-idle", *url).stderr
    query = "SELECT c.name, c.class, s.class AS again FROM wvsdb.cone(5.929542, 29.401, 5) c, classify(c.source_id) s"
    found = json.loads(run_wvsdb("sql", query, "--format", "json", *url).stdout)
    assert found == [{"name": "SW And", "class": "RR", "again": "RR"}]
    status = json.loads(run_wvsdb("status", "--format", "json", *url).stdout)
    assert sum(line["value"] for line in status if line["topic"] == "class") == 249

    printed = run_wvsdb("classify", folder / "stars", "--format", "csv")
    classes = {row["name"]: row["class"] for row in csv.DictReader(io.StringIO(printed.stdout))}
    assert (len(classes), classes["SW_And"], classes["BK_Peg"]) == (13, "RR", "EA")
    assert "simulated" in printed.stderr


def test_the_demo_keeps_simulated_stars_apart(run_wvsdb, conn, database_url):
    printed = run_wvsdb("demo", "--stars", 30, "--url", database_url).stdout
    assert "SIM-" in printed
    assert conn.execute("SELECT count(*) FROM wvsdb.sources").fetchone() == (0,)


def test_a_bad_file_fails_the_command_but_not_the_other_files(run_wvsdb, database_url, tmp_path):
    good, bad = (
        save(tmp_path / "good.csv", wise_rows()),
        save(tmp_path / "bad.csv", wise_rows().drop(columns="mjd")),
    )
    for command in (["classify"], ["ingest", "--url", database_url]):
        done = run_wvsdb(*command, bad, good, expect=1)
        assert "bad.csv" in done.stderr
        assert "good" in done.stdout


def test_names_stay_text_in_a_spreadsheet_and_a_file_name(run_wvsdb, tmp_path):
    path = save(
        tmp_path / "a.csv", wise_rows(dec=-20, object_id="=1+1"), wise_rows(50, -20, object_id="../up")
    )
    printed = run_wvsdb("classify", path, "--format", "csv", "--plot", tmp_path / "plots").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert sorted((row["name"], row["dec"]) for row in rows) == [("'=1+1", "-20.0"), ("../up", "-20.0")]
    assert len(list((tmp_path / "plots").glob("*.png"))) == 2


def test_sql_errors_and_several_statements(run_wvsdb, database_url):
    url = ("--url", database_url)
    assert "nowhere" in run_wvsdb("sql", "SELECT * FROM nowhere", *url, expect=1).stderr
    script = "CREATE TABLE t AS SELECT 2569127201351021166 AS id, '100%' AS text; TABLE t; DROP TABLE t"
    assert (
        run_wvsdb("sql", "--format", "csv", *url, input=script).stdout
        == "id,text\n2569127201351021166,100%\n"
    )


def test_a_refusal_from_inside_the_server_is_one_line(run_wvsdb, database_url):
    done = run_wvsdb("sql", "--url", database_url, "SELECT * FROM classify(7)", expect=1)
    assert done.stderr == "Error: There is no source 7.\n"
