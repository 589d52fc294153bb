"""A recording's words as subtitles: SubRip, WebVTT and ELAN."""

import html
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import regex

from prova.io.atomic import write_lines
from prova.io.elan import Annotation, Tier, write_elan
from prova.io.steps import digest

LINE, CUE_SECONDS = 42, 7.0  # a cue has two lines of this many characters, and lasts this long, at most
LEAD, LINGER = 0.15, 0.4  # seconds before a cue's first word and after its last, where there is room
PAUSE = 1.0
LONGEST_NAME = 240  # bytes, of the 255 that file systems allow
CLUSTER = regex.compile(r"\p{Logical_Order_Exception}?\X")  # a letter with its marks, and any vowel written before it


@dataclass(frozen=True, slots=True)
class TimedWord:
    text: str
    start: float  # seconds from the start of the recording
    end: float
    confidence: float


Phrase = Sequence[TimedWord]


def file_stem(recording: str) -> str:
    """A name that is safe on any file system, and differs where the ids do."""
    safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", recording).lstrip(".")
    if safe == recording and len(safe.encode()) <= LONGEST_NAME:
        return safe
    return f"{safe.encode()[: LONGEST_NAME - 9].decode(errors='ignore')}-{digest(recording)[:8]}"


def write_subtitles(
    stem: Path, media: Path, speakers: Mapping[str, Sequence[Phrase]], home: Path, more: Sequence[Tier] = ()
) -> list[Tier]:
    """Write SRT, VTT and ELAN files that will lie in `home`, and return the last one's tiers, which end with `more`.

    An unknown speaker's phrases have an empty name.
    """
    cues = _shown([cue for phrases in speakers.values() for phrase in phrases for cue in _cues(phrase)], CUE_SECONDS)
    srt = (line for n, cue in enumerate(cues, 1) for line in (str(n), *_lines(cue, ",")))
    write_lines(Path(f"{stem}.srt"), srt)
    write_lines(Path(f"{stem}.vtt"), ["WEBVTT", "", *(line for cue in cues for line in _lines(cue, "."))])
    tiers = []
    for speaker, phrases in speakers.items():
        tag, words = f"@{speaker}" if speaker else "", [word for phrase in phrases for word in phrase]
        words.sort(key=lambda word: word.start)
        timed = _apart([Annotation(word.start, word.end, word.text) for word in words])
        scores = [Annotation(word.start, word.end, f"{word.confidence:.2f}") for word in words]
        tiers.append(Tier(f"transcript{tag}", _apart(_shown(phrases)), speaker))
        tiers += [Tier(f"words{tag}", timed, speaker), Tier(f"confidence{tag}", scores, speaker, f"words{tag}")]
    tiers += [replace(tier, annotations=_apart(sorted(tier.annotations, key=lambda one: one.start))) for tier in more]
    write_elan(Path(f"{stem}.eaf"), media, tiers, home)
    return tiers


def _cues(phrase: Phrase) -> Iterator[Phrase]:
    """The phrase, cut at its longest pauses until each part fits."""
    gaps = [later.start - earlier.end for earlier, later in pairwise(phrase)]
    if not phrase or (
        len(_wrapped(_text(phrase))) <= 2
        and phrase[-1].end - phrase[0].start <= CUE_SECONDS
        and max(gaps, default=0) < PAUSE
    ):
        yield phrase
        return
    if not gaps:
        for half in _halves(phrase[0]):
            yield from _cues([half])
        return
    cut = 1 + max(range(len(gaps)), key=lambda n: gaps[n] - 0.3 * abs((n + 1) / len(phrase) - 0.5))
    yield from _cues(phrase[:cut])
    yield from _cues(phrase[cut:])


def _halves(word: TimedWord) -> list[TimedWord]:
    """In a script without spaces a word can be a whole sentence. Its time is shared out evenly among its letters."""
    letters = CLUSTER.findall(word.text)
    if len(letters) == 1:
        return [replace(word, end=word.start + CUE_SECONDS / 2)]
    half = len(letters) // 2
    middle = word.start + (word.end - word.start) * half / len(letters)
    return [
        replace(word, text="".join(letters[:half]), end=middle),
        replace(word, text="".join(letters[half:]), start=middle),
    ]


def _text(phrase: Phrase) -> str:
    return " ".join(word.text for word in phrase)


def _wrapped(text: str) -> list[str]:
    """Lines break at spaces, and between the letters of a word that is longer than a line."""
    lines: list[str] = []
    for word in text.split():
        for number, piece in enumerate([word] if len(word) <= LINE else CLUSTER.findall(word)):
            if lines and len(joined := lines[-1] + ("" if number else " ") + piece) <= LINE:
                lines[-1] = joined
            else:
                lines.append(piece)
    return lines


def _shown(phrases: Sequence[Phrase], longest: float = math.inf) -> list[Annotation]:
    """Each phrase from a little before its words to a little after, without running into its neighbours."""
    ordered = sorted(filter(None, phrases), key=lambda phrase: phrase[0].start)
    shown: list[Annotation] = []
    for phrase, following in zip(ordered, [*(phrase[0].start for phrase in ordered[1:]), math.inf], strict=False):
        first, last = phrase[0].start, phrase[-1].end
        start = min(first, max(first - LEAD, last - longest, shown[-1].end if shown else 0.0))
        end = max(last, min(last + LINGER, start + longest, following - LEAD))
        shown.append(Annotation(start, end, _text(phrase)))
    return shown


def _apart(annotations: Sequence[Annotation]) -> list[Annotation]:
    """ELAN allows no overlap within a tier."""
    kept: list[Annotation] = []
    for one in annotations:
        start = max(one.start, kept[-1].end if kept else 0.0)
        kept.append(Annotation(start, max(one.end, start + 0.01), one.text))
    return kept


def _lines(cue: Annotation, point: str) -> list[str]:
    def clock(seconds: float) -> str:
        whole, milliseconds = divmod(round(1000 * seconds), 1000)
        return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{point}{milliseconds:03d}"

    return [f"{clock(cue.start)} --> {clock(cue.end)}", *(html.escape(line, False) for line in _wrapped(cue.text)), ""]
