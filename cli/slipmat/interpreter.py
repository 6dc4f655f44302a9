"""Settings of the interpreter for a process that is about to run services."""

import gc
import sys


def tune_interpreter() -> None:
    """Call it once the services have been imported."""
    sys.setswitchinterval(0.001)  # a request gives up the GIL at each query, and waits this long for it in bulk work
    gc.freeze()  # every full collection in a bulk edit would otherwise walk all that has been imported
    gc.set_threshold(20_000)  # a batch of events is freed by its reference counts before it need be walked at all
