"""Finding the speech in long recordings with Silero VAD, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from prova.corpus.audio import SAMPLE_RATE, Clip
from prova.corpus.data import Utterance
from prova.runtime import open_session

WHOLE_SECONDS = 30.0  # a clip up to this long is taken to be an utterance already
CHUNK, CONTEXT = 512, 64  # samples to each of the detector's outputs, and those before them that it also reads
CHUNK_SECONDS = CHUNK / SAMPLE_RATE
ROW, LEAD, ROWS = 480, 48, 16  # in chunks: a block is run as parallel rows, each with a run-up
ONSET, OFFSET = 0.4, 0.15  # speech is a run above the second probability that somewhere reaches the first
PAUSE, LONG_PAUSE = 0.3, 0.7  # seconds of silence that end a segment, and one of under BRIEF seconds
BRIEF = 1.0
MARGIN = 0.5  # of silence kept on each side
LONGEST = 20.0
LOUDEST_GAIN = 30.0


@dataclass(frozen=True)
class Segment:
    clip: Clip
    confidence: float  # the mean probability of speech


@cache
def _detector() -> Any:
    # The silero-vad package requires torch, so prova has its own copy of the network of release 6.3.
    return open_session(Path(__file__).parent / "silero" / "silero_vad_16k_op15.onnx")


def _detect(chunks: np.ndarray, length: int) -> np.ndarray:
    """Run the detector on rows of `length` chunks. The first LEAD chunks are only a run-up."""
    rows, steps = len(chunks[LEAD::length]), []
    window, state = np.zeros((rows, CONTEXT), np.float32), np.zeros((2, rows, 128), np.float32)
    for step in range(LEAD + length):
        window = np.hstack([window[:, -CONTEXT:], chunks[step::length][:rows]])
        probabilities, state = _detector().run(None, {"input": window, "state": state, "sr": np.array(SAMPLE_RATE)})
        steps.append(probabilities)
    return np.hstack(steps[LEAD:]).flatten()


def speech_probabilities(clip: Clip) -> np.ndarray:
    """One for each CHUNK_SECONDS of the clip."""
    total, blocks = max(1, round(clip.duration / CHUNK_SECONDS)), []
    for first in range(0, total, ROW * ROWS):
        count, lead = min(ROW * ROWS, total - first), min(LEAD, first)
        start = clip.start + (first - lead) * CHUNK_SECONDS
        samples = replace(clip, start=start, duration=min((lead + count) * CHUNK_SECONDS, clip.end - start)).load()
        samples *= (
            np.clip(0.3 / (np.quantile(np.abs(samples[::7]), 0.999) + 1e-9), 1, LOUDEST_GAIN) if len(samples) else 1
        )
        length = min(ROW, count)
        padded = np.zeros((LEAD + -(-count // length) * length, CHUNK), np.float32)
        padded.reshape(-1)[(LEAD - lead) * CHUNK :][: len(samples)] = samples[: (lead + count) * CHUNK]
        blocks.append(_detect(padded, length)[:count])
    return np.concatenate(blocks)


def speech_spans(probabilities: np.ndarray) -> list[tuple[int, int]]:
    """Find the speech, as ranges of chunks, in order and apart, each of at most LONGEST seconds."""
    edges = np.flatnonzero(np.diff(probabilities > OFFSET, prepend=False, append=False)).reshape(-1, 2).tolist()
    margin, spans = round(MARGIN / CHUNK_SECONDS), list[list[int]]()
    for start, stop in edges:
        if probabilities[start:stop].max() < ONSET:
            continue
        brief = spans and min(stop - start, spans[-1][1] - spans[-1][0]) * CHUNK_SECONDS < BRIEF
        if spans and (start - spans[-1][1]) * CHUNK_SECONDS < (LONG_PAUSE if brief else PAUSE):
            spans[-1][1] = stop
        else:
            spans.append([start, stop])
    calm = np.convolve(probabilities, np.ones(7))[3:-3]
    limits = [0, *((before[1] + after[0]) // 2 for before, after in pairwise(spans)), len(probabilities)]
    padded = (
        (max(limits[n], start - margin), min(limits[n + 1], stop + margin)) for n, (start, stop) in enumerate(spans)
    )
    return [piece for start, stop in padded for piece in _shortened(start, stop, calm)]


def _shortened(start: int, stop: int, calm: np.ndarray) -> Iterator[tuple[int, int]]:
    longest = int(LONGEST / CHUNK_SECONDS)
    while stop - start > longest:
        first = start + longest // 4
        cut = first + int(calm[first : min(start + longest, stop - longest // 8)].argmin())
        yield start, cut
        start = cut
    yield start, stop


def segment(clip: Clip) -> list[Segment]:
    """A long clip's stretches of speech, or a short clip whole."""
    probabilities = speech_probabilities(clip)
    if clip.duration <= WHOLE_SECONDS:
        return [Segment(clip, float(probabilities.mean()))]
    segments = []
    for first, last in speech_spans(probabilities):
        start, end = clip.start + first * CHUNK_SECONDS, min(clip.end, clip.start + last * CHUNK_SECONDS)
        segments.append(
            Segment(replace(clip, start=start, duration=end - start), float(probabilities[first:last].mean()))
        )
    return segments


def vad_confidence(utterance: Utterance) -> float:
    """The voice detector's confidence, as `prova prep --segment` stored it or else worked out now."""
    stored = utterance.custom.get("vad")
    return stored if isinstance(stored, float) else float(speech_probabilities(utterance.clip).mean())


def speech_in(clip: Clip) -> tuple[Clip, ...]:
    """Cut a clip into the pieces to recognise. There is always one, if only an instant of silence."""
    return (clip,) if clip.duration <= WHOLE_SECONDS else _speech_in(clip, clip.fingerprint())


@lru_cache(maxsize=1000)
def _speech_in(clip: Clip, fingerprint: str) -> tuple[Clip, ...]:
    return tuple(found.clip for found in segment(clip)) or (replace(clip, duration=0.01),)
