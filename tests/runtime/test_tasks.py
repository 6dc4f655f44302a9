"""The runner of long work."""

import asyncio
from functools import partial
from unittest.mock import Mock

import pytest

from slipmat_gateway.application import Gateway
from slipmat_gateway.projector import wait_until
from slipmat_shared.contracts.messages import AwaitTurn, Caller, Turn, decode_record
from slipmat_shared.contracts.operations import OperationEnded, Progress
from slipmat_shared.contracts.parked import ListParked
from slipmat_shared.errors import NotRunning, Refusal, conflict, unavailable
from slipmat_shared.messaging import task as task_module
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.task_runner import TaskRunner
from slipmat_shared.storage.tasks import LEASE_SECONDS, TaskKind
from tests.runtime.toy import Added, running

HOME = Caller("home", "dj", "an-action")
NUMBERS = list(range(100))


class Crash(BaseException):
    """Ends an attempt as a killed process would, with nothing written."""


class Work:
    """Notes numbers in chunks. `before_chunk` is the test's chance to interfere."""

    def __init__(self, listener):
        self.service, self.tidied = listener, []
        self.before_chunk = lambda task, numbers: None
        self.kind = TaskKind("note", list[int], self.run, max_waiting=3, after=lambda task: self.tidied.append(task.id))
        self.runner = TaskRunner(listener, [self.kind])

    def run(self, task):
        def note(numbers):
            self.before_chunk(task, numbers)
            for number in numbers:
                task.service.note(task.workspace, number)
            task.saved["noted"] = task.saved.get("noted", 0) + len(numbers)

        half = len(task.request) // 2
        task.total = len(task.request)
        task.in_chunks(task.request[:half], note)
        task.in_chunks(task.request[half:], note)
        return {"noted": task.saved["noted"], "action": task.caller.action}

    def submit(self, numbers=NUMBERS, caller=HOME):
        with self.service.transaction():
            return self.service.tasks.submit(caller, self.kind, numbers)

    def crash_at(self, number):
        def crash(_task, numbers):
            if number in numbers:
                raise Crash

        self.before_chunk = crash
        with pytest.raises(Crash):
            self.runner.run_waiting()
        self.before_chunk = lambda task, numbers: None

    def let_leases_lapse(self):
        later = self.service.now() + LEASE_SECONDS + 1
        self.service.clock = lambda: later

    def endings(self):
        entries = [entry for entry in self.service.read_log(0).entries if entry.topic == OperationEnded.topic()]
        return [decode_record(entry.topic, entry.record).event.operation for entry in entries]


@pytest.fixture
def work(listener):
    return Work(listener)


def test_a_task_ends_with_its_result_and_is_tidied_away(work, listener):
    id = work.submit()
    work.runner.run_waiting()
    (ended,) = work.endings()
    assert (ended.id, ended.done, ended.result) == (id, 100, {"noted": 100, "action": "an-action"})
    assert work.tidied == [id]
    assert listener.tasks.startable() == []


@pytest.mark.parametrize("number", [0, 30, 50, 99])
def test_after_a_crash_each_item_is_still_done_once(work, listener, number):
    work.submit()
    work.crash_at(number)
    work.let_leases_lapse()
    work.runner.run_waiting()
    assert listener.heard() == NUMBERS
    assert work.endings()[0].result["noted"] == 100


def test_a_crashed_task_waits_for_its_lease_unless_the_only_process_takes_over(work, listener):
    work.submit()
    work.crash_at(30)
    assert work.runner.claim() is None
    listener.tasks.take_over()
    assert work.runner.claim().resumed


def test_a_task_that_keeps_crashing_is_given_up(work):
    id = work.submit()
    for _ in range(3):
        work.crash_at(30)
        work.let_leases_lapse()
    work.runner.run_waiting()
    assert [ended.reason for ended in work.endings()] == ["interrupted"]
    assert work.tidied == [id]


def test_an_attempt_that_lost_its_lease_writes_nothing(work, listener):
    work.submit()
    frozen = work.runner.claim()
    work.let_leases_lapse()
    successor = work.runner.claim()
    work.runner.perform(frozen)
    assert (listener.heard(), work.endings()) == ([], [])
    work.runner.perform(successor)
    assert listener.heard() == NUMBERS


def test_a_refusal_fails_the_operation_and_undoes_only_its_chunk(work, listener):
    def refuse(_task, numbers):
        if 50 in numbers:
            raise conflict("unlucky", "Not that one.")

    work.before_chunk = refuse
    work.submit()
    work.runner.run_waiting()
    assert [ended.reason for ended in work.endings()] == ["unlucky"]
    assert listener.heard() == NUMBERS[:50]


def test_a_cancelled_task_ends_once_and_is_tidied_away(work, listener):
    running_id, waiting_id = work.submit(), work.submit()
    task = work.runner.claim()
    with listener.transaction():
        assert not listener.tasks.cancel("away", running_id)
        assert listener.tasks.cancel("home", running_id)
        assert listener.tasks.cancel("home", waiting_id)
    work.runner.perform(task)
    work.runner.run_waiting()
    assert [ended.reason for ended in work.endings()] == ["cancelled", "cancelled"]
    assert (listener.heard(), work.tidied) == ([], [running_id, waiting_id])


def test_a_workspace_runs_one_task_of_a_lane_at_a_time_beside_other_workspaces(work):
    first, _, others = work.submit(), work.submit(), work.submit(caller=Caller("away"))
    assert [task and task.id for task in (work.runner.claim() for _ in range(3))] == [first, others, None]


def test_too_many_waiting_tasks_are_refused(work):
    for _ in range(3):
        work.submit()
    with pytest.raises(Refusal, match="waiting already"):
        work.submit()


def test_a_kind_that_only_a_newer_release_knows_waits(work, listener):
    work.submit()
    TaskRunner(listener, []).run_waiting()
    assert len(listener.tasks.waiting()) == 1


@pytest.mark.anyio
async def test_progress_is_a_row_and_a_clean_stop_costs_no_attempt(listener):
    def wait_for_stop(task):
        task.done, task.total = 3, 8
        task.stop.wait(60)
        task.check()

    kind = TaskKind("wait", int, wait_for_stop)
    async with running(lambda bus: TaskRunner(listener, [kind], bus).run()):
        with listener.transaction():
            id = listener.tasks.submit(HOME, kind, 0)
        head = listener.head()
        await wait_until(lambda: asyncio.to_thread(lambda: listener.progress.get(id) == Progress(3, 8)), 60)
    assert (listener.progress.get(id), listener.head()) == (Progress(3, 8), head)
    assert [row.attempts for row in listener.tasks.startable()] == [0]


@pytest.mark.anyio
async def test_each_chunk_waits_for_the_read_models(listener, open_database, settings):
    steps = []

    def project(_gateway, _caller, query):
        steps.append(f"projected {query.position}")
        return Turn.ALONE

    def announce(task, numbers):
        task.service.announce("home", Added(numbers[0]))
        steps.append(f"saved {task.service.head()}")

    kind = TaskKind("announce", list[int], lambda task: task.in_chunks(task.request, partial(announce, task)))
    gateway = Host(Gateway(open_database("gateway"), settings), [{AwaitTurn: project}], ())
    async with running(gateway.run, lambda bus: TaskRunner(listener, [kind], bus).run()):
        with listener.transaction():
            listener.tasks.submit(HOME, kind, NUMBERS)
        await wait_until(lambda: asyncio.to_thread(lambda: not listener.tasks.waiting()), 60)
    assert steps[:4] == ["saved 2", "projected 2", "saved 3", "projected 3"]


def test_a_task_waits_for_a_service_that_is_being_restarted(listener, monkeypatch):
    monkeypatch.setattr(task_module, "RETRY_SECONDS", 0)
    answers = [NotRunning("catalog"), NotRunning("catalog"), ("answer", 1), unavailable("Too slow.")]
    bus, question = Mock(**{"send.side_effect": answers}), ListParked()
    work = Work(listener)
    work.submit()
    task = work.runner.claim(bus)
    assert task.ask(question) == "answer"
    with pytest.raises(Refusal, match="Too slow"):  # that one may have been carried out, so it is not sent again
        task.ask(question)
