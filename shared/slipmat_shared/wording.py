"""Pieces of sentences that every service needs."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def artist_and_title(artist: str | None, title: str | None) -> str:
    """`Moss - Night Bus`, or whichever of the two there is."""
    return " - ".join(filter(None, (artist, title)))
