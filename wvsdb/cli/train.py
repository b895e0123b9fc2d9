"""`wvsdb train` and `wvsdb evaluate`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from wvsdb.cli import options
from wvsdb.cli.models import ModelName
from wvsdb.cli.output import Format, print_rows, progress, tell

_SCORES = ("efficiency", "specificity", "precision", "f1")


class FeatureSet(StrEnum):
    EXTENDED = "extended"
    PAPER = "paper"


Efficiency = Annotated[
    float | None, typer.Option(help="Find each class's threshold that keeps this share of its stars.")
]
FalsePositiveRate = Annotated[
    float | None, typer.Option(help="Find each class's threshold that lets in this share of the others.")
]


def train(
    features: Annotated[
        FeatureSet, typer.Option(help="`paper` is the recipe of Masci et al. 2014.", case_sensitive=False)
    ] = FeatureSet.EXTENDED,
    classes: Annotated[
        str | None, typer.Option(help="Such as EA,EW,RR. Default: all that have enough labels.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The start of the model's name. Default: the feature set.")
    ] = None,
    trees: Annotated[int, typer.Option(help="Trees in the forest.")] = 700,
    m_try: Annotated[int | None, typer.Option(help="Features tried at each split. Default: tuned.")] = None,
    tuning_trees: Annotated[
        int | None, typer.Option(help="Trees while tuning. Default: 1000 for the paper's recipe, else 200.")
    ] = None,
    folds: Annotated[int, typer.Option(help="Folds of the cross-validation.")] = 10,
    balance: Annotated[
        float, typer.Option(help="The least prior of a class, as a part of an equal share: 0 to 1.")
    ] = 0.1,
    efficiency: Efficiency = None,
    false_positive_rate: FalsePositiveRate = None,
    seed: Annotated[int, typer.Option(help="The same seed and stars give the same model.")] = 0,
    jobs: options.Jobs = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Train a model on the labelled stars and store it. `wvsdb models promote` puts it to use."""
    from wvsdb.cores import available_cores
    from wvsdb.science.learning.evaluation import Trial, plain, scores
    from wvsdb.science.learning.recipe import Recipe
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.labelled import as_labelled
    from wvsdb.workflows.train import train

    recipe = Recipe(
        features.value, trees, m_try, tuning_trees, folds, balance, seed, efficiency, false_positive_rate
    )
    with open_database(url) as conn, progress("Tuning m_try") as show:
        trained = train(
            conn, recipe, classes=_words(classes), title=name, jobs=jobs or available_cores(), progress=show
        )
        model = trained.model
        trial = Trial(model, as_labelled(conn, trained.test))
    results = plain(scores(model.classes, trial.truth, trial.predicted))
    _print({"model_version": model.name, "m_try": model.m_try, **results}, output_format)
    if efficiency is not None and (
        missed := [code for code in model.classes if code not in model.thresholds]
    ):
        tell(f"No threshold gives {', '.join(missed)} an efficiency of {efficiency:g}, so none is set.")
    outcome = "Stored" if trained.is_new else "The same as the stored"
    tell(f"{outcome} model {model.name}, with m_try = {model.m_try}.")
    tell("Next: `wvsdb evaluate` for its report, and `wvsdb models promote` to use it.")


def evaluate(
    model: ModelName = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", file_okay=False, help="Folder for the report. Default: report-NAME."),
    ] = None,
    report: Annotated[bool, typer.Option(help="Write the page and its figures.")] = True,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also tune a neural network, nearest neighbours and an SVM.")
    ] = False,
    ablate: Annotated[
        str | None, typer.Option(help="Features to retrain without, such as phi21_rad,stetson_l.")
    ] = None,
    efficiency: Efficiency = None,
    false_positive_rate: FalsePositiveRate = None,
    save: Annotated[
        bool, typer.Option("--save", help="Store the model with those thresholds, as a new version.")
    ] = False,
    jobs: options.Jobs = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Score a model on its test stars, and write a report with figures."""
    from wvsdb.cores import available_cores
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.evaluate import evaluate, save_thresholds, write_report
    from wvsdb.workflows.models import load

    with open_database(url) as conn, progress("Evaluating") as show, conn.transaction():
        loaded = load(conn, model)
        if save:
            loaded = save_thresholds(conn, loaded, efficiency, false_positive_rate)
        folder = (output or Path(f"report-{loaded.name}")) if report else None
        results, files = evaluate(
            conn,
            loaded,
            draw=report,
            ablate=_words(ablate),
            efficiency=efficiency,
            false_positive_rate=false_positive_rate,
            compare=compare,
            jobs=jobs or available_cores(),
            progress=show,
        )
    if folder:
        write_report(folder, files)
    _print({"model_version": loaded.name, **results}, output_format)
    if save:
        tell(f"Stored the thresholds as {loaded.name}. To use it: wvsdb models promote {loaded.name}")
    for note in results["notes"]:
        tell(note)
    tell(
        f"Wrote the report on {loaded.name} to {folder / 'report.html'}"
        if folder
        else f"Scored {loaded.name}."
    )


def _words(text: str | None) -> list[str] | None:
    return None if text is None else text.replace(",", " ").split()


def _print(results: dict[str, Any], output_format: Format) -> None:
    """Everything as JSON, or the scores of each class as rows."""
    if output_format is Format.JSON:
        print(json.dumps(results, indent=1))
        return
    rows = [
        [
            code,
            row["n_stars"],
            row["efficiency"],
            *row["efficiency_interval"],
            *(row[name] for name in _SCORES[1:]),
        ]
        for code, row in results["per_class"].items()
    ]
    rows.append(
        [
            "all",
            results["n_stars"],
            results["accuracy"],
            *results["accuracy_interval"],
            None,
            None,
            results["macro_f1"],
        ]
    )
    if output_format is Format.TABLE:
        rows = [[f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    print_rows(("class", "test_stars", _SCORES[0], "low_95", "high_95", *_SCORES[1:]), rows, output_format)
