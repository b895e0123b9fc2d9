"""Steps that the tests of releases share."""

import dataclasses

from tests.support import load, rows, save, wise_rows
from wvsdb.starter import starter_model
from wvsdb.store import models
from wvsdb.workflows.worker import run_worker


def classified_star(conn, path, **options):
    load(conn, save(path, wise_rows(**options)))
    run_worker(conn, until_idle=True)


def promote_variant(conn, **changes):
    """Make the starter model, with some fields changed, the current one."""
    model = dataclasses.replace(starter_model(), **changes)
    models.save(conn, model)
    models.promote(conn, model.name)


def frozen_state(conn, name):
    """All that SQL shows of a release."""
    return [
        rows(conn, f"SELECT v::text FROM wvsdb.release_{view} AS v WHERE release = %s ORDER BY 1", [name])
        for view in ("list", "catalog", "features", "epochs")
    ]
