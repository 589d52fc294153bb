"""Reading sentences from text files, folders of them and data directories."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from prova.corpus.data import CUTS, Dataset
from prova.corpus.licences import permitted
from prova.errors import InputError
from prova.io.files import files_under, read_lines, read_table, text_files
from prova.io.progress import say_once
from prova.scoring.overlap import SHORTEST_SHARED
from prova.text.profile import Profile
from prova.text.removed import removed_notice, removed_symbols
from prova.text.tags import TAG, TAGGED
from prova.text.wildcards import UNINTELLIGIBLE, is_wildcard

SHORTEST_QUOTED = 8  # a sentence of this many words is no coincidence inside a longer line
_MAY_HOLD_WILDCARD = re.compile(rf"\d|{UNINTELLIGIBLE}")
_LIKE_AN_ID = re.compile(r"[\d_]")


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
    if (source / CUTS).is_file() or not (files := text_files(source)):
        raise InputError(
            f"{source} is a folder without transcripts or .txt files; name a text, or a transcribed data directory"
        )
    if others := sorted(set(files_under(source)) - set(files)):
        names = ", ".join(str(file.relative_to(source)) for file in others[:10]) + ", ..." * (len(others) > 10)
        say_once(f"{source}: left out {len(others)} files ({names}); to use one, save it as plain text in a .txt file")
    return files


def read_sentences(source: Path, profile: Profile | None, restricted: bool = True, notice: bool = False) -> list[str]:
    """The lines of text files, or the transcripts of a data directory. No profile leaves them as written.

    With `notice`, it says which symbols were removed.
    """
    sentences, removed = [], Counter[str]()
    for file, lines in _written(source, restricted, find_ids=profile is not None):
        if profile and notice:
            removed += removed_symbols(lines, profile)
        for number, line in enumerate(lines, 1):
            words = (profile.normalise(TAG.sub(r"\1", line)) if profile else line).split()
            if not profile and not {"<s>", "</s>", "<unk>"}.isdisjoint(words):
                raise InputError(f"{file}, line {number}: <s>, </s> and <unk> are reserved; remove them")
            if words:
                sentences.append(" ".join(words))
    if not sentences:
        raise InputError(f"{source} holds no words; leave it out or add text")
    if message := removed_notice(removed, source):
        say_once(message)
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
                rests = (rest for line in read_lines(file) for rest in TAG.sub(r"\1", line).split(None, 1)[1:])
                sentences += map(profile.normalise, rests)
        return cls(sentences)

    def __contains__(self, line: str) -> bool:
        if line in self.sentences or not self._long:
            return line in self.sentences
        words = line.split()
        openings = self._long.keys() & zip(*(words[n:] for n in range(SHORTEST_QUOTED)), strict=False)
        return any(sentence in f" {line} " for opening in openings for sentence in self._long[opening])


def _written(source: Path, restricted: bool, find_ids: bool) -> Iterator[tuple[Path, list[str]]]:
    if folder := data_directory(source):
        yield folder / "text", _transcripts(folder, restricted)
        return
    for file in files_of(source):
        lines = list(read_lines(file))
        if find_ids and _has_ids(lines):
            say_once(f"{file}: each line starts with an id, as in Kaldi's text files; the ids are left out")
            lines = ["".join(line.split(None, 1)[1:]) for line in lines]
        yield file, lines


def _has_ids(lines: Sequence[str]) -> bool:
    ids = [fields[0] for line in lines if (fields := line.split(None, 1))]
    return bool(ids) and all(map(_LIKE_AN_ID.search, ids)) and len(set(ids)) == len(ids)


def _transcripts(folder: Path, restricted: bool) -> list[str]:
    """An LM gives its text away, so tier D's stays out of it unless `restricted` allows."""
    table = read_table(folder / "text")
    if restricted or not (folder / CUTS).is_file():
        return list(table.values())
    data = Dataset.load(folder)
    barred = {u.id for u in data} - {u.id for u in permitted(data, False, "pass --restricted")}
    return [text for key, text in table.items() if key not in barred]
