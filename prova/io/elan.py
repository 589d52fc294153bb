"""ELAN's annotation files (EAF 3.0)."""

import mimetypes
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from prova.errors import InputError
from prova.io.markup import read_xml

ASSOCIATION = "Symbolic_Association"
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Annotation:
    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Blank:
    """An empty annotation that can take a transcript."""

    start: float
    end: float
    place: tuple[Any, Any]  # where its format's `fill_` function finds it


@dataclass(frozen=True)
class Tier:
    name: str
    annotations: list[Annotation]
    speaker: str = ""
    parent: str = ""  # when written, such a tier has one annotation for each of its parent's
    kind: str = field(default="", compare=False)
    unaligned: Sequence[str] = field(default=(), compare=False)  # the texts that have no stretch of time
    blanks: Sequence[Blank] = field(default=(), compare=False)


@dataclass(frozen=True)
class Document:
    media: list[tuple[list[str], float]]  # for each linked file, the paths it is said to have, and its time origin
    tiers: list[Tier]


def read_elan(path: Path) -> Document:
    root = read_xml(path)
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path} is not an ELAN file; save it from ELAN as .eaf")
    try:
        return _parsed(root)
    except (KeyError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: a time or reference is broken ({error}); open and save the file in ELAN") from None


def _parsed(root: Element) -> Document:
    slots = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    times = {name: None if value is None else int(value) / 1000 for name, value in slots.items()}
    marks = {mark.attrib["ANNOTATION_ID"]: mark for mark in root.iterfind("TIER/ANNOTATION/*")}
    spans: dict[str, tuple[float | None, float | None]] = {}
    for tier in root.iter("TIER"):
        aligned = {mark.attrib["ANNOTATION_ID"]: mark.attrib for mark in tier.iter("ALIGNABLE_ANNOTATION")}
        # Subdivisions may meet at slots with no time. They share the span between the nearest slots that have one.
        after = {mark["TIME_SLOT_REF1"]: mark["TIME_SLOT_REF2"] for mark in aligned.values()}
        before = {later: earlier for earlier, later in after.items()}
        for name, ends in aligned.items():
            spans[name] = _time(ends["TIME_SLOT_REF1"], before, times), _time(ends["TIME_SLOT_REF2"], after, times)

    def span(name: str) -> tuple[float | None, float | None]:
        return spans[name] if name in spans else span(marks[name].attrib["ANNOTATION_REF"])

    tiers = []
    for tier in root.iter("TIER"):
        texts: dict[tuple[float, float], list[str]] = {}
        unaligned = []
        for mark in tier.iterfind("ANNOTATION/*"):
            (start, end), words = span(mark.attrib["ANNOTATION_ID"]), mark.findtext("ANNOTATION_VALUE", "").split()
            if start is not None and end is not None and start < end:
                texts.setdefault((start, end), []).extend(words)
            elif words:
                unaligned.append(" ".join(words))
        annotations = [Annotation(*where, " ".join(words)) for where, words in sorted(texts.items())]
        speaker, parent, kind = (tier.get(key, "") for key in ("PARTICIPANT", "PARENT_REF", "LINGUISTIC_TYPE_REF"))
        blanks = _blanks(root, tier, span)
        tiers.append(Tier(tier.attrib["TIER_ID"], annotations, speaker, parent, kind, unaligned, blanks))
    media = []
    for link in root.iter("MEDIA_DESCRIPTOR"):
        urls = [re.sub(r"^file:(//)?", "", link.get(key, "")) for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")]
        paths = [spelling for url in urls if url for spelling in dict.fromkeys((url, unquote(url)))]
        media.append((paths, int(link.get("TIME_ORIGIN", 0)) / 1000))
    return Document(media, tiers)


def _blanks(root: Element, tier: Element, span: Callable[[str], tuple[float | None, float | None]]) -> list[Blank]:
    """The empty annotations that have a stretch of time to themselves, in a tier of free text.

    A tier with one annotation for each of its parent's shows empty cells that its file does not hold. The place of such
    a blank names the parent's annotation.
    """
    types = (
        one for one in root.iter("LINGUISTIC_TYPE") if one.get("LINGUISTIC_TYPE_ID") == tier.get("LINGUISTIC_TYPE_REF")
    )
    kind = next((one.attrib for one in types), {})
    if "CONTROLLED_VOCABULARY_REF" in kind:
        return []
    marks = tier.findall("ANNOTATION/*")
    empty = {mark.attrib["ANNOTATION_ID"]: not mark.findtext("ANNOTATION_VALUE", "?").strip() for mark in marks}
    if kind.get("CONSTRAINTS") == ASSOCIATION:
        parents = (other for other in root.iter("TIER") if other.get("TIER_ID") == tier.get("PARENT_REF"))
        above = (mark.attrib["ANNOTATION_ID"] for parent in parents for mark in parent.iterfind("ANNOTATION/*"))
        taken = {mark.get("ANNOTATION_REF") for mark in marks}
        empty |= {name: True for name in above if name not in taken}
    sharing, blanks = Counter(map(span, empty)), []
    for name in filter(empty.get, empty):
        start, end = span(name)
        if start is not None and end is not None and start < end and sharing[start, end] == 1:
            blanks.append(Blank(start, end, (tier.attrib["TIER_ID"], name)))
    return sorted(blanks, key=lambda blank: blank.start)


def _time(slot: str, onward: dict[str, str], times: dict[str, float | None]) -> float | None:
    time = times[slot]
    return _time(onward[slot], onward, times) if time is None and slot in onward else time


def _links(media: Path, home: Path) -> dict[str, str]:
    """A media file's URLs as ELAN writes them, which is without percent-encoding."""
    links = {"MEDIA_URL": "file:///" + media.absolute().as_posix().lstrip("/")}
    with suppress(ValueError):  # Windows has no relative path to another drive
        relative = Path(os.path.relpath(media, home)).as_posix()
        links["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    return {key: NOT_XML.sub(" ", link) for key, link in links.items()}


def write_elan(path: Path, media: Path, tiers: Sequence[Tier], home: Path) -> None:
    """Write an ELAN file. `home` is the folder in which it will lie, from which its link to `media` counts."""
    schema = {
        "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
        "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
    }
    root = Element("ANNOTATION_DOCUMENT", schema, AUTHOR="", DATE="2000-01-01T00:00:00Z", FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "MEDIA_DESCRIPTOR", _links(media, home), MIME_TYPE=mimetypes.guess_type(media)[0] or "audio/*")
    edges = [
        (round(1000 * time), t, n, side)
        for t, tier in enumerate(tiers)
        for n, one in enumerate([] if tier.parent else tier.annotations)
        for side, time in enumerate((one.start, one.end))
    ]
    order, slots = SubElement(root, "TIME_ORDER"), {}
    for number, (time, *edge) in enumerate(sorted(edges), 1):
        slots[tuple(edge)] = f"ts{number}"
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
    ids: dict[tuple[str, int], str] = {}
    for t, tier in enumerate(tiers):
        about = {"PARTICIPANT": NOT_XML.sub(" ", tier.speaker), "PARENT_REF": tier.parent}
        kind = "note" if tier.parent else "speech"
        element = SubElement(
            root, "TIER", {k: v for k, v in about.items() if v}, LINGUISTIC_TYPE_REF=kind, TIER_ID=tier.name
        )
        for n, one in enumerate(tier.annotations):
            name = ids[tier.name, n] = f"a{len(ids) + 1}"
            if tier.parent:
                tag, links = "REF_ANNOTATION", {"ANNOTATION_REF": ids[tier.parent, n]}
            else:
                tag, links = "ALIGNABLE_ANNOTATION", {f"TIME_SLOT_REF{side + 1}": slots[t, n, side] for side in (0, 1)}
            mark = SubElement(SubElement(element, "ANNOTATION"), tag, links, ANNOTATION_ID=name)
            SubElement(mark, "ANNOTATION_VALUE").text = NOT_XML.sub(" ", one.text)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(ids))
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="speech", TIME_ALIGNABLE="true")
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="note", TIME_ALIGNABLE="false", CONSTRAINTS=ASSOCIATION)
    SubElement(root, "CONSTRAINT", DESCRIPTION="One annotation for each of the parent's", STEREOTYPE=ASSOCIATION)
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)
