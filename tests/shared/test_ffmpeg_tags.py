"""Tags that only FFmpeg reads. PyAV's versions differ in what they do with bytes that are not UTF-8."""

import struct

from slipmat_shared.media.source import open_file, open_stream, readable_tags
from tests.support.audio import write_tone


def test_a_latin_1_tag_neither_keeps_a_file_out_nor_breaks_its_text(tmp_path):
    path = write_tone(tmp_path / "a.wav", seconds=1)
    info = b"INFO" + b"INAM" + struct.pack("<I", 10) + "Café Noir\0".encode("latin-1")
    body = path.read_bytes()[8:] + b"LIST" + struct.pack("<I", len(info)) + info
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    with open_file(path) as file, open_stream(file) as (container, _):
        assert readable_tags(container.metadata)["title"] == "Caf\N{REPLACEMENT CHARACTER} Noir"
