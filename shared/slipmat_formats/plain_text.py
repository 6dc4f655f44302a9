"""Text files, as editors and spreadsheets save them."""

import charset_normalizer


def decode_text(data: bytes) -> str | None:
    """Valid UTF-8 is always taken as that, even where a few Chinese letters would look likelier as Windows-1252."""
    guesses = charset_normalizer.from_bytes(data, threshold=9, cp_isolation=["utf_8", "utf_16", "cp1252"])
    in_utf_8 = (guess for guess in guesses if "utf_8" in guess.could_be_from_charset and "\0" not in str(guess))
    best = next(in_utf_8, guesses.best())
    return None if best is None else str(best)
