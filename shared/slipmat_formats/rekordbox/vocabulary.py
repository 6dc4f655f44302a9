"""How rekordbox spells things, and where its decoder puts time zero."""

from slipmat_shared.contracts.tracks import Colour
from slipmat_shared.music.audio_start import AudioStart, Opening

TEXTS = {
    "Name": "title",
    "Artist": "artist",
    "Composer": "composer",
    "Album": "album",
    "Grouping": "grouping",
    "Genre": "genre",
    "Comments": "comment",
    "Remixer": "remixer",
    "Label": "record_label",
    "Mix": "mix_name",
}
NUMBERS = {"DiscNumber": "disc_number", "TrackNumber": "track_number", "Year": "year"}
COLOURS: dict[Colour, int] = {
    "pink": 0xFF007F,
    "red": 0xFF0000,
    "orange": 0xFFA500,
    "yellow": 0xFFFF00,
    "green": 0x00FF00,
    "aqua": 0x25FDE9,
    "blue": 0x0000FF,
    "purple": 0x660099,
}
RATING_PER_STAR = 51
CUE, LOOP = 0, 4
MEMORY_CUE = -1
FOLDER, PLAYLIST = "0", "1"
MAX_PATH = 255
"""rekordbox refuses to import a file with a longer one."""


def lead_in(start: AudioStart) -> int:
    """rekordbox keeps the encoder's padding, and plays the header frame too if it has a sound LAME tag."""
    if start.opening is Opening.MP3_LAME:
        return start.padding_samples + start.frame_samples
    return start.padding_samples
