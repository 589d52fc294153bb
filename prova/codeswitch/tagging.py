"""`prova tag`: finding the embedded words of transcripts that have no tags."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from prova.corpus.data import Dataset, write_data
from prova.errors import InputError
from prova.grouping import grouped
from prova.io.atomic import write_json
from prova.io.steps import Step
from prova.lm.identifier import Identifier
from prova.lm.texts import read_sentences, word_counts
from prova.scoring.detection import Detection, aligned_labels
from prova.settings import FORMAT
from prova.text.tags import Marked, as_record, mixed_tokens, tag_script, tag_terms, untagged


def _tagger(
    data: Dataset, terms: Path | None, script: str | None, embedded: Sequence[Path], matrix: Sequence[Path]
) -> Callable[[str], Marked]:
    if sum(map(bool, (terms, script, embedded))) != 1 or (matrix and not embedded):
        raise InputError("give one way to find the embedded words: --terms, --script, or --embedded text")
    if script:
        return lambda text: untagged(tag_script(text, script), str(data.path), str)
    if terms:
        by_start = grouped(read_sentences(terms, data.profile), lambda term: mixed_tokens([term])[0])
        return lambda text: untagged(
            tag_terms(text, [term for token in mixed_tokens([text]) for term in by_start[token]]), str(data.path), str
        )
    counts = word_counts(matrix or [data.path], data.profile), word_counts(embedded, data.profile)
    identifier = Identifier.from_texts(*counts)
    identifier.mark([word for text in data.texts for word in text.split()])  # all at once is far quicker
    return lambda text: identifier.mark(text.split())


def tag(
    data: Dataset, out: Path, terms: Path | None, script: str | None, embedded: Sequence[Path], matrix: Sequence[Path]
) -> tuple[int, Detection | None]:
    """Tag the embedded words. Returns how many, and how that compares with the tags that `data` has, if any."""
    data.require_apart(out)
    if not any(data.texts):
        raise InputError(f"{data.path} holds no transcripts; only transcribed speech can be tagged")
    tagger = _tagger(data, terms, script, embedded, matrix)
    marks = {u.id: tagger(u.text) for u in data.utterances if u.text is not None}
    pairs = [pair for u in data.utterances if (known := u.marked) for pair in aligned_labels(known, marks[u.id])]
    detection = Detection.of(pairs) if pairs else None
    cuts = [
        u.annotated(" ".join(word for word, _ in marks[u.id]), switches=as_record(marks[u.id]))
        if u.id in marks
        else u.cut
        for u in data.utterances
    ]
    with Step(out, "tag").outputs() as stage:
        write_data(stage, cuts, data.profile, kind="tag", source=str(data.path))
        write_json(stage / "tags.json", {"format": FORMAT, "against_its_own": detection and asdict(detection)})
    return sum(bool(kind) for marked in marks.values() for _, kind in marked), detection
