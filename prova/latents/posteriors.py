"""The latents' posteriors, as notes on n-best lists and as files beside the transcripts. This module is a NoteKind."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from prova.io.atomic import write_lines
from prova.io.files import write_table
from prova.search.hypotheses import NBest, weighted_means
from prova.text.tags import TAGGED, Kind, tagged

KEY = "latents"
FILES = ("latents.jsonl", "utt2dialect", "utt2register", TAGGED)

Latents = Mapping[str, Any]  # `dialect` and `register` by value, `switches` by word and kind, and `bounds` by pass


def with_switches(nbest: NBest, switches: list[list[float]]) -> NBest:
    """Set the posteriors of the best hypothesis's words. A list that had no mean-field pass has no bounds."""
    return replace(nbest, notes=nbest.notes | {KEY: {"bounds": [], **nbest.notes.get(KEY, {}), "switches": switches}})


def join(notes: Sequence[Latents], shares: np.ndarray) -> Latents:
    joined: dict[str, Any] = {}
    for name in notes[0]:
        own = [note[name] for note in notes]
        if name == "bounds":
            joined[name] = [round(sum(column), 4) for column in zip(*filter(None, own), strict=True)]
        else:
            joined[name] = list(chain(*own)) if name == "switches" else weighted_means(own, shares)
    return joined


def summary(notes: Sequence[Latents]) -> str | None:
    return bound_line(notes) if any(note["bounds"] for note in notes) else None


def write(folder: Path, texts: Mapping[str, str], latents: Mapping[str, Latents]) -> None:
    records = ({"id": key, **latents[key]} for key in sorted(latents))
    write_lines(folder / "latents.jsonl", (json.dumps(record, ensure_ascii=False) for record in records))
    first = next(iter(latents.values()))
    for name in first.keys() & {"dialect", "register"}:
        write_table(folder / f"utt2{name}", {key: max(own[name], key=own[name].get) for key, own in latents.items()})
    if "switches" in first:
        kinds = {key: [Kind(int(q[Kind.MATRIX] < 0.5)) for q in own["switches"]] for key, own in latents.items()}
        marked = {key: list(zip(texts[key].split(), own, strict=True)) for key, own in kinds.items()}
        write_table(folder / TAGGED, {key: tagged(words) for key, words in marked.items()})


def bound_line(latents: Iterable[Latents]) -> str:
    means = np.mean([own["bounds"] for own in latents if own["bounds"]] or [[0.0]], axis=0)
    bounds = ", ".join(f"{mean:.3f}" for mean in means)
    return f"the mean-field bound an utterance, at the start and after each pass: {bounds}"
