"""Forecasts of a WISE star, and of a long, evenly sampled curve."""

import numpy as np

from benchmarks import dense_curves
from benchmarks.plain import forecast as plain
from benchmarks.speed import calls
from benchmarks.speed.inputs import SEED
from benchmarks.speed.timing import Call, Query, Race, command, script

N_POINTS = 20_000


def forecast(inputs, is_large):
    if is_large:
        time, flux, _ = dense_curves.periodic("spots", SEED, N_POINTS)
        path = inputs.new_path(".csv")
        np.savetxt(path, np.column_stack([time, flux]), delimiter=",", header="time,flux", comments="")
        name, beside, function = f"{len(time):,} fluxes", "astropy, scikit-learn", plain.by_forest
        sql, parameters = "wvsdb.forecast(%b::float8[], %b::float8[])", [time.tolist(), flux.tolist()]
    else:
        name, path, parameters = inputs.stars(False)
        beside, function, sql = "nifty-ls, a Fourier fit", plain.by_fourier_fit, "wvsdb.forecast(%s::bigint)"
    theirs = Call(function, path)
    yield Race("command", name, beside, command("forecast", path), script(function, path))
    yield Race("Python", name, beside, Call(calls.forecast, path), theirs)
    yield Race(
        "SQL", name, beside, Query(inputs.catalogue(False), f"SELECT * FROM {sql}", parameters), theirs
    )
