"""Reads text again in another code page. Old taggers stored any alphabet in tags that are meant for Latin-1."""

import re
import unicodedata
from contextlib import suppress

from slipmat_shared.contracts.tidying import CodePage

_LATIN_PAGES = ("cp1250", "cp1254", "cp1257")
_TWO_BYTE_PAGES = {"shift-jis": "cp932", "gbk": "gbk", "big5": "cp950", "euc-kr": "cp949"}
"""With the codecs for Windows' versions of them, which are what taggers used."""

_BYTES = {byte: byte for byte in range(256)} | {
    ord(letter): byte for byte in range(0x80, 0xA0) if (letter := bytes([byte]).decode("cp1252", "ignore"))
}
"""The byte behind each letter, whether it was read as Latin-1 or as Windows-1252."""

_WORD = re.compile(r"[^\W\d_]+")


def read_again(text: str, code_page: CodePage) -> str:
    """Text that cannot be in that code page, or that reads better as it is, stays."""
    if text.isascii():
        return text
    with suppress(KeyError, UnicodeDecodeError):
        stored = bytes(_BYTES[ord(letter)] for letter in text)
        decoded = unicodedata.normalize("NFC", stored.decode(_TWO_BYTE_PAGES.get(code_page, code_page)))
        if code_page == "utf-8" or code_page in _LATIN_PAGES or _is_another_script(decoded, code_page):
            return decoded
    return text


def _is_another_script(decoded: str, code_page: CodePage) -> bool:
    """`Café` would become `Cafй`, so it takes a whole word, or in East Asia two signs in a row, to be convincing."""
    for word in _WORD.findall(decoded):
        pattern = "".join("l" if letter.isascii() else "f" for letter in word)
        if code_page in _TWO_BYTE_PAGES and ("ff" in pattern or pattern == "f"):
            return True
        if len(pattern) > 1 and "l" not in pattern:
            return True
    return False
