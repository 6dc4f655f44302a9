"""What a track may be given. Stored types hold none of these limits, so tightening one never hides old work."""

import re

from slipmat_catalog.tracks.sentences import field_name
from slipmat_catalog.wording import quoted
from slipmat_shared.contracts.tracks import MAX_CUES, MAX_LABEL_LETTERS, MAX_LABELS, MAX_TEXT, Cues, Details
from slipmat_shared.errors import invalid

_CUE_ID = re.compile(r"[\w-]{0,40}", re.ASCII)


def check_details(details: Details) -> None:
    for name, value in details.given().items():
        if isinstance(value, str):
            _check_text(field_name(name), value)
    check_labels(details.labels or ())
    if len(details.labels or ()) > MAX_LABELS:
        raise invalid("invalid_request", f"A track has at most {MAX_LABELS} tags.")


def check_labels(labels: tuple[str, ...]) -> None:
    for label in labels:
        if not label:
            raise invalid("invalid_request", "A tag cannot be empty.")
        if len(label) > MAX_LABEL_LETTERS:
            detail = f"The tag {quoted(label)} has {len(label):,} letters. Shorten it to {MAX_LABEL_LETTERS} or fewer."
            raise invalid("invalid_request", detail)


def check_cues(cues: Cues) -> None:
    if len(cues) > MAX_CUES:
        raise invalid("invalid_request", f"A track has at most {MAX_CUES} cues.")
    for cue in cues:
        _check_text("cue's name", cue.name)
        if not _CUE_ID.fullmatch(cue.id):
            raise invalid("invalid_request", "A cue's id is at most 40 letters, digits, hyphens and underscores.")
    pads = [cue.pad for cue in cues if cue.pad is not None]
    if len(pads) != len(set(pads)):
        raise invalid("pad_taken", "Two hot cues are on the same pad.")


def _check_text(what: str, text: str) -> None:
    if len(text) > MAX_TEXT:
        raise invalid("invalid_request", f"The {what} has {len(text):,} letters. Shorten it to {MAX_TEXT:,} or fewer.")
