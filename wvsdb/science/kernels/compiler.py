"""Have numba compile a kernel, and take its machine code. Only a machine's first run imports this."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.registry import cpu_target
from numba.cpython.unsafe.numbers import trailing_zeros

from wvsdb.errors import WvsdbError
from wvsdb.science.kernels.loader import MachineCode


def dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:
        raise WvsdbError("NUMBA_DISABLE_JIT is set, and wvsdb has code to compile. Run this once without it.")
    return numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def trailing_zeros_type() -> Any:
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(trailing_zeros)


def machine_code(compiler: Any, arguments: tuple[Any, ...]) -> MachineCode:
    types = tuple(map(numba.typeof, arguments))
    compiler.compile(types)
    result = compiler.overloads[types]
    library = result.library
    if library.has_dynamic_globals:
        raise TypeError(
            f"{result.fndesc.qualname} holds an address of this process: pass that as an argument."
        )
    _, _, (object_file, _) = library.serialize_using_object_code()
    module = library._final_module
    declared = (each.name for each in (*module.functions, *module.global_variables) if each.is_declaration)
    return MachineCode(
        object_file,
        entry_symbol=result.fndesc.llvm_cpython_wrapper_name,
        environment_symbol=result.fndesc.env_name,
        constants=list(result.environment.consts),
        needed_symbols=[name for name in declared if not name.startswith("llvm.")],
    )
