"""`wvsdb labels`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, progress, tell
from wvsdb.errors import WvsdbError

if TYPE_CHECKING:
    from wvsdb.workflows.labels import LabelReport

app = typer.Typer(help="Import labels, and see the truth list that training uses.", no_args_is_help=True)

_PAPER_CATALOGUES = ["gcvs", "asas", "macho"]
_REPORT_COLUMNS = ("origin", "rows", "added", "superseding", "matched", "uncertain", "ambiguous", "no_class")
_MAX_LISTED = 25

Radius = Annotated[
    float | None, typer.Option("--radius", help="Match radius in arcsec. Default: 2.5, or 15 for ASAS.")
]
OwnTypes = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="TYPE=CLASS", help="Give a type a class. May be repeated."),
]


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Catalogues, or your own tables.", show_default=False)],
    catalogue: Annotated[
        str | None, typer.Option(help="gcvs, vsx, asas, macho or catalina, if its columns do not show it.")
    ] = None,
    origin: Annotated[
        str | None, typer.Option(help="Name to show with the labels. A later import under it updates them.")
    ] = None,
    credit: Annotated[str | None, typer.Option(help="What to cite for the labels.")] = None,
    radius_arcsec: Radius = None,
    dataset: Annotated[
        str | None, typer.Option(help="The data set of its ids, as given to `ingest`. Default: its folder.")
    ] = None,
    own_types: OwnTypes = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Import GCVS, VSX, ASAS, MACHO, Catalina, or a table of position or id, type and optional period."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.labels import import_labels

    mapping = _mapping(own_types)
    with open_database(url) as conn:
        settings = partial(import_labels, catalogue=catalogue, origin=origin, credit=credit, dataset=dataset)
        jobs = [
            partial(settings, conn, path, radius_arcsec=radius_arcsec, own_types=mapping) for path in paths
        ]
        _run_each(jobs, output_format)


@app.command()
def fetch(
    catalogues: Annotated[
        list[str] | None,
        typer.Argument(
            help="Of gcvs, vsx, asas, macho and catalina. Default: the paper's gcvs, asas and macho."
        ),
    ] = None,
    tap_url: Annotated[
        str | None, typer.Option(envvar="WVSDB_VIZIER_URL", help="A mirror of VizieR's TAP service.")
    ] = None,
    radius_arcsec: Radius = None,
    own_types: OwnTypes = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Download public catalogues from VizieR and import them."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.labels import fetch_labels

    mapping = _mapping(own_types)

    def fetch_one(name: str) -> "LabelReport":
        with progress(f"Fetching {name}") as show:
            return fetch_labels(
                conn, name, tap_url=tap_url, radius_arcsec=radius_arcsec, own_types=mapping, on_progress=show
            )

    with open_database(url) as conn:
        _run_each([partial(fetch_one, name) for name in catalogues or _PAPER_CATALOGUES], output_format)


@app.command()
def truth(
    paper: Annotated[
        bool, typer.Option("--paper", help="Add the paper's cuts: var_flg >= 6, W1 >= 7.")
    ] = False,
    stars: Annotated[bool, typer.Option("--stars", help="Print the stars instead of the steps.")] = False,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Show how many labels each step of the truth list removes."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.truth import TruthStar, ensure_truth

    with open_database(url) as conn:
        found = ensure_truth(conn, paper)
    if stars:
        print_rows(TruthStar._fields, found.stars, output_format)
    else:
        print_rows(("step", "removed", "left"), found.steps, output_format)
    if found.stars:
        tell(f"{len(found.stars):,} stars: {_listed(Counter(star.label for star in found.stars))}.")
    elif found.steps[0].n_left:
        tell("The truth list is empty. Labels count once `wvsdb ingest` has loaded their stars.")
    else:
        tell("There are no labels. Run `wvsdb labels import` or `wvsdb labels fetch`.")


def _mapping(pairs: list[str] | None) -> dict[str, str]:
    split = [pair.rpartition("=") for pair in pairs or ()]
    if not all(name and code for name, _, code in split):
        raise typer.BadParameter("write TYPE=CLASS, as in GDOR=DSCT.", param_hint="--map")
    return {name: code for name, _, code in split}


def _run_each(jobs: Sequence[Callable[[], "LabelReport"]], output_format: Format) -> None:
    """One that fails does not stop the others."""
    rows = []
    for job in jobs:
        try:
            report = job()
        except WvsdbError as error:
            tell(f"Refused: {error}")
            continue
        if report.set_aside:
            tell(f"{report.origin}: rows left out: {_listed(report.set_aside)}.")
        if report.unmapped:
            tell(
                f"{report.origin}: types that map to no class: {_listed(report.unmapped)}. "
                "They are stored; `--map TYPE=CLASS` gives one a class."
            )
        counts = (report.n_rows, report.n_added, report.n_superseding, report.n_matched)
        doubts = (report.doubts["uncertain"], report.doubts["ambiguous"])
        rows.append((report.origin, *counts, *doubts, report.unmapped.total()))
    print_rows(_REPORT_COLUMNS, rows, output_format)
    if len(rows) < len(jobs):
        raise typer.Exit(1)


def _listed(counts: Mapping[str, int]) -> str:
    commonest = ", ".join(f"{name} ({count:,})" for name, count in Counter(counts).most_common(_MAX_LISTED))
    return commonest + (f" and {len(counts) - _MAX_LISTED:,} more" if len(counts) > _MAX_LISTED else "")
