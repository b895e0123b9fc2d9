import io
import subprocess

import pytest
import pyvo
import requests
from astropy.io import votable
from astropy.table import Table

from tests.support import rows
from tests.web.serving import MARKUP
from wvsdb.web import cone_search

CONE = {"RA": 150, "DEC": 40, "SR": 0.7}


@pytest.fixture
def expected(varied):
    query = "SELECT name FROM wvsdb.sources, q3c_dist(ra, dec, 150, 40) AS d WHERE d < 0.7 ORDER BY d"
    return [name for (name,) in rows(varied, query)]


@pytest.fixture
def service(client):
    with requests.Session() as session:
        session.trust_env = False
        yield pyvo.dal.SCSService(f"{client.address}/scs?", session=session)


def table(client, **parameters):
    return votable.parse_single_table(io.BytesIO(client.text("/scs", **parameters).encode()))


def test_pyvo_finds_names_and_positions(service, expected):
    found = service.search((150, 40), 0.7)
    assert 5 < len(expected) < 40
    assert [record.id for record in found] == expected
    assert found[0].pos.dec.deg == found[0]["dec"]
    assert [record["class"] for record in service.search((0, 0), 0.001)] == [MARKUP]
    with pytest.raises(pyvo.dal.DALQueryError, match="from 0 to 30"):
        service.search((150, 40), 31)


def test_stilts_finds_the_same(client, stilts, expected):
    arguments = [f"serviceurl={client.address}/scs?", "lon=150", "lat=40", "radius=0.7", "verb=3", "ofmt=csv"]
    done = subprocess.run([stilts, "cone", *arguments], capture_output=True, text=True, check=True)
    assert list(Table.read(done.stdout, format="ascii.csv")["name"]) == expected


@pytest.mark.parametrize("parameters", [CONE | {"VERB": 3, "MAXREC": 3}, CONE | {"RA": MARKUP}])
def test_votlint_passes_results_and_errors(client, stilts, parameters):
    document = client.text("/scs", **parameters)
    done = subprocess.run(
        [stilts, "votlint", "-"], input=document, capture_output=True, text=True, check=True
    )
    assert done.stdout == ""


def test_each_verbosity_has_the_required_columns_once(client):
    widths = []
    for parameters in ({"VERB": 1}, {"verb": 2}, {}, {"Verb": 3, "other": "ignored"}):
        found = table(client, ra=0, Dec=90, sr=0, **parameters)
        main = [(field.ucd, field.datatype) for field in found.fields if "main" in str(field.ucd).lower()]
        assert main == [("ID_MAIN", "char"), ("POS_EQ_RA_MAIN", "double"), ("POS_EQ_DEC_MAIN", "double")]
        assert len(found.array) == 0
        widths.append(len(found.fields))
    assert widths[0] < widths[1] == widths[2] < widths[3]


@pytest.mark.parametrize(
    "wrong", [{"RA": None}, {"RA": "10h"}, {"DEC": 91}, {"SR": -1}, {"SR": "nan"}, {"VERB": 4}, {"RA": "\0"}]
)
def test_an_error_is_an_info_that_names_the_parameter(client, wrong):
    reply = client.get("/scs", params=CONE | wrong)
    [info] = votable.parse(io.BytesIO(reply.content)).infos
    assert (info.name, info.value.split()[0]) == ("Error", *wrong)
    assert reply.headers["content-type"].startswith("text/xml")


def test_rows_are_cut_only_for_a_client_that_asked(client, expected, monkeypatch):
    monkeypatch.setattr(cone_search, "MAX_ROWS", 4)
    for unasked in ({}, {"MAXREC": 5}):
        assert "more than 4 sources" in client.text("/scs", **CONE, **unasked)
    assert list(table(client, **CONE, MAXREC=4).array["name"]) == expected[:4]
    assert "OVERFLOW" in client.text("/scs", **CONE, MAXREC=4)
    monkeypatch.setattr(cone_search, "MAX_ROWS", len(expected))
    assert "OVERFLOW" not in client.text("/scs", **CONE)
