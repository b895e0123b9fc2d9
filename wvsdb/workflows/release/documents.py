"""The files that a release freezes beside its rows, since later labels and photometry would change them."""

import json
import logging
import math
import textwrap
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.classification import Model
from wvsdb.science.learning.metrics import Confusion, Reliability
from wvsdb.science.lightcurve.curve import WISE
from wvsdb.store import releases
from wvsdb.store.connection import Connection
from wvsdb.store.releases import Release
from wvsdb.workflows.evaluate import evaluate
from wvsdb.workflows.release.figures import summary_figures

log = logging.getLogger(__name__)

# Quotations: the sentences that each source asks a publication to carry.
_WISE_REQUESTS = {
    "AllWISE Explanatory Supplement, I.6.b": (
        "This publication makes use of data products from the Wide-field Infrared Survey Explorer, which is a "
        "joint project of the University of California, Los Angeles, and the Jet Propulsion Laboratory/California "
        "Institute of Technology, and NEOWISE, which is a project of the Jet Propulsion Laboratory/California "
        "Institute of Technology. WISE and NEOWISE are funded by the National Aeronautics and Space Administration."
    ),
    "NEOWISE Explanatory Supplement, I.6.b": (
        "This publication makes use of data products from the Near-Earth Object Wide-field Infrared Survey "
        "Explorer (NEOWISE), which is a joint project of the Jet Propulsion Laboratory/California Institute of "
        "Technology and the University of California, Los Angeles. NEOWISE is funded by the National Aeronautics "
        "and Space Administration."
    ),
    "IRSA, https://irsa.ipac.caltech.edu/ack.html": (
        "This research has made use of the NASA/IPAC Infrared Science Archive, which is funded by the National "
        "Aeronautics and Space Administration and operated by the California Institute of Technology."
    ),
}
_VIZIER_REQUEST = (
    "This research has made use of the VizieR catalogue access tool, CDS, Strasbourg, France "
    "(DOI 10.26093/cds/vizier)."
)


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
    return files | {"ACKNOWLEDGEMENTS.txt": _acknowledgements(conn, release).encode()}


def _acknowledgements(conn: Connection, release: Release) -> str:
    paragraphs = [f"Acknowledgements for {release.title}", *release.warnings]
    surveys = releases.surveys(conn, release.release_id)
    if WISE in surveys:
        paragraphs.append(
            "WISE photometry: cite Wright et al. 2010 (AJ 140, 1868) and Mainzer et al. 2011 (ApJ 731, 53) and "
            "2014 (ApJ 792, 30). Its providers ask for the sentences quoted here."
        )
        paragraphs += [f'{source}: "{sentence}"' for source, sentence in _WISE_REQUESTS.items()]
    if others := [survey for survey in surveys if survey != WISE]:
        paragraphs.append(f"Photometry of other surveys, whose own terms apply: {', '.join(others)}.")
    credits = releases.label_credits(conn, release)
    if credits:
        paragraphs.append("Labels shown in the release, or used to train and test its model, come from:")
        paragraphs += [f"{each.origin}: {each.credit or 'no reference was given'}." for each in credits]
    if any(each.downloaded for each in credits):
        paragraphs.append(f'CDS asks for this sentence: "{_VIZIER_REQUEST}"')
    paragraphs.append(
        f"The classes are model-labelled by wvsdb {release.wvsdb_version}, except where class_origin names a "
        "person. The method builds on Masci et al. 2014 (AJ 148, 21)."
    )
    return "\n\n".join(textwrap.fill(text, 80, break_on_hyphens=False) for text in paragraphs) + "\n"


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
