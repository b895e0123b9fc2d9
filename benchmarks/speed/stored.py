"""Looking into stored stars: folding, explaining, finding their like, and picking some to label."""

from benchmarks.plain import forests, periods
from benchmarks.speed.inputs import N_CATALOGUE, N_FIELD
from benchmarks.speed.timing import Call, Page, Query, Race, command, script
from wvsdb.store.connection import connect

N_STARS = 200
PERIOD_DAYS = 0.55
MAX_CANDIDATES = 10_000  # that `similar_sources` compares


def _for_each(inputs, is_large, call):
    """A name for the table, the stars' ids, and the query that calls a SQL function on each."""
    ids = list(range(1, N_STARS + 1)) if is_large else [inputs.star_id]
    sql = f"SELECT found.* FROM unnest(%s::bigint[]) AS id, wvsdb.{call} AS found"
    return f"{N_STARS} stars" if is_large else "1 star", ids, Query(inputs.catalogue(False), sql, [ids])


def fold(inputs, is_large):
    name, ids, ours = _for_each(inputs, is_large, f"fold(id, {PERIOD_DAYS})")
    theirs = Call(periods.fold_stored, inputs.catalogue(False), ids, PERIOD_DAYS)
    yield Race("SQL", name, "psycopg, numpy; W1, not barycentred", ours, theirs)
    page = Page(inputs.site(is_large), f"/star/{inputs.star_id}")
    theirs = Call(periods.plot_folded, inputs.star, PERIOD_DAYS)
    yield Race("page", f"1 of {inputs.catalogue_name(is_large)}", "matplotlib", page, theirs)


def explain(inputs, is_large):
    name, ids, ours = _for_each(inputs, is_large, "explain_class(id)")
    theirs = Call(forests.explain, inputs.starter_forest, inputs.feature_matrix(N_FIELD), len(ids))
    yield Race("SQL", name, "scikit-learn `decision_path`", ours, theirs)


def similar(inputs, is_large):
    name = f"1 in {inputs.catalogue_name(is_large)}"
    kept = (inputs.starter_forest, inputs.feature_matrix(MAX_CANDIDATES if is_large else N_FIELD))
    ours = Query(inputs.catalogue(is_large), "SELECT * FROM wvsdb.similar_sources(%s)", [inputs.star_id])
    beside = "scikit-learn, leaves in memory"
    yield Race("SQL", name, beside, ours, Call(forests.most_similar, *kept))
    page = Page(inputs.site(is_large), f"/star/{inputs.star_id}/why")
    yield Race("page, with explain", name, beside, page, Call(forests.explain_with_similar, *kept))


def review(inputs, is_large):
    url, name = inputs.catalogue(is_large), inputs.catalogue_name(is_large)

    def close_rounds():
        with connect(url) as conn:
            conn.execute("UPDATE wvsdb.review_rounds SET closed_at = now() WHERE closed_at IS NULL")

    pool = inputs.feature_matrix(N_CATALOGUE if is_large else N_FIELD)
    theirs = script(forests.least_confident, inputs.starter_forest, pool)
    ours = command("review", "--url", url, before=close_rounds)
    yield Race("command", f"50 of {name}", "scikit-learn, least confidence", ours, theirs)
    page = Page(inputs.site(is_large), f"/label/{inputs.star_id}")
    yield Race(
        "page", f"1 of {name}", "matplotlib", page, Call(periods.plot_folded, inputs.star, PERIOD_DAYS)
    )
