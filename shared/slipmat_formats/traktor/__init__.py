"""Traktor's NML files: a collection, a playlist or a night's history."""

from slipmat_formats.offsets import keeps_header_and_padding
from slipmat_formats.program import Program
from slipmat_formats.traktor import reader, writer

PROGRAM = Program(
    key="traktor",
    name="Traktor",
    recognises=reader.recognises,
    read=reader.read,
    lead_in=keeps_header_and_padding,
    files=reader.files,
    usual_places=("Documents/Native Instruments/Traktor *",),
    write=writer.write,
)
