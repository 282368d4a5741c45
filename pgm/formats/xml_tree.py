"""XML read within limits, with line numbers and without entities; and text made safe to write."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import NoReturn
from xml.parsers import expat

from pgm.errors import FormatError, PGMError
from pgm.formats import limits
from pgm.formats.export import Spelling
from pgm.formats.source import Source, at_line, check_decoded

_FORBIDDEN = r"\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff"
TRIMMED = Spelling(
    re.compile(rf"(?!\s)[^{_FORBIDDEN}]*(?<!\s)"),
    "a name has no control character, and no white space at either end",
)
WORD = Spelling(re.compile(rf"[^\s{_FORBIDDEN}]+"), "a name has no spaces or control characters")
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'

_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {c: f"&#{ord(c)};" for c in "\t\n\r"}
)
# Early files start with "<?XML VERSION", and pasted ones with blank lines. XML allows neither.
_START = re.compile(rb"(?:\xef\xbb\xbf)?(\s*+)(?:<\?XML[^>]*+>|(<\?xml[^>]*+>))")
_AGRUM_COMMENT = re.compile(rb"<!- [^<>\n]*->")
"""Some releases of aGrUM write comments with one hyphen too few."""


def escaped(text: str) -> str:
    """Return `text` as it must be written in an element or an attribute."""
    return text.translate(_ESCAPES)


@dataclass(slots=True)
class Element:
    """An element. Its tag is in lower case, and has no prefix."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"]
    content: str = ""
    """The text inside an element that has no children, without white space at either end."""

    def every(self, tag: str) -> list["Element"]:
        """Return the children with this tag."""
        return [child for child in self.children if child.tag == tag]

    def inside(self, tag: str) -> list["Element"]:
        """Return the children of all the children with this tag."""
        return [each for child in self.every(tag) for each in child.children]

    def texts(self, tag: str) -> list[str]:
        """Return the text of each child with this tag."""
        return [
            child._not_text() if child.children else child.content
            for child in self.children
            if child.tag == tag
        ]

    def _not_text(self) -> NoReturn:
        raise self.fault(f"holds <{self.children[0].tag}>, where only text should be.")

    def optional(self, tag: str) -> str | None:
        """Return the text of the one child with this tag, or None if there is none."""
        texts = self.texts(tag)
        if len(texts) > 1:
            raise self.fault(f"has more than one <{tag}>.")
        return texts[0] if texts else None

    def required(self, tag: str) -> str:
        """Return the text of the one child with this tag."""
        if (text := self.optional(tag)) is None:
            raise self.fault(f"has no <{tag}>.")
        return text

    def attribute(self, name: str) -> str:
        """Return the value of an attribute that must be there."""
        if name not in self.attributes:
            raise self.fault(f"has no {name} attribute.")
        return self.attributes[name].strip()

    def allow(self, tags: Collection[str]) -> None:
        """Refuse any child with another tag, whose meaning would otherwise be lost."""
        for child in self.children:
            if child.tag not in tags:
                raise self.fault(f"holds <{child.tag}>, which is not supported.")

    def fault(self, cause: str) -> FormatError:
        """Return the error that says where this element is, and that it `cause`."""
        name = f' id="{self.attributes["id"]}"' if "id" in self.attributes else ""
        return at_line(self.line, f"<{self.tag}{name}> {cause}")


def parse(source: Source, root: str) -> Element:
    """Return the top element, which must be `root`. By default the file declares its encoding."""
    content = source.content
    if source.encoding is not None:
        check_decoded(text := source.text())
        content = text.encode(errors="replace")
    content = _AGRUM_COMMENT.sub(b"", content)
    if (start := _START.match(content)) and (start[1] or not start[2]):
        content = (start[2] or b"") + start[1] + content[start.end() :]
    try:
        top = _tree(content, expat.ParserCreate(source.encoding and "utf-8"))
    except PGMError:
        raise
    except expat.ExpatError as error:
        raise at_line(
            error.lineno,
            f"The XML is broken, cut short or in another encoding than it declares: "
            f"{expat.ErrorString(error.code)}, at column {error.offset + 1}.",
        ) from None
    except (LookupError, ValueError) as error:
        raise FormatError(f"The declared encoding cannot be read ({error}). Use UTF-8.") from None
    if top.tag != root:
        raise top.fault(f"is at the top, where this format has <{root}>. Is the extension right?")
    return top


def _tree(content: bytes, parser: expat.XMLParserType) -> Element:
    """Return the top element of `content`."""
    most = limits.ELEMENTS
    if len(content) > most and content.count(b"<") - content.count(b"</") > most:
        raise limits.FileTooLargeError(f"The file passes the limit of {most:,} XML elements.")
    above = [Element("", {}, 0, [])]
    pieces: list[str] = []
    tag_of = cache(lambda spelt: spelt.rpartition(":")[2].lower())

    def start(spelt: str, attributes: dict[str, str]) -> None:
        element = Element(tag_of(spelt), attributes, parser.CurrentLineNumber, [])
        above[-1].children.append(element)
        if len(above) > limits.NESTING:
            raise limits.too_deep()
        above.append(element)
        pieces.clear()

    def end(_: str) -> None:
        element = above.pop()
        if pieces and not element.children:
            element.content = "".join(pieces).strip()

    def entity(name: str, *_: object) -> None:
        raise at_line(
            parser.CurrentLineNumber,
            f"The XML entity {name!r} is not expanded or fetched. Write its text in place.",
        )

    parser.buffer_text = True
    # A long default value would otherwise be copied into every element.
    parser.specified_attributes = True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = pieces.append
    parser.Parse(content, True)
    # The parser and its handlers hold one another, and should not hold the tree too.
    return above.pop().children[0]
