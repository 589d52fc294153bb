"""The spread of the difficulty scores, and sample pitch contours."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from prova.corpus.data import Utterance
from prova.tone.pitch import STEP_SECONDS
from prova.tone.prosody import CUTS, f0_of

TITLES = {"wer": "WER, capped at 1", "tonal": "tonal score", "hybrid": "hybrid difficulty, by quintile"}
SAMPLES = {"low": 0.05, "middling": 0.5, "high": 0.95}  # places in the order of tonal scores


def draw_scores(utterances: Sequence[Utterance], rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 6.5), layout="constrained")
    spreads, contours = figure.subplots(2, 3)
    for axes, (name, title) in zip(spreads, TITLES.items(), strict=True):
        groups = [[row[name] for row in rows if row["quintile"] == number] for number in range(1, 6)]
        axes.hist(groups, np.linspace(0, 1, 41), stacked=True, label=[f"quintile {n}" for n in range(1, 6)])
        axes.set(xlabel=title, ylabel="utterances")
    spreads[-1].legend(fontsize="small")
    voiced = sorted((n for n, row in enumerate(rows) if row["f0_range"] is not None), key=lambda n: rows[n]["tonal"])
    for axes, (name, place) in zip(contours, SAMPLES.items() if voiced else (), strict=False):
        number = voiced[int(place * len(voiced))]
        f0 = f0_of(utterances[number].clip)
        axes.plot(STEP_SECONDS * np.arange(len(f0)), np.where(f0 > 0, f0, np.nan), ".", markersize=2)
        for cut in CUTS:
            axes.axhline(f0[f0 > 0].mean() * 2 ** (cut / 12), color="grey", linestyle=":", linewidth=0.8)
        axes.set_title(f"{name} tonal score: {utterances[number].id}", fontsize="small", parse_math=False)
        axes.set(xlabel="seconds", ylabel="F0 in Hz, with the cuts between levels")
    figure.savefig(path, dpi=100)
