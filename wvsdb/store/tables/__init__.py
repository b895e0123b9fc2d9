"""Every table, as the migrations must leave it. Views and functions are in `db/`."""

from wvsdb.store.tables import labels, models, photometry, releases, results, schedules
from wvsdb.store.tables.base import SCHEMA, metadata

__all__ = ["SCHEMA", "labels", "metadata", "models", "photometry", "releases", "results", "schedules"]
