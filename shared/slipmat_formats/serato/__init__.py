"""Serato: a database, crates and history in `_Serato_`, and cues and grids inside the audio files."""

from slipmat_formats.offsets import keeps_header_and_padding
from slipmat_formats.program import Program
from slipmat_formats.serato import audio_tags, reader, writer

PROGRAM = Program(
    key="serato",
    name="Serato",
    recognises=reader.recognises,
    read=reader.read,
    lead_in=keeps_header_and_padding,
    files=reader.files,
    usual_places=("Music/_Serato_",),
    places_on_drives=("_Serato_",),
    read_audio_tags=audio_tags.read_file,
    write=writer.write,
    write_audio_tags=audio_tags.write_file,
)
