"""Classifying, the forest's votes alone, and training."""

import sysconfig

import numpy as np

from benchmarks import made_up
from benchmarks.plain import forests, periods
from benchmarks.sklearn_forest import from_sklearn
from benchmarks.speed import calls
from benchmarks.speed.inputs import N_FIELD, N_SURVEY, SEED, remembered
from benchmarks.speed.periods import w1_arrays
from benchmarks.speed.timing import ROOT, Call, Query, Race, command, script
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.simulate.field import FieldDesign, simulate_field
from wvsdb.store import models
from wvsdb.store.connection import connect, fetcher
from wvsdb.store.reading import read_model

N_ARRAY_CALLS = 20
N_TREES, TUNING_TREES, N_FOLDS = 700, 100, 5
ARRAYS = "(%b::float8[], %b::float8[], %b::float8[])"
# It borrows this environment's libraries, so this Python must be the version that PL/Python embeds.
PLAIN_CLASSIFY = f"""
CREATE FUNCTION plain_classify(mjd float8[], mag float8[], err float8[]) RETURNS float8[] LANGUAGE plpython3u AS $$
if "forest" not in SD:
    import pickle, sys
    sys.path += {[sysconfig.get_path("purelib"), str(ROOT)]!r}
    SD["forest"] = pickle.loads(plpy.execute("SELECT content FROM plain_model")[0]["content"])
import numpy as np
from benchmarks.plain.periods import astropy_peak, paper_features
return SD["forest"].predict_proba([paper_features(np.array([mjd, mag, err]), astropy_peak)])[0].tolist()
$$;
CREATE TABLE plain_model (content bytea)"""


def classify(inputs, is_large):
    name, path, ids = inputs.stars(is_large)
    beside, plain = "nifty-ls, scikit-learn", (forests.classify, path, inputs.paper_forest)
    ours = command("classify", path)
    if not is_large:
        astropy = script(periods.print_astropy_period, path)
        yield Race("command", name, "astropy, only the peak", ours, astropy)
        compiling = command("classify", path, WVSDB_CACHE=str(inputs.new_path()))
        yield Race("command, first ever", name, "astropy, only the peak", compiling, astropy)
    yield Race("command", name, beside, ours, script(*plain))
    theirs = Call(*plain)
    yield Race("Python", name, beside, Call(calls.classify, path), theirs)
    ours = Query(inputs.unmeasured(), "SELECT * FROM wvsdb.classify(%s::bigint[])", [ids])
    yield Race("SQL", name, beside, ours, theirs)
    yield _on_arrays(inputs, N_ARRAY_CALLS if is_large else 1)


def _on_arrays(inputs, n_stars):
    url = inputs.copy_database("arrays")
    with connect(url) as conn:
        conn.execute(PLAIN_CLASSIFY)
        conn.execute("INSERT INTO plain_model VALUES (%b)", [inputs.paper_forest.read_bytes()])
    field = simulate_field(n_stars, SEED + 3, FieldDesign(min_signal_to_noise=15))
    stars = [np.array(star).tolist() for star in w1_arrays(prepare(star.curve) for star in field)]
    ours = Query(url, f"SELECT probabilities FROM wvsdb.classify{ARRAYS}", *stars)
    theirs = Query(url, f"SELECT plain_classify{ARRAYS}", *stars)
    name = "1 star" if n_stars == 1 else f"{len(stars)} stars, a call each"
    return Race("SQL on arrays", name, "astropy, scikit-learn in PL/Python", ours, theirs, goal=50)


@remembered
def _as_onnx(inputs):
    from skl2onnx import to_onnx

    graph = to_onnx(
        forests.loaded(inputs.paper_forest), np.zeros((1, 7), np.float32), options={"zipmap": False}
    )
    (path := inputs.new_path(".onnx")).write_bytes(graph.SerializeToString())
    return path


def votes(inputs, is_large):
    """One scikit-learn forest, copied to all three."""
    classifier = forests.loaded(inputs.paper_forest)
    n_rows, batch_size = (5000, 5000) if is_large else (30, 1)
    rows = made_up.overlapping_classes(n_rows, SEED)[0]
    name = f"700 trees, {n_rows:,} rows {'at once' if is_large else 'one by one'}"
    ours = Call(calls.votes, from_sklearn(classifier), rows, batch_size)
    for beside, theirs in (
        ("scikit-learn", Call(forests.sklearn_votes, inputs.paper_forest, rows, batch_size)),
        (
            "ONNX Runtime",
            Call(forests.onnx_votes, _as_onnx(inputs), classifier.n_estimators, rows, batch_size),
        ),
    ):
        yield Race("Python", name, beside, ours, theirs, goal=3, agree=np.array_equal)


def train(inputs, is_large):
    """scikit-learn is handed the matrix that wvsdb trained on."""
    n_stars = N_SURVEY if is_large else N_FIELD
    url = inputs.copy_database("labelled", inputs.classified(n_stars))
    command("labels", "import", inputs.field(n_stars).truth, "--url", url).seconds()
    settings = ("--trees", N_TREES, "--tuning-trees", TUNING_TREES, "--folds", N_FOLDS)
    ours = command("train", "--features", "paper", "--classes", "EA,EW,RR", *settings, "--url", url)
    ours.timing  # noqa: B018 (it makes the model)
    with connect(url) as conn:
        model = read_model(fetcher(conn), models.find(conn, None))
    sample = inputs.pickled((model.matrix, model.targets))
    theirs = script(forests.tune_and_train, sample, N_TREES, TUNING_TREES, N_FOLDS)
    yield Race("command", f"{len(model.matrix):,} labelled stars", "`GridSearchCV`", ours, theirs)
