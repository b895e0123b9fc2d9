"""wvsdb as a user's Python calls it. Each imports only what it needs, as a script would."""

import functools

import wvsdb


@functools.cache
def _curves(path):
    return wvsdb.read(path)


@functools.cache
def _database(url):
    return wvsdb.connect(url)


def read(paths):
    return sum(len(wvsdb.read(path)) for path in paths)


def gls_powers(stars):
    return [wvsdb.gls_peak(*star).power for star in stars]


def find_periods(stars):
    for star in stars:
        wvsdb.find_period(*star)


def features(path):
    wvsdb.features(_curves(path))


def classify(path):
    wvsdb.classify(_curves(path))


def votes(forest, rows, batch_size):
    return [forest.votes(rows[start : start + batch_size]) for start in range(0, len(rows), batch_size)]


def forecast(path):
    wvsdb.forecast(path)


def query(url, sql, parameters):
    return len(_database(url).query(sql, parameters))
