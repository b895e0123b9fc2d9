"""Turn a kernel's machine code into a Python function, with llvmlite and numba's three C modules alone.

This does what numba's `CompileResult._rebuild` and `rtsys.initialize` do, which is why its version is pinned.
"""

import ctypes
import functools
import importlib.machinery
import importlib.util
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np

# Kernels unpickle the classes that they return or raise. numba's own function for that would import numba.
_UNPICKLE = r"""
@wvsdb_unpickle = external global i8
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyObject_CallOneArg(ptr, ptr)
declare void @Py_DecRef(ptr)
define ptr @unpickle(ptr %data, i32 %size, ptr %hash) noinline optnone {
  %wide = sext i32 %size to i64
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %data, i64 %wide)
  %value = call ptr @PyObject_CallOneArg(ptr @wvsdb_unpickle, ptr %bytes)
  call void @Py_DecRef(ptr %bytes)
  ret ptr %value
}"""
_unpickle = functools.cache(pickle.loads)
_found_symbols: set[str] = set()
_engines: list[Any] = []  # never freed: an array that a kernel made calls the kernel's code when it goes


class MachineCode(NamedTuple):
    object_file: bytes
    entry_symbol: str
    environment_symbol: str
    constants: list[Any]  # that the entry reads from its environment
    needed_symbols: list[str]


@functools.cache
def platform() -> str:
    """All that machine code depends on, other than its source."""
    numba_version = (_numba_folder() / "_version.py").read_text()
    processor = (llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    return repr((numba_version, np.__version__, sys.implementation.cache_tag, *processor))


def load(code: MachineCode, source: Callable[..., Any]) -> Callable[..., Any]:
    functions = _runtime()
    if not all(map(llvm.address_of_symbol, set(code.needed_symbols) - _found_symbols)):
        # Such as those of Intel's SVML, which numba loads.
        importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
        if missing := [name for name in code.needed_symbols if not llvm.address_of_symbol(name)]:
            raise ImportError(
                f"The kernel {source.__name__} needs {', '.join(missing)}, which are not loaded."
            )
    _found_symbols.update(code.needed_symbols)
    engine = _engine("")  # one each, since kernels that were compiled apart may use one name for two things
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    environment = functions.Environment(source.__globals__)
    environment.consts[:] = code.constants
    ctypes.c_void_p.from_address(engine.get_global_value_address(code.environment_symbol)).value = id(
        environment
    )
    address, module = engine.get_function_address(code.entry_symbol), sys.modules[source.__module__]
    loaded: Callable[..., Any] = functions.make_function(
        module, source.__name__, "", address, environment, code
    )
    return loaded


@functools.cache
def _runtime() -> ModuleType:
    """Tell LLVM where the functions are that kernels call. Gives numba's module that wraps an address."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    helpers, functions = _c_module("_helperlib"), _c_module("_dynfunc")
    memory = _c_module("core.runtime._nrt_python")
    memory.memsys_use_cpython_allocator()
    symbols = {f"numba_{name}": at for name, at in (helpers.c_helpers | functions.c_helpers).items()}
    symbols |= {name if name.startswith("_") else f"NRT_{name}": at for name, at in memory.c_helpers.items()}
    llvm.add_symbol("wvsdb_unpickle", id(_unpickle))
    symbols["numba_unpickle"] = _engine(_UNPICKLE).get_function_address("unpickle")
    for name, address in symbols.items():
        if not llvm.address_of_symbol(name):  # numba's own stay, if the caller uses it too
            llvm.add_symbol(name, address)
    return functions


def _engine(assembly: str) -> Any:
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)
    _engines.append(llvm.create_mcjit_compiler(llvm.parse_assembly(assembly), machine))
    return _engines[-1]


def _numba_folder() -> Path:
    spec = importlib.util.find_spec("numba")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'numba'", name="numba")
    return Path(spec.origin).parent


def _c_module(name: str) -> ModuleType:
    """One of numba's, without the packages above it."""
    full_name = f"numba.{name}"
    if full_name in sys.modules:
        return sys.modules[full_name]
    folder = _numba_folder().joinpath(*name.split(".")[:-1])
    spec = importlib.machinery.PathFinder.find_spec(full_name, [str(folder)])
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {full_name!r}", name=full_name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules.pop(full_name, None)  # so that a later import of numba binds it to its package
    return module
