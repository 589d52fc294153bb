"""Word lists, with or without counts and glosses, as text files or as tables."""

import csv
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from statistics import median

import regex

from prova.errors import InputError
from prova.io.progress import say_once
from prova.io.tables import SEPARATORS, TITLE_ROWS
from prova.lm.readers import SHORTEST_SENTENCE, Contents, Likeness, headwords
from prova.text.tags import UNSPACED

Rows = Sequence[Sequence[str]]
FEWEST = 10  # lines, below which a text file is not taken for a list
SAMPLE = 1000  # lines or cells that are looked at
MOST = 0.9  # the share of a list's lines that have its form
LEAST_LIKE = 0.3  # the share of a column's cells that must look like the language
WORDS = {"word", "words", "headword", "lexeme", "lexeme form", "citation form", "form", "lemma", "entry", "lx"}
WORDS |= {"vernacular", "orthography", "wordform", "mot", "palabra"}
SENTENCES = {"sentence", "text", "example", "transcript", "transcription"}
COUNTS = {"count", "counts", "frequency", "freq", "n", "occurrences", "tokens"}
OTHERS = {"gloss", "meaning", "definition", "translation", "english", "french", "spanish", "pos", "part of speech"}
OTHERS |= {"ipa", "id", "notes"}
_COUNTED = regex.compile(r"(\d+) +(\S*\p{L}\S*)|(\S*\p{L}\S*) +(\d+)")
# What stands between a word and its gloss, in a list that someone typed.
_GLOSSED = regex.compile(r"\s*[\t=;,|]\s*|\s*:\s+|\s+[-\u2013\u2014]\s+|\s{2,}|\s+(?=[(\[/\"'\u2018\u201c])")


def list_rows(lines: Sequence[str]) -> Rows | None:
    """The cells of each line of a text file, if it is a word list or has columns. None if it is sentences."""
    filled = [line for line in lines if line.strip()]
    some = [line.strip() for line in filled[:: 1 + len(filled) // SAMPLE]]
    if len(some) < FEWEST:
        return None
    if sum(bool(_COUNTED.fullmatch(line)) for line in some) >= MOST * len(some):
        return [line.split() for line in filled]
    if sum("\t" in line for line in some) >= MOST * len(some):
        return [line.split("\t") for line in filled]
    heads = [_GLOSSED.split(line)[0] for line in some]
    # In a script without spaces a whole sentence looks like a word, and in a dialogue the speakers' names repeat.
    single = [head for head in heads if " " not in head and len(UNSPACED.findall(head)) <= 6]
    short = [head for head in heads if len(head.split()) < SHORTEST_SENTENCE]
    glossed = heads != some
    if len(short) >= MOST * len(some) and len(single) >= 0.7 * len(some) and (not glossed or _varied(heads)):
        return [_GLOSSED.split(line.strip()) for line in filled]
    return None


def separated_rows(lines: Sequence[str], source: Path) -> Rows:
    """The cells of a CSV or TSV file, by the separator that most of its lines have."""
    separator = max(SEPARATORS, key=lambda mark: sum(mark in line for line in lines[:SAMPLE]))
    if separator == "\t":  # such files hold unbalanced quotes
        return [line.split("\t") for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise InputError(
            f"{source}, line {reader.line_num}: unbalanced quotes ({error}); double each quote inside a quoted cell"
        ) from None


def read_columns(rows: Rows, where: object, likeness: Likeness) -> Contents:
    """The words of a table's vernacular column, with their counts, and the sentences of another if it has one."""
    header, body = _with_header([[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))])
    columns = list(zip_longest(*body, fillvalue=""))
    names = [*header, *[""] * len(columns)][: len(columns)]
    chosen, counts = _vernacular(columns, names, likeness), _counts(columns, names)
    if chosen and sum(_varied(column) for column in columns) > 1:
        shown = " and ".join(f"{n + 1} (as in '{next(filter(None, columns[n]))[:30]}')" for n in chosen)
        say_once(f"{where}: of {len(columns)} columns, the language is taken from {shown}")
    elif columns and not chosen:
        say_once(f"{where}: no column looks like the language, so it is left out; check its spelling")
    lines, entries = [], Counter[str]()
    for number in chosen:
        for cell, count in zip(columns[number], counts or [1] * len(body), strict=True):
            forms = headwords(cell)
            if len(cell.split()) >= SHORTEST_SENTENCE and (_is_long(columns[number][:50]) or _is_long(forms)):
                lines.append(cell)
            else:
                entries.update(dict.fromkeys(forms, count))
    return Contents(lines, entries=entries if counts else Counter(dict.fromkeys(entries, 1)))


def _with_header(rows: Rows) -> tuple[list[str], Rows]:
    """The columns' names and the rows below them, less any of totals.

    The header is a row near the top with two known names, or else the first that is no title, if it has one.
    """
    tops = [[" ".join(regex.findall(r"\p{L}+", cell.lower())) for cell in row] for row in rows[:TITLE_ROWS]]
    known = [len(set(names) & (WORDS | SENTENCES | COUNTS | OTHERS) - {"n"}) for names in tops]
    widths = [sum(map(bool, row)) for row in rows[:TITLE_ROWS]]
    first = [number for number, width in enumerate(widths) if width >= min(2, median(widths))][:1]
    for top in [number for number, count in enumerate(known) if count > 1] + [n for n in first if known[n]]:
        body = [row for row in rows[top + 1 :] if row != rows[top]]
        return tops[top], body[:-1] if body and "total" in map(str.lower, body[-1][:1]) else body
    return [], rows


def _varied(cells: Sequence[str]) -> bool:
    """Whether the cells differ as words do, and do not repeat a few labels or names."""
    return len(set(cells)) > min(len(cells) / 5, 200)


def _is_long(cells: Sequence[str]) -> bool:
    return median([len(cell.split()) for cell in cells if cell] or [0]) >= SHORTEST_SENTENCE


def _vernacular(columns: Rows, names: Sequence[str], likeness: Likeness) -> list[int]:
    """The column of words and the column of sentences that have the most cells that look like the language.

    With nothing to compare them with, the columns go by their names, and failing that the first is taken.
    """
    cells = {n: [cell for cell in column if any(map(str.isalpha, cell))] for n, column in enumerate(columns)}
    cells = {n: some for n, some in cells.items() if some and names[n] not in OTHERS}
    distinct = {n: list(dict.fromkeys(some)) for n, some in cells.items() if _varied(some)}
    if len(distinct) == 1 and not any(names):  # a bare list is taken on trust, as plain text is
        return list(distinct)
    shares = {n: likeness(some[:: 1 + len(some) // SAMPLE]) for n, some in distinct.items()}
    if None in shares.values():
        named = [n for kind in (WORDS, SENTENCES) for n in [n for n in distinct if names[n] in kind][:1]]
        return named or list(distinct)[:1]
    alike = {n: share * len(distinct[n]) for n, share in shares.items() if share and share >= LEAST_LIKE}
    kinds = ([n for n in alike if _is_long(distinct[n]) == long] for long in (False, True))
    return [max(kind, key=alike.__getitem__) for kind in kinds if kind]


def _counts(columns: Rows, names: Sequence[str]) -> list[int] | None:
    """The column that is named as counts or, with no header, the last of numbers that do not number the rows."""
    for column, name in reversed(list(zip(columns, names, strict=True))):
        counts = list(map(_count, column))
        numbers = list(filter(None, counts))
        rising = all(first < second for first, second in pairwise(numbers))
        if name in COUNTS or (len(numbers) >= MOST * len(column) and not any(names) and not rising):
            return [count or 1 for count in counts]
    return None


def _count(cell: str) -> int | None:
    """A cell's number, which may have marks for thousands, as a count from 1 to a billion."""
    try:
        return min(max(1, round(float(regex.sub(r"[,.\s](?=\d{3}(?![\deE]))", "", cell)))), 10**9)
    except (ValueError, OverflowError):
        return None
