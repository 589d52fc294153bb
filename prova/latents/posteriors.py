"""The latents' posteriors, as `prova decode` writes them beside the transcripts."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from prova.io.atomic import write_lines
from prova.io.files import write_table
from prova.text.tags import TAGGED, Kind, tagged

Latents = Mapping[str, Any]


def write_posteriors(folder: Path, texts: Mapping[str, str], latents: Mapping[str, Latents]) -> None:
    write_lines(
        folder / "latents.jsonl",
        (json.dumps({"id": key, **latents[key]}, ensure_ascii=False) for key in sorted(latents)),
    )
    first = next(iter(latents.values()))
    for name in first.keys() & {"dialect", "register"}:
        write_table(folder / f"utt2{name}", {key: max(own[name], key=own[name].get) for key, own in latents.items()})
    if "switches" in first:
        kinds = {key: [Kind(int(q[Kind.MATRIX] < 0.5)) for q in own["switches"]] for key, own in latents.items()}
        write_table(
            folder / TAGGED,
            {key: tagged(list(zip(texts[key].split(), own, strict=True))) for key, own in kinds.items()},
        )


def bound_line(latents: Iterable[Latents]) -> str:
    means = np.mean([own["bounds"] for own in latents if own["bounds"]] or [[0.0]], axis=0)
    return "the mean-field bound an utterance, at the start and after each pass: " + ", ".join(
        f"{b:.3f}" for b in means
    )
