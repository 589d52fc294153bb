"""Writing text into an ELAN file's empty annotations, with every other byte left as it is."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from prova.grouping import grouped
from prova.io.elan import NOT_XML, Blank
from prova.io.files import spliced

DECLARED = re.compile(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")
TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
NEW = """    <ANNOTATION>
            <REF_ANNOTATION ANNOTATION_ID="a{number}" ANNOTATION_REF={parent}>
                <ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>
            </REF_ANNOTATION>
        </ANNOTATION>
    """
LAST_ID = "lastUsedAnnotationId"

Key = tuple[str, ...]


def fill_elan(path: Path, texts: Mapping[Blank, str]) -> bytes:
    """The file with these texts in its blanks. One that the file does not hold becomes a new annotation."""
    stored = path.read_bytes()
    declared = match[1].decode() if (match := DECLARED.match(stored)) else "utf-8"
    encoding = {codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF16_LE: "utf-16-le"}.get(stored[:2], declared)
    contents = stored.decode(encoding).encode()
    elements, edits = _elements(contents), []

    def write(key: Key, text: str, appending: bool = False) -> None:
        name, tag, closing = elements[key]
        text = text.replace("\n", "\r\n") if b"\r\n" in contents[:1000] else text
        if tag[0].endswith(b"/>"):
            edits.append((tag.start() + len(tag[0][:-2].rstrip()), tag.end(), f">{text}</{name}>".encode()))
        else:
            edits.append((closing if appending else tag.end(), closing, text.encode()))

    values = {blank.place: escape(NOT_XML.sub(" ", text)) for blank, text in texts.items()}
    for place in values.keys() & elements.keys():
        write(place, values[place])
    if missing := [place for place in values if place not in elements]:
        counter = contents[elements[()][1].end() : elements[()][2]].decode() if () in elements else ""
        last = max(
            map(int, re.findall(r"\d+", " ".join([counter, *(key[1] for key in elements if len(key) > 1)]))), default=0
        )
        numbers = {place: number for number, place in enumerate(missing, last + 1)}
        for tier, own in grouped(missing, lambda place: place[0]).items():
            new = (NEW.format(number=numbers[place], parent=quoteattr(place[1]), text=values[place]) for place in own)
            write((tier,), "".join(new), appending=True)
        if () in elements:
            write((), str(last + len(missing)))
    return spliced(contents, edits).decode().encode(encoding, "xmlcharrefreplace")


def _elements(contents: bytes) -> dict[Key, tuple[str, re.Match[bytes], int]]:
    """Find the name, start tag and end of each tier, each annotation's value and the header's counter of annotations.

    Their keys are the tier's id, the tier's and the annotation's ids, and nothing.
    """
    parser, found = expat.ParserCreate("utf-8"), {}
    opened: list[tuple[dict[str, str], int]] = []

    def close(name: str) -> None:
        attributes, start = opened.pop()
        if name == "TIER" and "TIER_ID" in attributes:
            key: Key = (attributes["TIER_ID"],)
        elif name == "ANNOTATION_VALUE" and len(opened) == 4:
            key = (opened[1][0].get("TIER_ID", ""), opened[3][0].get("ANNOTATION_ID", ""))
        elif name == "PROPERTY" and attributes.get("NAME") == LAST_ID:
            key = ()
        else:
            return
        if tag := TAG.match(contents, start):
            found[key] = name, tag, parser.CurrentByteIndex

    parser.StartElementHandler = lambda _, attributes: opened.append((attributes, parser.CurrentByteIndex))
    parser.EndElementHandler = close
    parser.Parse(contents, True)
    return found
