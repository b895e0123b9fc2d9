"""`wvsdb release`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, progress, tell
from wvsdb.errors import InputError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Frozen catalogues that others can cite.")

Name = Annotated[str, typer.Argument(help="The release's name, such as DR1.", show_default=False)]
Formats = Annotated[
    str,
    typer.Option(help="Any of fits, votable, parquet, ecsv, csv, mrt and hats, with commas. Default: all."),
]

_PROBLEMS_SHOWN = 20
_STARS_IN_OVERVIEW = 40
_OMISSIONS = {
    "class": "of other classes",
    "threshold": "below the threshold",
    "condition": "failing the condition",
    "not_classified": "not yet classified",
    "set_aside": "set aside by the workers",
}


class Part(StrEnum):
    STARS = "stars"
    CAUSES = "causes"
    CLASSES = "classes"


@app.command()
def create(
    name: Name,
    classes: Annotated[
        str, typer.Option(help="Classes or subclasses, as in EA,RRAB; or all. Default: every variable class.")
    ] = "",
    threshold: Annotated[
        list[str] | None,
        typer.Option(help="Least probability: 0.8 for every class, or RR=0.9. Default: the model's own."),
    ] = None,
    where: Annotated[str | None, typer.Option(help="SQL condition on the columns of catalog.")] = None,
    note: Annotated[str | None, typer.Option(help="A description, which exports carry.")] = None,
    export_to: Annotated[
        Path | None, typer.Option("--export", help="Also export it, to this new folder.")
    ] = None,
    formats: Formats = "",
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Finish this command after it was cut short, keeping what it made."),
    ] = False,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Freeze the catalogue, with its features, model and photometry. This cannot be undone."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.release.create import EVERY_CLASS, create_release

    if export_to:
        from wvsdb.workflows.release.export import check_request, holds_export

        if resume and holds_export(export_to, name):
            export_to = None
        else:
            check_request(export_to, _split(formats), overwrite=False)
    elif formats:
        raise InputError("--formats is for an export. Add --export FOLDER.")
    thresholds = {}
    for entry in _split(",".join(threshold or ())):
        code, _, value = entry.rpartition("=")
        try:
            thresholds[code.strip() or EVERY_CLASS] = float(value)
        except ValueError:
            raise InputError(f"--threshold {entry} is no probability. Write 0.8 or RR=0.9.") from None
    with open_database(url) as conn:
        release = create_release(
            conn,
            name,
            classes=_split(classes),
            thresholds=thresholds,
            condition=where,
            note=note,
            resume=resume,
        )
    print_rows(("class", "n_stars"), release.classes.items(), output_format)
    tell(f"Release {name} holds {release.n_stars:,} stars, classified by {release.model_version}.")
    if left_out := [
        f"{release.omitted[key]:,} {text}" for key, text in _OMISSIONS.items() if key in release.omitted
    ]:
        tell(f"Left out: {', '.join(left_out)}.")
    if n_stale := release.flags.get("stale"):
        tell(
            f"{n_stale:,} stars have newer photometry than their class; the release keeps the photometry behind it."
        )
    if release.simulated:
        tell("The model was trained on simulated stars, and the release's files will say so.")
    if export_to:
        export(name, export_to, formats, url=url)


@app.command()
def export(
    name: Name,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", show_default=False)],
    formats: Formats = "",
    light_curves: Annotated[bool, typer.Option("--light-curves", help="Also write every exposure.")] = False,
    features: Annotated[bool, typer.Option("--features", help="Also write every feature.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an export in the folder.")] = False,
    url: options.Url = None,
) -> None:
    """Write a release's files, with its manifest, model, validation, acknowledgements and figures."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.release.export import HATS, export_release

    with open_database(url) as conn, progress("Exporting") as show:
        n_rows = export_release(
            conn,
            name,
            folder,
            _split(formats),
            light_curves=light_curves,
            features=features,
            overwrite=overwrite,
            progress=show,
        )
    tell(f"Wrote release {name}, {n_rows['catalog']:,} stars, to {folder}.")
    if n_unplaced := n_rows["catalog"] - n_rows.get(HATS, n_rows["catalog"]):
        tell(f"{n_unplaced:,} stars have no position, and so are not in the HATS copy.")


@app.command()
def verify(
    target: Annotated[
        str, typer.Argument(help="An export's folder, or a release's name.", show_default=False)
    ],
    sample: Annotated[
        int,
        typer.Option(min=0, help="Stars to recompute. With 0 only the files are checked, with no database."),
    ] = 200,
    seed: Annotated[int, typer.Option(help="Picks the sample.")] = 0,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Check an export against its manifest, and recompute a sample from the frozen photometry and model."""
    from wvsdb.store.releases import list_releases
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.release.manifest import read_manifest
    from wvsdb.workflows.release.verify import Check, verify_files, verify_release

    folder = Path(target) if Path(target).is_dir() else None
    if not (sample or folder):
        raise InputError(f"{target} is not a folder, and --sample 0 checks only a folder's files.")
    checks = [verify_files(folder)] if folder else []
    if sample:
        name = read_manifest(folder)["release"] if folder else target
        with open_database(url) as conn:
            if list_releases(conn, name):
                checks += verify_release(conn, name, sample, seed, folder)
            elif folder:
                reason = f"This database has no release {name}. To check only the files, use --sample 0."
                checks.append(Check("recomputation", not_run=reason))
            else:
                raise InputError(
                    f"{target} is neither a folder nor a release. `wvsdb release list` shows the releases."
                )
    rows = [(each.subject, each.n_checked, len(each.problems), each.outcome) for each in checks]
    print_rows(("check", "n_checked", "n_problems", "outcome"), rows, output_format)
    for each in checks:
        for message in (*each.problems[:_PROBLEMS_SHOWN], *filter(None, [each.not_run])):
            tell(message)
    if any(each.outcome != "passed" for each in checks):
        raise typer.Exit(1 if any(each.problems for each in checks) else 3)


@app.command("list")
def list_releases(url: options.Url = None, output_format: options.OutputFormat = Format.TABLE) -> None:
    """Show every release."""
    from wvsdb.workflows.database import open_database

    columns = ("release", "created_at", "n_stars", "model_version", "simulated", "note")
    with open_database(url) as conn:
        rows = conn.execute(f"SELECT {', '.join(columns)} FROM wvsdb.release_list ORDER BY release_id")
        print_rows(columns, rows, output_format)


@app.command()
def diff(
    old: Name,
    new: Name,
    show: Annotated[
        Part | None,
        typer.Option(
            help="Each changed star, counts by cause, or the class-to-class table. "
            "Default: all three as tables; the stars as CSV or JSON."
        ),
    ] = None,
    period_sigma: Annotated[
        float, typer.Option(min=0, help="A period is new past this many times its uncertainty.")
    ] = 3.0,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Show the stars added, dropped, reclassified or given a new period, each with its cause."""
    from wvsdb.store.releases import read_release
    from wvsdb.workflows.database import open_database

    is_overview = show is None and output_format is Format.TABLE
    changes = "wvsdb.release_diff(%(old)s, %(new)s, %(sigma)s)"
    queries = {
        Part.CAUSES: f"SELECT change, cause, count(*) AS n_stars FROM {changes} GROUP BY 1, 2 ORDER BY 1, 2",
        Part.CLASSES: "SELECT * FROM wvsdb.release_transitions(%(old)s, %(new)s)",
        Part.STARS: f"SELECT * FROM {changes} LIMIT %(limit)s",
    }
    arguments = {
        "old": old,
        "new": new,
        "sigma": period_sigma,
        "limit": _STARS_IN_OVERVIEW if is_overview else None,
    }
    with open_database(url) as conn:
        for name in (old, new):
            read_release(conn, name)
        for part in queries if is_overview else [show or Part.STARS]:
            cursor = conn.execute(queries[part], arguments)
            if part is Part.CLASSES and output_format is Format.TABLE:
                _print_matrix(old, new, {(a, b): n_stars for a, b, n_stars in cursor})
            else:
                print_rows([column.name for column in cursor.description or ()], cursor, output_format)
            if is_overview and part is not Part.STARS:
                print()
        if is_overview and cursor.rowcount == _STARS_IN_OVERVIEW:
            tell(f"These are the first {_STARS_IN_OVERVIEW}; `--show stars` lists every changed star.")


def _print_matrix(old: str, new: str, counts: dict[tuple[str | None, str | None], int]) -> None:
    codes = [*sorted({code for pair in counts for code in pair if code}), None]
    print_rows(
        [f"{old} \\ {new}", *(code or "(dropped)" for code in codes)],
        [[a or "(added)", *(counts.get((a, b)) for b in codes)] for a in codes],
        Format.TABLE,
    )


def _split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
