"""A decode's word confidences, beside whether each word is right."""

from collections import defaultdict
from pathlib import Path

from prova.corpus.data import Dataset
from prova.io.files import read_lines, read_table
from prova.scoring.edits import matches


def judged_words(data: Dataset, decoded: Path) -> tuple[list[float], list[bool]]:
    """Read each word's confidence and mark it right or wrong, but for utterances whose words overlap in the ctm."""
    texts, by_place = read_table(decoded / "text"), defaultdict(list)
    for recording, _, start, _, word, confidence in map(str.split, read_lines(decoded / "ctm")):
        by_place[recording].append((float(start), word, float(confidence)))
    confidences, right = [], []
    for utterance in data.utterances:
        first, last, words = utterance.clip.start - 0.001, utterance.clip.end - 0.001, texts[utterance.id].split()
        timed = [(word, value) for start, word, value in by_place[utterance.recording] if first <= start < last]
        if [word for word, _ in timed] == words:
            confidences += [value for _, value in timed]
            right += [place >= 0 for place in matches(words, (utterance.text or "").split())]
    return confidences, right
