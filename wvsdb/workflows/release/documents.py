"""The files that a release freezes beside its rows, since later labels and photometry would change them."""

import json
import logging
import math
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.classification import Model
from wvsdb.science.learning.metrics import Confusion, Reliability
from wvsdb.store.connection import Connection
from wvsdb.store.releases import Release
from wvsdb.workflows.evaluate import evaluate
from wvsdb.workflows.release.acknowledgements import acknowledgements
from wvsdb.workflows.release.figures import summary_figures

log = logging.getLogger(__name__)


def frozen_documents(conn: Connection, release: Release, model: Model) -> dict[str, bytes]:
    """Files for every export of the release, by path."""
    scores = _out_of_bag_scores(release, model)
    try:
        _, report = evaluate(conn, model)
    except InputError as error:
        log.info("The release's validation has only out-of-bag scores. %s", error)
        report, scores["why_no_test_report"] = {}, str(error)
    report["out_of_bag.json"] = (json.dumps(scores, indent=1) + "\n").encode()
    files = {f"validation/{name}": content for name, content in report.items()}
    files |= {f"figures/{name}": content for name, content in summary_figures(conn, release).items()}
    return files | {"ACKNOWLEDGEMENTS.txt": acknowledgements(conn, release).encode()}


def _out_of_bag_scores(release: Release, model: Model) -> dict[str, Any]:
    """What the model file alone can tell, so that an imported model or the starter has scores too."""
    voted = model.out_of_bag_votes.any(axis=1)
    probabilities = model.add_up(model.label_probabilities(model.out_of_bag_votes[voted]))
    truth = np.array(model.label_classes)[model.targets[voted]]
    confusion = Confusion.of(truth, probabilities.argmax(axis=1), len(model.classes))
    return {
        "model_version": model.name,
        "warnings": release.warnings,
        "method": "Each training star is classified by the trees grown without it, before any threshold. "
        "The calibration was fitted to these same votes.",
        "stars_are_simulated": model.simulated,
        "n_stars": len(truth),
        "accuracy": _rounded(confusion.accuracy),
        "expected_calibration_error": _rounded(
            Reliability.of(truth, probabilities).expected_calibration_error
        ),
        "per_class": {
            code: {
                "n_stars": int(confusion.n_true[index]),
                "efficiency": _rounded(confusion.efficiency[index]),
                "precision": _rounded(confusion.precision[index]),
                "classified_as": dict(zip(model.classes, confusion.counts[index, :-1].tolist(), strict=True)),
            }
            for index, code in enumerate(model.classes)
        },
        "training": model.metadata,
    }


def _rounded(score: float) -> float | None:
    return None if math.isnan(score) else round(float(score), 4)
