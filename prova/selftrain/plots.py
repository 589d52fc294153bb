"""The reliability diagram, and EM's curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from prova.scoring.confidence import ece, reliability


def new_figure(panels: int) -> tuple[Any, Any]:
    """Make a figure with a row of panels."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6 * panels, 4.4), layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]


def draw_reliability(fits: Mapping[str, tuple[Mapping[str, ArrayLike], ArrayLike]], path: Path | IO[bytes]) -> None:
    """Draw a panel for each title's named confidences and outcomes. A bin's area is in proportion to its count."""
    figure, panels = new_figure(len(fits))
    for axes, (title, (curves, right)) in zip(panels, fits.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
        for name, confidences in curves.items():
            bins = reliability(confidences, right)
            x, y = [b.confidence for b in bins], [b.accuracy for b in bins]
            axes.plot(x, y, linewidth=1, label=f"{name}, ECE {ece(confidences, right):.3f}")
            axes.scatter(x, y, [300 * b.count / np.size(right) for b in bins])
        axes.set_title(title, parse_math=False)
        axes.set(xlabel="confidence", ylabel="share right")
        axes.legend(loc="upper left", fontsize="small")
    figure.savefig(path, dpi=110)


def draw_rounds(rounds: Sequence[Mapping[str, Any]], path: Path | IO[bytes]) -> None:
    """Draw EM's curves, in which collapse shows as confidence rising while accuracy falls."""
    figure, (axes,) = new_figure(1)
    curves = {
        "labels' mean confidence": [(r["round"], r.get("confidence")) for r in rounds],
        "labels' accuracy (1 - WER)": [(r["round"], r.get("label_wer") and 1 - r["label_wer"] / 100) for r in rounds],
        "student's accuracy on dev": [(r["round"], 1 - r["dev_wer"] / 100) for r in rounds],
    }
    for label, points in curves.items():
        if known := [point for point in points if point[1] is not None]:
            axes.plot(*zip(*known, strict=True), marker="o", label=label)
    axes.set(xlabel="round (0 is the seed)", xticks=[r["round"] for r in rounds])
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)
