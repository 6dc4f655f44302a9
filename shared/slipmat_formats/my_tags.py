"""My tags travel in a track's comment, as rekordbox writes them there: `Great break /* Peak time / Vocal */`."""

import re

from msgspec.structs import replace

from slipmat_shared.contracts.tracks import MAX_LABELS, Details

_TAGS = re.compile(r"(?<!\s)\s*/\* ((?:(?!/\* ).)*?) \*/")
_SEPARATOR = " / "


def into_comment(details: Details) -> Details:
    if not details.labels:
        return details
    # A division slash looks the same, and ends neither a tag nor the list.
    listed = _SEPARATOR.join(label.replace("/", "∕") for label in details.labels)
    return replace(details, comment=f"{_TAGS.sub('', details.comment or '')} /* {listed} */".strip())


def out_of_comment(details: Details) -> Details:
    if not (found := _TAGS.search(details.comment or "")):
        return details
    listed = (label.strip().replace("∕", "/")[:100] for label in found[1].split(_SEPARATOR))
    labels = tuple(dict.fromkeys(filter(None, (*(details.labels or ()), *listed))))[:MAX_LABELS]
    return replace(details, comment=_TAGS.sub("", found.string).strip() or None, labels=labels or None)
