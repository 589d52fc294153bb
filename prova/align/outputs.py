"""Writing alignments as ctm files, tables, subtitles, ELAN files and TextGrids."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from prova.align.doubts import doubts_of
from prova.align.speech import Aligned
from prova.align.transcript import Break, shown
from prova.align.words import Alignment, Word, fit_of
from prova.corpus.segmentation import WHOLE_SECONDS
from prova.io.atomic import write_lines
from prova.io.elan import Annotation, Tier
from prova.io.progress import say
from prova.io.sheets import write_sheet
from prova.io.subtitles import PAUSE, TimedWord, file_stem, write_subtitles
from prova.io.textgrid import write_textgrid
from prova.prep.importers.recordings import ALIGNMENT_FILES
from prova.recognition.decode import ctm_lines

CTM, LETTERS, WORDS, DOUBTFUL = ALIGNMENT_FILES
LONG_PHRASE = 15.0  # seconds, after which any pause ends a phrase

Phrases = list[list[TimedWord]]


class AlignmentWriter:
    """Writes in `stage` the files that will lie in `out`. Without `subtitles`, only long recordings get them."""

    def __init__(self, stage: Path, out: Path, subtitles: bool):
        self.stage, self.out, self.subtitles = stage, out, subtitles
        self.ctm, self.letters = list[str](), list[str]()
        self.words, self.doubts = list[Sequence[object]](), list[tuple[float, float, Sequence[object]]]()
        self.counts = Counter[str]()
        self.seconds = self.kept_seconds = 0.0

    def written(self, results: Iterable[Aligned]) -> Iterator[Aligned]:
        """Pass on results that are in order of recording. The files are complete when the last has passed."""
        for recording, group in groupby(results, lambda one: one.utterance.recording):
            own = list(group)
            self._add_times(own)
            if self.subtitles or any(one.utterance.clip.duration > WHOLE_SECONDS for one in own):
                self._write_subtitles(recording, own)
            for one in own:
                self._add_rows(one)
                yield one
        write_lines(self.stage / CTM, self.ctm)
        write_lines(self.stage / LETTERS, self.letters)
        write_sheet(self.stage / WORDS, ("id", "line", "word", "start", "end", "fit", "kept"), self.words)
        worst_first = (row for *_, row in sorted(self.doubts, key=lambda doubt: doubt[:2]))
        header = ("id", "recording", "start", "end", "line", "fit", "problem", "text")
        write_sheet(self.stage / DOUBTFUL, header, worst_first)

    def report(self) -> None:
        found, stretches = self.counts["found"], self.counts["stretches"]
        say(
            f"{self.out}: found {found} of {len(self.words)} words in {self.seconds / 60:.1f} minutes; "
            f"{stretches} stretches ({self.kept_seconds / 60:.1f} minutes) are fit to train on"
        )
        if self.doubts:
            say(f"{self.out / DOUBTFUL} lists {len(self.doubts)} places where text and speech disagree")

    def _add_times(self, results: Sequence[Aligned]) -> None:
        words, letters = defaultdict[str, Phrases](list), defaultdict[str, Phrases](list)
        for one in results:
            for word in one.alignment.words:
                text, own = one.alignment.tokens[word.number].word, one.alignment.letters(word)
                words[one.utterance.id].append([_timed(one.alignment, [word], "".join(text.split()))])
                letters[one.utterance.id].append([TimedWord(o.text, o.start, o.end, word.fit) for o in own])
        self.ctm += ctm_lines((one.utterance for one in results), words)
        self.letters += ctm_lines((one.utterance for one in results), letters)

    def _add_rows(self, one: Aligned) -> None:
        alignment, utterance = one.alignment, one.utterance
        found = {word.number: word for word in alignment.words}
        kept = {word.number for stretch in one.stretches for word in stretch.words}
        for number, token in enumerate(alignment.tokens):
            word = found.get(number)
            numbers = [round(value, 3) for value in (*alignment.span([word]), word.fit)] if word else ["", "", ""]
            self.words.append((utterance.id, token.line, token.word, *numbers, "yes" if number in kept else "no"))
        for doubt in doubts_of(alignment, utterance.clip, one.usual):
            place = (utterance.id, utterance.recording, round(doubt.start, 2), round(doubt.end, 2), doubt.line)
            row = (*place, round(doubt.fit, 2), doubt.problem, doubt.text)
            self.doubts.append((doubt.fit, doubt.start - doubt.end, row))
        self.counts.update(found=len(found), stretches=len(one.stretches))
        self.seconds += utterance.clip.duration
        self.kept_seconds += sum(stretch.clip.duration for stretch in one.stretches)
        if 2 * len(found) < len(alignment.tokens) and utterance.clip.duration > WHOLE_SECONDS:
            say(
                f"{utterance.id}: only {len(found)} of the transcript's {len(alignment.tokens)} words were found; "
                "check that it is this recording's, and in the order spoken"
            )

    def _write_subtitles(self, recording: str, results: Sequence[Aligned]) -> None:
        speakers, letters = defaultdict[str, Phrases](list), defaultdict[str, list[Annotation]](list)
        for one in results:
            speaker = "" if one.utterance.speaker == one.utterance.id else one.utterance.speaker
            speakers[speaker] += (_spaced(one.alignment, phrase) for phrase in _phrases(one.alignment))
            letters[speaker] += (letter for word in one.alignment.words for letter in one.alignment.letters(word))
        more = [Tier(f"letters@{name}" if name else "letters", own, name) for name, own in letters.items()]
        stem, whole = self.stage / "subtitles" / file_stem(recording), results[0].utterance
        tiers = write_subtitles(stem, whole.clip.path, speakers, self.out / "subtitles", more)
        length = whole.cut["recording"].get("duration", whole.clip.end)
        write_textgrid(Path(f"{stem}.TextGrid"), [tier for tier in tiers if not tier.parent], length)


def _timed(alignment: Alignment, words: Sequence[Word], text: str) -> TimedWord:
    return TimedWord(text, *alignment.span(words), fit_of(words))


def _phrases(alignment: Alignment) -> list[list[Word]]:
    """The words by sentence or line, divided further at long pauses."""
    phrases: list[list[Word]] = []
    for word in alignment.words:
        if not phrases or _begins_phrase(alignment, phrases[-1], word):
            phrases.append([])
        phrases[-1].append(word)
    return phrases


def _begins_phrase(alignment: Alignment, phrase: Sequence[Word], word: Word) -> bool:
    (start, end), piece = alignment.span(phrase), alignment.frames.piece
    paused = alignment.span([word])[0] - end >= PAUSE
    overlong = end - start > LONG_PHRASE and piece[word.first] != piece[phrase[-1].last]
    return alignment.break_between(phrase[-1], word) >= Break.SENTENCE or paused or overlong


def _spaced(alignment: Alignment, phrase: Sequence[Word]) -> list[TimedWord]:
    """A phrase's words as they were typed. Letters that were typed without spaces are one word again."""
    runs: list[list[Word]] = []
    for word in phrase:
        if not runs or alignment.tokens[word.number].space:
            runs.append([])
        runs[-1].append(word)
    return [_timed(alignment, run, shown(alignment.tokens[word.number] for word in run)) for run in runs]
