"""Compare, export and import stored models."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wvsdb.errors import InputError, ModelError
from wvsdb.formats.export.placing import write_whole
from wvsdb.science.classes import UNKNOWN
from wvsdb.science.classification import Model, decide
from wvsdb.science.classification.container import MAX_FILE_BYTES
from wvsdb.store import models
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.reading import read_model
from wvsdb.store.review import classes_in_use_beyond

COMPARISON_COLUMNS = ("class", "test_stars", "right_current", "right_new", "unknown_current", "unknown_new")


@dataclass(frozen=True, slots=True)
class Comparison:
    rows: list[tuple[object, ...]]  # `COMPARISON_COLUMNS`: each class, then "all"
    notes: list[str]
    harm: str | None  # the note that says why the catalogue would be the worse for the new model


def load(conn: Connection, reference: str | None) -> Model:
    """A stored model, by its name, the start of its name or `current`; by default the newest."""
    return read_model(fetcher(conn), models.find(conn, reference))


def compare(conn: Connection, current: Model, new: Model) -> Comparison:
    """What the catalogue would show under each model, for the same stars, which neither was trained on."""
    from wvsdb.science.learning.metrics import paired_p_value
    from wvsdb.store.samples import TRAIN
    from wvsdb.workflows.labelled import as_labelled, held_out_stars, is_simulated, recorded_stars, unseen_by

    forgotten = _forgotten_classes(conn, new)
    notes = list(filter(None, [forgotten, _forgotten_systems(current, new)]))
    trained_on = {star.source_id for star in recorded_stars(conn, current, TRAIN)}
    held_out = [star for star in held_out_stars(conn, new) if star.source_id not in trained_on]
    stars = as_labelled(conn, unseen_by(current, held_out))
    if not stars:
        return Comparison([], ["No labelled star here can test both models.", *notes], forgotten)
    if any(map(is_simulated, stars)):
        notes.append("These test stars include simulated ones.")
    truth = np.array([star.class_code for star in stars])
    measurements = [star.measurement for star in stars]
    given = np.array([[each.class_code for each in decide(model, measurements)] for model in (current, new)])
    is_right = given == truth
    groups = {code: truth == code for code in new.classes if code in truth} | {
        "all": np.full(len(truth), True)
    }
    outcomes = np.vstack([is_right, given == UNKNOWN])
    rows = [
        (name, int(members.sum()), *outcomes[:, members].mean(axis=1).round(4).tolist())
        for name, members in groups.items()
    ]
    p_value = paired_p_value(is_right[0], is_right[1])
    # Whether it is worse is a one-sided question.
    is_worse = bool(p_value / 2 < 0.05 and is_right[1].sum() < is_right[0].sum())
    if is_worse:
        verdict = "The new model gets fewer stars right (one-sided McNemar's test, p < 0.05)."
    elif p_value < 0.05:
        verdict = "The new model gets more stars right (McNemar's test, p < 0.05)."
    else:
        verdict = f"The difference in stars right could be chance (McNemar's test, p = {p_value:.2f})."
    return Comparison(rows, [verdict, *notes], forgotten or (verdict if is_worse else None))


def refuse_if_harmful(model: Model, comparison: Comparison) -> None:
    if comparison.harm:
        raise InputError(
            f"{model.name} was not promoted. {comparison.harm} Train on more labels or, to use it all the same, "
            f"run `wvsdb models promote {model.name}`."
        )


def _forgotten_classes(conn: Connection, new: Model) -> str | None:
    """The test stars are of the new model's classes only, so they cannot show this loss."""
    if not (lost := classes_in_use_beyond(conn, new.classes)):
        return None
    return (
        f"It has not learnt {', '.join(lost)}, so the {sum(lost.values()):,} stars that are so classified "
        "would become unknown or get another class."
    )


def _forgotten_systems(current: Model, new: Model) -> str | None:
    if not (systems := [system for system in current.systems if system not in new.systems]):
        return None
    return f"The new model saw no stars with only {' or '.join(systems)}: such stars become unknown."


def export_model(model: Model, path: Path | None, *, overwrite: bool = False) -> Path:
    """Write the model's file to `path`, or under the model's name in that folder or the current one."""
    path = path or Path()
    path = path / f"{model.name}.model" if path.is_dir() else path
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    write_whole(path, model.to_bytes())
    return path


def import_model(conn: Connection, path: Path) -> tuple[Model, bool]:
    """Store the model in a file, with any classes of its own. Also gives False if it was there already."""
    model = read_model_file(path)
    with conn.transaction():
        models.add_classes(conn, model)
        return model, models.save(conn, model)


def read_model_file(path: Path) -> Model:
    """The model in a file, checked to be whole and to fit this wvsdb's features."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        model = Model.from_bytes(data)
        model.inputs([])
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    return model
