import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from tests.support import rows
from tests.web.serving import MARKUP, served
from wvsdb.science.sky import separation_arcsec
from wvsdb.store import search as store
from wvsdb.store.connection import connect, scalar
from wvsdb.store.search import Cone, Search

N_STARS = 30_000
# Random stars with many equal periods and probabilities, stored in order of right ascension.
FILL = f"""
SELECT setseed(0.25);
INSERT INTO wvsdb.sources (name, ra, dec)
SELECT 'star ' || n, 360.0 * (n - 1) / {N_STARS}, asind(2 * random() - 1) FROM generate_series(1, {N_STARS}) AS n;
INSERT INTO wvsdb.current_results (
    source_id, classification_id, class, subclass, probability, period_days, period_verdict, amplitude_mag, flags)
SELECT source_id, source_id, (ARRAY['RR', 'EA', 'EW'])[1 + source_id % 3],
    CASE WHEN source_id % 300 = 0 THEN 'RRC' END,
    round(random() * 1000) / 1000, CASE WHEN source_id % 7 > 0 THEN (1 + round(random() * 900)) / 7 END,
    CASE WHEN source_id % 7 = 0 THEN 'none' WHEN source_id % 11 = 0 THEN 'ambiguous' ELSE 'secure' END, 0.3, '{{}}'
FROM wvsdb.sources WHERE source_id % 50 <> 1;
ANALYZE wvsdb.sources, wvsdb.current_results"""


@pytest.fixture(scope="module")
def large(clone_database):
    with clone_database() as url, connect(url) as conn:
        conn.execute(FILL)
        cursor = conn.execute("SELECT * FROM wvsdb.catalog")
        stars = pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])
        with served(url) as client:
            yield client, stars.rename(columns={"class": "code", "probability": "p", "period_days": "days"})


def listed(client, **form):
    """The ids on every page, in order."""
    page, ids = client.text("/", **form), []
    while True:
        ids += map(int, re.findall(r'<tr><td><a href="/star/(\d+)"', page))
        if not (following := re.search(r'rel="next" href="([^"]*)"', page)):
            return ids
        page = client.text(html.unescape(following[1]))


@pytest.mark.parametrize(
    ("form", "condition", "order"),
    [
        ({"class": "RRC"}, "subclass == 'RRC'", "source_id"),
        ({"probmin": "0.995"}, "p >= 0.995", "source_id"),
        (
            {"probmax": " 0.05", "verdict": "ambiguous"},
            "p <= 0.05 and period_verdict == 'ambiguous'",
            "source_id",
        ),
        ({"pmin": 1, "pmax": 2, "sort": "period"}, "1 <= days <= 2", "days"),
        ({"class": "RRC", "sort": "-period"}, "subclass == 'RRC' and days > 0", "-days"),
        ({"class": "EA", "probmin": 0.98, "sort": "-probability"}, "code == 'EA' and p >= 0.98", "-p"),
        ({"q": "00:00:00 -10:00:00", "radius": 8, "unit": "deg"}, "offset <= 8", "offset"),
        (
            {"q": "360 -10", "radius": 20, "unit": "deg", "class": "EW"},
            "offset <= 20 and code == 'EW'",
            "offset",
        ),
    ],
)
def test_pages_and_download_hold_every_match_once_and_in_order(large, form, condition, order):
    client, stars = large
    stars = stars.assign(offset=separation_arcsec(0, -10, stars["ra"], stars["dec"]) / 3600).query(condition)
    expected = list(stars.sort_values([order.lstrip("-"), "source_id"], ascending=order[0] != "-").source_id)
    assert len(expected) > store.PAGE_ROWS
    assert listed(client, **form) == expected
    assert list(pd.read_csv(io.StringIO(client.text("/download/csv", **form))).source_id) == expected


def test_a_map_of_many_stars_is_an_even_sample_and_says_so(large):
    client, stars = large
    with client.site.reading() as conn:
        points = store.read_points(conn, Search(class_code="RR"))
        few = store.read_points(conn, Search(class_code="RR", subclass="RRC"))
        near = store.read_points(conn, Search(cone=Cone(0, 0, 30 * 3600)))
    assert (points.kind, len(points.rows)) == ("sample", store.MAX_POINTS)
    assert points.n_matches == pytest.approx((stars.code == "RR").sum(), rel=0.2)
    assert np.histogram([row[2] for row in points.rows], 4, (0, 360))[0].min() > 150
    assert (few.kind, few.n_matches, near.kind) == ("all", 100, "first")
    assert "The diagrams show a sample of 1,000." in client.text("/diagrams")


@pytest.mark.parametrize(
    ("search", "after"),
    [
        (Search(), None),
        (Search(), (20_000, 20_000)),
        (Search(class_code="RR"), (20_000, 20_000)),
        (Search(class_code="RR", order="period"), (60, 20_000)),
        (Search(order="-period"), None),
        (Search(class_code="RR", order="-probability"), None),
        (Search(min_probability=0.9999), None),
        (Search(min_period_days=5, max_period_days=5.1), None),
        (Search(class_code="EA", min_period_days=200), None),
        (Search(cone=Cone(10, 10, 30 * 3600)), None),
    ],
)
def test_a_page_reads_few_rows(large, search, after):
    query = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'wvsdb'::regnamespace"
    with large[0].site.reading() as conn, conn.transaction():
        before = scalar(conn, query)
        store.read_page(conn, search, after)
        assert 0 < scalar(conn, query) - before < N_STARS / 20


def test_a_name_leads_to_its_star(client, varied):
    [(source_id, name)] = rows(
        varied, "SELECT source_id, name FROM wvsdb.sources WHERE name LIKE 'SIM%7' LIMIT 1"
    )
    for typed in (name, f" {name.lower()} ", source_id):
        assert client.get("/", params={"q": typed}).url.endswith(f"/star/{source_id}")
    assert listed(client, q=name, radius=2, unit="deg")[0] == source_id
    page = client.text("/", q=name[:-1])
    assert "neither a position nor a name" in page
    assert f">{name}</a>" in page


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"pmin": "1,5"}, "The lowest period is '1,5'"),
        ({"probmin": "90"}, "from 0 to 1."),
        ({"pmax": "nan"}, "The highest period"),
        ({"pmin": 2, "pmax": 1}, "Put the lower end first"),
        ({"class": "RR'; --"}, "Choose one of EA"),
        ({"q": "10 95"}, "not on the sky"),
        ({"q": "10 20", "radius": 31, "unit": "deg"}, "from 0 to 30."),
        ({"q": "nowhere", "radius": 5}, "has no position"),
        ({"q": "a\0b"}, "NUL"),
        ({"radius": 5}, "needs a centre"),
        ({"sort": "name"}, "The sort is"),
    ],
)
def test_a_wrong_search_says_why(client, form, message):
    for path in ("/", "/download/csv", "/diagrams"):
        reply = client.get(path, params=form)
        assert reply.status_code == 400
        assert message in html.unescape(reply.text)


@pytest.mark.parametrize("file_format", ["fits", "votable", "ecsv"])
def test_a_download_has_units_and_calls_the_model_simulated(client, varied, file_format, tmp_path):
    reply = client.get(f"/download/{file_format}", params={"q": "150 40", "radius": 2, "unit": "deg"})
    path = (
        tmp_path / re.fullmatch(r'attachment; filename="(\w+\.\w+)"', reply.headers["content-disposition"])[1]
    )
    path.write_bytes(reply.content)
    table = Table.read(path)
    assert list(zip(table["source_id"])) == rows(varied, "SELECT source_id FROM wvsdb.cone(150, 40, 7200)")
    assert table["period_days"].unit == "d"
    assert b"Rows with the flag simulated_model" in reply.content


def test_a_parquet_download_has_every_star(client, varied):
    stars = pd.read_parquet(io.BytesIO(client.get("/download/parquet").content))
    assert list(zip(stars.name)) == rows(varied, "SELECT name FROM wvsdb.sources ORDER BY source_id")


def test_markup_in_a_search_stays_text(client):
    assert "<img" not in client.text("/", q=f"{MARKUP} more") + client.text("/", **{"class": MARKUP})
    assert list(pd.read_csv(io.StringIO(client.text("/download/csv", **{"class": MARKUP})))["class"]) == [
        MARKUP
    ]


def test_an_empty_database_says_what_to_do(database_url):
    with served(database_url) as client:
        assert "wvsdb ingest" in client.text("/")
        assert "0 stars" in client.text("/diagrams")
        assert "No release yet" in client.text("/releases")
        assert client.text("/download/csv").count("\n") == 1
