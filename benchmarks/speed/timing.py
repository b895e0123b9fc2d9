"""The ways to run something, each timed cold and warm. A time is elapsed, and the least of several."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from wvsdb.store.connection import connect

ROOT = Path(__file__).parents[2]
# Each stops at the first limit that it reaches: so many runs, or so many seconds in all.
COLD_RUNS, COLD_SECONDS = 5, 1.5
WARM_RUNS, WARM_SECONDS = 200, 0.5

# A script of a user's would import nothing of this harness, so its stand-in is a few lines.
_ONCE = "import pickle, sys; call, arguments = pickle.load(sys.stdin.buffer); call(*arguments)"
_TIMED = """
import pickle, sys, time
call, arguments, most_runs, most_seconds = pickle.load(sys.stdin.buffer)
result, first_done, warm = call(*arguments), time.monotonic(), []
while len(warm) < most_runs and sum(warm) < most_seconds:
    started = time.perf_counter()
    call(*arguments)
    warm.append(time.perf_counter() - started)
pickle.dump((first_done, min(warm, default=None), result), sys.stdout.buffer)
"""


@dataclass(frozen=True)
class Timing:
    cold_s: float | None
    warm_s: float | None = None
    result: Any = None


@dataclass(frozen=True)
class Race:
    interface: str
    input: str
    beside: str
    ours: Any
    theirs: Any
    goal: float = 2
    agree: Callable[[Any, Any], bool] | None = None  # of the two results

    def run(self):
        ours, theirs = self.ours.timing, self.theirs.timing
        if self.agree and not self.agree(ours.result, theirs.result):
            raise AssertionError(f"{self.interface}, {self.input}: wvsdb and {self.beside} disagree.")
        return ours, theirs


class Program:
    """A whole process, from its start to its exit. `before` runs before each, untimed."""

    def __init__(self, *arguments, before=lambda: None, stdin=b"", **environment):
        self.arguments, self.before, self.stdin, self.environment = arguments, before, stdin, environment

    def seconds(self):
        self.before()
        return _seconds(lambda: _run(self.arguments, self.stdin, self.environment))

    @cached_property
    def timing(self):
        return Timing(_least(self.seconds, COLD_RUNS, COLD_SECONDS))


class InTurn(Program):
    """Programs that together make one job."""

    def __init__(self, *programs):
        self.programs = programs

    def seconds(self):
        return sum(program.seconds() for program in self.programs)


def command(*arguments, **options):
    return Program(sys.executable, "-m", "wvsdb", *arguments, **options)


def script(function, *arguments, **options):
    return Program(sys.executable, "-c", _ONCE, stdin=pickle.dumps((function, arguments)), **options)


class Call:
    """A function in a new Python. Cold is from the start of that process to the first result."""

    def __init__(self, function, *arguments):
        self.function, self.arguments = function, arguments

    def _run(self, warm_runs):
        job = pickle.dumps((self.function, self.arguments, warm_runs, WARM_SECONDS))
        started = time.monotonic()
        first_done, warm_s, result = pickle.loads(_run([sys.executable, "-c", _TIMED], job, {}))
        return Timing(first_done - started, warm_s, result)

    @cached_property
    def timing(self):
        first = self._run(WARM_RUNS)
        again_s = _least(lambda: self._run(0).cold_s, COLD_RUNS - 1, COLD_SECONDS - first.cold_s)
        return Timing(min(first.cold_s, again_s), first.warm_s, first.result)


class Query:
    """A statement, once for each set of parameters, with its rows fetched. Cold includes a new connection."""

    def __init__(self, url, sql, *parameter_sets):
        self.url, self.sql, self.parameter_sets = url, sql, parameter_sets or [None]

    def _rows(self, conn):
        return [row for each in self.parameter_sets for row in conn.execute(self.sql, each, prepare=False)]

    def _cold_seconds(self, connections):
        started = time.perf_counter()
        connections.append(connect(self.url))
        self.result = self._rows(connections[-1])
        return time.perf_counter() - started

    @cached_property
    def timing(self):
        connections = []
        try:
            cold_s = _least(lambda: self._cold_seconds(connections), COLD_RUNS, COLD_SECONDS)
            return Timing(cold_s, _warm_seconds(lambda: self._rows(connections[-1])), self.result)
        finally:
            for conn in connections:
                conn.close()


class Page:
    """A request to a running site. Cold is the first such request."""

    def __init__(self, client, path):
        self.client, self.path = client, path

    def _get(self):
        self.client.get(self.path).raise_for_status()

    @cached_property
    def timing(self):
        return Timing(_seconds(self._get), _warm_seconds(self._get))


def _run(arguments, stdin, environment):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    inherited["OPENBLAS_NUM_THREADS"] = "1"  # as the command line sets: more only slow these small matrices
    ended = subprocess.run(
        list(map(str, arguments)), input=stdin, capture_output=True, cwd=ROOT, env=inherited | environment
    )
    if ended.returncode:
        raise RuntimeError(f"{arguments} failed:\n{ended.stderr.decode()}")
    return ended.stdout


def _seconds(task):
    started = time.perf_counter()
    task()
    return time.perf_counter() - started


def _warm_seconds(task):
    return _least(lambda: _seconds(task), WARM_RUNS, WARM_SECONDS)


def _least(measure, most_runs, most_seconds):
    times = []
    while len(times) < most_runs and sum(times) < most_seconds:
        times.append(measure())
    return min(times, default=float("inf"))
