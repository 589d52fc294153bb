"""Naming the places where a transcript is probably wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from prova.align.stretches import fits, runs_of, worst_part
from prova.align.transcript import shown
from prova.align.words import Alignment, fit_of
from prova.corpus.audio import Clip
from prova.corpus.segmentation import WHOLE_SECONDS

NOT_HEARD, NOT_TRANSCRIBED, FIT_BADLY = "not heard", "not transcribed", "fit badly"
LEAST_UNWRITTEN = 4  # letters of speech without text that are worth naming


@dataclass(frozen=True)
class Doubt:
    start: float
    end: float
    line: int  # of the transcript
    fit: float
    problem: str
    text: str


def doubts_of(alignment: Alignment, clip: Clip, usual: float) -> list[Doubt]:
    """Each doubtful place in a long recording, or one doubt that sums up those of a single utterance."""
    doubts = sorted([*_disagreements(alignment, clip), *_bad_fits(alignment, usual)], key=lambda doubt: doubt.start)
    if not doubts or clip.duration > WHOLE_SECONDS:
        return doubts
    problems = (f"{one.problem}: {one.text or f'{one.start:.1f} to {one.end:.1f} s'}" for one in doubts)
    found, tokens = sum(word.size for word in alignment.words), alignment.tokens
    missed = sum(len(tokens[n].spoken) for n in alignment.missing) + len(alignment.unwritten)
    fit = fit_of(alignment.words) * found / max(1, found + missed)
    return [Doubt(clip.start, clip.end, 1, fit, "; ".join(problems), shown(tokens))]


def _disagreements(alignment: Alignment, clip: Clip) -> Iterator[Doubt]:
    """The text and the speech that lie between two words that were found. A number alone may well be a label."""
    tokens, frames, unwritten = alignment.tokens, alignment.frames, alignment.unwritten
    ends = [(-1, clip.start, clip.start), *((w.number, *alignment.span([w])) for w in alignment.words)]
    ends.append((len(tokens), clip.end, clip.end))
    bounds = [0, *np.searchsorted(unwritten, [word.first for word in alignment.words]).tolist(), len(unwritten)]
    for ((before, _, start), (after, end, _)), (first, stop) in zip(pairwise(ends), pairwise(bounds), strict=True):
        skipped = tokens[before + 1 : after]
        if any(letter.isalpha() for token in skipped for letter in token.spoken):
            yield Doubt(start, end, skipped[0].line, 0.0, NOT_HEARD, shown(skipped))
        if stop - first >= LEAST_UNWRITTEN:
            times = frames.starts.item(unwritten[first]), frames.ends.item(unwritten[stop - 1])
            yield Doubt(*times, tokens[max(0, before)].line if tokens else 1, 0.0, NOT_TRANSCRIBED, "")


def _bad_fits(alignment: Alignment, usual: float) -> Iterator[Doubt]:
    for words in (worst_part(run) for run in runs_of(alignment) if not fits(run, usual)):
        tokens = [alignment.tokens[word.number] for word in words]
        yield Doubt(*alignment.span(words), tokens[0].line, fit_of(words), FIT_BADLY, shown(tokens))
