"""Inner loops, written in Python and run as machine code.

Numba compiles them, once, in a process of its own. Importing Numba and reading its cache would cost each worker over
a second and 100 MB, so workers load the stored code themselves. In return a kernel cannot allocate: its caller hands
it every array, and it returns one number at most.
"""

import ctypes
import math
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from slipmat_analysis.kernels import store

P = ParamSpec("P")
R = TypeVar("R")

_CACHE_LINE_BYTES = 64
_NUMBERS: dict[str, Any] = {"i8": ctypes.c_int64, "f8": ctypes.c_double}
_ARGUMENT = re.compile(r"(\w+)(\[[^]]*\])?")


class Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R], signature: str | None, options: dict[str, Any]) -> None:
        self.function, self.signature, self.options = function, signature, options
        result, _, arguments = (signature or "").partition("(")
        self._result = _NUMBERS.get(result)
        self._arguments = [
            (np.dtype(kind), axes.count(",") + bool(axes)) for kind, axes in _ARGUMENT.findall(arguments)
        ]

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> R:
        words: list[Any] = []
        for value, (dtype, axes) in zip(arguments, self._arguments, strict=True):
            words += _array_words(value, dtype, axes) if axes else [value]
        result = (self._result or ctypes.c_int64)()
        if self._machine_code(ctypes.byref(result), ctypes.byref(ctypes.c_void_p()), *words) > 0:
            raise RuntimeError(f"The kernel {self.function.__name__} raised an exception.")
        return result.value if self._result else None  # type: ignore[return-value]

    @cached_property
    def _machine_code(self) -> Any:
        """In Numba's calling convention: a place for the result, one for an exception, and then the arguments."""
        types: list[Any] = [ctypes.c_void_p, ctypes.c_void_p]
        for dtype, axes in self._arguments:
            types += [ctypes.c_int64] * (5 + 2 * axes) if axes else [_NUMBERS[dtype.str[1:]]]
        address = store.load(self.function.__module__).get_function_address(store.symbol(self.function.__name__))
        return ctypes.CFUNCTYPE(ctypes.c_int32, *types)(address)


def kernel(signature: str | None = None, **options: Any) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Takes Numba's signature and options. Without a signature, only its own module's kernels can call it."""
    return lambda function: Kernel(function, signature, options)


def aligned_zeros(shape: tuple[int, ...], dtype: type[Any] = np.float32) -> np.ndarray:
    """Starts on a cache line, which NumPy's own arrays need not. A vector that straddles two lines is slow to store."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    aligned: np.ndarray = room[-room.ctypes.data % _CACHE_LINE_BYTES :][:size].view(dtype).reshape(shape)
    return aligned


def _array_words(array: Any, dtype: np.dtype[Any], axes: int) -> list[int]:
    if array.dtype != dtype or array.ndim != axes or not array.flags.c_contiguous:
        raise TypeError(f"A kernel needs a contiguous {axes}-dimensional array of {dtype}.")
    return [0, 0, array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides]
