"""Rounds of active learning: pick stars, take a person's answers, retrain."""

import dataclasses
import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.classification import Model
from wvsdb.science.features import FEATURE_INDEX
from wvsdb.science.forest.trees import as_inputs
from wvsdb.science.learning.active import can_be_judged, pick_batch
from wvsdb.store import labelling, models, review
from wvsdb.store.connection import Connection, fetcher, scalar
from wvsdb.store.reading import read_measurements, read_model
from wvsdb.workflows.models import Comparison, compare

log = logging.getLogger(__name__)

MAX_BATCH = 1000
MAX_POOL = 1_000_000
MAX_CLUSTERED = 20_000
CLUSTER_COLUMNS = ("cluster", "stars", "period_days", "range_mag", "colour_mag", "typical_stars")


@dataclass(frozen=True, slots=True)
class Closed:
    statuses: Counter[str]
    model: Model | None
    comparison: Comparison | None


def start_round(conn: Connection, size: int = 50) -> int:
    """The id of the open round, which is picked now unless there is one already."""
    if not 1 <= size <= MAX_BATCH:
        raise InputError(f"A round has 1 to {MAX_BATCH:,} stars, not {size:,}.")
    with conn.transaction():
        review.lock_rounds(conn)
        if round_id := labelling.open_round(conn):
            return round_id
        model = read_model(fetcher(conn), review.last_model(conn))
        source_ids, inputs, is_anomalous = _read_pool(conn, model)
        seed = scalar(conn, "SELECT count(*) FROM wvsdb.review_rounds")
        newcomers = read_measurements(fetcher(conn), review.newcomers(conn, model.classes)).values()
        picks = pick_batch(
            model, inputs, is_anomalous, size, seed, model.inputs([n.measurement for n in newcomers])
        )
        return review.add_round(
            conn, model.name, len(inputs), [(int(source_ids[p.index]), p.reason) for p in picks]
        )


def _read_pool(conn: Connection, model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    columns, parts = [FEATURE_INDEX[name] for name in model.feature_names], []
    for part in review.read_pool(conn, MAX_POOL):
        clear = can_be_judged(part.values)
        parts.append(
            (part.source_ids[clear], as_inputs(part.values[clear][:, columns]), part.is_anomalous[clear])
        )
    if not any(len(part[0]) for part in parts):
        raise InputError(
            "No star is left to review: each is labelled, skipped, too noisy to judge or not yet measured. "
            "Load more, and run `wvsdb work --until-idle`."
        )
    source_ids, inputs, is_anomalous = map(np.concatenate, zip(*parts, strict=True))
    return source_ids, inputs, is_anomalous


def take_answers(conn: Connection, path: Path, author: str | None = None) -> Counter[str]:
    """Store a table's labels and skips, all or none. An answer that is in force already is not stored again."""
    from wvsdb.formats.review import read_answers

    author, counts = author or labelling.default_author(conn), Counter[str]()
    with conn.transaction():
        for answer in read_answers(path):
            try:
                source_id = answer.source_id or labelling.find_star(conn, answer.name or "")
                if answer.source_id and answer.name:
                    labelling.require_same_star(conn, source_id, answer.name)
                given = (answer.class_code, answer.period_days, answer.note)
                counts[labelling.answer(conn, source_id, *given, author)] += 1
            except InputError as error:
                raise InputError(
                    f"{path}, row {answer.row}: {error} Nothing of the file was stored."
                ) from error
    return counts


def close_round(
    conn: Connection, *, confident: float | None = None, most_confident: int = 100, jobs: int = 1
) -> Closed:
    """Retrain with the labels as they stand, and set the new model beside the current one. Nothing is promoted.

    With `confident`, up to `most_confident` stars a class that the current model gives that probability
    are first added as model-labelled.
    """
    from wvsdb.science.learning.recipe import Recipe
    from wvsdb.workflows.train import TooFewLabelsError, train

    if not (round_id := labelling.open_round(conn)):
        raise InputError("No round is open. `wvsdb review` opens one.")
    statuses = Counter(row[0] for row in conn.execute("SELECT status FROM wvsdb.review_queue"))
    if confident is not None:
        log.info(
            "Added %s model-labelled stars.", review.label_confident_stars(conn, confident, most_confident)
        )
    current = read_model(fetcher(conn))
    picker = read_model(fetcher(conn), review.last_model(conn))
    # The settings stay, so that the change on the test stars is the labels' doing.
    settings = picker.metadata.get("recipe")
    recipe = dataclasses.replace(Recipe(**settings), m_try=picker.m_try) if settings else Recipe()
    classes = list(dict.fromkeys([*picker.classes, *review.classes_from_people(conn)])) if settings else None
    try:
        model = train(conn, recipe, classes=classes, all_classes_needed=False, jobs=jobs).model
    except TooFewLabelsError as error:
        log.info("No model was trained. %s", error)
        review.close_round(conn, round_id, None)
        return Closed(statuses, None, None)
    review.close_round(conn, round_id, model.name)
    return Closed(
        statuses, model, None if model.name == models.current(conn) else compare(conn, current, model)
    )


def clusters_of_unknowns(conn: Connection) -> list[tuple[object, ...]]:
    """Rows of `CLUSTER_COLUMNS`: groups of alike, unlabelled stars that the model finds anomalous."""
    from wvsdb.science.learning.clusters import find_clusters

    parts = list(review.read_pool(conn, MAX_CLUSTERED, anomalous_only=True))
    if not parts:
        return []
    source_ids, values = (
        np.concatenate([p.source_ids for p in parts]),
        np.concatenate([p.values for p in parts]),
    )
    rows: list[tuple[object, ...]] = []
    for number, members in enumerate(find_clusters(values), 1):
        medians = {
            name: float(np.median(known)) if len(known := column[np.isfinite(column)]) else None
            for name in ("period_days", "range_mag", "colour_mag", "period_security")
            for column in [values[members, FEATURE_INDEX[name]]]
        }
        query = """SELECT array_agg(name ORDER BY array_position(%(ids)b::bigint[], source_id))
            FROM wvsdb.sources WHERE source_id = ANY (%(ids)b::bigint[])"""
        typical = scalar(conn, query, {"ids": source_ids[members[:5]].tolist()})
        period_days = medians["period_days"] if medians["period_security"] else None
        rows.append((number, len(members), period_days, medians["range_mag"], medians["colour_mag"], typical))
    return rows
