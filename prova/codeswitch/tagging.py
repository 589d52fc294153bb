"""`prova tag`: finding the embedded words of transcripts that have no tags."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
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


@dataclass(frozen=True)
class TagSources:
    """One of: a file of terms, a script, or text in each language."""

    terms: Path | None = None
    script: str | None = None
    embedded: Sequence[Path] = ()
    matrix: Sequence[Path] = ()


def _tagger(sources: TagSources, data: Dataset) -> Callable[[str], Marked]:
    if sum(map(bool, (sources.terms, sources.script, sources.embedded))) != 1 or (
        sources.matrix and not sources.embedded
    ):
        raise InputError("give one way to find the embedded words: --terms, --script, or --embedded text")
    if sources.script:
        return lambda text: untagged(tag_script(text, str(sources.script)), str(data.path), str)
    if sources.terms:
        by_start = grouped(read_sentences(sources.terms, data.profile), lambda term: mixed_tokens([term])[0])
        return lambda text: untagged(
            tag_terms(text, [term for token in mixed_tokens([text]) for term in by_start[token]]), str(data.path), str
        )
    matrix = word_counts(sources.matrix or [data.path], data.profile)
    identifier = Identifier.from_texts(matrix, word_counts(sources.embedded, data.profile))
    identifier.mark([word for text in data.texts for word in text.split()])  # all at once is far quicker
    return lambda text: identifier.mark(text.split())


def tag(data: Dataset, sources: TagSources, out: Path) -> tuple[int, Detection | None]:
    """Tag the embedded words. Returns how many, and how that compares with the tags that `data` has, if any."""
    data.require_apart(out)
    if not any(data.texts):
        raise InputError(f"{data.path} holds no transcripts; only transcribed speech can be tagged")
    tagger = _tagger(sources, data)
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
