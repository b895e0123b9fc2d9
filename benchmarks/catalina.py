"""The Catalina southern variables as labelled stars, and the 8,273 that stand in for the paper's sample."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wvsdb.formats import read
from wvsdb.science.classes import BUILT_IN_CLASSES, VariableClass
from wvsdb.science.lightcurve.curve import LightCurve

DATA = Path(os.environ.get("WVSDB_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
LABELS = {
    "EA": "EA",
    "Ecl": "EW",
    "RRab": "RRAB",
    "RRc": "RRC",
    "RRd": "RRD",
    "Blazhko": "BLAZHKO",
    "Rotational": "ROT",
    "LPV": "LPV",
    "Cep-II": "CW",
    "ACEP": "ACEP",
    "delta_Sct": "DSCT",
}
CLASSES = (
    *BUILT_IN_CLASSES,
    VariableClass("BLAZHKO", "Modulated RR Lyrae star", parent="RR"),
    VariableClass("ACEP", "Anomalous Cepheid", parent="CEP"),
)
PAPER_COUNTS = {("EA",): 3598, ("EW",): 2939, ("RRAB", "RRC", "RRD", "BLAZHKO"): 1736}


@dataclass(frozen=True, slots=True)
class Catalina:
    curves: list[LightCurve]
    labels: np.ndarray
    period_days: np.ndarray  # the catalogue's


def read_catalina(data: Path = DATA) -> Catalina:
    """All 37,437 stars, in the order of their ids."""
    folder = data / "catalina_south"
    with (folder / "objects.csv").open(newline="") as stream:
        listed = {row["object_id"]: row for row in csv.DictReader(stream)}
    curves = sorted(
        read(folder / "photometry.parquet", folder / "objects.csv"), key=lambda each: each.object_id
    )
    rows = [listed[curve.object_id] for curve in curves]
    labels = np.array([LABELS[row["class"]] for row in rows])
    return Catalina(curves, labels, np.array([float(row["period_days"]) for row in rows]))


def paper_sample(labels: np.ndarray) -> np.ndarray:
    """Places of a seeded draw of stars in the paper's numbers."""
    rng = np.random.default_rng(2014)
    groups = [
        rng.choice(np.flatnonzero(np.isin(labels, codes)), count, replace=False)
        for codes, count in PAPER_COUNTS.items()
    ]
    return np.sort(np.concatenate(groups))
