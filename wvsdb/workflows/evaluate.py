"""Run the validation study of a stored model, and write its report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wvsdb.errors import InputError
from wvsdb.formats.export.placing import write_whole
from wvsdb.science.classification import Model
from wvsdb.science.learning import recipe
from wvsdb.science.learning.evaluation import FEW_STARS, Results, Trial, evaluate_trial
from wvsdb.science.learning.tuning import Progress
from wvsdb.science.lightcurve.curve import PreparedCurve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.store import models, samples
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.reading import read_curves
from wvsdb.store.samples import TRAIN, SampleStar
from wvsdb.workflows.labelled import as_labelled, held_out_stars, is_simulated, recorded_stars

_N_EXAMPLES = 9
_OPTIONAL_FIGURES = ("comparison", "tuning", "periods", "magnitudes", "examples", "mistakes")


def evaluate(
    conn: Connection,
    model: Model,
    *,
    draw: bool = True,
    ablate: Sequence[str] | None = None,
    efficiency: float | None = None,
    false_positive_rate: float | None = None,
    compare: bool = False,
    jobs: int = 1,
    progress: Progress | None = None,
) -> tuple[Results, dict[str, bytes]]:
    """The study's results and, if `draw`, the report's files by name. Nothing is stored."""
    training, test = recorded_stars(conn, model, TRAIN), held_out_stars(conn, model)
    if not test:
        raise InputError(
            f"No labelled star here can test {model.name}. Add labels of {', '.join(model.classes)} "
            "with `wvsdb labels import`, for stars that it was not trained on."
        )
    trial = Trial(model, as_labelled(conn, test))
    results = evaluate_trial(
        trial,
        [star.measurement for star in training],
        # Unasked, a model made elsewhere is not retrained: for the starter that is most of a release's time.
        ablate=() if ablate is None and not training else ablate,
        efficiency=efficiency,
        false_positive_rate=false_positive_rate,
        compare=compare,
        jobs=jobs,
        progress=progress,
    )
    results["simulated_test_stars"] = sum(map(is_simulated, test))
    results["notes"] = _notes(results, made_here=bool(training))
    if not draw:
        return results, {}
    from wvsdb.report.page import Examples, render  # matplotlib takes half a second to import

    curves = Examples(*(_curves(conn, test, places) for places in (_typical(trial), _mistakes(trial))))
    return results, render(results, trial, as_labelled(conn, training), curves)


def save_thresholds(
    conn: Connection, model: Model, efficiency: float | None, false_positive_rate: float | None
) -> Model:
    """Store the same forest with new thresholds, as a version of its own."""
    recipe.check_requirement(efficiency, false_positive_rate)
    if efficiency is None and false_positive_rate is None:
        raise InputError("--save stores thresholds, so it needs --efficiency or --false-positive-rate.")
    training = recorded_stars(conn, model, TRAIN)
    if not training:
        raise InputError(f"Thresholds are set on training stars, and {model.name} was not trained here.")
    revised = recipe.with_thresholds(
        model, [star.measurement for star in training], efficiency, false_positive_rate
    )
    with conn.transaction():
        models.save(conn, revised)
        samples.copy_samples(conn, model.name, revised.name)
    return revised


def _notes(results: Results, made_here: bool) -> list[str]:
    """What a reader must know before quoting the scores."""
    notes = []
    if results["model"]["simulated"]:
        notes.append("The model was trained on simulated stars.")
    if n_simulated := results["simulated_test_stars"]:
        notes.append(
            f"{n_simulated:,} of the test stars are simulated: the scores are not those of real stars."
        )
    if not made_here and not results["model"]["simulated"]:
        notes.append(
            "The model was trained elsewhere. Stars with exactly its training features are left out, but if it "
            "saw any of the others with different photometry, the scores are too high."
        )
    if n_foreign := results["catalogue"]["unknown"].get("untrained_survey"):
        systems = " or ".join(results["model"]["systems"])
        notes.append(f"{n_foreign:,} test stars are not of {systems}; the catalogue leaves them unknown.")
    if small := [code for code, row in results["per_class"].items() if row["few_stars"]]:
        notes.append(f"Under {FEW_STARS} test stars of {', '.join(small)}: those scores are rough.")
    return notes


def _typical(trial: Trial) -> list[int]:
    """Rightly classified stars of each class: of middling probability, and if there is room high and low."""
    n_classes = len(trial.model.classes)
    places = []
    for index in range(n_classes):
        right = np.flatnonzero((trial.truth == index) & (trial.predicted == index))
        ordered = right[np.argsort(trial.probabilities[right, index], kind="stable")]
        quantiles = (0.9, 0.5, 0.1) if 3 * n_classes <= _N_EXAMPLES else (0.5,)
        places += [int(ordered[int(share * len(ordered))]) for share in quantiles if len(ordered)]
    return places


def _mistakes(trial: Trial) -> list[int]:
    wrong = np.flatnonzero(trial.predicted != trial.truth)
    order = np.argsort(trial.probabilities[wrong, trial.truth[wrong]], kind="stable")
    return [int(place) for place in wrong[order[:_N_EXAMPLES]]]


def _curves(conn: Connection, test: Sequence[SampleStar], places: Sequence[int]) -> dict[int, PreparedCurve]:
    stored = read_curves(fetcher(conn), [test[place].source_id for place in places])
    return {place: prepare(stored[test[place].source_id].curve) for place in places}


def write_report(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "report.html").exists():  # figures of an earlier report must not pass for this one's
        for name in _OPTIONAL_FIGURES:
            for suffix in ("png", "pdf"):
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)
    for name, content in files.items():
        write_whole(folder / name, content)
