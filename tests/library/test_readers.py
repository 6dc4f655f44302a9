import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from slipmat_library.reading import pool, worker
from slipmat_library.reading.pool import Readers
from slipmat_library.reading.tasks import ReadFile
from slipmat_shared.isolation import ProcessPool
from tests.library.rig import refusal
from tests.support import sabotage


def test_a_decoder_that_crashes_or_hangs_costs_only_its_file(rig, music, monkeypatch):
    monkeypatch.setattr(worker, "perform_all", sabotage.perform_all)
    call = ProcessPool.call

    def impatient_with_the_hang(self, function, tasks, timeout):
        return call(self, function, tasks, timeout=0.2 if [task.path for task in tasks] == [b"hang.wav"] else timeout)

    monkeypatch.setattr(ProcessPool, "call", impatient_with_the_hang)
    with closing(Readers(1)) as rig.library.readers:
        library = rig.imported(music, "a.wav", "crash.wav", "hang.wav", "z.wav")
    problems = {problem.path: problem.detail for problem in rig.state(library).scan.problems}
    assert set(rig.tracks()) == {"a.wav", "z.wav"}
    assert ("crashed" in problems["crash.wav"], "no answer" in problems["hang.wav"]) == (True, True)


def test_stopping_does_not_wait_for_a_decoder_or_blame_its_file(monkeypatch):
    monkeypatch.setattr(worker, "perform_all", sabotage.perform_all)
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 600)
    readers = Readers(1)
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(refusal, readers.run, [ReadFile(b"", "", b"hang.wav", (0, 0))])
        threading.Timer(0.1, readers.close).start()
        assert outcome.result(timeout=60) == (503, "unavailable")
