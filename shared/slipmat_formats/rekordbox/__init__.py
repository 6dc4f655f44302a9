"""rekordbox's XML collection."""

from slipmat_formats.program import Program
from slipmat_formats.rekordbox import xml_reader, xml_writer
from slipmat_formats.rekordbox.vocabulary import lead_in

XML = Program(
    key="rekordbox",
    name="rekordbox",
    recognises=lambda source: "<DJ_PLAYLISTS" in source.opening_text,
    read=xml_reader.read,
    rounds_tempos=True,
    lead_in=lead_in,
    usual_places=(
        "Library/Pioneer/rekordbox/rekordbox.xml",
        "AppData/Roaming/Pioneer/rekordbox/rekordbox.xml",
        "Documents/rekordbox.xml",
    ),
    write=xml_writer.write,
)
