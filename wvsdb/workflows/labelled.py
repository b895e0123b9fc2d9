"""The labelled, measured stars on which models are trained and tested."""

import logging
import math
from collections.abc import Sequence

from wvsdb.errors import InputError
from wvsdb.science.classes import top_level
from wvsdb.science.classification import Model
from wvsdb.science.classification.decision import TOO_FEW_POINTS
from wvsdb.science.learning.evaluation import LabelledStar
from wvsdb.store import models, review, samples
from wvsdb.store.connection import Connection, fetcher, scalar
from wvsdb.store.reading import read_measurements
from wvsdb.store.samples import BOTH, TEST, SampleStar
from wvsdb.workflows.truth import ensure_truth

log = logging.getLogger(__name__)
_RUN_WORK = "Run `wvsdb work --until-idle` first."


def is_simulated(star: SampleStar | LabelledStar) -> bool:
    """`wvsdb simulate` names its stars so."""
    return star.name.startswith("SIM-")


def truth_stars(conn: Connection, *, paper: bool, classes: Sequence[str] | None = None) -> list[SampleStar]:
    """The usable stars of the truth list, in an order that does not depend on how they were loaded."""
    known = models.read_classes(conn)
    truth = ensure_truth(conn, paper=paper)
    for step in truth.steps:
        if step.n_removed:
            log.info("Truth list: %s: %s removed.", step.description, f"{step.n_removed:,}")
    labels = {row.label for row in truth.stars}
    wanted = {label for label in labels if classes is None or top_level(label, known) in classes}
    rows = [row for row in truth.stars if row.label in wanted]
    measured = read_measurements(fetcher(conn), [row.source_id for row in rows])
    unmeasured = [row.source_id for row in rows if row.source_id not in measured]
    if unmeasured and _are_queued(conn, unmeasured):
        raise InputError(f"{len(unmeasured):,} labelled stars have not been measured yet. {_RUN_WORK}")
    stars = [
        SampleStar(
            row.source_id,
            row.name,
            row.label,
            row.label_id,
            row.period_days,
            each.photometry_version,
            each.measurement,
            row.kind == "model",
        )
        for row in rows
        if (each := measured.get(row.source_id)) and TOO_FEW_POINTS not in each.measurement.flags
    ]
    if len(stars) < len(rows):
        log.info(
            "Left out %s labelled stars with too little photometry to measure.", f"{len(rows) - len(stars):,}"
        )
    return sorted(stars, key=lambda star: star.name)


def recorded_stars(conn: Connection, model: Model, side: str) -> list[SampleStar]:
    """The stars of one side with which the model was made here; none for a model made elsewhere."""
    stars = samples.load_sample(conn, model.name, side)
    if None in stars:
        raise InputError(f"This wvsdb has not measured all the stars of model {model.name}. {_RUN_WORK}")
    return [star for star in stars if star]


def held_out_stars(conn: Connection, model: Model) -> list[SampleStar]:
    """Stars of the model's classes that it was not trained on.

    They are its own test stars. For a model made elsewhere they are those of the truth list, less any
    whose features it was trained on.
    """
    if stars := recorded_stars(conn, model, TEST):
        sides = samples.read_sides(conn)
        return [star for star in stars if sides.get(star.source_id) != BOTH]
    # A round of review picks stars for being hard, which would bias a test.
    unfit = {star.source_id for star in recorded_stars(conn, model, samples.TRAIN)} | review.picked_ids(conn)
    stars = truth_stars(conn, paper=False, classes=model.classes)
    return unseen_by(
        model, [star for star in stars if star.source_id not in unfit and not star.model_labelled]
    )


def unseen_by(model: Model, stars: Sequence[SampleStar]) -> list[SampleStar]:
    rows = model.training_rows(model.inputs([star.measurement for star in stars]))
    return [star for star, row in zip(stars, rows, strict=True) if row < 0]


def as_labelled(conn: Connection, stars: Sequence[SampleStar]) -> list[LabelledStar]:
    known = models.read_classes(conn)
    class_of = {label: top_level(label, known) for label in {star.label for star in stars}}
    return [
        LabelledStar(star.name, star.measurement, class_of[star.label], star.period_days or math.nan)
        for star in stars
    ]


def _are_queued(conn: Connection, source_ids: Sequence[int]) -> bool:
    query = """SELECT EXISTS (SELECT FROM wvsdb.sweeps)
        OR EXISTS (SELECT FROM wvsdb.jobs WHERE NOT failed AND source_id = ANY (%b::bigint[]))"""
    return bool(scalar(conn, query, [list(source_ids)]))
