"""`prova decode`: transcripts, n-best lists, and word times with confidences."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from prova.confidence.calibrators import Calibrator
from prova.confidence.fitting import word_confidences
from prova.corpus.data import Dataset, Utterance
from prova.jobs.atomic import write_lines
from prova.jobs.progress import say
from prova.jobs.steps import Step
from prova.models.backbones import WINDOW_SECONDS
from prova.recognition.model import Model
from prova.recognition.teach import Shard, teach
from prova.recognition.tune import own_evidence
from prova.search.hypotheses import NBest, SearchSettings, Word
from prova.search.lattices import Lattices
from prova.search.recogniser import join
from prova.text.files import write_table

CtmRow = tuple[str, str, float, float, str, float]


def decode(
    model: Model, data: Dataset, out: Path, search: SearchSettings | None = None, shard: Shard | None = None
) -> None:
    """A shard only leaves its lattices; a last call without one gathers them."""
    search = search or model.card.search
    # Long audio is taught piece by piece, since one list for an hour of speech says little of any one word.
    pieces = list(map(_pieces, data.utterances))
    flat = replace(data, utterances=[piece for parts in pieces for piece in parts])
    teach(model, flat, out / "lattices", search, shard)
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
    judged = _judged(lattices, flat, calibrator)
    texts, ranked = {}, []
    ctm: list[CtmRow] = []
    for utterance, parts in zip(data.utterances, pieces, strict=True):
        lists, confidences = zip(*islice(judged, len(parts)), strict=True)
        nbest = join([part.clip for part in parts], lists, search.nbest)
        texts[utterance.id] = nbest.text
        for rank, h in enumerate(nbest.hypotheses, 1):
            ranked.append(f"{utterance.id} {rank} {h.score:.4f} {h.acoustic:.4f} {h.lm:.4f} {h.text}".rstrip())
        for word, timing, confidence in zip(nbest.text.split(), nbest.words, np.concatenate(confidences), strict=True):
            ctm.append((*_place(utterance, timing), word, confidence))
    ctm.sort(key=lambda row: row[:3])
    with step.outputs() as stage:
        write_table(stage / "text", texts)
        write_lines(stage / "nbest", ranked)
        write_lines(stage / "ctm", ("{} {} {:.3f} {:.3f} {} {:.4f}".format(*row) for row in ctm))


def _pieces(utterance: Utterance) -> list[Utterance]:
    """The space keeps a piece's id apart from every utterance's."""
    clips = utterance.clip.pieces(WINDOW_SECONDS)
    if len(clips) == 1:
        return [utterance]
    return [replace(utterance, id=f"{utterance.id} {number}", clip=clip) for number, clip in enumerate(clips, 1)]


def _judged(lattices: Lattices, data: Dataset, calibrator: Calibrator | None) -> Iterator[tuple[NBest, np.ndarray]]:
    """Each list, with the confidences of its best hypothesis's words."""
    clips = iter(data.clips)
    for part in lattices.parts():
        lists = [nbest for _, nbest in part.lists()]
        evidence = [own_evidence(nbest, next(clips).duration) for nbest in lists]
        yield from zip(lists, word_confidences(calibrator, evidence), strict=True)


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
