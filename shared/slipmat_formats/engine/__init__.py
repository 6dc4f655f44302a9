"""Engine DJ's library, on a computer or on a drive for Denon and Numark players."""

from slipmat_formats.engine import reader
from slipmat_formats.program import Program

PROGRAM = Program(
    key="engine",
    name="Engine DJ",
    recognises=reader.recognises,
    read=reader.read,
    # Engine's tracks are a whole number of MP3 frames long, so it appears to keep the encoder's padding.
    lead_in=lambda start: start.padding_samples,
    files=reader.files,
    usual_places=("Music/Engine Library",),
    places_on_drives=("Engine Library",),
)
