"""What the command line prints."""

import os
import subprocess
import sys

from tests.support import save, wise_rows
from wvsdb.cli.output import Format, print_rows


def test_csv_keeps_every_digit_and_runs_no_formula(capsys):
    print_rows(list("abcdefg"), [(0.1 + 0.2, -3, None, float("nan"), True, "-3", ["=a", "b"])], Format.CSV)
    assert capsys.readouterr().out.splitlines()[1] == """0.30000000000000004,-3,,,True,'-3,"'=a,b\""""


def test_a_name_that_the_locale_lacks_is_escaped(tmp_path):
    path = save(tmp_path / "η Aql.csv", wise_rows(10.0, 20.0))
    ended = subprocess.run(
        [sys.executable, "-m", "wvsdb", "classify", path],
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
        check=True,
    )
    assert rb"\u03b7 Aql" in ended.stdout


def test_classify_imports_no_slow_library(tmp_path):
    arguments = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "wvsdb",
        "classify",
        save(tmp_path / "a.csv", wise_rows(10.0, 20.0)),
    ]
    for _ in range(2):  # the first may compile
        lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {"astropy", "matplotlib", "numba", "pandas", "psycopg", "scipy", "sklearn"}
