"""Turn a kernel's machine code into a Python function, with llvmlite and numba's three C modules alone.

This does what numba's `CompileResult._rebuild` and `rtsys.initialize` do, which is why its version is pinned.
"""

import ctypes
import functools
import importlib.machinery
import importlib.util
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

_unpickle = functools.cache(pickle.loads)
# numba's settings that change what it compiles.
_CODE_SETTINGS = (
    "NUMBA_BOUNDSCHECK",
    "NUMBA_CPU_",
    "NUMBA_DEBUG",
    "NUMBA_ENABLE_",
    "NUMBA_NRT_",
    "NUMBA_OPT",
)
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
    settings = sorted(each for each in os.environ.items() if each[0].startswith(_CODE_SETTINGS))
    return repr((settings, numba_version, np.__version__, sys.implementation.cache_tag, *processor))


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
    engine = _engine(
        ir.Module()
    )  # one each, since kernels that were compiled apart may use one name for two things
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
    symbols["numba_unpickle"] = _engine(_unpickler()).get_function_address("unpickle")
    for name, address in symbols.items():
        if not llvm.address_of_symbol(name):  # numba's own stay, if the caller uses it too
            llvm.add_symbol(name, address)
    return functions


def _unpickler() -> Any:
    """Kernels unpickle the classes that they return or raise, and numba's function for that would import numba.

    A ctypes callback would not do: it swallows a Ctrl-C that is pending, and then returns an undefined pointer.
    """
    module, pointer, size_t = ir.Module(), ir.PointerType(), ir.IntType(64)
    function = ir.Function(module, ir.FunctionType(pointer, [pointer, ir.IntType(32), pointer]), "unpickle")
    builder = ir.IRBuilder(function.append_basic_block())

    def call(name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in arguments])
        return builder.call(ir.Function(module, kind, name), arguments)

    address, size, _ = function.args
    pickled = call("PyBytes_FromStringAndSize", pointer, address, builder.sext(size, size_t))
    value = call("PyObject_CallOneArg", pointer, builder.inttoptr(size_t(id(_unpickle)), pointer), pickled)
    call("Py_DecRef", ir.VoidType(), pickled)
    builder.ret(value)
    return module


def _engine(module: Any) -> Any:
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)
    _engines.append(llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine))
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
