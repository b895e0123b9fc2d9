"""Classify the stars of some files, with no database."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.formats import SourceTable, find_files, read_photometry, read_sources
from wvsdb.formats.photometry.reader import whole_stars
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.merge import merge_curves
from wvsdb.science.lightcurve.sameness import (
    OTHER_STAR_GAP_MAG,
    SAME_ID_RADIUS_ARCSEC,
    UNRESOLVED_ARCSEC,
    WISE_RADIUS_ARCSEC,
    bands_of,
    brightness_gap_mag,
    close_pairs,
    is_twin,
    is_wise,
    later_twins,
    match_radius_arcsec,
)
from wvsdb.science.sky import separation_arcsec
from wvsdb.workflows.analysis import classify_measured, load_model, measure_curves


@dataclass
class Outcome:
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # of files that were refused


def classify_files(
    paths: Sequence[Path],
    sources_path: Path | None = None,
    *,
    survey: str | None = None,
    model_path: Path | None = None,
    plot_folder: Path | None = None,
    jobs: int | None = None,
    on_progress: Callable[[int, int | None], None] = lambda done, total: None,
) -> Outcome:
    """A catalogue row for each star. A star in several files is one star; a bad file spoils no other."""
    model, outcome = load_model(model_path), Outcome()
    if plot_folder:
        plot_folder.mkdir(parents=True, exist_ok=True)
    table = read_sources(sources_path) if sources_path else None
    by_file = {}
    for path in find_files(paths, leave_out=sources_path):
        try:
            file = read_photometry(path, table, survey=survey)
            by_file[path] = _join_twins(whole_stars(file), path)
            outcome.notes += [f"{path}: {note}" for note in file.messages]
            if file.entries:
                raise InputError(f"{path}: it is a WISE source catalogue, which holds no light curve.")
        except InputError as error:
            outcome.errors.append(str(error))

    curves = _join_files(by_file, table)
    if n_joined := sum(map(len, by_file.values())) - len(curves):
        outcome.notes.append(f"Joined {n_joined:,} curves to the same star in an earlier file.")
    measurements = []
    for measurement in measure_curves(curves, jobs):
        measurements.append(measurement)
        on_progress(len(measurements), len(curves))
    outcome.rows = classify_measured(model, curves, measurements)
    if model.simulated and outcome.rows:
        outcome.notes.append(f"Classes are from {model.name}, which was trained on simulated stars.")
    if plot_folder:
        _plot(curves, outcome.rows, plot_folder, on_progress)
    return outcome


def _join_twins(curves: list[LightCurve], path: Path) -> list[LightCurve]:
    """Join a file's ids that are one star."""
    try:
        twins = later_twins(curves)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    stars = dict(enumerate(curves))
    joined_to: dict[int, int] = {}
    for later, earlier in sorted(twins.items()):
        first = joined_to.get(earlier, earlier)
        if is_twin(stars[later], bands_of(stars[first])):
            stars[first], joined_to[later] = merge_curves([stars[first], stars.pop(later)]), first
    return list(stars.values())


def _join_files(by_file: dict[Path, list[LightCurve]], table: SourceTable | None) -> list[LightCurve]:
    """Join curves of different files by their id in one data set, then by position, nearest first."""
    curves = [curve for stars in by_file.values() for curve in stars]
    if len(by_file) < 2:
        return curves
    file_of = [path for path, stars in by_file.items() for _ in stars]
    datasets = [None if table else path.absolute().parent for path in file_of]
    group_of = [{path: index} for index, path in enumerate(file_of)]
    for i, j in (*_same_ids(curves, datasets), *_same_places(curves, table)):
        if not group_of[i].keys() & group_of[j].keys():
            joined = group_of[i] | group_of[j]
            for member in joined.values():
                group_of[member] = joined
    return [
        merge_curves([curves[member] for member in sorted(group.values())])
        for index, group in enumerate(group_of)
        if index == min(group.values())
    ]


def _same_ids(curves: list[LightCurve], datasets: list[Path | None]) -> Iterator[tuple[int, int]]:
    """Ids that come again, unless far away or, with no position to tell, at another brightness."""
    known: dict[tuple[Path | None, str], int] = {}
    for index, (curve, dataset) in enumerate(zip(curves, datasets, strict=True)):
        if not curve.object_id or (earlier := known.setdefault((dataset, curve.object_id), index)) == index:
            continue
        if curve.ra is not None and curves[earlier].ra is not None:
            is_same = _separation_arcsec(curve, curves[earlier]) <= SAME_ID_RADIUS_ARCSEC
        else:
            is_same = (brightness_gap_mag(curve, curves[earlier]) or 0) <= OTHER_STAR_GAP_MAG
        if is_same:
            if curves[earlier].ra is None:  # or it would link stars at different positions
                known[dataset, curve.object_id] = index
            yield earlier, index


def _same_places(curves: list[LightCurve], table: SourceTable | None) -> Iterator[tuple[int, int]]:
    pairs = close_pairs(curves, WISE_RADIUS_ARCSEC)
    for separation, i, j in sorted((_separation_arcsec(curves[i], curves[j]), i, j) for i, j in pairs):
        either_is_wise = is_wise(curves[i]) or is_wise(curves[j])
        radius_arcsec = match_radius_arcsec(either_is_wise)
        if table and curves[i].object_id in table.by_id and curves[j].object_id in table.by_id:
            radius_arcsec = UNRESOLVED_ARCSEC if either_is_wise else -1
        if separation <= radius_arcsec:
            yield i, j


def _separation_arcsec(one: LightCurve, other: LightCurve) -> float:
    return float(separation_arcsec(*np.array([one.ra, one.dec, other.ra, other.dec], np.float64)))


def _plot(
    curves: Sequence[LightCurve],
    rows: Sequence[Row],
    folder: Path,
    on_progress: Callable[[int, int | None], None],
) -> None:
    from wvsdb.plots.periods import plot_star
    from wvsdb.science.lightcurve.prepare import prepare
    from wvsdb.science.periods import solve_periods

    used: set[str] = set()
    for number, (curve, row) in enumerate(zip(curves, rows, strict=True), 1):
        stem = re.sub(r"[^\w+.-]+", "_", curve.name).strip(".")[:80] or "star"
        stem = f"{stem}_{number}" if stem.lower() in used else stem
        used.add(stem.lower())
        probability = "" if row["probability"] is None else f", p = {row['probability']:.2f}"
        title = f"{curve.name}: {row['subclass'] or row['class']}{probability} ({row['model_version']})"
        prepared = prepare(curve)
        plot_star(prepared, solve_periods(prepared), title, folder / f"{stem}.png", period=row["period_days"])
        on_progress(number, len(curves))
