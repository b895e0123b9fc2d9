"""Write a simulated field to disk: IRSA-format photometry, and a table of what each star really is."""

import csv
import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wvsdb.errors import InputError
from wvsdb.formats.simulated import FILE_FORMATS, write_irsa_tables
from wvsdb.science.simulate.field import FieldDesign, SimulatedStar, simulate_star

MAX_STARS = 10_000_000
STARS_PER_FILE = 1000
TRUTH_COLUMNS = (
    "object_id",
    "ra",
    "dec",
    "type",
    "period_days",
    "second_period_days",
    "epoch_bjd",
    "amplitude_mag",
    "w1_mag",
    "w2_mag",
    "population",
    "blend_fraction",
    "signal_to_noise",
    "simulated",
)

Progress = Callable[[int, int], None]


@dataclass(frozen=True, slots=True)
class WrittenField:
    photometry_folder: Path
    photometry_files: list[Path]
    truth: Path
    n_exposures: int


def check_star_count(n_stars: int) -> None:
    if not 1 <= n_stars <= MAX_STARS:
        raise InputError(f"Cannot simulate {n_stars:,} stars. Ask for 1 to {MAX_STARS:,}.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A place to write, whose contents move into `folder` once all is written. It must be new or empty."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Name a new folder, or empty this one.")
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            yield Path(staging)
            for entry in sorted(Path(staging).iterdir()):
                entry.rename(folder / entry.name)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Name another folder."
        ) from error


def truth_row(star: SimulatedStar) -> list[Any]:
    """The values of `TRUTH_COLUMNS`, with None for what does not apply."""
    curve, truth = star.curve, star.truth
    ephemeris = (truth.period_days, truth.second_period_days, truth.epoch_bjd)
    return [
        curve.name,
        curve.ra,
        curve.dec,
        truth.label,
        *(None if math.isnan(value) else value for value in ephemeris),
        *(round(value, 4) for value in (truth.amplitude_mag, truth.w1_mag, truth.w2_mag)),
        truth.kind,
        round(truth.blend_fraction, 3),
        round(truth.signal_to_noise, 1),
        True,
    ]


def write_field(
    folder: Path,
    n_stars: int,
    seed: int = 0,
    design: FieldDesign | None = None,
    *,
    file_format: str = "parquet",
    stars_per_file: int = STARS_PER_FILE,
    progress: Progress = lambda done, total: None,
) -> WrittenField:
    """Write `folder/photometry/*` and `folder/truth.csv`. The same arguments give the same stars."""
    check_star_count(n_stars)
    if file_format not in FILE_FORMATS:
        raise InputError(f"Cannot write {file_format!r} files. Choose from {', '.join(FILE_FORMATS)}.")
    files, n_exposures = [], 0
    with new_folder(folder) as staging, (staging / "truth.csv").open("w", newline="") as stream:
        (staging / "photometry").mkdir()
        truth = csv.writer(stream, lineterminator="\n")
        truth.writerow(TRUTH_COLUMNS)
        for part, start in enumerate(range(0, n_stars, stars_per_file), 1):
            stars = [
                simulate_star(index, seed, design)
                for index in range(start, min(start + stars_per_file, n_stars))
            ]
            truth.writerows(map(truth_row, stars))
            files += write_irsa_tables(
                [star.curve for star in stars], staging / "photometry", part, file_format
            )
            n_exposures += sum(star.curve.n_exposures for star in stars)
            progress(start + len(stars), n_stars)
    photometry = folder / "photometry"
    return WrittenField(
        photometry, [photometry / file.name for file in files], folder / "truth.csv", n_exposures
    )
