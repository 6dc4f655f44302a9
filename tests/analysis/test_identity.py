import shutil
import subprocess
import sys
from pathlib import Path

from slipmat_analysis import identity

_SCRIPT = """
import sys
from slipmat_analysis import identity, second_opinion
second_opinion.available()
print(identity.native_pipeline(), identity.musical_pipeline(), *{"numpy", "numba", "onnxruntime"} & set(sys.modules))
"""


def pipelines_in(folder):
    return subprocess.check_output([sys.executable, "-c", _SCRIPT], cwd=folder, text=True).split()


def test_another_process_finds_the_same_names_without_the_numeric_libraries(tmp_path):
    assert pipelines_in(tmp_path) == [identity.native_pipeline(), identity.musical_pipeline()]


def test_new_weights_rename_the_musical_pipeline_alone(tmp_path):
    package = shutil.copytree(Path(identity.__file__).parent, tmp_path / "slipmat_analysis")
    (package / "neural/weights/key.onnx").write_bytes(b"retrained")
    native, musical = pipelines_in(tmp_path)
    assert native == identity.native_pipeline()
    assert musical != identity.musical_pipeline()


def test_a_new_native_algorithm_renames_both_pipelines(monkeypatch):
    before = {identity.native_pipeline(), identity.musical_pipeline()}
    monkeypatch.setitem(identity._NATIVE_ALGORITHMS, "meters", 0)
    assert not before & {identity.native_pipeline(), identity.musical_pipeline()}


def test_the_contract_covers_nested_fields():
    fields = identity._field_names(identity.msgspec.inspect.type_info(identity.MusicalReport))
    assert {"embedding", "key_confidence", "beat_in_bar"} <= set(fields)
