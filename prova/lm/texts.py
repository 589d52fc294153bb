"""Reading normalised sentences and word lists from files, folders of them and data directories."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from prova.corpus.data import CUTS, Dataset
from prova.corpus.licences import permitted
from prova.errors import InputError
from prova.io.files import read_lines, read_table
from prova.io.progress import say_once
from prova.lm.readers import Contents
from prova.lm.readers.formats import STRUCTURED, format_of, holds_text, read_file
from prova.prep.importers.recordings import users_files
from prova.scoring.overlap import SHORTEST_SHARED
from prova.text.profile import Profile
from prova.text.removed import removed_notice, removed_symbols
from prova.text.tags import TAG, TAGGED
from prova.text.wildcards import UNINTELLIGIBLE, is_wildcard

if TYPE_CHECKING:  # most texts need no filter, nor SciPy
    from prova.lm.language_filter import LanguageFilter

SHORTEST_QUOTED = 8  # a sentence of this many words is no coincidence inside a longer line
BATCH = 10_000  # paragraphs that are filtered together
MOST_FILTERED = 10_000_000  # words that are kept of one web corpus, whose rest is not read
_MAY_HOLD_WILDCARD = re.compile(rf"\d|{UNINTELLIGIBLE}")
_SENTENCE_END = regex.compile(r"(?<=(\p{Sentence_Terminal})[\p{Pe}\p{Pf}\"']*)\s+|(?<=([\u3002\uff01\uff1f]))")
_ADDRESS = re.compile(r"\b(?:https?://|www\.)\S+|\b[\w.]{1,64}@\w+\.\w\S*")


@dataclass(frozen=True)
class Text:
    """The normalised text of one source."""

    name: str
    sentences: list[str]
    transcripts: Path | None = None  # the data directory that they come from
    entries: dict[str, int] = field(default_factory=dict)  # of its word lists, each with its count or else 1

    def has_words(self, profile: Profile | None) -> bool:
        return any(spelled_stretches([*self.sentences, *self.entries], profile))

    def size(self) -> str:
        counts = {"sentences": len(self.sentences), "listed words": len(self.entries)}
        return " and ".join(f"{count} {name}" for name, count in counts.items() if count)


def data_directory(source: Path) -> Path | None:
    """The data directory that `source` is, or whose transcripts it is. Kaldi's own count."""
    if source.is_dir():
        return source if (source / "text").is_file() else None
    beside = any((source.parent / name).is_file() for name in (CUTS, "utt2spk", "wav.scp"))
    return data_directory(source.parent) if beside and source.name in ("text", TAGGED) else None


def files_of(source: Path) -> list[Path]:
    """The files that hold a source's text."""
    if folder := data_directory(source):
        return [folder / "text"]
    if not source.is_dir():
        return [source]
    found = users_files(source)
    if (source / CUTS).is_file() or not (files := list(filter(holds_text, found))):
        raise InputError(
            f"{source} is a folder without transcripts or text files; name a text, or a transcribed data directory"
        )
    if others := sorted(set(found) - set(files)):
        names = ", ".join(str(file.relative_to(source)) for file in others[:10]) + ", ..." * (len(others) > 10)
        say_once(f"{source}: left out {len(others)} files ({names}); to use one, save it as a .txt or .docx file")
    return files


@dataclass
class TextReader:
    """Reads sources as one profile spells them, or with none as they are written."""

    profile: Profile | None
    restricted: bool = True  # whether transcripts of tier D are read
    notice: bool = False  # whether it says which symbols were removed
    excluded: "HeldOut | None" = None  # a paragraph that is in it goes whole, lest it get in by halves
    language_filter: Callable[[], "LanguageFilter | None"] = lambda: None  # called only for a file that needs one

    def read(self, source: Path) -> Text:
        sentences, entries, removed = list[str](), Counter[str](), Counter[str]()
        filtered, seen = dict[str, None](), Counter[str]()
        for file, contents in self._contents(source):
            lines = list(contents.lines)
            if self.profile and self.notice:
                removed += removed_symbols([*lines, *contents.entries], self.profile)
            sentences += filter(None, (self._spelled(line, f"{file}, line {n}") for n, line in enumerate(lines, 1)))
            for entry, count in contents.entries.items():
                entries[self._spelled(entry, file)] += count
            paragraphs = iter(contents.paragraphs)
            while seen["words"] < MOST_FILTERED and (batch := list(islice(paragraphs, BATCH))):
                found = [sentence for paragraph in batch for sentence in self._sentences_in(paragraph, file)]
                if contents.mixed:
                    self._filter(found, filtered, seen)
                    continue
                sentences += found
                if self.profile and self.notice:
                    removed += removed_symbols(batch, self.profile)
        if seen["sentences"]:
            say_once(f"{source}: {self._filter_notice(len(filtered), seen)}")
        if message := removed_notice(removed, source):
            say_once(message)
        del entries[""]
        return Text(str(source), [*sentences, *filtered], data_directory(source), dict(entries))

    def _contents(self, source: Path) -> Iterator[tuple[Path, Contents]]:
        if folder := data_directory(source):
            yield folder / "text", Contents(_transcripts(folder, self.restricted))
            return
        for file in files_of(source):
            yield from ((file, contents) for contents in read_file(file, self._likeness, raw=not self.profile))

    def _spelled(self, text: str, where: object) -> str:
        if self.profile:
            return self.profile.normalise(TAG.sub(r"\1", text))
        if not {"<s>", "</s>", "<unk>"}.isdisjoint(words := text.split()):
            raise InputError(f"{where}: <s>, </s> and <unk> are reserved; remove them")
        return " ".join(words)

    def _sentences_in(self, paragraph: str, file: Path) -> list[str]:
        """Its sentences, without web addresses. A mark that the profile counts as a letter ends none."""
        text, letters = _ADDRESS.sub(" ", paragraph), self.profile.letters if self.profile else ""
        ends = [end.end() for end in _SENTENCE_END.finditer(text) if (end[1] or end[2]) not in letters]
        pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))
        sentences = list(filter(None, (self._spelled(piece, file) for piece in pieces)))
        return [] if self.excluded and len(sentences) > 1 and " ".join(sentences) in self.excluded else sentences

    def _likeness(self, texts: Sequence[str]) -> float | None:
        if not (judge := self.language_filter()):
            return None
        spelled = [one for text in texts if (one := self._spelled(text, "a table"))]
        return float(judge.resembles(spelled).mean()) if spelled else 0.0

    def _filter(self, sentences: Sequence[str], kept: dict[str, None], seen: Counter[str]) -> None:
        """Add the new sentences that are in the language to `kept`, and count the rest in `seen`."""
        new = [sentence for sentence in dict.fromkeys(sentences) if sentence not in kept]
        own = list(compress(new, judge.keeps(new))) if new and (judge := self.language_filter()) else new
        kept |= dict.fromkeys(own)
        seen.update(sentences=len(sentences), foreign=len(new) - len(own), words=sum(s.count(" ") + 1 for s in own))

    def _filter_notice(self, kept: int, seen: Counter[str]) -> str:
        repeats = seen["sentences"] - seen["foreign"] - kept
        notice = f"kept {kept} sentences, and dropped {seen['foreign']} in other languages and {repeats} repeats"
        if not self.language_filter():
            notice = f"kept all {kept} distinct sentences, as there are too few transcripts to tell the language by"
        return notice + f"; the rest is not read, as that is {MOST_FILTERED:,} words" * (seen["words"] >= MOST_FILTERED)


def read_sentences(source: Path, profile: Profile | None, restricted: bool = True, notice: bool = False) -> list[str]:
    """The sentences of a source, and then the entries of its word lists. See `TextReader` for the options."""
    text = TextReader(profile, restricted, notice).read(source)
    if not (sentences := [*text.sentences, *text.entries]):
        raise InputError(f"{source} holds no words; leave it out or add text")
    return sentences


def word_counts(sources: Sequence[Path], profile: Profile) -> Counter[str]:
    """How often each word occurs, less the wildcards."""
    sentences = (sentence for source in sources for sentence in read_sentences(source, profile))
    return Counter(word for stretch in spelled_stretches(sentences, profile) for word in stretch.split())


def spelled_stretches(sentences: Iterable[str], profile: Profile | None) -> Iterator[str]:
    """The sentences, cut at their wildcards, which no LM should predict. Text that is taken raw keeps its numbers."""

    def unspelled(word: str) -> bool:
        return is_wildcard(word, profile.letters) if profile else word == UNINTELLIGIBLE

    for sentence in sentences:
        if _MAY_HOLD_WILDCARD.search(sentence):
            yield from (" ".join(words) for wild, words in groupby(sentence.split(), unspelled) if not wild)
        else:
            yield sentence


class HeldOut:
    """Sentences that an LM must not have seen. A line is `in` it if it is one of them, or quotes a long one."""

    def __init__(self, sentences: Iterable[str]):
        self.sentences = {sentence for sentence in sentences if sentence.count(" ") + 1 >= SHORTEST_SHARED}
        self._long: dict[tuple[str, ...], list[str]] = {}
        for sentence in self.sentences:
            if len(words := sentence.split()) >= SHORTEST_QUOTED:
                self._long.setdefault(tuple(words[:SHORTEST_QUOTED]), []).append(f" {sentence} ")

    @classmethod
    def read(cls, sources: Sequence[Path], profile: Profile) -> "HeldOut":
        """Read the sentences. A line counts with and without its first field, which may be an utterance's id."""
        sentences = []
        for source in sources:
            sentences += read_sentences(source, profile)
            for file in () if data_directory(source) else files_of(source):
                lines = () if format_of(file) in STRUCTURED else read_lines(file)
                rests = (rest for line in lines for rest in TAG.sub(r"\1", line).split(None, 1)[1:])
                sentences += map(profile.normalise, rests)
        return cls(sentences)

    def __contains__(self, line: str) -> bool:
        if line in self.sentences or not self._long:
            return line in self.sentences
        words = line.split()
        openings = self._long.keys() & zip(*(words[n:] for n in range(SHORTEST_QUOTED)), strict=False)
        return any(sentence in f" {line} " for opening in openings for sentence in self._long[opening])


def _transcripts(folder: Path, restricted: bool) -> list[str]:
    """An LM gives its text away, so tier D's stays out of it unless `restricted` allows."""
    table = read_table(folder / "text")
    if restricted or not (folder / CUTS).is_file():
        return list(table.values())
    data = Dataset.load(folder)
    barred = {u.id for u in data} - {u.id for u in permitted(data, False, "pass --restricted")}
    return [text for key, text in table.items() if key not in barred]
