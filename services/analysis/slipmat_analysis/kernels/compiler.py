"""Compiles the kernels that are not stored yet: the analysis's own, and those of any modules named as arguments."""

import fcntl
import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from llvmlite import binding as llvm

from slipmat_analysis import compiling
from slipmat_analysis.kernels import Kernel, store
from slipmat_shared.files import replacing

_BARE: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
"""Code with none of these needs neither Numba nor Python to run."""


def compile_missing(module_names: list[str]) -> None:
    for name in ("slipmat_analysis.stages", *module_names):
        import_module(name)
    ours = [name for name in sys.modules if name.startswith("slipmat_analysis.") or name in module_names]
    missing = [name for name in ours if _kernels(sys.modules[name]) and not store.object_file(name).exists()]
    if missing and sys.stderr.isatty():
        print("Compiling the analysis for this processor, which takes some seconds, once ...", file=sys.stderr)
    for name in missing:
        code = _compile(sys.modules[name])
        with replacing(store.object_file(name)) as file:
            file.write(code)


def _kernels(module: ModuleType) -> dict[str, Kernel[..., object]]:
    found = {name: value for name, value in vars(module).items() if isinstance(value, Kernel)}
    return {name: kernel for name, kernel in found.items() if kernel.function.__module__ == module.__name__}


def _compile(module: ModuleType) -> bytes:
    import numba  # slow, and not needed if another compiler has done the work

    kernels = _kernels(module)
    for name, kernel in kernels.items():  # so that kernels find each other as Numba's functions
        setattr(module, name, numba.njit(**_BARE, **kernel.options)(kernel.function))
    parts = []
    for name, kernel in kernels.items():
        if kernel.signature:
            function = getattr(module, name)
            function.compile(kernel.signature)
            (signature, compiled), *_ = function.overloads.items()
            part = llvm.parse_assembly(function.inspect_llvm(signature))
            part.get_function(compiled.fndesc.mangled_name).name = store.symbol(name)
            parts.append(part)
    for part in parts[1:]:
        parts[0].link_in(part)
    return bytes(store.target_machine().emit_object(parts[0]))


if __name__ == "__main__":
    gc.disable()  # Numba makes many objects, and this process is short-lived
    compiling.folder().mkdir(parents=True, exist_ok=True)
    with (compiling.folder() / "compiling").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # workers start together, and one compiler is enough
        compile_missing(sys.argv[1:])
    compiling.finished_mark().touch()
