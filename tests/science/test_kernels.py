"""Compiled kernels: kept once, loaded without numba, and never stale. Each test runs new processes."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wvsdb.science.kernels import _types

ROOT = Path(__file__).parents[2]
CALLEE = """
from wvsdb.science.kernels import kernel

@kernel(inline="always")
def factor():
    return {}
"""
CALLER = """
from typing import NamedTuple
import numpy as np
from wvsdb.science.kernels import kernel
from trial.callee import factor

class Scaled(NamedTuple):
    values: np.ndarray
    factor: int

@kernel()
def scaled(values):
    if len(values) == 0:
        raise ValueError("no values")
    result = np.empty(len(values))
    for i in range(len(values)):
        result[i] = values[i] * factor()
    return Scaled(result, factor())
"""
USE = "print(scaled(np.ones(2)), 'compiled' if 'numba' in sys.modules else 'loaded')"
TWICE = "Scaled(values=array([2., 2.]), factor=2)"


def install(folder, factor=2):
    (folder / "trial").mkdir(parents=True, exist_ok=True)
    (folder / "trial/callee.py").write_text(CALLEE.format(factor))
    (folder / "trial/caller.py").write_text(CALLER)
    return folder


def start(folder, cache, code=USE):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", f"import sys, numpy as np; from trial.caller import scaled\n{code}"],
        cwd=folder, env=os.environ | {"WVSDB_CACHE": str(cache), "PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip


def run(*arguments):
    return start(*arguments).communicate()[0].strip()


def test_a_kernel_is_compiled_once_for_all_processes_and_installations(tmp_path):
    first, cache = install(tmp_path / "first"), tmp_path / "cache"
    together = [start(first, cache) for _ in range(3)]
    outputs = sorted(each.communicate()[0].strip() for each in together)
    assert outputs == [f"{TWICE} compiled", f"{TWICE} loaded", f"{TWICE} loaded"]
    assert run(install(tmp_path / "second"), cache) == f"{TWICE} loaded"

    raising = "try: scaled(np.ones(0))\nexcept ValueError as error: print(error, 'numba' in sys.modules)"
    assert run(first, cache, raising) == "no values False"


def test_stale_and_damaged_code_is_replaced_and_unused_versions_go(tmp_path):
    cache = tmp_path / "cache"
    upgrade = f"open('trial/callee.py', 'w').write({CALLEE.format(3)!r})"
    assert run(install(tmp_path), cache, f"{upgrade}; {USE}") == f"{TWICE} compiled"
    [old] = (cache / "kernels").iterdir()
    assert "factor=3) compiled" in run(tmp_path, cache)
    [new] = set((cache / "kernels").iterdir()) - {old}
    assert old.exists()

    [file] = new.iterdir()
    file.write_bytes(file.read_bytes()[:1000])
    for folder in (old, new):
        os.utime(folder, (0, time.time() - 31 * 86400))
    assert "factor=3) compiled" in run(tmp_path, cache)
    assert list((cache / "kernels").iterdir()) == [new]


def test_a_flipped_bit_is_not_run_and_numbas_settings_stay_out_of_plain_runs(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    with monkeypatch.context() as settings:
        settings.setenv("NUMBA_BOUNDSCHECK", "1")
        assert run(install(tmp_path), cache) == f"{TWICE} compiled"
    [checked] = cache.rglob("*.kernel")
    assert run(tmp_path, cache) == f"{TWICE} compiled"
    [plain] = set(cache.rglob("*.kernel")) - {checked}
    content = bytearray(plain.read_bytes())
    content[len(content) // 2] ^= 1
    plain.write_bytes(content)
    assert (run(tmp_path, cache), run(tmp_path, cache)) == (f"{TWICE} compiled", f"{TWICE} loaded")


def test_with_nowhere_to_keep_it_a_kernel_still_runs(tmp_path):
    (tmp_path / "file").touch()
    output = run(install(tmp_path), tmp_path / "file")
    assert "Set WVSDB_CACHE" in output
    assert output.endswith(f"{TWICE} compiled")


WITH_NUMBA = """
import multiprocessing, types
from concurrent.futures import ThreadPoolExecutor

inputs = [np.random.default_rng(seed).normal(size=50) for seed in range(8)]
def ours(values):
    return scaled(values)

if {numba_first}:
    import numba
    numba.njit(lambda: np.ones(1))()
with ThreadPoolExecutor(4) as threads:
    results = [list(threads.map(ours, inputs))]
with multiprocessing.get_context("fork").Pool(1) as forked:
    results.append(forked.map(ours, inputs))

import numba
names = scaled.py_func.__globals__
names = names | dict(factor=numba.njit(names["factor"].py_func))
plain = numba.njit(types.FunctionType(scaled.py_func.__code__, names))
expected = list(map(plain, inputs))
np.testing.assert_equal([*results, list(map(ours, inputs))], [expected] * 3)
print(type(results[0][0]) is type(expected[0]))
"""


def test_results_equal_numbas_own_in_threads_and_forks_whichever_is_loaded_first(tmp_path):
    run(install(tmp_path), tmp_path / "cache")
    for numba_first in (False, True):
        assert run(tmp_path, tmp_path / "cache", WITH_NUMBA.format(numba_first=numba_first)) == "True"


class Pair(NamedTuple):
    first: object
    second: object


def array(dtype, shape, layout, writeable):
    made = np.zeros(shape, dtype)
    made = {"C": made, "F": made.T, "strided": made[::2]}[layout]
    made.flags.writeable = writeable
    return made


ARRAYS = st.builds(
    array,
    st.sampled_from(["f8", "f4", "i8", "i4,f4", "f4,i4"]),
    st.sampled_from([(1,), (4,), (1, 4), (4, 4)]),
    st.sampled_from(["C", "F", "strided"]),
    st.booleans(),
)
SINGLES = ARRAYS | st.sampled_from(
    [1, True, 1.0, None, np.float32(1), np.int32(1), np.uint64(1), np.float64(1), np.int64(1), np.True_]
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(SINGLES | st.tuples(SINGLES, SINGLES) | st.builds(Pair, SINGLES, SINGLES), min_size=30))
def test_values_share_machine_code_if_and_only_if_numba_gives_them_one_type(values):
    numba_types = {}
    for value in values:
        assert numba_types.setdefault(_types((value,)), numba.typeof(value)) == numba.typeof(value)
    assert len(set(numba_types.values())) == len(numba_types)


@pytest.mark.parametrize("value", [2**63, [1.0], "text", np.ma.zeros(2)])
def test_other_values_are_refused(value):
    with pytest.raises(TypeError, match="A kernel takes"):
        _types((value,))
