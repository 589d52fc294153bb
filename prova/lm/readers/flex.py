"""What FLEx exports: a lexicon as LIFT, and interlinear texts as .flextext."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from prova.errors import InputError
from prova.io.markup import read_xml
from prova.io.progress import say_once
from prova.lm.readers import Contents, Likeness, headwords

BOUND = re.compile(r".*fix|.*interfix|bound .*")  # the morph types that are no words
NOT_SPELLING = re.compile(r"fonipa|audio|zxxx", re.IGNORECASE)  # in a writing system's tag


def read_lift(path: Path, likeness: Likeness) -> Contents:
    """The headwords, variants and example sentences. A citation form stands in for its lexeme, which may be a stem."""
    if (root := read_xml(path)).tag != "lift":
        raise InputError(f"{path} is not a LIFT file; export the lexicon again from FLEx, as LIFT")
    words, examples = list[Element](), list[Element]()
    for entry in (entry for entry in root.iter("entry") if "dateDeleted" not in entry.attrib):
        bound = any(BOUND.fullmatch(one.get("value", "")) for one in entry.iterfind("trait[@name='morph-type']"))
        cited = {form.get("lang"): form for form in entry.iterfind("citation/form")}
        lexemes = [form for form in entry.iterfind("lexical-unit/form") if form.get("lang") not in cited]
        words += [*cited.values(), *([] if bound else [*lexemes, *entry.iterfind("variant/form")])]
        examples += entry.iterfind(".//example/form")
    written = _by_system(words, "text")
    system = _spelling(written, path, likeness)
    entries = Counter(dict.fromkeys((form for entry in written[system] for form in headwords(entry)), 1))
    return Contents(paragraphs=_by_system(examples, "text")[system], entries=entries)


def read_flextext(path: Path, likeness: Likeness) -> Contents:
    """The baseline of each phrase: its own text, or else that of its words."""
    if (root := read_xml(path)).find("interlinear-text") is None:
        raise InputError(f"{path} holds no interlinear text; export it again from FLEx, as FLExText")
    written = defaultdict(list)
    for phrase in root.iterfind(".//phrases/*"):
        words = _by_system(phrase.iterfind("words/word/item[@type='txt']"), ".")
        for system, parts in (words | _by_system(phrase.iterfind("item[@type='txt']"), ".")).items():
            written[system].append(" ".join(parts))
    return Contents(written[_spelling(written, path, likeness)])


def _by_system(forms: Iterable[Element], holder: str) -> defaultdict[str, list[str]]:
    texts = defaultdict[str, list[str]](list)
    for form in forms:
        texts[form.get("lang", "")] += ["".join(text.itertext()) for text in form.findall(holder)]
    return texts


def _spelling(written: Mapping[str, Sequence[str]], path: Path, likeness: Likeness) -> str:
    """The writing system with the most forms that look like the language, or failing that the most that are spelled."""
    if len(written) < 2:
        return next(iter(written), "")

    def size(system: str) -> float:
        share = likeness((forms := written[system])[:: 1 + len(forms) // 1000])
        return len(forms) * (not NOT_SPELLING.search(system) if share is None else share)

    best = max(written, key=size)
    say_once(f"{path}: of the writing systems {', '.join(written)}, the language is taken from {best}")
    return best
