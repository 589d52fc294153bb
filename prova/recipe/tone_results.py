"""A tone recipe's RESULTS.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prova.corpus.data import CUTS, Dataset
from prova.io.files import read_lines
from prova.io.markdown import cell, table
from prova.recipe.tables import SETS, difference, p_value, section, with_interval, write_page
from prova.recipe.tone import ABOUT, ToneRecipe
from prova.scoring.score import Score, score_files
from prova.scoring.statistics import Comparison, compare
from prova.settings import read_record

SIGNIFICANT = 0.05


def write_tone_results(recipe: Path, out: Path, settings: ToneRecipe) -> None:
    data, exp = recipe / "data", recipe / "exp"
    corpora = [cuts.parents[1].relative_to(data) for cuts in sorted(data.glob(f"**/train/{CUTS}"))]
    winners = read_record(exp / "final" / "selection.json", "prova select")["languages"]
    models = [read_record(next((exp / name).glob("**/model.json")), "prova train") for name in settings.systems]
    steps = " or ".join(map(str, sorted({model["origin"]["steps"] for model in models})))
    lines = [
        f"Every system took {steps} optimiser steps on the same speech, with the same LMs, weighted on dev.",
        "WER is scored with marks removed unless a column says otherwise. Intervals are 95%, from a bootstrap over",
        "utterances; those of differences are paired.",
        "",
    ]
    for corpus in corpora:
        train = Dataset.load(data / corpus / "train")
        lines += _language(recipe, corpus, train, winners[train.profile.code], settings)
    if (exp / "cross" / "table.md").is_file():
        lines += [*section("Across corpora"), *read_lines(exp / "cross" / "table.md")]
    write_page(out, lines)


def _language(
    recipe: Path, corpus: Path, train: Dataset, selected: dict[str, Any], settings: ToneRecipe
) -> Iterator[str]:
    def scored(name: str, s: str, drop_marks: bool = True) -> Score:
        reference, decoded = recipe / "data" / corpus / s, recipe / "exp" / name / "decode" / corpus / s
        return score_files(reference, decoded, language=str(reference), drop_marks=drop_marks)

    scores = {s: {name: scored(name, s) for name in settings.systems} for s in SETS}
    plain, test = next(iter(settings.systems)), scores["test"]
    yield from section(cell(train.profile.code))
    yield f"Training had {60 * train.hours:.1f} minutes in {len(train.utterances)} utterances."
    if (scored_data := recipe / "exp" / "tone" / corpus / "tone.json").is_file():
        record = read_record(scored_data, "prova tone-score")
        yield (
            f"Of those, {record['without_pitch']} had no pitch. Their mean capped WER, under models that "
            f"missed them, was {record['means']['wer']:.2f}, and the mean difficulty {record['means']['hybrid']:.2f}."
        )
    marked = test[plain].tones is not None
    rows = []
    for name, (backbone, strategy) in settings.systems.items():
        row = [name, ABOUT[strategy], *(with_interval(scores[s][name]) for s in SETS), test[name].cer.rate]
        row.append("" if strategy == "plain" else difference(compare(test[f"{backbone}-plain"], test[name])))
        if marked:
            whole = scored(name, "test", drop_marks=False)
            row += [whole.wer.rate, whole.tones.rate if whole.tones else None]
        rows.append(row)
    header = ["system", "what it is", "dev WER", "test WER", "test CER", "test WER minus its plain's"]
    yield from ("", *table(header + ["test WER with marks", "test tone error rate"] * marked, rows))
    winner, reason = Path(selected["winner"]).name, selected.get("reason", "it did best on dev")
    yield f"`exp/plain` is {cell(plain)}, and `exp/final` is {cell(winner)}: {cell(reason)}."
    if winner != plain:
        gain, change = compare(test[plain], test[winner]), test[winner].wer.errors / max(1, test[plain].wer.errors) - 1
        errors = f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} word errors"
        yield f"On test, final has {errors}: {_tested(gain)}."
    yield ""
    for backbone in settings.backbones if {"tone", "control"} <= {*settings.strategies} else ():
        found = compare(test[f"{backbone}-control"], test[f"{backbone}-tone"])
        verdict = "beats" if found.difference < 0 and found.bootstrap_p < SIGNIFICANT else "does not beat"
        yield from (f"With {cell(backbone)}, tone {verdict} the constant-gate control on test: {_tested(found)}.", "")


def _tested(comparison: Comparison) -> str:
    return f"{difference(comparison)}, p = {p_value(comparison.bootstrap_p)}"
