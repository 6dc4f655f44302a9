"""How every benchmark times a step and prints a figure."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import click
import psutil


@dataclass
class Timing:
    seconds: float = 0


def show(what: str, figure: str) -> None:
    click.echo(f"{what:<52}{figure}")


@contextmanager
def timed(what: str, items: int = 0) -> Iterator[Timing]:
    timing, start = Timing(), time.perf_counter()
    yield timing
    timing.seconds = time.perf_counter() - start
    show(what, f"{timing.seconds:.2f} s" + (f", {items / timing.seconds:,.0f} a second" if items else ""))


def time_calls(calls: dict[str, Callable[[], object]], while_: str, repeats: int = 100) -> None:
    for what, call in calls.items():
        milliseconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            call()
            milliseconds.append(1000 * (time.perf_counter() - start))
        p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
        show(f"{what}, {while_}", f"median {statistics.median(milliseconds):.0f} ms, p95 {p95:.0f} ms")


def show_memory(what: str, pid: int) -> None:
    show(f"memory {what}", f"{psutil.Process(pid).memory_info().rss / 1e6:.0f} MB resident")
