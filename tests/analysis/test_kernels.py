import subprocess
import sys

import numpy as np
import pytest

from slipmat_analysis import compiling
from slipmat_analysis.kernels import store
from slipmat_analysis.native import peaks
from tests.support.audio import write_beat

_ANALYSE = """
import sys
from slipmat.commands.analyze import analyse_file
print(analyse_file(sys.argv[1])["bpm"], *{"numba", "scipy", "librosa"} & set(sys.modules))
"""


def test_analysis_imports_none_of_the_libraries_that_are_slow_to_start(tmp_path):
    file = write_beat(tmp_path / "a.flac", bpm=126, seconds=16)
    assert subprocess.check_output([sys.executable, "-c", _ANALYSE, file], text=True).split() == ["126.0"]


@pytest.mark.parametrize("samples", [np.ones(8), np.ones((2, 4), np.float32), np.ones(16, np.float32)[::2]])
def test_an_array_that_the_machine_code_would_misread_is_refused(samples):
    with pytest.raises(TypeError, match="contiguous 1-dimensional array of float32"):
        peaks._count_clipped(samples)


def test_code_is_compiled_again_when_a_constant_from_another_module_changes(monkeypatch):
    before = store.object_file(peaks.__name__)
    monkeypatch.setattr(peaks, "HISTORY_FRAMES", 1024)
    assert store.object_file(peaks.__name__) != before


def test_a_worker_compiles_before_it_has_a_track_and_only_once(monkeypatch, tmp_path):
    mark = tmp_path / "mark"
    monkeypatch.setattr(compiling, "finished_mark", lambda: mark)
    monkeypatch.setattr(compiling, "COMPILER", ("sh", "-c", f"echo ran >> '{mark}'"))
    for _ in range(2):
        with compiling.ahead_of_time():
            subprocess.run(["sh", "-c", f"until [ -s '{mark}' ]; do sleep 0.01; done"], check=True, timeout=60)
    assert mark.read_text() == "ran\n"


def test_a_worker_compiles_ahead_after_an_upgrade_that_changes_no_result(monkeypatch, tmp_path):
    monkeypatch.setattr(compiling, "_PACKAGE", tmp_path)
    monkeypatch.setattr(compiling, "folder", lambda: tmp_path)
    (tmp_path / "peaks.py").write_text("slow")
    compiling.finished_mark().touch()
    assert compiling.finished_mark().exists()
    (tmp_path / "peaks.py").write_text("quick")
    assert not compiling.finished_mark().exists()
