"""The files, models and databases that the races share, each made when it is first needed."""

import contextlib
import itertools
import pickle
import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
from psycopg.conninfo import make_conninfo
from sklearn.ensemble import RandomForestClassifier

from benchmarks import made_up
from benchmarks.scratch import scratch_server
from benchmarks.speed.timing import command
from tests.web.serving import served
from wvsdb.cores import available_cores
from wvsdb.science.simulate.field import FieldDesign
from wvsdb.starter import starter_model
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.simulate import write_field

SEED = 20270  # nothing was tuned on it or on those just above
N_FIELD, N_SURVEY, N_CATALOGUE = 1000, 5000, 500_000


def remembered(method):
    def recall(self, *arguments):
        key = (method, arguments)
        if key not in self.memory:
            self.memory[key] = method(self, *arguments)
        return self.memory[key]

    return recall


@contextlib.contextmanager
def made_on_demand():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        yield Inputs(Path(folder), stack)


class Inputs:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.memory, self._numbers = folder, stack, {}, itertools.count()

    def new_path(self, suffix=""):
        return self.folder / f"{next(self._numbers)}{suffix}"

    def pickled(self, value):
        (path := self.new_path(".pickle")).write_bytes(pickle.dumps(value))
        return path

    @remembered
    def field(self, n_stars, span="full", file_format="parquet", stars_per_file=1000):
        """Simulated stars of every class."""
        options = {"file_format": file_format, "stars_per_file": stars_per_file}
        return write_field(self.new_path(), n_stars, SEED, FieldDesign(span=span), **options)

    @cached_property
    def star(self):
        """An IPAC table of one simulated RR Lyrae star."""
        design = FieldDesign(classes=["RRAB"], span="neowise", w1_mags=(10, 12))
        return write_field(self.new_path(), 1, SEED + 1, design, file_format="tbl").photometry_files[0]

    def stars(self, is_large):
        """A name for the table, a path, and the ids of as many sources in `catalogue(False)`."""
        if is_large:
            return f"{N_FIELD:,} stars", self.field(N_FIELD).photometry_folder, list(range(1, N_FIELD + 1))
        return "1 star", self.star, [self.star_id]

    @cached_property
    def star_id(self):
        with connect(self.catalogue(False)) as conn:
            return scalar(
                conn, "SELECT min(source_id) FROM wvsdb.catalog WHERE class = 'RR' AND n_epochs > 250"
            )

    @cached_property
    def paper_forest(self):
        """700 trees on 6,620 rows of 7 features, with classes that overlap about as the paper's do."""
        forest = RandomForestClassifier(700, max_features=2, random_state=0, n_jobs=-1)
        return self.pickled(forest.fit(*made_up.overlapping_classes(6620, SEED)).set_params(n_jobs=1))

    @cached_property
    def starter_forest(self):
        """As many trees as the starter model has, on a quarter of its training stars."""
        model = starter_model()
        forest = RandomForestClassifier(model.forest.n_trees, random_state=0, n_jobs=-1)
        return self.pickled(forest.fit(model.matrix[::4], model.targets[::4]).set_params(n_jobs=1))

    @remembered
    def feature_matrix(self, n_rows):
        return self.pickled(np.random.default_rng(SEED).choice(starter_model().matrix, n_rows))

    @cached_property
    def empty(self):
        """The URL of a database with no sources, which is only ever copied."""
        return self.stack.enter_context(scratch_server()).url

    def url_of(self, name):
        return make_conninfo(self.empty, dbname=name)

    def copy_database(self, name, template="wvsdb"):
        with connect(self.url_of("postgres")) as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url_of(name)

    @remembered
    def loaded(self, n_stars):
        """The name of a database that holds a field. Nothing is measured, so SQL functions must do that."""
        url = self.copy_database(name := f"loaded_{n_stars}")
        command("ingest", self.field(n_stars).photometry_folder, "--url", url).seconds()
        return name

    def unmeasured(self):
        return self.url_of(self.loaded(N_FIELD))

    @remembered
    def classified(self, n_stars):
        """The name of a database that holds a field, classified. It is only ever copied."""
        url = self.copy_database(name := f"classified_{n_stars}", self.loaded(n_stars))
        command("work", "--until-idle", "--jobs", available_cores(), "--url", url).seconds()
        return name

    @remembered
    def catalogue(self, is_large):
        """The URL of the field's database; if large, with copies of its results all over the sky."""
        url = self.copy_database(f"catalogue_{is_large:d}", self.classified(N_FIELD))
        with connect(url) as conn:
            made_up.add_copies(conn, N_CATALOGUE if is_large else 0)
        return url

    def catalogue_name(self, is_large):
        return f"{N_CATALOGUE if is_large else N_FIELD:,} sources"

    @cached_property
    def catalogue_file(self):
        """The large catalogue as a FITS file."""
        path, sql = self.new_path(".fits"), "SELECT * FROM wvsdb.catalog ORDER BY source_id"
        command("sql", sql, "--output", path, "--url", self.catalogue(True)).seconds()
        return path

    @remembered
    def site(self, is_large):
        return self.stack.enter_context(served(self.catalogue(is_large)))
