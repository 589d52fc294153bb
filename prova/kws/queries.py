"""What to search for: reading a list of words and phrases, and the ways in which each may match."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import regex

from prova.errors import InputError
from prova.io.files import read_lines
from prova.io.skipped import report_skipped
from prova.io.tables import NoHeaderError, read_rows
from prova.io.workbooks import WORKBOOK_SUFFIXES
from prova.text.letters import visible
from prova.text.profile import Profile
from prova.text.tags import UNSPACED
from prova.text.units import Units

Marks = Literal["typed", "exact", "ignore"]  # with the first, only a query that has no marks ignores them

COLUMNS = {"query": ("word", "query", "phrase", "words", "queries", "phrases", "keyword", "keywords", "term")}
WILDCARD = "*"
MOST_QUERIES, LONGEST_QUERY = 10_000, 200
# Accents and tone marks belong to no one script, unlike the vowel signs of Devanagari or Thai.
DIACRITIC = regex.compile(r"[\p{Mn}&&\p{Script=Inherited}]", regex.V1)


@dataclass(frozen=True)
class Query:
    typed: str
    text: str  # normalised, and without marks if it ignores them
    ignores_marks: bool = False
    starts_word: bool = True
    ends_word: bool = True


def unmarked(text: str, profile: Profile) -> str:
    """Remove the accents, and whatever else writes tone in this language."""
    bare = DIACRITIC.sub("", unicodedata.normalize("NFD", text))
    for mark in profile.tones:
        bare = bare.replace(mark, "")
    return unicodedata.normalize("NFC", bare)


def read_queries(path: Path) -> list[str]:
    """Read a table's column of words, or else the first cell of each line."""
    if (suffix := path.suffix.lower()) in (".csv", ".tsv", *WORKBOOK_SUFFIXES):
        try:
            return [row["query"] for _, row in read_rows(path, COLUMNS, ["query"])]
        except NoHeaderError:
            if suffix in WORKBOOK_SUFFIXES:
                raise
    first_cell = regex.compile(r'\s*"(.*?)"(?=[\t,;]|$)|[^\t,;]*' if suffix == ".csv" else r"\s*([^\t]*)")
    return [cell[1] or cell[0] for cell in map(first_cell.match, read_lines(path))]


def parse_queries(lines: Iterable[str], profile: Profile, units: Units, marks: Marks = "typed") -> list[Query]:
    """Turn what a person typed into queries. Those that the model cannot spell are named and left out."""
    typed = list(dict.fromkeys(filter(None, (" ".join(unicodedata.normalize("NFC", line).split()) for line in lines))))
    if marks not in get_args(Marks):
        raise InputError(f"marks is '{marks}'; choose one of {', '.join(get_args(Marks))}")
    if len(typed) > MOST_QUERIES:
        raise InputError(f"there are {len(typed):,} queries; search for at most {MOST_QUERIES:,} at a time")
    queries, unspelled, bare_units = [], [], Units([unmarked(letter, profile) or letter for letter in units.letters])
    for line in typed:
        if len(line) > LONGEST_QUERY:
            raise InputError(f"the query '{line[:40]}…' has over {LONGEST_QUERY} letters; put one phrase on each line")
        if WILDCARD in line.strip(WILDCARD):
            raise InputError(f"the query '{line}' has {WILDCARD} inside it; put that only at the start or the end")
        text = profile.normalise(line.strip(WILDCARD))
        bare = " ".join(unmarked(text, profile).split())
        # Marks that the model never writes cannot tell words apart.
        ignores = marks == "ignore" or (marks == "typed" and bare == text) or not units.covers(text)
        if not bare or not bare_units.covers(bare):
            lacking = "".join(visible(letter) for letter in dict.fromkeys(bare) if not bare_units.covers(letter))
            unspelled.append(f"'{line}'" + (f" ({lacking})" if lacking else ""))
            continue
        starts, ends = (typed != WILDCARD and not UNSPACED.match(letter) for typed, letter in _ends(line, text))
        queries.append(Query(line, bare if ignores else text, ignores, starts, ends))
    remedy = "write them as they sound, in the letters of the model's transcripts"
    report_skipped("queries with letters that the model lacks", unspelled, remedy)
    if not queries:
        raise InputError("there is nothing to search for; give words or phrases in the model's letters, one a line")
    return queries


def _ends(line: str, text: str) -> list[tuple[str, str]]:
    return [(line[0], text[0]), (line[-1], text[-1])]
