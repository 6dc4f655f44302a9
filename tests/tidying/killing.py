"""Runs the library's tasks in a process of its own, which kills itself at a chosen step."""

import itertools
import os
import shutil
import signal
from contextlib import ExitStack, closing, contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import patch

from slipmat_library import claims
from slipmat_library.index import FileIndex
from slipmat_library.scanning import arrivals
from slipmat_library.writing import handlers, replacing
from slipmat_shared.messaging.task import Task
from slipmat_shared.messaging.task_runner import TaskRunner
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.library.rig import Rig

STEPS = [(shutil, "copyfileobj"), (os, "fsync"), (os, "rename"), (FileIndex, "put"), (claims, "release")]
"""Everything that changes a disk or a store."""

_IN_THIS_PROCESS = SimpleNamespace(call=lambda function, *arguments, **_: function(*arguments))


@contextmanager
def started(settings):
    """The services, as after a restart."""
    with ExitStack() as stack:
        rig = Rig(lambda name: stack.enter_context(closing(SqliteDatabase(settings.data_dir / f"{name}.db"))), settings)
        stack.enter_context(patch.object(arrivals, "SETTLE_SECONDS", 0))
        stack.enter_context(patch.object(Task, "ask", lambda _, command: rig.ask(command)))
        stack.enter_context(patch.object(replacing, "ProcessPool", lambda _: nullcontext(_IN_THIS_PROCESS)))
        rig.library.tasks.take_over()
        yield rig


def run_tasks(rig):
    TaskRunner(rig.library, handlers.TASKS).run_waiting()
    rig.settle()


@contextmanager
def before_step(number, act):
    steps = itertools.count()

    def interrupted(function):
        def step(*arguments, **options):
            if next(steps) == number:
                act()
            return function(*arguments, **options)

        return step

    with ExitStack() as stack:
        for owner, name in STEPS:
            stack.enter_context(patch.object(owner, name, interrupted(getattr(owner, name))))
        yield


def run_until_step(settings, number):
    with started(settings) as rig, before_step(number, lambda: os.kill(os.getpid(), signal.SIGKILL)):
        run_tasks(rig)
