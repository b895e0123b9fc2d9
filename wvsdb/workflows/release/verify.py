"""Check an export against its manifest, and a release against its own photometry and model."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wvsdb.columns import CATALOG, Row
from wvsdb.errors import InputError, ModelError
from wvsdb.formats.export import SUFFIXES
from wvsdb.formats.export.mrt import open_mrt
from wvsdb.formats.table import Table, open_table
from wvsdb.science.classification import Model, decide
from wvsdb.science.features import FEATURE_VERSION, FEATURES, Measurement
from wvsdb.store import release_stars, releases
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.files import checksum
from wvsdb.store.reading import read_model
from wvsdb.store.releases import Release
from wvsdb.workflows.analysis import catalog_row, feature_row, measure_curve, or_none
from wvsdb.workflows.release import manifest

# Another processor may round the last bits of the search's single-precision sums differently. That moves a fitted
# value a little, and a feature that lies on a split can then change a few of the trees' votes.
FEATURE_TOLERANCE = 1e-3  # of a value's size, or of 1 if that is larger
VOTE_TOLERANCE = 0.02  # in probabilities and the anomaly score
PERIOD_TOLERANCE = 1e-6  # of the period; or 0.1 of its uncertainty, if that is larger
EPOCH_TOLERANCE_DAYS = 1e-3
_UNSURE_PERIOD_ERROR = 1e-3

_FROM_A_PERSONS_CLASS = ("class", "subclass", "probability", "class_origin")
_FROM_A_PERSONS_PERIOD = (
    *("period_days", "period_err_days", "period_verdict", "period_origin"),
    *("rival_period_days", "rival_kind", "second_period_days", "epoch_bjd"),
)
_NOT_COMPUTED = ("source_id", "name", "ra", "dec", "label", "label_origin", "sample", "probabilities")
_NUMBERS = tuple(each.name for each in CATALOG if each.kind is float)
_READABLE_FORMATS = ("parquet", "fits", "csv", "ecsv", "votable")  # quickest first
_STARS_AT_ONCE = 64


@dataclass
class Check:
    subject: str
    n_checked: int = 0
    problems: list[str] = field(default_factory=list)
    not_run: str | None = None  # why

    @property
    def outcome(self) -> str:
        return "failed" if self.problems else "not run" if self.not_run else "passed"


def verify_files(folder: Path) -> Check:
    """That the folder has the manifest's files, unchanged, and no others."""
    listed, present = manifest.read_manifest(folder)["files"], manifest.files_in(folder)
    check = Check("files against the manifest", len(listed))
    for name in sorted(listed | present):
        if name not in listed:
            check.problems.append(f"{name} is not in the manifest.")
        elif name not in present or not present[name].is_file():
            check.problems.append(f"{name} is missing.")
        elif (present[name].stat().st_size, checksum(present[name])) != (
            listed[name]["bytes"],
            listed[name]["sha256"],
        ):
            check.problems.append(f"{name} differs from its checksum.")
    return check


def verify_release(
    conn: Connection, name: str, n_stars: int, seed: int = 0, folder: Path | None = None
) -> list[Check]:
    """Recompute a seeded sample of the release's stars. With `folder`, also hold that export to the database."""
    release = releases.read_release(conn, name)
    places = random.Random(seed).sample(range(release.n_stars), min(n_stars, release.n_stars))
    stars = release_stars.stars_at(conn, release, places)
    checks = [_compare_export(folder, release, stars)] if folder else []
    return [*checks, *_recompute(conn, release, stars)]


def _compare_export(folder: Path, release: Release, stars: Sequence[Row]) -> Check:
    """A file that was edited along with its checksum passes `verify_files`, but not this."""
    check = Check("export against the database")
    written = manifest.read_manifest(folder)
    check.problems = [
        f"The manifest's {key} is {written.get(key)!r}, and the database's {value!r}."
        for key, value in manifest.describe(release).items()
        if written.get(key) != value
    ]
    try:
        exported = dict(_exported_rows(folder, [star["source_id"] for star in stars]))
    except (InputError, OSError, pa.ArrowException) as error:
        check.problems.append(str(error))
        return check
    for star in stars:
        if star["source_id"] in exported:
            check.n_checked += 1
            check.problems += [
                f"{star['name']}: {column} is {value!r} in the export, and {star[column]!r} in the database."
                for column, value in exported[star["source_id"]].items()
                if value != star[column]
            ]
        elif star["ra"] is not None or any(folder.glob("catalog.*")):  # HATS holds only stars with a position
            check.problems.append(f"{star['name']} is not in the export.")
    return check


def _exported_rows(folder: Path, source_ids: Sequence[int]) -> Iterator[tuple[int, Row]]:
    """These stars' class and numbers, from the format that is quickest to read."""
    wanted = ("source_id", "class", *_NUMBERS)
    if paths := [
        path for each in _READABLE_FORMATS if (path := folder / f"catalog{SUFFIXES[each]}").is_file()
    ]:
        tables: Iterable[Table] = [open_table(paths[0])]
    elif (folder / "catalog.mrt").is_file():
        tables = [open_mrt(folder / "catalog.mrt")]
    else:
        tables = map(open_table, sorted(folder.glob("catalog_hats/catalog/dataset/*/*/*.parquet")))
    for table in tables:
        columns = {column.name: column for column in table.columns}
        if lacking := [name for name in wanted if name not in columns]:
            raise table.error(f"it has no column {lacking[0]}.")
        for chunk in table.chunks(columns[name] for name in wanted):
            ids, classes = chunk.text(columns["source_id"]).cast(pa.int64()), chunk.text(columns["class"])
            numbers = {name: chunk.numbers(columns[name]) for name in _NUMBERS}
            for place in np.flatnonzero(np.isin(ids, source_ids)).tolist():
                row: Row = {name: or_none(float(values[place])) for name, values in numbers.items()}
                yield ids[place].as_py(), row | {"class": classes[place].as_py()}


def _recompute(conn: Connection, release: Release, stars: Sequence[Row]) -> list[Check]:
    measured, decided = Check("features from the photometry"), Check("classes and periods from the model")
    if release.feature_version != FEATURE_VERSION:
        measured.not_run = (
            f"The release has features of version {release.feature_version}, and this wvsdb measures version "
            f"{FEATURE_VERSION}; wvsdb {release.wvsdb_version} can recompute them. The model got the stored ones."
        )
    try:
        model = read_model(fetcher(conn), release.model_version)
        model.columns  # noqa: B018
    except ModelError as error:
        decided.not_run = str(error)
    for start in range(0, len(stars), _STARS_AT_ONCE):
        batch = stars[start : start + _STARS_AT_ONCE]
        source_ids = [star["source_id"] for star in batch]
        curves = release_stars.frozen_curves(conn, release, source_ids)
        stored = release_stars.frozen_features(conn, release, source_ids)
        for star in batch:
            source_id = star["source_id"]
            if source_id not in stored:
                measured.problems.append(f"{star['name']}: its features are gone.")
                continue
            measurement = _as_measurement(stored[source_id])
            if not measured.not_run:
                measurement = measure_curve(curves[source_id])
                measured.n_checked += 1
                measured.problems += _differences(star["name"], stored[source_id], feature_row(measurement))
            if not decided.not_run:
                decided.n_checked += 1
                decided.problems += _differences(star["name"], *_decided(model, star, measurement))
    return [measured, decided]


def _as_measurement(row: Row) -> Measurement:
    values = np.array([row[feature.name] for feature in FEATURES], np.float64)
    return Measurement(values, tuple(row["flags"]), row["system"], row["period_verdict"], row["rival_kind"])


def _decided(model: Model, star: Row, measurement: Measurement) -> tuple[Row, Row]:
    """The star's frozen row and the model's answer now, without what a person set."""
    [decision] = decide(model, [measurement], training_rows=[star["training_row"]])
    left_out = [*_NOT_COMPUTED]
    if star["class_origin"] != "model":
        left_out += _FROM_A_PERSONS_CLASS
    if star["period_origin"] not in (None, "model") or (
        star["class_origin"] != "model" and not star["period_days"]
    ):
        left_out += _FROM_A_PERSONS_PERIOD
    frozen = star | {"flags": [flag for flag in star["flags"] if flag != "stale"]}
    found = {
        name: value
        for name, value in catalog_row(model, measurement, decision).items()
        if name not in left_out
    }
    for row, probabilities in ((frozen, star["probabilities"]), (found, decision.probabilities)):
        row |= {
            f"p_{code.lower()}": probabilities.get(code)
            for code in model.classes
            if f"p_{code.lower()}" not in row
        }
    return frozen, found


def _differences(star_name: str, frozen: Row, found: Row) -> list[str]:
    differing = [
        f"{name} is {frozen[name]!r}, recomputed {value!r}"
        for name, value in found.items()
        if not _agree(name, frozen, value)
    ]
    more = f"; and {len(differing) - 3} more" if len(differing) > 3 else ""
    return [f"{star_name}: {'; '.join(differing[:3])}{more}."] if differing else []


def _agree(name: str, frozen: Mapping[str, Any], value: Any) -> bool:
    expected = frozen[name]
    if expected == value or not (isinstance(expected, float) and isinstance(value, float)):
        return bool(expected == value)
    if name.startswith("p_") or name in ("probability", "anomaly_score"):
        tolerance = VOTE_TOLERANCE
    elif name.endswith("period_days"):
        # With no uncertainty the period is only the best of poor trials, on a flat peak.
        error_days = frozen["period_err_days"] or _UNSURE_PERIOD_ERROR * expected
        tolerance = max(PERIOD_TOLERANCE * expected, 0.1 * error_days)
    elif name.endswith("_bjd"):
        period_days = frozen["period_days"] or math.inf
        tolerance = EPOCH_TOLERANCE_DAYS * max(frozen["period_days"] or 0, 1)
        return (
            abs(math.remainder(expected - value, period_days)) <= tolerance
        )  # any cycle may be the reference
    else:
        tolerance = FEATURE_TOLERANCE * max(abs(expected), 1)
    return abs(expected - value) <= tolerance
