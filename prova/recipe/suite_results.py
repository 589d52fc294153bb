"""The suite's results: each system's errors in each language, and its change from the first row over all of them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from prova.corpus.data import Dataset
from prova.io.markdown import cell, table
from prova.recipe.confidences import judged_words
from prova.recipe.suite import SYSTEMS
from prova.recipe.tables import SETS, cautions, section, signed, write_page
from prova.scoring.confidence import ece, nce
from prova.scoring.pooled import mean_relative_change
from prova.scoring.score import Score, score_files


def is_suite(recipe: Path) -> bool:
    return (recipe / "exp" / "release").is_dir()


def write_suite_results(recipe: Path, out: Path, designs: list[str]) -> None:
    """Write the tables of each set that every system has decoded. `designs` are the config's own systems."""
    languages = sorted(path.parent.name for path in recipe.glob("data/*/test"))
    about = SYSTEMS | dict.fromkeys(designs, "`seed`, with the config's changes of this name")
    lines = [*(f"- `{name}`: {text}." for name, text in about.items()), ""]
    lines += ["Cells are WER / CER. The change is the mean over the languages of the WER's relative change from"]
    lines += ["`release`, with its 95% interval from a paired bootstrap over each language's utterances.", ""]
    for name in SETS:
        decodes = {s: {code: recipe / "exp" / s / code / "decode" / name for code in languages} for s in about}
        if all((folder / "text").is_file() for own in decodes.values() for folder in own.values()):
            lines += _section(name, {code: recipe / "data" / code / name for code in languages}, decodes)
    write_page(out, lines)


def _section(name: str, sets: Mapping[str, Path], decodes: Mapping[str, Mapping[str, Path]]) -> Iterator[str]:
    scores = {s: [score_files(sets[code], own[code]) for code in sets] for s, own in decodes.items()}
    yield from section(name.capitalize())
    rows = [[system, *_errors(own), _change(scores["release"], own)] for system, own in scores.items()]
    yield from table(["system", *sets, "mean", "change, %"], rows)
    for place, language in enumerate(sets):
        yield from cautions(f"{language}'s {name}", {system: own[place] for system, own in scores.items()})
    data = {code: Dataset.load(path) for code, path in sets.items()}
    judged = {system: [judged_words(data[code], own[code]) for code in sets] for system, own in decodes.items()}
    rows = [[system, *(f"{cell(ece(*x), 3)} / {cell(nce(*x))}" for x in own)] for system, own in judged.items()]
    yield from table(["word confidences, ECE / NCE", *sets], rows)


def _errors(scores: list[Score]) -> list[str]:
    rates = np.array([[score.wer.rate, score.cer.rate] for score in scores], float)
    return [f"{wer:.1f} / {cer:.1f}" for wer, cer in (*rates, rates.mean(axis=0))]


def _change(baseline: list[Score], scores: list[Score]) -> str:
    return "" if scores is baseline else signed(*mean_relative_change(baseline, scores), digits=1)
