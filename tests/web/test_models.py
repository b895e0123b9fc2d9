import html
import io
import re

import pandas as pd

from tests.web.serving import MARKUP, served
from wvsdb.store.connection import scalar
from wvsdb.workflows.labels import import_labels
from wvsdb.workflows.release.create import create_release


def links(page, start):
    return [html.unescape(link) for link in re.findall(rf'href="({start}[^"]*)"', page)]


def test_a_report_needs_labels_and_follows_them(classified, classified_url, simulated_field):
    with served(classified_url) as client:
        page = client.text("/models")
        assert "trained on simulated stars" in page
        [report] = links(page, "/models/report")
        assert "No labelled star here can test" in client.get(report).text
        import_labels(classified, simulated_field.truth)
        reply = client.get(report)
        assert f"Validation of {scalar(classified, 'TABLE wvsdb.current_model')}" in reply.text
        assert "sandbox" in reply.headers["content-security-policy"]
        with client.site.reports:  # as while another report is being made
            assert client.text(report) == reply.text
            classified.execute("INSERT INTO wvsdb.labels (source_id, class) VALUES (1, 'RR')")
            assert client.get(report).status_code == 503


def test_a_release_gives_its_frozen_rows_and_documents(classified, classified_url):
    release = create_release(classified, "DR1+", note=MARKUP)
    classified.execute(
        "INSERT INTO wvsdb.labels (source_id, class) SELECT source_id, 'CST' FROM wvsdb.sources"
    )
    with served(classified_url) as client:
        page = client.text("/releases")
        assert "simulated model" in page
        assert MARKUP in html.unescape(page)
        assert "<img" not in page
        stars = pd.read_csv(io.StringIO(client.text(*links(page, "/releases/download/csv"))))
        assert stars["class"].value_counts().to_dict() == release.classes
        assert any("Masci" in client.text(link) for link in links(page, "/releases/file"))
        assert client.get("/releases/file", params={"name": "DR1+", "path": "absent.txt"}).status_code == 404
