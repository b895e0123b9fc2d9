"""Every table, as the migrations must leave it. Views and functions are in `db/`."""

from wvsdb.store.tables import archives, labels, models, photometry, releases, results, review, schedules
from wvsdb.store.tables.base import SCHEMA, metadata

__all__ = [
    "SCHEMA",
    "archives",
    "labels",
    "metadata",
    "models",
    "photometry",
    "releases",
    "results",
    "review",
    "schedules",
]
