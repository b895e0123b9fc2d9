import json

import pytest

from wvsdb.report import page
from wvsdb.workflows.release import documents


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    """They take seconds a release. The releases that `test_export.py` shares are made before this applies."""
    monkeypatch.setattr(page, "render", lambda results, *_: {"report.html": json.dumps(results).encode()})
    monkeypatch.setattr(documents, "summary_figures", lambda conn, release: {})
