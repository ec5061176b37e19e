"""Parses XML to elements that have source locations.

A document type is refused, so no entity is ever expanded, and nothing but the file is read.
"""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from xml.parsers import expat

from msgspec import Struct

from rulegen.data.limits import InputLimit
from rulegen.data.sources.file import File
from rulegen.errors import RulegenError, SourceLocation

NAMESPACE = "urn:rulegen:dmn:1"
SIZE = InputLimit(
    50_000_000, "bytes in a DMN file", "Split the model into files that import each other."
)
ELEMENTS = InputLimit(2_000_000, "elements in a DMN file", SIZE.remedy)
DEPTH = InputLimit(
    100, "levels of nesting in a DMN file", "Make inner contexts decisions of their own."
)
_MAX_PROLOG_SIZE = 1 << 16
_HTML_BLOCK = re.compile(r"<(p|div|span|ul|ol|h[1-6])\b.*</\w+>", re.DOTALL)
_LINE_BREAK = re.compile(r"<br\b[^<>]*>|</(p|div|li|td|th|h[1-6])>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


class Element(Struct, frozen=True, eq=False):
    namespace: str
    tag: str
    attributes: dict[str, str]
    """The key of a namespaced attribute is `NAMESPACE NAME`."""
    location: SourceLocation
    children: list[Element]
    text_chunks: list[str]

    @property
    def text(self) -> str:
        return "".join(self.text_chunks).strip()

    def get(self, attribute: str) -> str:
        """Return the value of `attribute` with normalized whitespace, or an empty string."""
        return " ".join(self.attributes.get(attribute, "").split())

    def get_own(self, attribute: str) -> str:
        """Return the value of `attribute` in rulegen's namespace, or an empty string."""
        return self.attributes.get(f"{NAMESPACE} {attribute}", "")

    def get_extension(self, attribute: str) -> str:
        """Return the value of a namespaced `attribute`, in any namespace, or an empty string."""
        values = (value for key, value in self.attributes.items() if key.endswith(f" {attribute}"))
        return next(values, "")

    def find_all(self, *tags: str) -> list[Element]:
        """Return the children that have one of `tags`, in this element's namespace."""
        return [x for x in self.children if x.tag in tags and x.namespace == self.namespace]

    def find(self, *tags: str) -> Element | None:
        for child in self.children:
            if child.tag in tags and child.namespace == self.namespace:
                return child
        return None

    def find_text(self, tag: str) -> str:
        return child.text if (child := self.find(tag)) else ""

    def find_description(self) -> str:
        """Return the description on one line, as plain text if a modeler saved it as HTML."""
        text = self.find_text("description").strip()
        if _HTML_BLOCK.fullmatch(text):
            text = html.unescape(_TAG.sub("", _LINE_BREAK.sub(" ", text)))
        return " ".join(text.split())

    def walk(self) -> Iterator[Element]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_namespace(file: File) -> str:
    """Return the `namespace` attribute of the root, or an empty string if `file` has no root."""
    parser, namespaces = expat.ParserCreate(), []
    parser.StartElementHandler = lambda _, values: namespaces.append(values.get("namespace", ""))
    parser.StartDoctypeDeclHandler = _refuse_doctype
    with suppress(expat.ExpatError, LookupError, ValueError):
        parser.Parse(file.read_start(_MAX_PROLOG_SIZE), False)
    return " ".join(namespaces[0].split()) if namespaces else ""


def _refuse_doctype(*_: object, location: SourceLocation | None = None) -> None:
    raise RulegenError("a DMN file may have no DOCTYPE, and so no entities", "Remove it.", location)


def read_xml(file: File) -> tuple[Element, list[str]]:
    """Return the root, and the namespaces that the file declares."""
    source = file.read_start(SIZE.maximum + 1)
    SIZE.check(len(source), file.location)
    return parse_xml(source, file.name)


def parse_xml(source: bytes, file_name: str) -> tuple[Element, list[str]]:
    parser = expat.ParserCreate(namespace_separator=" ")
    stack = [Element("", "", {}, SourceLocation(file_name), [], [])]
    namespaces: list[str] = []
    count = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal count
        location = SourceLocation(file_name, parser.CurrentLineNumber)
        ELEMENTS.check(count := count + 1, location)
        DEPTH.check(len(stack), location)
        namespace, _, tag = name.rpartition(" ")
        stack.append(Element(namespace, tag, attributes, location, [], []))
        stack[-2].children.append(stack[-1])

    def refuse_doctype(*_: object) -> None:
        _refuse_doctype(location=SourceLocation(file_name, parser.CurrentLineNumber))

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].text_chunks.append(text)
    parser.StartNamespaceDeclHandler = lambda _, namespace: namespaces.append(namespace or "")
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(source, True)
    except expat.ExpatError as error:
        problem = f"this is not valid XML: {expat.ErrorString(error.code)}"
        remedy = "Export the model again from its editor."
        location = SourceLocation(file_name, error.lineno)
        raise RulegenError(f"{problem} (column {error.offset + 1})", remedy, location) from None
    except RulegenError:
        raise
    except LookupError, ValueError:
        problem = "rulegen cannot read XML in this file's encoding"
        raise RulegenError(problem, "Save it as UTF-8.", SourceLocation(file_name, 1)) from None
    return stack[0].children[0], namespaces
