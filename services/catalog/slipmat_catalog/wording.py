"""Pieces that the sentences of history and Activity share."""

from collections.abc import Sequence

QUOTED_LETTERS = 60
LISTED_SENTENCES = 4


def quoted(text: object) -> str:
    line = " ".join(str(text).split())
    return f"“{line if len(line) <= QUOTED_LETTERS else line[: QUOTED_LETTERS - 1] + '…'}”"


def joined(sentences: Sequence[str]) -> str:
    """One line for all that an action did to one thing."""
    if len(sentences) > LISTED_SENTENCES:
        more = len(sentences) - LISTED_SENTENCES + 1
        sentences = [*sentences[: LISTED_SENTENCES - 1], f"{more} more changes"]
    return ". ".join(sentences)


def storable(text: str) -> str:
    """PostgreSQL's text columns cannot hold a NUL, which a tag can."""
    return text.replace("\0", " ")
