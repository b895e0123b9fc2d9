"""Classify the stars of some files, with no database."""

import importlib
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.science.lightcurve.curve import LightCurve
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
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load_model, model_path)
        importlib.import_module("wvsdb.formats.photometry.reader")  # meanwhile, as unpacking releases the GIL
        model, outcome = loading.result(), Outcome()
    if plot_folder:
        plot_folder.mkdir(parents=True, exist_ok=True)
    curves = _read(paths, sources_path, survey, outcome)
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


def _read(
    paths: Sequence[Path], sources_path: Path | None, survey: str | None, outcome: Outcome
) -> list[LightCurve]:
    from wvsdb.formats import PhotometryFile, find_files, read_photometry, read_sources
    from wvsdb.formats.photometry.joining import join_files
    from wvsdb.formats.photometry.reader import whole_stars
    from wvsdb.formats.photometry.stacking import STACK_FILES

    table = read_sources(sources_path) if sources_path else None
    files, by_file = find_files(paths, leave_out=sources_path), {}
    for start in range(0, len(files), STACK_FILES):
        opened = []
        for path in files[start : start + STACK_FILES]:
            with _noting_refusal(outcome):
                opened.append(read_photometry(path, table, survey=survey))
        PhotometryFile.read_ahead(opened)
        for file in opened:
            with _noting_refusal(outcome):
                by_file[file.path] = whole_stars(file)
                outcome.notes += [f"{file.path}: {note}" for note in file.messages]
                if file.entries:
                    raise InputError(
                        f"{file.path}: it is a WISE source catalogue, which holds no light curve."
                    )
    curves = join_files(by_file, table)
    if n_joined := sum(map(len, by_file.values())) - len(curves):
        outcome.notes.append(f"Joined {n_joined:,} curves to the same star in an earlier file.")
    return curves


@contextmanager
def _noting_refusal(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        outcome.errors.append(str(error))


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
