"""Names and loads each module's compiled kernels."""

import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from slipmat_analysis import compiling

_HERE = Path(__file__).parent


def symbol(function_name: str) -> str:
    return f"kernel_{function_name}"


@cache
def load(module_name: str) -> Any:
    """An LLVM engine that holds the module's kernels. If they are not stored yet, all that are missing are compiled."""
    path = object_file(module_name)
    if not path.exists():
        subprocess.run([*compiling.COMPILER, module_name], stdin=subprocess.DEVNULL, check=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(str(path))
    engine.finalize_object()
    return engine


def object_file(module_name: str) -> Path:
    """Named by all that the code depends on. That includes constants from other modules, which are compiled in."""
    module = sys.modules[module_name]
    constants = [(name, value) for name, value in vars(module).items() if isinstance(value, int | float) and value]
    digest = hashlib.sha256(repr((constants, llvmlite.__version__, _processor())).encode())
    for source in (Path(module.__file__ or ""), _HERE / "compiler.py"):
        digest.update(source.read_bytes())
    return compiling.folder() / f"{module_name}.{digest.hexdigest()[:16]}.o"


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = _processor()
    relocation = "static" if triple.startswith("x86") else "default"  # as Numba chooses for code that runs in place
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


@cache
def _processor() -> tuple[str, str, str]:
    # On macOS, LLVM knows an Arm processor's features by its name alone.
    by_name = sys.platform == "darwin" and os.uname().machine == "arm64"
    return (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        "" if by_name else llvm.get_host_cpu_features().flatten(),
    )
