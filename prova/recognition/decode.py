"""`prova decode`: transcripts, n-best lists, and word times with confidences."""

from pathlib import Path

from prova.confidence.fitting import word_confidences
from prova.corpus.data import Dataset, Utterance
from prova.jobs.atomic import write_lines
from prova.jobs.progress import say
from prova.jobs.steps import Step
from prova.recognition.model import Model
from prova.recognition.teach import Shard, teach
from prova.recognition.tune import own_evidence
from prova.search.hypotheses import SearchSettings, Word
from prova.search.lattices import Lattices
from prova.text.files import write_table

CtmRow = tuple[str, str, float, float, str, float]


def decode(
    model: Model, data: Dataset, out: Path, search: SearchSettings | None = None, shard: Shard | None = None
) -> None:
    """A shard only leaves its lattices; a last call without one gathers them."""
    search = search or model.card.search
    teach(model, data, out / "lattices", search, shard)
    if shard:
        return
    lattices = Lattices(out / "lattices")
    # The calibrator reads the shape of the list, so it holds only for the search that it was fitted to.
    calibrator = model.card.calibrator if search == model.card.search else None
    if not calibrator:
        say("the ctm's confidences are raw posteriors; prova tune calibrates a model for the search it is given")
    places = [(u.recording, u.clip.start, u.cut["channel"]) for u in data.utterances]
    step = Step(out, "decode", lattices.files, calibrator, places)
    if step.up_to_date():
        return
    utterances = {utterance.id: utterance for utterance in data.utterances}
    texts, ranked = {}, []
    ctm: list[CtmRow] = []
    for part in lattices.parts():
        lists = dict(part.lists())
        evidence = [own_evidence(nbest, utterances[key].clip.duration) for key, nbest in lists.items()]
        for (key, nbest), confidences in zip(lists.items(), word_confidences(calibrator, evidence), strict=True):
            texts[key] = nbest.text
            for rank, h in enumerate(nbest.hypotheses, 1):
                ranked.append(f"{key} {rank} {h.score:.4f} {h.acoustic:.4f} {h.lm:.4f} {h.text}".rstrip())
            for word, timing, confidence in zip(nbest.text.split(), nbest.words, confidences, strict=True):
                ctm.append((*_place(utterances[key], timing), word, confidence))
    ctm.sort(key=lambda row: row[:3])
    with step.outputs() as stage:
        write_table(stage / "text", texts)
        write_lines(stage / "nbest", ranked)
        write_lines(stage / "ctm", ("{} {} {:.3f} {:.3f} {} {:.4f}".format(*row) for row in ctm))


def _place(utterance: Utterance, word: Word) -> tuple[str, str, float, float]:
    """A word's recording, channel, start and duration. Every word lasts 10 ms or more, within its utterance."""
    clip = utterance.clip
    start = max(0.0, min(word.start, clip.duration - 0.01))
    length = max(0.01, min(word.end, clip.duration) - start)
    channel = utterance.cut["channel"]
    return (
        utterance.recording,
        chr(ord("A") + (channel % 26 if isinstance(channel, int) else 0)),
        clip.start + start,
        length,
    )
