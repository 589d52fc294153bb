"""The index of some speech: a model's frame scores and its best transcript, which is all that a search reads."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from prova.confidence.evidence import own_evidence
from prova.confidence.fitting import word_confidences
from prova.corpus.audio import Clip
from prova.corpus.data import Speech, Utterance
from prova.corpus.licences import RESTRICTED
from prova.corpus.segmentation import speech_in
from prova.errors import InputError
from prova.jobs.shards import by_seconds
from prova.recognition.frame_scores import acoustic_model
from prova.search.alignment import align_labels
from prova.text.units import BOUNDARY, Units

if TYPE_CHECKING:
    from prova.recognition.model import Model

PART_SECONDS = 300.0
LOWEST = -30.0  # log-probabilities stop here
BREAK = "\n"  # in the transcript, between two stretches
LETTER = np.dtype([("first", np.int32), ("last", np.int32), ("confidence", np.float32)])
ARRAYS = ("scores", "posteriors", "times", "letters")

Piece = tuple[Utterance, Clip]  # at most 30 s of an utterance


@dataclass(frozen=True)
class Stretch:
    """Speech with no long pause in it. No phrase runs from one stretch into the next."""

    recording: str
    clip: Clip  # of the whole utterance
    restricted: bool
    first: int  # frame


@dataclass(frozen=True)
class IndexPart:
    """Stretches end to end. Each has a frame of word boundary at either end, and then one in which nothing can be."""

    scores: np.ndarray  # [frames, units] what the beam search reads
    posteriors: np.ndarray  # [frames, units] log-probabilities; with CTC-CRF, those under the model's n-gram
    times: np.ndarray  # [frames] when each starts, in its recording
    letters: np.ndarray  # the frames of each character of `text`, and its word's confidence
    text: str  # the best transcript; a space follows each word, and BREAK each stretch
    stretches: list[Stretch]

    def save(self, path: Path) -> None:
        stretches = [
            [s.recording, str(s.clip.path), s.clip.start, s.clip.duration, s.clip.channels, s.restricted, s.first]
            for s in self.stretches
        ]
        about = np.frombuffer(json.dumps([self.text, stretches]).encode(), np.uint8)
        np.savez(path, about=about, **{name: getattr(self, name) for name in ARRAYS})

    @classmethod
    def load(cls, path: Path) -> "IndexPart":
        try:
            with np.load(path) as stored:
                (text, rows), arrays = json.loads(stored["about"].tobytes()), {name: stored[name] for name in ARRAYS}
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"{path} is damaged; remove {path.parent} and search again") from None
        stretches = [
            Stretch(recording, Clip(Path(file), start, duration, tuple(channels)), restricted, first)
            for recording, file, start, duration, channels, restricted, first in rows
        ]
        return cls(**arrays, text=text, stretches=stretches)


def pieces_by_part(speech: Speech) -> Iterator[list[Piece]]:
    """Divide speech into parts of a few minutes. A long recording ends one, so its parts outlast other changes."""
    for utterances in by_seconds(speech, PART_SECONDS, lambda utterance: utterance.clip.duration):
        pieces = ((utterance, clip) for utterance in utterances for clip in speech_in(utterance.clip))
        yield from by_seconds(pieces, 2 * PART_SECONDS, lambda piece: piece[1].duration)


def index_part(model: "Model", pieces: Sequence[Piece]) -> IndexPart:
    """Encode and transcribe some speech."""
    acoustic = acoustic_model(model)
    boundary, nothing = np.full((2, 1, len(acoustic.units)), LOWEST, np.float32)
    boundary[0, BOUNDARY] = 0
    scores, posteriors, times, letters, stretches = [], [], [], [], []
    breaks = [True, *(a is not b or later.start - clip.end > 0.05 for (a, clip), (b, later) in pairwise(pieces)), True]
    count, transcribed = 0, _transcribed(model, [clip for _, clip in pieces])
    for (utterance, clip), (frames, words), (opens, closes) in zip(pieces, transcribed, pairwise(breaks), strict=True):
        if opens:
            restricted = utterance.provenance["tier"] == RESTRICTED
            stretches.append(Stretch(utterance.recording, utterance.clip, restricted, count))
        rows = normalised = frames.scores
        if acoustic.denominator and len(rows):
            normalised = np.log(np.maximum(acoustic.denominator.posteriors(rows)[1], np.exp(LOWEST)))
        scores += [boundary, rows, boundary, *[nothing] * closes]
        posteriors += [boundary, normalised, boundary, *[nothing] * closes]
        times.append(clip.start + np.clip(np.arange(-1, len(rows) + 1 + closes) * frames.seconds, 0, clip.duration))
        for character, first, last, confidence in _letters(acoustic.units, rows, words):
            letters.append((character, (count + 1 + first, count + 1 + last, confidence)))
        count += len(times[-1])
        letters += [(BREAK, (count - 1, count - 1, 1.0))] * closes
    return IndexPart(
        np.maximum(np.concatenate(scores), LOWEST).astype(np.float16),
        np.maximum(np.concatenate(posteriors), LOWEST).astype(np.float16),
        np.concatenate(times),
        np.array([letter for _, letter in letters], LETTER),
        "".join(character for character, _ in letters),
        stretches,
    )


def _transcribed(model: "Model", clips: Sequence[Clip]) -> Iterator[tuple[Any, list[tuple[str, float]]]]:
    """Yield each clip's frames, and its best words with their confidences."""
    recogniser, config = model.recogniser, model.config
    for batch, encoded in recogniser.encode_batches(clips):
        nbests = recogniser.search(batch, encoded, config.search)
        evidence = [own_evidence(nbest, clip.duration) for nbest, clip in zip(nbests, batch, strict=True)]
        confidences = word_confidences(config.calibrator, evidence)
        for frames, one, own in zip(encoded, evidence, confidences, strict=True):
            yield frames, list(zip(one.words, own.tolist(), strict=True))


def _letters(units: Units, scores: np.ndarray, words: list[tuple[str, float]]) -> Iterator[tuple[str, int, int, float]]:
    """Yield each character of the words, and a space after each word, with its frames and its word's confidence."""
    spelled = [
        (unit, confidence) for word, confidence in words if (own := units.encode(word)) for unit in (*own, BOUNDARY)
    ]
    if spelled:
        spans = [*align_labels(scores, [unit for unit, _ in spelled[:-1]]).tolist(), (len(scores), len(scores))]
        for (unit, confidence), (first, last) in zip(spelled, spans, strict=True):
            yield from ((character, first, last, confidence) for character in units.symbols[unit])
