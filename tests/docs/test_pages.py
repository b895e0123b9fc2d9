"""The manual's examples run, on real stars."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from scripts import schema_reference
from tests.support import load
from wvsdb.cli.app import make_app
from wvsdb.store.connection import connect
from wvsdb.workflows.labels import import_labels
from wvsdb.workflows.worker import run_worker

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def real_stars_url(clone_database, public_data):
    with clone_database() as url:
        with connect(url) as conn:
            folder = public_data / "wise"
            load(conn, folder / "photometry.parquet", sources_path=folder / "objects.csv")
            import_labels(conn, folder / "objects.csv")
            run_worker(conn, until_idle=True)
        yield url


@pytest.mark.parametrize(
    ("page", "n_examples"), [("README.md", 1), ("docs/cookbook.md", 15), ("docs/sql.md", 1)]
)
def test_each_query_finds_rows(real_stars_url, page, n_examples):
    assert len(examples(page, "sql")) == n_examples
    with connect(real_stars_url) as conn:
        conn.execute("SET ROLE wvsdb_reader")
        for example in examples(page, "sql"):
            assert conn.execute(example).set_result(-1).fetchall(), example


def test_python_examples_print_what_they_say(real_stars_url, monkeypatch, capsys):
    monkeypatch.setenv("WVSDB_URL", real_stars_url)
    for example in examples("docs/python.md", "python"):
        exec(example, {})
        assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", example)


def test_the_schema_reference_is_current(conn):
    assert schema_reference.PAGE.read_text() == schema_reference.page(conn), (
        "run python -m scripts.schema_reference"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_exist_and_take_these_options(page):
    for line in re.findall(r"(?:^|&& )wvsdb (.*?)(?= [>&|]|$)", "".join(examples(page, "sh")), re.MULTILINE):
        command, words = typer.main.get_command(make_app()), shlex.split(line, comments=True)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        assert command.name, line  # only the top level has none
        command.make_context("wvsdb", words)  # raises on an option or argument that the command lacks
