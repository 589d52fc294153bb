"""Files in SIL's Standard Format, whose fields open with backslash markers: USFM Bibles and Toolbox's databases."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from prova.errors import InputError, first_line
from prova.lm.readers import Contents, headwords

FIELD = re.compile(r"^\\(\S+)", re.MULTILINE)
# Toolbox's markers, as MDF and the usual interlinear settings have them. Of the baselines, a file's first here is used.
BASELINES = ("tx", "t", "trs", "text", "txt")
LEXEMES, OTHER_FORMS, EXAMPLES = ("lx", "lex"), ("se", "va", "pl", "sg", "pdv"), ("xv",)
ENDS_SENTENCE = ("ref", "id", "ft", "f")
STYLE_CODE = re.compile(r"\|\w+(?=\{)|\|\w\b|\bf[a-z]:")
# USFM's paragraphs of running text, those of them that continue a sentence, and what is not read out within them.
BODY = re.compile(r"(p|p[icmorh]\w*|m|mi|nb|cls|q[mcrd]?|li|lim|lh|lf|d|s|ms)\d?")
CONTINUING = re.compile(r"(q[mcr]?|m|nb|li|lim)\d?")
UNREAD_TAGS, UNREAD_STYLES = ("note", "figure", "ref"), ("rq", "va", "vp", "ca", "xt", "fm", "fv", "pro", "tl", "litl")


def has_markers(lines: Sequence[str]) -> bool:
    return bool(FIELD.match(next((line.strip() for line in lines if line.strip()), "")))


def read_marked(lines: Sequence[str], path: Path) -> Contents:
    """Read either format. Both use .sfm and .txt, so the markers tell which it is."""
    text = "\n".join(map(str.strip, lines)) + "\n"
    markers = set(FIELD.findall(text))
    if not markers.isdisjoint((*BASELINES, *LEXEMES, *EXAMPLES)):
        return _toolbox(text, next((marker for marker in BASELINES if marker in markers), None))
    if re.search(r"\\v \d|^\\id [A-Z\d]{3}\b", text, re.MULTILINE):
        return Contents(paragraphs=_scripture(text, path))
    found = " ".join(f"\\{marker}" for marker in sorted(markers)[:12])
    raise InputError(
        f"{path} has none of the markers \\lx, \\tx and \\v, only {found}; "
        "rename the marker of its headwords to \\lx, or that of its sentences to \\tx"
    )


def _toolbox(text: str, baseline: str | None) -> Contents:
    """An interlinear sentence is wrapped over several baselines. A citation form stands in for its lexeme."""
    parts = FIELD.split(STYLE_CODE.sub("", text))
    forms, examples, sentences, lexeme = list[str](), [], [""], None
    for marker, value in zip(parts[1::2], (" ".join(part.split()) for part in parts[2::2]), strict=True):
        if marker == baseline:
            sentences[-1] += f" {value}"
        elif marker in ENDS_SENTENCE:
            sentences.append("")
        elif marker in EXAMPLES:
            examples.append(value)
        elif marker == "lc" and value and lexeme is not None:
            forms[lexeme] = value
        elif marker in (*LEXEMES, *OTHER_FORMS):
            lexeme = len(forms) if marker in LEXEMES else lexeme
            forms.append(value)
    entries = Counter(dict.fromkeys((form for entry in forms for form in headwords(entry)), 1))
    return Contents(paragraphs=[*filter(None, sentences), *examples], entries=entries)


def _scripture(text: str, path: Path) -> list[str]:
    """The paragraphs and section headings of a book. Front matter and glossaries, which have no verses, give none."""
    from usfmtc import USX

    try:
        root = USX.fromUsfm(io.StringIO(text)).getroot()
    except Exception as error:  # the parser recovers from most mistakes, and fails in its own ways on the rest
        raise InputError(f"cannot read {path} as USFM ({first_line(error)}); check its markers in Paratext") from None
    paragraphs = [""]
    for block in root if root.find(".//verse") is not None else ():
        style = block.get("style", "")
        if block.tag == "verse":  # a file may lack its paragraph markers
            paragraphs.append(block.tail or "")
        elif block.tag == "para" and BODY.fullmatch(style):
            paragraphs += [] if CONTINUING.fullmatch(style) else [""]
            paragraphs[-1] += " " + "".join(_read_out(block))
    return [" ".join(paragraph.split()) for paragraph in paragraphs if paragraph.strip()]


def _read_out(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if child.tag in ("verse", "optbreak"):
            yield " "
        elif child.tag not in UNREAD_TAGS and child.get("style") not in UNREAD_STYLES:
            yield from _read_out(child)
        yield child.tail or ""
