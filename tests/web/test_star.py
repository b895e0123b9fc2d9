import html
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from hypothesis import given
from hypothesis import strategies as st

from tests.support import load, records, rows, save, wise_rows
from tests.web.serving import MARKUP, served
from wvsdb.science.classification.decision import UNKNOWN_REASONS
from wvsdb.store.connection import scalar
from wvsdb.web import wording
from wvsdb.web.charts import SIDE, Axis


@pytest.fixture
def star(varied):
    query = """SELECT * FROM wvsdb.catalog WHERE class = 'RR' AND period_verdict = 'secure'
        ORDER BY amplitude_mag DESC LIMIT 1"""
    return records(varied, query)[0]


def drawn(page, style):
    """The points of the first path in that style, as shares of the width and height."""
    data = re.search(rf'<path class="{style}" d="([^"]*)"', page)[1].replace("h0", "")
    return np.array(re.findall(r"\d+", data), float).reshape(-1, 2).T / SIDE


@pytest.mark.parametrize("factor", [1, 0.5, 2, 1.37])
def test_the_fold_is_that_of_sql(client, varied, star, factor):
    period = factor * star["period_days"]
    page = client.text(f"/star/{star['source_id']}", period=period)
    across, down = drawn(page, "dots band0")
    query = "SELECT phase, mag FROM wvsdb.fold(%s, %s) WHERE band = 'W1' ORDER BY bjd"
    phase, mag = np.array(rows(varied, query, [star["source_id"], period])).T
    # The path starts at the first exposure. At another period, phase 0 is the page's own choice.
    shift = 0 if factor == 1 else 1.5 * across[0] - 0.25 - phase[0]
    gaps = np.abs((1.5 * across[:, None] - 0.25 - phase - shift + 0.5) % 1 - 0.5)
    assert gaps.min(axis=1).max() < 2 / SIDE
    assert np.corrcoef(down, mag[gaps.argmin(axis=1)])[0, 1] > 0.5  # fainter is lower
    assert ("Not the catalogue" in page) == (factor != 1)


@pytest.mark.parametrize("factor", [1, 2])
def test_the_fit_runs_through_the_points(client, star, factor):
    page = client.text(f"/star/{star['source_id']}/curves", period=factor * star["period_days"])
    across, down = drawn(page, "dots band0")
    assert np.std(down - np.interp(across, *drawn(page, "fit"))) < 0.5 * np.std(down)


def test_an_alias_gets_a_fit_of_its_own(client, star):
    page = client.text(
        f"/star/{star['source_id']}/curves", period=1 / (1 / star["period_days"] + 2 / 365.256)
    )
    across, down = drawn(page, "dots band0")
    assert np.std(down - np.interp(across, *drawn(page, "fit"))) < 0.8 * np.std(down)


def test_the_period_is_marked_on_the_highest_peak(client, star):
    page = client.text(f"/star/{star['source_id']}")
    across, down = drawn(page, "power")
    marked = int(re.search(r'class="mark period" d="M(\d+) \d+V', page)[1]) / SIDE
    assert marked == pytest.approx(across[down.argmin()], abs=0.002)
    assert "six-month alias" in page


def test_refining_a_rough_period_finds_the_exact_one(client, star):
    page = client.text(f"/star/{star['source_id']}", period=f"{star['period_days']:.2f}", refine=1)
    assert float(re.search(r'data-period="([^"]*)"', page)[1]) == pytest.approx(star["period_days"], rel=1e-5)


def test_the_page_tells_all_that_is_known(client, varied, star):
    source_id = star["source_id"]
    page, why = client.text(f"/star/{source_id}"), client.text(f"/star/{source_id}/why")
    for text in (
        "simulated model",
        "simulated star",
        "truth.csv",
        star["model_version"],
        f"{star['probability']:.3f}",
    ):
        assert text in page
    votes = scalar(
        varied, "SELECT votes -> 'RR' FROM wvsdb.classifications WHERE source_id = %s", [source_id]
    )
    assert f'<th class="number">{100 * votes:.1f}' in why
    nearest = scalar(varied, "SELECT source_id FROM wvsdb.similar_sources(%s)", [source_id])
    assert f'href="/star/{nearest}"' in why


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nowhere", "no position"),
        ("three points", "Too few usable points"),
        ("one point", "No period to fold at"),
        ("flat", "No period to fold at"),
        ("all cut", "None of its 30 exposures"),
        ("from the ground", "daily alias"),
        ("late", "Not yet classified"),
        ("no photometry", "No photometry is stored"),
        (MARKUP, MARKUP),
    ],
)
def test_awkward_stars_have_pages(client, name, expected):
    reply = client.get("/", params={"q": name})
    assert expected in html.unescape(reply.text)
    assert ("SIMBAD" in reply.text) == (name != "nowhere")
    path = urlsplit(reply.url).path
    others = [client.text(path, period=days, refine=refine) for days in (0.001, 1, 1e5) for refine in (0, 1)]
    for page in (reply.text, *others, *map(client.text, re.findall(r'data-load="([^"]*)"', reply.text))):
        assert not re.search(r"<img|\b(nan|inf)\b|\bNone\b(?! of)", page)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/star/999999", 404),
        ("/star/x", 400),
        (f"/star/{2**63}", 400),
        ("/star/1?period=-1", 400),
        ("/docs", 404),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_so(client, path, status):
    reply = client.get(path, headers={"accept": "text/html"})
    assert (reply.status_code, 'class="problem"' in reply.text) == (status, True)


def test_a_merged_source_leads_to_its_survivor(conn, database_url, tmp_path):
    load(conn, save(tmp_path / "two.csv", wise_rows(10, 20), wise_rows(11, 20)))
    conn.execute("CALL wvsdb.merge_sources(2, 1)")
    with served(database_url) as client:
        assert client.get("/star/2").url.endswith("/star/1")


def test_every_flag_here_has_a_meaning(varied):
    flags = {flag for (flag,) in rows(varied, "SELECT unnest(flags) FROM wvsdb.catalog")}
    assert flags | set(UNKNOWN_REASONS) <= set(wording.FLAG_MEANINGS)


@given(st.floats(0, 359.999), st.floats(-90, 90))
def test_positions_in_text_and_links_read_back(ra, dec):
    star = SkyCoord(ra, dec, unit="deg")
    assert SkyCoord(wording.sexagesimal(ra, dec), unit=("hourangle", "deg")).separation(star).arcsec < 0.2
    for address, key in zip(
        wording.outside_links(ra, dec).values(), ("Coord", "coords", "objstr"), strict=True
    ):
        assert SkyCoord(parse_qs(urlsplit(address).query)[key][0], unit="deg").separation(star).arcsec < 0.01


@given(st.floats(-1e5, 1e5), st.floats(1e-4, 1e4), st.sampled_from([1, -1]))
def test_a_tick_lies_at_the_value_that_it_names(start, length, sign):
    ticks = Axis(start, start + sign * length, "").ticks
    assert 2 <= len(ticks) <= 7
    for share, text in ticks:
        assert float(text) == pytest.approx(start + sign * length * share / 100, abs=1e-4 * length)


def test_a_period_is_rounded_to_its_error():
    assert wording.period(0.56684412, 1.23e-6) == "0.5668441 ± 0.0000012"
    assert wording.period(331.234, 12.3) == "331 ± 12"
