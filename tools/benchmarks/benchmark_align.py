"""Measure `prova align` on utterances joined into one recording, with a transcript that is wrong in known places.

Usage: benchmark_align.py make OUT MINUTES FOREIGN DATA...   write OUT/long.wav, OUT/long.txt and the truth
       benchmark_align.py score OUT ALIGNED                  score what `prova align` wrote in ALIGNED
       benchmark_align.py race OUT MODEL                     compare with ctc-segmentation, which must be installed

A tenth of the sentences are left out of the transcript, and as many lines of the text file FOREIGN are put in.
"""

import json
import random
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import product
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from prova.align.frames import FrameCosts
from prova.align.transcript import Alphabet, tokenise
from prova.align.words import align_tokens
from prova.corpus.audio import write_wav
from prova.corpus.data import Dataset
from prova.io.files import read_lines
from prova.io.tables import read_rows
from prova.jobs.shards import by_seconds
from prova.prep.prepare import load_speech
from prova.recognition.frame_scores import acoustic_model, frame_scores
from prova.recognition.model import Model

GAP, WRONG_SHARE = 0.3, 0.1


@dataclass(frozen=True)
class Sentence:
    text: str
    start: float | None  # None if it is not spoken
    end: float | None
    written: bool


def corrupted(spoken: Sequence[tuple[float, float, str]], foreign: Sequence[str], seed: int = 0) -> list[Sentence]:
    rng, count = random.Random(seed), round(WRONG_SHARE * len(spoken))
    removed = set(rng.sample(range(len(spoken)), count))
    sentences = [Sentence(text, start, end, n not in removed) for n, (start, end, text) in enumerate(spoken)]
    for text in rng.sample(foreign, count):
        sentences.insert(rng.randrange(len(sentences) + 1), Sentence(text, None, None, True))
    return sentences


def make(out: Path, minutes: float, foreign: Path, sets: Sequence[Dataset]) -> None:
    chosen = next(by_seconds((u for data in sets for u in data), 60 * minutes, lambda u: u.clip.duration + GAP))
    times = write_wav(out / "long.wav", [u.clip for u in chosen], GAP)
    texts = {u.text for u in chosen}
    others = [line for line in map(sets[0].profile.normalise, read_lines(foreign)) if line and line not in texts]
    sentences = corrupted([(*span, u.text or "") for span, u in zip(times, chosen, strict=True)], others)
    (out / "truth.json").write_text(json.dumps(list(map(astuple, sentences))))
    (out / "long.txt").write_text("".join(f"{one.text}\n" for one in sentences if one.written), encoding="utf-8")


def placement(sentences: Sequence[Sentence], middles: dict[int, float]) -> str:
    """Count the transcript's words by where they landed. `middles` has the time of each that was placed."""
    counts = Counter[object]()
    for n, one in enumerate(s for s in sentences if s.written for _ in s.text.split()):
        if one.start is None or one.end is None:
            counts["unspoken", n in middles] += 1
        else:
            counts["spoken", n in middles and one.start - GAP / 2 <= middles[n] <= one.end + GAP / 2] += 1
            counts["lost"] += n not in middles
    right, wrong = counts["spoken", True], counts["spoken", False]
    return (
        f"{100 * right / (right + wrong):.2f}% of {right + wrong} spoken words in their own utterance "
        f"({counts['lost']} not placed, {wrong - counts['lost']} placed elsewhere); "
        f"{counts['unspoken', True]} of {counts['unspoken', True] + counts['unspoken', False]} unspoken words placed"
    )


def training_errors(
    sentences: Sequence[Sentence], middles: dict[int, float], stretches: Iterable[tuple[float, float, str]]
) -> str:
    """Compare each stretch's text with the words that are spoken in it.

    Where a stretch holds only part of an utterance, a word that landed in that utterance is taken to be where it
    landed, and any other is placed by its position in the sentence.
    """
    timed, number = [], 0
    for one in sentences:
        words = one.text.split()
        if one.start is not None and one.end is not None:
            even = np.linspace(one.start, one.end, len(words) + 2)[1:-1].tolist()
            found = [middles.get(number + n, -1.0) if one.written else -1.0 for n in range(len(words))]
            timed += [(f if one.start <= f <= one.end else e, w) for f, e, w in zip(found, even, words, strict=True)]
        number += len(words) * one.written
    errors = total = 0
    for start, end, text in stretches:
        errors += Levenshtein.distance(text.split(), [word for at, word in timed if start <= at <= end])
        total += len(text.split())
    spoken = sum(len(one.text.split()) for one in sentences if one.written and one.start is not None)
    return f"{total} training words ({100 * total / spoken:.1f}% of the spoken), {100 * errors / total:.2f}% wrong"


def score(sentences: Sequence[Sentence], aligned: Path) -> None:
    rows = [row for _, row in read_rows(aligned / "words.tsv", {"start": ("start",), "end": ("end",)}, ["start"])]
    middles = {n: (float(row["start"]) + float(row["end"])) / 2 for n, row in enumerate(rows) if row.get("start")}
    stretches = [(u.clip.start, u.clip.end, u.text or "") for u in Dataset.load(aligned)]
    print(placement(sentences, middles), training_errors(sentences, middles, stretches), sep="\n")


def race(sentences: Sequence[Sentence], audio: Path, model: Model) -> None:
    """Both start from the same frame scores. ctc-segmentation gets every combination of its settings."""
    import ctc_segmentation as peer

    acoustic, profile, lines = acoustic_model(model), model.config.language, [s.text for s in sentences if s.written]
    pieces, denominator = list(frame_scores(acoustic, load_speech(audio).clips)), acoustic.denominator
    for _ in range(2):  # the first pass loads the compiled code
        began, alphabet = time.process_time(), Alphabet(acoustic.units, profile)
        frames = FrameCosts.of(pieces, alphabet)
        found = align_tokens(tokenise("\n".join(lines), profile), frames, alphabet)
        seconds = time.process_time() - began
    print(f"prova, {seconds:.2f} s:", placement(sentences, {w.number: sum(found.span([w])) / 2 for w in found.words}))

    raw = [piece.scores for piece in pieces if len(piece.scores)]
    inputs = {"raw scores": (np.concatenate(raw), 0.0)}
    if denominator:
        began = time.process_time()
        posteriors = np.log(np.concatenate([denominator.posteriors(scores)[1] for scores in raw]) + 1e-20)
        inputs["posteriors"] = posteriors, time.process_time() - began
    for name, window, free_blanks in product(inputs, (2000, 4000, 8000), (False, True)):
        (scores, preparing), began = inputs[name], time.process_time()
        config = peer.CtcSegmentationParameters(
            char_list=acoustic.units.symbols,
            index_duration=1,
            min_window_size=window,
            max_window_size=window + 1,
            blank_transition_cost_zero=free_blanks,
        )
        matrix, begins = peer.prepare_token_list(config, [np.array(acoustic.units.encode(line)) for line in lines])
        try:
            timings = peer.ctc_segmentation(config, scores, matrix)[0]
        except IndexError:
            print(f"ctc-segmentation, {name}, window {window}, free blanks {free_blanks}: the window is too small")
            continue
        seconds, middles = time.process_time() - began + preparing, list[float]()
        for line, place in zip(lines, begins, strict=False):
            for size in (len(acoustic.units.encode(word)) for word in line.split()):
                middles.append(frames.starts[timings[[place + 1, place + max(size, 1)]].astype(int)].mean())
                place += size + 1
        result = placement(sentences, dict(enumerate(middles)))
        print(f"ctc-segmentation, {name}, window {window}, free blanks {free_blanks}, {seconds:.2f} s: {result}")


def main() -> None:
    task, out, rest = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    if task == "make":
        make(out, float(rest[0]), Path(rest[1]), [Dataset.load(Path(name)) for name in rest[2:]])
        return
    sentences = [Sentence(*values) for values in json.loads((out / "truth.json").read_text())]
    if task == "score":
        score(sentences, Path(rest[0]))
    else:
        race(sentences, out / "long.wav", Model.open(rest[0]))


if __name__ == "__main__":
    main()
