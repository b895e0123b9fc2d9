"""Reading files, loading them, and taking them to stored classes."""

import operator

from benchmarks import made_up
from benchmarks.plain import files, forests
from benchmarks.speed import calls
from benchmarks.speed.inputs import N_SURVEY, SEED
from benchmarks.speed.timing import Call, InTurn, Race, command, script

N_IN_CONE, N_FILES = 200, 300
_ONLY_READING = "astropy, only reading"


def read(inputs, is_large):
    rows = made_up.neowise_rows(N_IN_CONE if is_large else 1, SEED).drop(columns="object_id")
    made_up.write_ipac(rows, ipac := inputs.new_path(".tbl"))
    rows.to_csv(csv := inputs.new_path(".csv"), index=False, na_rep="null")
    for kind, path in (("IPAC", ipac), ("CSV", csv)):
        name = f"{kind}, {N_IN_CONE} stars by position" if is_large else f"{kind}, 1 star"
        yield Race(
            "Python", name, _ONLY_READING, Call(calls.read, [path]), Call(files.read_with_astropy, [path])
        )
    if is_large:
        paths = inputs.field(N_SURVEY, "neowise").photometry_files
        ours, theirs = Call(calls.read, paths), Call(files.group_with_pandas, paths)
        yield Race(
            "Python", f"Parquet, {N_SURVEY:,} stars", "pandas `groupby`", ours, theirs, agree=operator.eq
        )


def _ingest(inputs, paths):
    return command(
        "ingest", *paths, "--url", inputs.url_of("loaded"), before=lambda: inputs.copy_database("loaded")
    )


def ingest(inputs, is_large):
    def copy(paths):
        return script(
            files.copy_rows, inputs.url_of("plain"), paths, before=lambda: inputs.copy_database("plain")
        )

    if not is_large:
        paths = [inputs.star]
        yield Race("command", "IPAC, 1 star", "astropy, binary COPY", _ingest(inputs, paths), copy(paths))
        return
    paths = inputs.field(N_SURVEY, "neowise").photometry_files
    yield Race(
        "command", f"Parquet, {N_SURVEY:,} stars", "pyarrow, binary COPY", _ingest(inputs, paths), copy(paths)
    )
    for name, stars_per_file in (
        (f"IPAC, {N_FILES} files of 1 star", 1),
        (f"IPAC, {N_FILES} stars", N_FILES),
    ):
        paths = inputs.field(N_FILES, "neowise", "tbl", stars_per_file).photometry_files
        yield Race(
            "command", name, _ONLY_READING, _ingest(inputs, paths), script(files.read_with_astropy, paths)
        )


def work(inputs, is_large):
    path = inputs.field(N_SURVEY).photometry_folder if is_large else inputs.star
    ours = InTurn(_ingest(inputs, [path]), command("work", "--until-idle", "--url", inputs.url_of("loaded")))
    theirs = script(forests.classify, path, inputs.paper_forest)
    name = f"{N_SURVEY:,} stars" if is_large else "1 star"
    yield Race("`ingest`, `work`", name, "nifty-ls, scikit-learn; nothing stored", ours, theirs)
