"""The real WISE stars, prepared as the pipeline prepares them."""

import csv
from dataclasses import dataclass
from pathlib import Path

from benchmarks.catalina import DATA
from wvsdb.formats import read
from wvsdb.science.lightcurve.curve import PreparedCurve
from wvsdb.science.lightcurve.prepare import prepare

STEADY_CLASSES = ("EA", "EB", "E", "RR", "Cepheid", "Type II Cep")


@dataclass(frozen=True, slots=True)
class WiseStar:
    name: str
    label: str
    period_days: float  # as listed; NaN if there is none
    period_checked: bool  # a plain periodogram finds it, its half or its double
    curve: PreparedCurve

    @property
    def is_steady(self) -> bool:
        """An eclipsing, RR Lyrae or Cepheid star with a listed period."""
        return self.label in STEADY_CLASSES and self.period_days > 0


def read_wise(data: Path = DATA) -> list[WiseStar]:
    folder = data / "wise"
    with (folder / "objects.csv").open(newline="") as stream:
        listed = {row["object_id"]: row for row in csv.DictReader(stream)}
    pairs = (
        (listed[curve.object_id], curve)
        for curve in read(folder / "photometry.parquet", folder / "objects.csv")
    )
    return [
        WiseStar(
            row["name"],
            row["class"],
            float(row["period_days"] or "nan"),
            row["period_checked"] == "yes",
            prepare(curve),
        )
        for row, curve in pairs
    ]
