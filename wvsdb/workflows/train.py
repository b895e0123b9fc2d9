"""Train a model on the truth list, and store it with its stars."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from wvsdb.errors import InputError
from wvsdb.science.classes import VariableClass, top_level
from wvsdb.science.classification import Model
from wvsdb.science.learning.recipe import Recipe, follow_recipe
from wvsdb.science.learning.split import choose_test_stars
from wvsdb.science.learning.training import MIN_CLASS_STARS
from wvsdb.science.learning.tuning import Progress
from wvsdb.store import models, samples
from wvsdb.store.connection import Connection
from wvsdb.store.samples import BOTH, TEST, TRAIN, SampleStar
from wvsdb.workflows.labelled import is_simulated, truth_stars

log = logging.getLogger(__name__)


class TooFewLabelsError(InputError):
    """No two classes, or not each class asked for, have enough labelled stars."""


@dataclass(frozen=True, slots=True)
class Trained:
    model: Model
    test: list[SampleStar]
    is_new: bool  # False if the same inputs had made this model before


def train(
    conn: Connection,
    recipe: Recipe,
    *,
    classes: Sequence[str] | None = None,
    all_classes_needed: bool = True,
    title: str | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Trained:
    """Train on `classes`, or on every class that has enough stars. The model is stored, but not promoted."""
    title = recipe.features if title is None else title
    recipe.check(title)
    known = models.read_classes(conn)
    wanted = None if classes is None else _checked_classes(classes, known)
    stars = truth_stars(conn, paper=recipe.is_paper, classes=wanted)
    training, test = _split(
        conn, stars, known, wanted, all_classes_needed and wanted is not None, recipe.seed
    )
    log.info("Training on %s stars, and keeping %s for the test.", f"{len(training):,}", f"{len(test):,}")

    simulated = any(map(is_simulated, training))
    model = follow_recipe(
        [star.measurement for star in training],
        # The paper's forest votes for classes alone.
        [top_level(star.label, known) if recipe.is_paper else star.label for star in training],
        recipe,
        title=f"{title[:38]}-simulated" if simulated and "simulated" not in title else title,
        known_classes=known,
        simulated=simulated,
        metadata={"training_set": _fingerprint(training), "test_set": _fingerprint(test)},
        jobs=jobs,
        progress=progress,
    )
    with conn.transaction():
        is_new = models.save(conn, model)
        samples.save_samples(conn, model.name, training, test)
    return Trained(model, test, is_new)


def _checked_classes(asked: Sequence[str], known: Sequence[VariableClass]) -> list[str]:
    codes = {entry.code.upper(): entry.code for entry in known} | {entry.code: entry.code for entry in known}
    checked = []
    for text in asked:
        if (code := codes.get(text) or codes.get(text.upper())) is None:
            choices = ", ".join(entry.code for entry in known if entry.parent is None)
            raise InputError(f"There is no class {text!r}. Choose from {choices}.")
        if (parent := top_level(code, known)) != code:
            raise InputError(
                f"{code} is a subclass. Name its class, {parent}; its subclasses are learnt with it."
            )
        checked.append(code)
    if len(set(checked)) < 2:
        raise InputError("A model needs at least two classes, such as --classes EA,EW,RR.")
    return list(dict.fromkeys(checked))


def _split(
    conn: Connection,
    stars: Sequence[SampleStar],
    known: Sequence[VariableClass],
    wanted: Sequence[str] | None,
    all_needed: bool,
    seed: int,
) -> tuple[list[SampleStar], list[SampleStar]]:
    """The training and test stars. Those with no side yet get one for good, unless training cannot go on."""
    with conn.transaction():
        conn.execute("LOCK TABLE wvsdb.splits IN EXCLUSIVE MODE")
        sides = samples.read_sides(conn)
        if n_torn := sum(sides.get(star.source_id) == BOTH for star in stars):
            log.info("Left out %s stars that were merged from a training star and a test star.", n_torn)
        allowed = {False: (None, TRAIN, TEST), True: (None, TRAIN)}
        stars = [star for star in stars if sides.get(star.source_id) in allowed[star.model_labelled]]
        settled = [
            sides.get(star.source_id) == TEST if star.source_id in sides or star.model_labelled else None
            for star in stars
        ]
        is_test = choose_test_stars(
            [star.name for star in stars], [star.label for star in stars], settled, seed
        )
        class_of = {label: top_level(label, known) for label in {star.label for star in stars}}
        counts = Counter(class_of[star.label] for star, held in zip(stars, is_test, strict=True) if not held)
        kept = _classes_with_enough(
            {code: counts[code] for code in wanted or sorted(set(class_of.values()))}, all_needed
        )
        placed = [
            (star, TEST if held else TRAIN)
            for star, held in zip(stars, is_test, strict=True)
            if class_of[star.label] in kept
        ]
        samples.add_sides(
            conn, {star.source_id: side for star, side in placed if star.source_id not in sides}
        )
    return [star for star, side in placed if side == TRAIN], [star for star, side in placed if side == TEST]


def _classes_with_enough(counts: dict[str, int], all_needed: bool) -> set[str]:
    def listed(codes: Sequence[str]) -> str:
        return ", ".join(f"{code} {counts[code]:,}" for code in codes) or "none"

    small = [code for code, count in counts.items() if count < MIN_CLASS_STARS]
    if len(counts) - len(small) < 2 or (small and all_needed):
        raise TooFewLabelsError(
            f"Too few labelled stars. Training needs {'each class' if all_needed else 'two classes'} to have "
            f"{MIN_CLASS_STARS} after a fifth is kept for the test, and has: {listed(list(counts))}. "
            "Add labels with `wvsdb labels import`; `wvsdb labels truth` shows why others were dropped."
        )
    if small:
        log.info("Left out classes with under %s training stars: %s.", MIN_CLASS_STARS, listed(small))
    return counts.keys() - small


def _fingerprint(stars: Sequence[SampleStar]) -> dict[str, object]:
    """Part of the model's content, so that models of different stars never share a name."""
    text = "\n".join(f"{star.name}\t{star.label}" for star in stars)
    return {"stars": len(stars), "sha256": hashlib.sha256(text.encode()).hexdigest()}
