"""Classify the stars of some files, with no database."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.formats import find_files, read_photometry, read_sources
from wvsdb.formats.photometry.reader import whole_stars
from wvsdb.science.lightcurve.curve import LightCurve
from wvsdb.science.lightcurve.merge import merge_curves
from wvsdb.science.lightcurve.sameness import WISE_RADIUS_ARCSEC, is_wise, match_radius_arcsec
from wvsdb.science.sky import pairs_within, separation_arcsec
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
    by_file = []
    for path in find_files(paths, leave_out=sources_path):
        try:
            file = read_photometry(path, table, survey=survey)
            by_file.append(whole_stars(file))
            outcome.notes += [f"{path}: {note}" for note in file.messages]
            if file.entries:
                raise InputError(f"{path}: it is a WISE source catalogue, which holds no light curve.")
        except InputError as error:
            outcome.errors.append(str(error))

    curves = _join_files(by_file)
    if n_joined := sum(map(len, by_file)) - len(curves):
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


def _join_files(by_file: list[list[LightCurve]]) -> list[LightCurve]:
    """Join curves of different files by position, nearest first."""
    curves = [curve for stars in by_file for curve in stars]
    if len(by_file) < 2 or not curves:
        return curves
    ra, dec = np.array([(curve.ra, curve.dec) for curve in curves], np.float64).T
    one, other = pairs_within(ra, dec, WISE_RADIUS_ARCSEC)
    separations = separation_arcsec(ra[one], dec[one], ra[other], dec[other])
    pairs = [
        (i, j)
        for separation, i, j in sorted(zip(separations.tolist(), one.tolist(), other.tolist(), strict=True))
        if separation <= match_radius_arcsec(is_wise(curves[i]) or is_wise(curves[j]))
    ]
    file_of = [number for number, stars in enumerate(by_file) for _ in stars]
    group_of = [{file_of[index]: index} for index in range(len(curves))]
    for i, j in pairs:
        if not group_of[i].keys() & group_of[j].keys():
            joined = group_of[i] | group_of[j]
            for member in joined.values():
                group_of[member] = joined
    return [
        merge_curves([curves[member] for member in sorted(group.values())])
        for index, group in enumerate(group_of)
        if index == min(group.values())
    ]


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
