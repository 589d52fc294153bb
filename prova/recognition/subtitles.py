"""A recording's words as subtitles: SubRip, WebVTT and ELAN."""

import html
import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from prova.corpus.elan import Annotation, Tier, write_elan
from prova.jobs.atomic import write_lines
from prova.jobs.steps import digest
from prova.recognition.transcripts import TimedWord

LINE, CUE_SECONDS = 42, 7.0  # a cue has two lines of this many characters, and lasts this long, at most
LEAD, LINGER = 0.15, 0.4  # seconds before a cue's first word and after its last, where there is room
PAUSE = 1.0

Phrase = Sequence[TimedWord]


def file_stem(recording: str) -> str:
    """A name that is safe on any file system, and differs where the ids do."""
    safe = re.sub(r"[^\w.-]", "_", recording).lstrip(".")[:50]
    return safe if safe == recording else f"{safe}-{digest(recording)[:8]}"


def write_subtitles(stem: Path, media: Path, speakers: Mapping[str, Sequence[Phrase]], home: Path) -> None:
    """`speakers` has each one's phrases, under an empty name if unknown. The files will lie in `home`."""
    cues = _shown([cue for phrases in speakers.values() for phrase in phrases for cue in _cues(phrase)])
    srt = (line for n, cue in enumerate(cues, 1) for line in (str(n), *_lines(cue, ",")))
    write_lines(stem.with_name(f"{stem.name}.srt"), srt)
    write_lines(
        stem.with_name(f"{stem.name}.vtt"), ["WEBVTT", "", *(line for cue in cues for line in _lines(cue, "."))]
    )
    tiers = []
    for speaker, phrases in speakers.items():
        tag, words = f"@{speaker}" if speaker else "", [word for phrase in phrases for word in phrase]
        words.sort(key=lambda word: word.start)
        timed = _apart([Annotation(word.start, word.end, word.text) for word in words])
        scores = [Annotation(word.start, word.end, f"{word.confidence:.2f}") for word in words]
        tiers.append(Tier(f"transcript{tag}", _apart(_shown(phrases)), speaker))
        tiers += [Tier(f"words{tag}", timed, speaker), Tier(f"confidence{tag}", scores, speaker, f"words{tag}")]
    write_elan(stem.with_name(f"{stem.name}.eaf"), media, tiers, home)


def _cues(phrase: Phrase) -> Iterator[Phrase]:
    """The phrase, cut at its longest pauses until each part fits."""
    gaps = [later.start - earlier.end for earlier, later in pairwise(phrase)]
    if not gaps or (
        len(_wrapped(_text(phrase))) <= 2 and phrase[-1].end - phrase[0].start <= CUE_SECONDS and max(gaps) < PAUSE
    ):
        yield phrase
        return
    cut = 1 + max(range(len(gaps)), key=lambda n: gaps[n] - 0.3 * abs((n + 1) / len(phrase) - 0.5))
    yield from _cues(phrase[:cut])
    yield from _cues(phrase[cut:])


def _text(phrase: Phrase) -> str:
    return " ".join(word.text for word in phrase)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, LINE, break_long_words=False, break_on_hyphens=False)


def _shown(phrases: Sequence[Phrase]) -> list[Annotation]:
    """Each phrase from a little before its words to a little after, without running into its neighbours."""
    ordered = sorted(filter(None, phrases), key=lambda phrase: phrase[0].start)
    shown: list[Annotation] = []
    for phrase, following in zip(ordered, [*(phrase[0].start for phrase in ordered[1:]), math.inf], strict=False):
        start = min(phrase[0].start, max(phrase[0].start - LEAD, shown[-1].end if shown else 0.0))
        end = max(phrase[-1].end, min(phrase[-1].end + LINGER, following - LEAD))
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
