"""`wvsdb review`: rounds of active learning."""

from pathlib import Path
from typing import Annotated

import typer

from wvsdb.cli import options
from wvsdb.cli.output import Format, print_rows, tell
from wvsdb.errors import InputError

app = typer.Typer(invoke_without_command=True, rich_markup_mode=None)

Star = Annotated[str, typer.Argument(help="A star's name, or #SOURCE_ID.")]
Author = Annotated[
    str | None, typer.Option(help="Default: your login role, or your account if that is a superuser.")
]


@app.callback()
def review(
    context: typer.Context,
    size: Annotated[int, typer.Option(help="Stars in a new round.")] = 50,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Pick the stars whose labels would teach the forest most, or show the round that is open."""
    if context.invoked_subcommand:
        # They would be dropped, and `review --url URL close` would quietly use another database.
        for option in context.command.params:
            if (source := context.get_parameter_source(option.name or "")) and source.name == "COMMANDLINE":
                raise InputError(
                    f"{option.opts[0]} is in the wrong place. The options of `review "
                    f"{context.invoked_subcommand}` go after that word."
                )
        return
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.review import start_round

    with open_database(url) as conn:
        round_id = start_round(conn, size)
        to_fill = ", NULL AS class, NULL AS period_days, NULL AS note" if output_format is Format.CSV else ""
        cursor = conn.execute(
            f"""SELECT place, source_id, name, reason, status, model_class, model_probability, model_period_days,
                label AS given_label{to_fill} FROM wvsdb.review_queue ORDER BY place"""
        )
        print_rows([column.name for column in cursor.description or ()], cursor, output_format)
    tell(f"Round {round_id} is open. Label on the page of `wvsdb serve`, then run `wvsdb review close`.")


@app.command()
def label(
    star: Star,
    class_code: Annotated[
        str | None, typer.Argument(metavar="[CLASS]", help="A class or subclass, or `skip`.")
    ] = None,
    period_days: Annotated[float | None, typer.Option("--period", help="The right period, in days.")] = None,
    note: str | None = None,
    author: Author = None,
    url: options.Url = None,
) -> None:
    """Label or skip one star, in a round or not."""
    from wvsdb.store import labelling
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        source_id = labelling.find_star(conn, star)
        outcome = labelling.answer(conn, source_id, class_code, period_days, note, author)
    tell(f"Source {source_id}: {outcome}.")


@app.command("import")
def import_answers(
    path: Annotated[
        Path, typer.Argument(help="A table of source_id or name, with class, period_days and note.")
    ],
    author: Author = None,
    url: options.Url = None,
) -> None:
    """Store the answers in a table, such as that of `wvsdb review --format csv` filled in."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.review import take_answers

    with open_database(url) as conn:
        counts = take_answers(conn, path, author)
    tell(
        ", ".join(f"{count:,} {what}" for what, count in counts.items())
        or "No row gives a class or a period."
    )


@app.command()
def undo(star: Star, author: Author = None, url: options.Url = None) -> None:
    """Take back your last label or skip of a star."""
    from wvsdb.store import labelling
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        tell(f"Took back the {labelling.undo(conn, labelling.find_star(conn, star), author)}.")


@app.command()
def close(
    promote: Annotated[
        bool, typer.Option("--promote", help="Make the new model current, and reclassify.")
    ] = False,
    confident: Annotated[
        float | None,
        typer.Option(min=0.9, max=1, help="First add stars of this probability as model-labelled."),
    ] = None,
    most_confident: Annotated[int, typer.Option(min=1, help="At most this many such stars a class.")] = 100,
    jobs: options.Jobs = None,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """Close the round: retrain, and show the change on the test stars."""
    from wvsdb.cli.output import progress
    from wvsdb.cores import available_cores
    from wvsdb.store import models
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.models import COMPARISON_COLUMNS, refuse_if_harmful
    from wvsdb.workflows.review import close_round
    from wvsdb.workflows.work import work

    jobs = jobs or available_cores()
    with open_database(url) as conn:
        closed = close_round(conn, confident=confident, most_confident=most_confident, jobs=jobs)
        counts = ", ".join(f"{n:,} {status}" for status, n in closed.statuses.items())
        tell(f"The round is closed: {counts.replace('waiting', 'unanswered')}.")
        if closed.model is None or closed.comparison is None:
            if promote:
                raise InputError("There is no new model to promote.")
            return
        print_rows(COMPARISON_COLUMNS, closed.comparison.rows, output_format)
        tell("\n".join(closed.comparison.notes))
        if not promote:
            tell(f"To use the new model: wvsdb models promote {closed.model.name}")
            return
        refuse_if_harmful(closed.model, closed.comparison)
        models.promote(conn, closed.model.name)
    with progress("Classifying") as show:
        summary = work(url, jobs, until_idle=True, on_progress=show)
    tell(f"Promoted {closed.model.name}, and reclassified {summary.n_classified:,} sources.")


@app.command("new-class")
def new_class(
    code: Annotated[str, typer.Argument(help="Its short name, such as NOVA.")],
    description: str,
    parent: Annotated[str | None, typer.Option(help="The class of which it is a subclass.")] = None,
    periodic: Annotated[bool, typer.Option(help="Whether its stars have a period.")] = True,
    url: options.Url = None,
) -> None:
    """Define a class. The forest learns it once ten training stars have its label."""
    from wvsdb.store import labelling
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        labelling.add_class(conn, code, description, parent, periodic=periodic)
    tell(f"Added the class {code}.")


@app.command()
def disputed(
    limit: Annotated[int, typer.Option(min=1)] = 30,
    url: options.Url = None,
    output_format: options.OutputFormat = Format.TABLE,
) -> None:
    """List the literature labels that the forest most disputes."""
    from wvsdb.workflows.database import open_database

    with open_database(url) as conn:
        cursor = conn.execute(
            "SELECT * FROM wvsdb.disputed_labels ORDER BY label_probability LIMIT %s", [limit]
        )
        print_rows([column.name for column in cursor.description or ()], cursor, output_format)


@app.command()
def clusters(url: options.Url = None, output_format: options.OutputFormat = Format.TABLE) -> None:
    """List groups of alike unknown stars, which may be a new class. Numbers are medians."""
    from wvsdb.workflows.database import open_database
    from wvsdb.workflows.review import CLUSTER_COLUMNS, clusters_of_unknowns

    with open_database(url) as conn:
        print_rows(CLUSTER_COLUMNS, clusters_of_unknowns(conn), output_format)
