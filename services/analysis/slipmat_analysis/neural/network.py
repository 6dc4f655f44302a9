"""Runs the networks whose weights ship with the package."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("weights")


def run_network(
    name: str, frames: NDArray[Any], *, context: int = 0, chunk: int = 4096, stride: int = 1
) -> list[NDArray[np.float32]]:
    """The outputs of `weights/<name>.onnx`, which takes float32 of shape (1, time, ...), without their batch axis.

    Long input is run `chunk` frames at a time, with `context` more on either side, so memory stays bounded.
    For a network that pools time, `stride` is its coarsest step, and must divide `chunk` and `context`. An
    output may have one row for every few frames. There must be at least one frame.
    """
    session = open_session(WEIGHTS / f"{name}.onnx")
    results: list[NDArray[np.float32]] = []
    for start in range(0, len(frames), chunk):
        before, kept = min(start, context), min(chunk, len(frames) - start)
        window = frames[start - before : start + chunk + context]
        padding = [(0, -len(window) % stride)] + [(0, 0)] * (window.ndim - 1)
        window = np.pad(window, padding, mode="edge").astype(np.float32, copy=False)
        outputs = [output[0] for output in session.run(None, {session.get_inputs()[0].name: window[None]})]
        steps = [len(window) // len(output) for output in outputs]
        if not results:
            # Keeping each chunk's own output would pin the freed memory round it, and a long mix has many.
            lengths = [-(-len(frames) // step) for step in steps]
            results = [np.empty((n, *rows.shape[1:]), np.float32) for n, rows in zip(lengths, outputs, strict=True)]
        for result, rows, step in zip(results, outputs, steps, strict=True):
            count = -(-kept // step)
            result[start // step :][:count] = rows[before // step :][:count]
    return results


@cache
def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # each core has a worker of its own
    options.enable_cpu_mem_arena = False  # each network would keep the memory of its largest input
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
