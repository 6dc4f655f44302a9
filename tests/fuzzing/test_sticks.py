"""A stick that comes back from a gig with a damaged file."""

import shutil

from tests.fuzzing.damage import damage_file
from tests.fuzzing.rounds import fuzz, long_enough
from tests.stick.conftest import dj  # noqa: F401

pytestmark = long_enough


def test_a_damaged_stick_can_be_written_again(dj, tmp_path):  # noqa: F811
    dj.add("a.mp3", "b.wav")
    dj.prepare("a.mp3", cues=[{"seconds": 1}])
    dj.write()
    sound = shutil.copytree(dj.out, tmp_path / "sound")
    files = [file for file in sorted(dj.out.rglob("*")) if file.is_file() and file.suffix not in (".mp3", ".wav")]

    def attempt(chance):
        shutil.rmtree(dj.out)
        shutil.copytree(sound, dj.out)
        damage_file(chance.choice(files), chance)
        assert dj.write()["verification"]["sound"]

    fuzz(attempt, times=0.25, may_reserve=True)
