"""An audio file with damaged tags or headers is read or refused, and writing tags into it never harms its audio."""

import io
from contextlib import suppress

import pytest
from mutagen.ogg import OggPage

from slipmat_exchange.exporting import tags as copy_tags
from slipmat_exchange.readiness.headers import read_header
from slipmat_formats import offsets
from slipmat_formats.stick.library import FileType
from slipmat_formats.stick.seeking import seek_tables
from slipmat_library.reading.tasks import Read
from slipmat_library.reading.worker import perform
from slipmat_library.writing import drafts
from slipmat_library.writing.formats.editor import Unwritable
from slipmat_shared.contracts.reports import PlayerColumns
from slipmat_shared.media.tag_damage import DamagedTags
from tests.fuzzing.damage import damage_bytes
from tests.fuzzing.rounds import fuzz, long_enough
from tests.library.pictures import picture
from tests.support.audio import RATE, write_tone
from tests.tidying.test_file_formats import BLANK, FULL, request_for, retag, scanned

pytestmark = long_enough

SECONDS = 0.2
EDGE_BYTES = 1500
MAX_GROWTH_BYTES = 20_000
MEASURED = PlayerColumns(
    sample_rate=RATE, frames=int(SECONDS * RATE), lead_in_samples=0, peak=1, outline=b"", low=b"", mid=b"", high=b""
)


@pytest.fixture(scope="module", params=["mp3", "aac", "m4a", "wav", "aiff", "flac", "ogg", "opus", "wv"])
def sound(request, tmp_path_factory):
    """A file with every tag, and a cover beside it."""
    folder = tmp_path_factory.mktemp("fuzzing")
    (cover := folder / "cover.png").write_bytes(picture("red", side=4))
    path = write_tone(folder / f"a.{request.param}", seconds=SECONDS)
    retag(path, cover, **FULL)
    return path, path.read_bytes(), cover


def damaged(content, chance):
    """Tags and headers lie at a file's two ends."""
    if content.startswith(b"OggS") and chance.random() < 0.8:
        # FFmpeg and mutagen pass over a page whose checksum is wrong, so the damage goes inside a sound one.
        stream = io.BytesIO(content)
        pages = [OggPage(stream), OggPage(stream)]
        page = chance.choice(pages)
        page.packets[0] = damage_bytes(page.packets[0], chance)
        return b"".join(page.write() for page in pages) + stream.read()
    for _ in range(chance.randint(1, 2)):
        at = chance.choice((0, max(len(content) - EDGE_BYTES, 0)))
        content = content[:at] + damage_bytes(content[at : at + EDGE_BYTES], chance) + content[at + EDGE_BYTES :]
    return content


def readable(path, content):
    path.write_bytes(content)
    outcome = scanned(path)
    assert not outcome.fault
    return outcome if isinstance(outcome, Read) else None


def test_tags_are_written_or_refused_and_the_old_file_can_be_made_again(sound):
    path, content, cover = sound
    draft, kept, undone = (path.with_name(name) for name in ("draft", "kept", "undone"))

    def attempt(chance):
        if not (before := readable(path, old := damaged(content, chance))):
            return
        wanted = chance.choice((BLANK, {"title": "New", "year": 2001}, FULL | {"comment": "long " * 300}))
        plan = perform(request := request_for(path, chance.choice((None, cover)), **wanted))
        assert not getattr(plan, "fault", "")
        if not plan.digest:
            return
        try:
            drafts.with_new_tags(drafts.Places(bytes(path), (0, 0), draft, kept), request, plan.digest)
        except Unwritable:
            return
        assert draft.stat().st_size < len(old) + MAX_GROWTH_BYTES
        assert readable(path, draft.read_bytes()).fingerprint == before.fingerprint
        drafts.with_earlier_tags(drafts.Places(bytes(path), (0, 0), draft, undone), kept)
        assert draft.read_bytes() == old

    fuzz(attempt, may_reserve=True)


def test_an_export_reads_the_headers_and_tags_its_copy_or_says_that_it_cannot(sound):
    path, content, cover = sound
    converted = write_tone(path.with_name("converted.aiff"), seconds=SECONDS)

    def attempt(chance):
        if not (read := readable(path, damaged(content, chance))):
            return
        container = read.reading.file.container
        with path.open("rb") as file:
            read_header(file, container)
            offsets.read_start(file, container)
            seek_tables(file, FileType.MP3 if container == "mp3" else FileType.FLAC, MEASURED)
        track = request_for(path, title="New").track
        with suppress(DamagedTags):
            if corrections := copy_tags.corrections(path, track, cover.read_bytes()):
                copy_tags.write_tags(path, corrections)
        copy_tags.carry_over(path, converted, {"title": "New"})

    fuzz(attempt, may_reserve=True)
