"""The files behind a score: alignments, the commonest errors, and sclite's trn."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from prova.io.atomic import staged_directory, write_json, write_lines
from prova.scoring.edits import Pair
from prova.scoring.score import Score, Words

SCLITE_SYNTAX = re.compile(r"[{}()/@;*%\\]")


def write_details(score: Score, out: Path) -> None:
    with staged_directory(out) as stage:
        write_lines(stage / "wer", [*score.lines(), *score.speaker_lines()])
        write_json(stage / "score.json", score.record())
        write_lines(stage / "errors.txt", error_report(score))
        write_lines(stage / "ref.trn", trn_lines(score, score.references))
        write_lines(stage / "hyp.trn", trn_lines(score, score.hypotheses))


def error_report(score: Score) -> Iterator[str]:
    """List the errors and alignments, in icefall's layout."""
    yield score.wer.line()
    yield "\nPER-UTT DETAILS: corr or (ref->hyp)"
    yield from (f"{key}:\t{_marked(pairs)}" for key, pairs in score.alignments.items())
    edits = Counter(pair for pairs in score.alignments.values() for pair in pairs if pair[0] != pair[1]).most_common()
    yield "\nSUBSTITUTIONS: count ref -> hyp"
    yield from (f"{count}   {ref} -> {hyp}" for (ref, hyp), count in edits if ref and hyp)
    yield "\nDELETIONS: count ref"
    yield from (f"{count}   {ref}" for (ref, hyp), count in edits if not hyp)
    yield "\nINSERTIONS: count hyp"
    yield from (f"{count}   {hyp}" for (ref, hyp), count in edits if not ref)


def _marked(pairs: list[Pair]) -> str:
    parts = []
    for right, run in groupby(pairs, lambda pair: pair[0] == pair[1]):
        ref, hyp = (" ".join(filter(None, side)) or "*" for side in zip(*run, strict=True))
        parts.append(ref if right else f"({ref}->{hyp})")
    return " ".join(parts)


def trn_lines(score: Score, texts: Words) -> Iterator[str]:
    """Format texts as trn. sclite's syntax is percent-encoded, as are `-` and `_`, which would end a speaker."""

    def encoded(match: re.Match[str]) -> str:
        return f"%{ord(match[0]):02X}"

    for key, words in texts.items():
        speaker = re.sub(r"[-_\s]", encoded, SCLITE_SYNTAX.sub(encoded, score.speakers.get(key, key)))
        text = SCLITE_SYNTAX.sub(encoded, " ".join(words))
        yield f"{text} ({speaker}-{SCLITE_SYNTAX.sub(encoded, key)})".lstrip()
