"""`wvsdb fetch`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, progress, tell
from wvsdb.errors import InputError


def fetch(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Star names, J2000 designations or quoted positions.", show_default=False),
    ] = None,
    targets: Annotated[Path | None, typer.Option(help="A table of ids and positions, or of names.")] = None,
    cone: Annotated[
        tuple[str, str, float] | None,
        typer.Option(metavar="RA DEC ARCSEC", help="Every source in a cone; the radius is in arcsec."),
    ] = None,
    truth: Annotated[bool, typer.Option("--truth", help="Take the imported labels as the targets.")] = False,
    per_class: Annotated[
        int | None, typer.Option(min=1, help="With --truth: at most this many labels of each class.")
    ] = None,
    radius: Annotated[
        float | None, typer.Option(help="Match radius for names and lists, in arcsec. Default: 3.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Ask again for targets already fetched.")
    ] = False,
    batch_size: Annotated[int, typer.Option(min=1, max=10_000, help="Targets in one upload.")] = 500,
    connections: Annotated[int, typer.Option(min=1, max=4, help="Jobs at IRSA at once.")] = 2,
    retries: Annotated[int, typer.Option(min=0, max=20, help="Further tries of a request that fails.")] = 4,
    timeout: Annotated[float, typer.Option(min=0.01, help="Seconds of silence that end a request.")] = 120,
    job_timeout: Annotated[float, typer.Option(min=0.01, help="Seconds that a job may take.")] = 21_600,
    irsa_url: Annotated[
        str | None, typer.Option(envvar="WVSDB_IRSA_URL", help="The TAP service. Default: IRSA's.")
    ] = None,
    resolver_url: Annotated[
        str | None,
        typer.Option(envvar="WVSDB_RESOLVER_URL", help="The Sesame name resolver. Default: CDS's."),
    ] = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Get AllWISE and NEOWISE photometry from IRSA. Run it again to resume; `wvsdb work` then classifies."""
    check_request(names, targets, cone, truth, per_class, radius)
    for address in (irsa_url, resolver_url):
        if address and not address.startswith(("http://", "https://")):
            raise InputError(f"{address} is no service address. It must start with http:// or https://.")

    from wvsdb.archives.irsa import TAP_URL
    from wvsdb.archives.names import SESAME_URL
    from wvsdb.archives.tap import Patience
    from wvsdb.workflows import fetch_targets
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.fetch import FetchSettings, TargetReport, fetch

    patience = Patience(retries, timeout_s=timeout, job_timeout_s=job_timeout)
    look_up = (fetch_targets.MATCH_ARCSEC if radius is None else radius, resolver_url or SESAME_URL, patience)
    settings = FetchSettings(irsa_url or TAP_URL, batch_size, connections, refresh, patience)
    with open_database(url) as conn:
        if cone:
            wanted = fetch_targets.cone_target(*cone)
        elif targets:
            wanted = fetch_targets.listed_targets(conn, targets, *look_up)
        elif names:
            wanted = fetch_targets.named_targets(conn, names, *look_up)
        else:
            wanted = fetch_targets.truth_targets(conn, per_class)
        if wanted.n_left_out:
            tell(f"Left out {wanted.n_left_out:,} labels that have no position.")
        try:
            with progress("Fetching") as show:
                reports = fetch(conn, wanted, settings, show)
        except KeyboardInterrupt:
            tell("Stopped. Run the same command again to go on.")
            raise

    print_rows(TargetReport._fields, reports, output_format)
    counts = Counter(report.outcome for report in reports)
    tell(f"Targets: {', '.join(f'{n:,} {outcome}' for outcome, n in counts.most_common()) or 'none'}.")
    if counts["failed"]:
        first = next(report for report in reports if report.outcome == "failed")
        tell(f"{first.target_id}: {first.note}\nRun the same command again to retry only those that failed.")
        raise typer.Exit(1)


def check_request(
    names: list[str] | None,
    targets: object,
    cone: object,
    truth: bool,
    per_class: int | None,
    radius: float | None,
) -> None:
    """Refuse options that do not go together. `wvsdb schedule add` asks too."""
    if sum(map(bool, (names, targets, cone, truth))) != 1:
        raise InputError("Give one of: star names, --targets FILE, --cone RA DEC ARCSEC, or --truth.")
    if per_class and not truth:
        raise InputError("--per-class goes with --truth.")
    if radius is not None and (cone or truth):
        raise InputError("--radius is for names and --targets. A cone and a label each have their own.")
    if names and (files := [name for name in names if "." in name and Path(name).is_file()]):
        raise InputError(f"{files[0]} is a file. Give a list of targets as --targets {files[0]}.")
