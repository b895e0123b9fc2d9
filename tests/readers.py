"""Exported tables as programs that were not written here read them: lists of values by column, None for null."""

import math
import os
import shutil
import subprocess
import warnings
from pathlib import Path

import duckdb
import pytest
from astropy.table import Table

ASTROPY_FORMATS = {
    ".fits": "fits",
    ".vot": "votable",
    ".ecsv": "ascii.ecsv",
    ".csv": "ascii.csv",
    ".mrt": "ascii.mrt",
}


def _lacking(package):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Debian's {package} is not installed")


def run_program(name, *arguments):
    if not shutil.which(name):
        _lacking(name)
    environment = os.environ | {
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dfile.encoding=UTF-8"
    }
    done = subprocess.run([name, *map(str, arguments)], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def normal(value):
    """Most formats cannot tell null from NaN or from empty text."""
    value = value.decode() if isinstance(value, bytes) else value
    return None if value == "" or (isinstance(value, float) and math.isnan(value)) else value


def as_latin_1(texts):
    return [text and text.encode().decode("latin-1") for text in texts]


def values_of(table):
    return {name: [normal(value) for value in table[name].tolist()] for name in table.colnames}


def read_astropy(path):
    if path.suffix == ".dat":
        return Table.read(path, format="ascii.cds", readme=str(path.with_name("ReadMe")))
    return Table.read(path, format=ASTROPY_FORMATS[path.suffix])


def read_duckdb(path):
    reader = "read_csv" if path.suffix == ".csv" else "read_parquet"
    with duckdb.connect() as database:
        cursor = database.execute(f"SELECT * FROM {reader}(?)", [str(path)])
        rows = cursor.fetchall()
        return {
            column[0]: [normal(row[place]) for row in rows] for place, column in enumerate(cursor.description)
        }


def read_lsdb(folder, cone=None):
    """The whole HATS catalogue, or a cone (ra, dec, arcsec), as a data frame."""
    with warnings.catch_warnings(action="ignore"):  # it uses options that pandas has deprecated
        import lsdb

        catalog = lsdb.open_catalog(folder)
        return (catalog.cone_search(*cone) if cone else catalog).compute()


def read_stilts(paths, folder):
    """Each file as STILTS reads it, passed on as a VOTable. One call for all, since Java starts slowly.

    Debian's build lacks Parquet, needs starlink-ecsv-java for ECSV, and takes CSV and ECSV for Latin-1.
    """
    from astropy.io import votable

    if not Path("/usr/share/java/starlink-ecsv.jar").exists():
        _lacking("starlink-ecsv-java")
    copy = folder / "stilts.vot"
    arguments = [f"nin={len(paths)}", "ofmt=votable", f"out={copy}"]
    for number, path in enumerate(paths, 1):
        file_format = path.suffix[1:].replace("vot", "votable")
        arguments += [f"in{number}={path}", f"ifmt{number}={file_format}", f"icmd{number}=clearparams *"]
    run_program("stilts", "tmultin", *arguments)
    with warnings.catch_warnings(action="ignore"):
        return [table.to_table(use_names_over_ids=True) for table in votable.parse(copy).iter_tables()]
