import os
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support import load, save, wise_rows
from tests.web.serving import CHROMIUM, MARKUP, chromium, served
from wvsdb.store.connection import connect
from wvsdb.workflows.labels import import_labels
from wvsdb.workflows.worker import run_worker


def require(program, found):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


@pytest.fixture(scope="session")
def stilts():
    return require("STILTS", shutil.which("stilts"))


@pytest.fixture(scope="module")
def browser():
    require("Chromium", CHROMIUM)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def varied_url(clone_database, _classified_template, simulated_field, tmp_path_factory):
    """The simulated field with its labels, and stars that are awkward in each way. Tests only read it."""
    folder = tmp_path_factory.mktemp("awkward")
    with clone_database(_classified_template) as url:
        with connect(url) as conn:
            import_labels(conn, simulated_field.truth)
            load(conn, save(folder / "nowhere.csv", wise_rows(ra=None)))
            nights = np.random.default_rng(0).uniform(54000, 55000, 120)
            ground = pd.DataFrame(
                {"mjd": nights, "mag": 15 + 0.3 * np.sin(11 * nights), "magerr": 0.03, "ra": 9, "dec": 20}
            )
            load(conn, save(folder / "ground.csv", ground.assign(object_id="from the ground")))
            stars = [
                wise_rows(10, 20, frames=range(3), object_id="three points"),
                wise_rows(11, 20, frames=range(1), object_id="one point"),
                wise_rows(12, 20, object_id="all cut").assign(qual_frame=0),
                wise_rows(13, 20, object_id="flat").assign(w1mpro=12.0),
                wise_rows(359.9999, -0.0001, object_id=MARKUP),
            ]
            load(conn, save(folder / "awkward.csv", *stars))
            run_worker(conn, until_idle=True)
            load(conn, save(folder / "late.csv", wise_rows(14, 20, object_id="late")))
            conn.execute("INSERT INTO wvsdb.sources (name, ra, dec) VALUES ('no photometry', 15, 20)")
            conn.execute("INSERT INTO wvsdb.classes (code, description) VALUES (%s, %s)", [MARKUP, MARKUP])
            conn.execute(
                """INSERT INTO wvsdb.labels (source_id, class, period_days, note)
                SELECT source_id, %(text)s, 1.5, %(text)s FROM wvsdb.lookup(%(text)s)""",
                {"text": MARKUP},
            )
        yield url


@pytest.fixture
def varied(varied_url):
    with connect(varied_url) as conn:
        yield conn


@pytest.fixture(scope="module")
def client(varied_url):
    with served(varied_url) as client:
        yield client
