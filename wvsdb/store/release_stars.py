"""Reading single stars of a release, to compute them again."""

from collections.abc import Sequence

from psycopg.rows import dict_row

from wvsdb.columns import Row
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.reading import read_curves
from wvsdb.store.releases import Release


def stars_at(conn: Connection, release: Release, places: Sequence[int]) -> list[Row]:
    """The stars at these places in the release, from 0, with their `training_row` in its model as it then was."""
    query = """SELECT s.*, CASE WHEN s.sample = 'train' THEN (
            SELECT max(training_row) FROM wvsdb.model_samples
            WHERE model_version = s.model_version AND source_id = ANY (s.source_id || ARRAY(
                SELECT source_id FROM wvsdb.release_omissions WHERE release_id = %(id)s AND merged_into = s.source_id))
        ) ELSE -1 END AS training_row
        FROM wvsdb.release_stars AS s
        WHERE release_id = %(id)s AND source_id = ANY (ARRAY(
            SELECT source_id FROM (
                SELECT source_id, row_number() OVER (ORDER BY source_id) - 1 AS place
                FROM wvsdb.release_stars WHERE release_id = %(id)s
            ) AS numbered WHERE place = ANY (%(places)s::bigint[])))
        ORDER BY source_id"""
    arguments = {"id": release.release_id, "places": list(places)}
    return conn.cursor(row_factory=dict_row).execute(query, arguments, binary=True).fetchall()


def frozen_features(conn: Connection, release: Release, source_ids: Sequence[int]) -> dict[int, Row]:
    query = "SELECT * FROM wvsdb.release_features WHERE release = %s AND source_id = ANY (%s)"
    rows = conn.cursor(row_factory=dict_row).execute(query, [release.release, list(source_ids)], binary=True)
    return {row["source_id"]: row for row in rows}


def frozen_curves(conn: Connection, release: Release, source_ids: Sequence[int]) -> dict[int, LightCurve]:
    """The stars' photometry and positions as they were when they got the release's classes."""
    states = f"""(SELECT DISTINCT s.source_id, s.photometry_version, s.name, v.ra, v."dec", 0 AS position_origin
        FROM wvsdb.release_stars AS s JOIN wvsdb.photometry_versions AS v USING (source_id, photometry_version)
        WHERE release_id = {release.release_id})"""
    return {key: stored.curve for key, stored in read_curves(fetcher(conn), source_ids, states).items()}
