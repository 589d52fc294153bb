"""Choosing the stretches of an alignment that are fit to train on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from prova.align.transcript import Break
from prova.align.words import LEAST_HEARD, Alignment, Word, fit_of
from prova.corpus.audio import Clip

LEAST_FIT = 0.3  # of a stretch, with any model
SHARE_OF_USUAL = 0.5  # a stretch must have this share of the usual fit too,
SHARE_LOCALLY = 0.3  # and each run of words in it, of at least
LOCAL_LETTERS = 10  # so many letters, more than this share
LEAST_EVIDENCE = 12.0  # of a passage: its letters times the amount by which it fits better than LEAST_FIT
MARGIN = 0.3  # seconds kept beside a stretch's words, where other speech follows in the same piece
SHORTEST = SENTENCE_PAUSE = 0.3  # seconds


@dataclass(frozen=True)
class Stretch:
    clip: Clip
    words: list[Word]


def usual_fit(words: Sequence[Word]) -> float:
    """The fit of a typical run of ten words, which tells how well the model knows this speech."""
    return float(np.median([fit_of(words[n : n + 10]) for n in range(0, len(words), 10)])) if words else 0.0


def fits(words: Sequence[Word], usual: float) -> bool:
    """Whether the words match their speech about as well as is usual, both as a whole and throughout."""
    return fit_of(words) >= max(LEAST_FIT, SHARE_OF_USUAL * usual) and fit_of(worst_part(words)) > SHARE_LOCALLY * usual


def worst_part(words: Sequence[Word]) -> Sequence[Word]:
    """The few neighbouring words that fit least."""
    parts, start, size = [], 0, 0
    for stop, word in enumerate(words, 1):
        size += word.size
        while size - words[start].size >= LOCAL_LETTERS:
            size, start = size - words[start].size, start + 1
        parts += [words[start:stop]] if size >= LOCAL_LETTERS else []
    return min(parts, key=fit_of, default=words)


def stretches_of(alignment: Alignment, usual: float) -> list[Stretch]:
    """The runs of words that fit, each within one piece of speech and free of speech that is not in the text.

    One that fills its piece has that piece's very clip, whose features are in the cache.
    """
    sure = {word.number for words in _passages(alignment) if _is_no_accident(alignment, words) for word in words}
    runs = (run for run in runs_of(alignment) if run[0].number in sure and fits(run, usual))
    found = (Stretch(_clip(alignment, run), run) for run in runs)
    return [one for one in found if one.clip.duration >= SHORTEST and any(word.size for word in one.words)]


def _passages(alignment: Alignment) -> Iterator[list[Word]]:
    """The words, divided wherever text or speech was skipped."""
    skipped = np.diff([word.number for word in alignment.words]) > 1
    return _divided(alignment, alignment.words, skipped.tolist())


def _is_no_accident(alignment: Alignment, passage: Sequence[Word]) -> bool:
    """A few words of any text will fit somewhere, so a passage must be long or good enough, or else the whole text."""
    evidence = (fit_of(passage) - LEAST_FIT) * sum(word.size for word in passage)
    return evidence >= LEAST_EVIDENCE or len(passage) == len(alignment.tokens)


def _divided(alignment: Alignment, words: list[Word], between: Sequence[bool]) -> Iterator[list[Word]]:
    """The words, divided at speech that is not in the text and wherever `between` says."""
    heard = np.diff(np.searchsorted(alignment.unwritten, [word.first for word in words]))
    cuts = [0, *(np.flatnonzero((heard >= LEAST_HEARD) | np.array(between, bool)) + 1).tolist(), len(words)]
    return (words[start:stop] for start, stop in pairwise(cuts))


def runs_of(alignment: Alignment) -> Iterator[list[Word]]:
    """The words, divided between pieces, at speech that is not in the text, and at pauses between sentences."""
    piece = alignment.frames.piece
    whole = (word for word in alignment.words if piece[word.first] == piece[word.last])
    for _, group in groupby(whole, lambda word: piece[word.first]):
        words = list(group)
        yield from _divided(alignment, words, [_ends_sentence(alignment, *pair) for pair in pairwise(words)])


def _ends_sentence(alignment: Alignment, word: Word, following: Word) -> bool:
    pause = alignment.span([following])[0] - alignment.span([word])[1]
    return pause >= SENTENCE_PAUSE and alignment.break_between(word, following) >= Break.SENTENCE


def _clip(alignment: Alignment, run: Sequence[Word]) -> Clip:
    """From the piece's ends, or where other letters are heard in it, from at most halfway to those."""
    frames, (start, end) = alignment.frames, alignment.span(run)
    clip = frames.pieces[frames.piece[run[0].first]]
    first, stop = np.searchsorted(frames.piece, frames.piece[run[0].first] + np.arange(2))
    before = first + np.flatnonzero(frames.onsets[first : run[0].first])
    after = run[-1].last + 1 + np.flatnonzero(frames.onsets[run[-1].last + 1 : stop])
    if len(before) < LEAST_HEARD and len(after) < LEAST_HEARD:
        return clip
    start = clip.start if len(before) < LEAST_HEARD else max(start - MARGIN, (start + frames.ends[before[-1]]) / 2)
    end = clip.end if len(after) < LEAST_HEARD else min(end + MARGIN, (end + frames.starts[after[0]]) / 2)
    return replace(clip, start=float(start), duration=float(end - start))
