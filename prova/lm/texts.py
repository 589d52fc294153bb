"""Reading sentences from text files and data directories."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from prova.corpus.data import CUTS, Dataset
from prova.corpus.licences import permitted
from prova.errors import InputError
from prova.text.files import read_lines, read_table
from prova.text.profile import Profile


def read_sentences(source: Path, profile: Profile | None, restricted: bool = True) -> list[str]:
    """The lines of a text file, or the transcripts of a data directory. No profile leaves them as written."""
    if source.is_dir() and not (source / "text").is_file():
        raise InputError(
            f"{source} is a folder without transcripts; name its text files, or a transcribed data directory"
        )
    lines = _transcripts(source, restricted) if source.is_dir() else read_lines(source)
    sentences = []
    for number, line in enumerate(lines, 1):
        words = (profile.normalise(line) if profile else line).split()
        if not profile and not {"<s>", "</s>", "<unk>"}.isdisjoint(words):
            raise InputError(f"{source}, line {number}: <s>, </s> and <unk> are reserved; remove them")
        if words:
            sentences.append(" ".join(words))
    if not sentences:
        raise InputError(f"{source} holds no words; leave it out or add text")
    return sentences


def word_counts(sources: Sequence[Path], profile: Profile) -> Counter[str]:
    """Less the words with digits."""
    sentences = (sentence for source in sources for sentence in read_sentences(source, profile))
    return Counter(word for sentence in sentences for word in sentence.split() if not any(map(str.isdigit, word)))


def _transcripts(folder: Path, restricted: bool) -> Iterable[str]:
    """An LM gives its text away, so tier D's stays out of it unless `restricted` allows."""
    table = read_table(folder / "text")
    if restricted or not (folder / CUTS).is_file():
        return table.values()
    data = Dataset.load(folder)
    barred = {u.id for u in data.utterances} - {u.id for u in permitted(data, False, "pass --restricted").utterances}
    return [text for key, text in table.items() if key not in barred]
