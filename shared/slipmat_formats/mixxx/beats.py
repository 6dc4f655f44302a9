"""Mixxx's grids, which are Protocol Buffers with positions in frames. They do not say where a bar starts."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory, text_format

from slipmat_formats.markers import add_markers, steady_stretches
from slipmat_formats.values import TrackValues

_TOLERANCE_SECONDS = 0.001
_SCHEMA = """
name: "beats.proto"
message_type { name: "Beat" field { name: "frame" number: 1 type: TYPE_INT32 } }
message_type { name: "Tempo" field { name: "bpm" number: 1 type: TYPE_DOUBLE } }
message_type { name: "BeatMap" field { name: "beats" number: 1 type_name: "Beat" label: LABEL_REPEATED } }
message_type {
  name: "BeatGrid"
  field { name: "tempo" number: 1 type_name: "Tempo" }
  field { name: "first_beat" number: 2 type_name: "Beat" }
}
"""


def add_grid(values: TrackValues, version: str, blob: bytes, rate: float) -> None:
    """A damaged blob raises protobuf's `DecodeError`."""
    if version == "BeatGrid-2.0":
        grid = _messages()["BeatGrid"].FromString(blob)
        add_markers(values, [(grid.first_beat.frame / rate, grid.tempo.bpm, 0)])
    elif version == "BeatMap-1.0":
        beats = [beat.frame / rate for beat in _messages()["BeatMap"].FromString(blob).beats]
        for first, slowest, fastest in steady_stretches(beats, _TOLERANCE_SECONDS):
            # A last beat by itself has no tempo, and the stretch before runs on through it.
            if first < len(beats) - 1:
                values.add_segment(beats[first], (slowest + fastest) / 2, first + 1)
    elif blob:
        values.note(f"Its grid was left out: Slipmat cannot read the form “{version[:40]}”.")


@cache
def _messages() -> dict[str, Any]:
    return dict(message_factory.GetMessages([text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())]))
