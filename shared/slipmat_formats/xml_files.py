"""Reading and writing the XML that programs keep their libraries in, a tag at a time and without building a tree."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from xml.parsers import expat
from xml.sax.saxutils import escape

from slipmat_formats.collection import Malformed
from slipmat_formats.program import Source

MAX_TAG_BYTES = 1 << 20
MAX_DEPTH = 100

Attributes = dict[str, str]

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ATTRIBUTE_ESCAPES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


class XmlReader(ABC):
    """Calls `start` and `end` for each element. A `Malformed` that they raise gains the line's number."""

    @abstractmethod
    def start(self, parent: str | None, name: str, attributes: Attributes) -> None: ...

    @abstractmethod
    def end(self, parent: str | None, name: str) -> None: ...

    def text(self, text: str) -> None:  # noqa: B027
        """Takes the text between tags, a piece at a time. Most programs put nothing there."""

    def parse(self, source: Source) -> None:
        parser = expat.ParserCreate()
        open_elements: list[str | None] = [None]

        def start(name: str, attributes: Attributes) -> None:
            if len(open_elements) > MAX_DEPTH:
                raise Malformed(f"Elements can nest at most {MAX_DEPTH} deep.")
            self.start(open_elements[-1], name, attributes)
            open_elements.append(name)

        def end(name: str) -> None:
            open_elements.pop()
            self.end(open_elements[-1], name)

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.buffer_text = self.text, True
        parser.StartDoctypeDeclHandler = _refuse_doctype
        try:
            _feed(parser, source)
        except Malformed as error:
            raise Malformed(error.cause, parser.CurrentLineNumber) from None
        except expat.ExpatError as error:
            cause = f"This is not well-formed XML: {expat.ErrorString(error.code)}, at column {error.offset + 1}."
            raise Malformed(cause, error.lineno) from None
        except (LookupError, ValueError) as error:
            if len(open_elements) > 1:
                raise
            raise Malformed(f"The file's encoding cannot be read ({error}). Save it as UTF-8.", 1) from None


def _feed(parser: expat.XMLParserType, source: Source) -> None:
    with source.path.open("rb") as stream:
        while chunk := stream.read(MAX_TAG_BYTES):
            source.check()
            parser.Parse(chunk)
            # Expat reads an unfinished tag from its start again with every chunk.
            if stream.tell() - parser.CurrentByteIndex > 2 * MAX_TAG_BYTES:
                raise Malformed(f"A tag is larger than {MAX_TAG_BYTES >> 20} MiB.")
        parser.Parse(b"", True)


def _refuse_doctype(*_: object) -> None:
    """Every entity trick needs a DOCTYPE."""
    raise Malformed("The file has a DOCTYPE, which could declare entities. A DJ program's collection has none.")


def number(attributes: Attributes, name: str, default: float = 0) -> float:
    """An attribute's value. With NaN as the default, the attribute is required."""
    text = attributes.get(name, "")
    try:
        # Converters write a decimal comma in some locales. No value here is ever written with thousands apart.
        value = float(text.replace(",", ".")) if text else default
    except ValueError:
        value = default if text.isspace() else math.nan
    if not math.isfinite(value):
        raise Malformed(f"{name} is “{text.strip()[:40]}”, which is not a number.")
    return value


def tag(depth: int, name: str, attributes: Mapping[str, object], ending: str = "/>") -> str:
    """One indented line, without the characters that XML cannot hold."""
    pairs = (f'{key}="{escape(_NOT_XML.sub("", str(value)), _ATTRIBUTE_ESCAPES)}"' for key, value in attributes.items())
    return f"{'  ' * depth}<{name} {' '.join(pairs)}{ending}\n"
