"""A code-switching recipe's choice of systems, and its RESULTS.md."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from prova.codeswitch.gates import REMOVALS
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.io.markdown import ranged, table
from prova.recipe.latent_results import switch_detection
from prova.recipe.switching import SYSTEMS, SwitchRecipe
from prova.recipe.tables import SETS, is_decoded, score_system, section, signed, with_interval, write_page
from prova.scoring.detection import Detection
from prova.scoring.score import Score
from prova.scoring.selection import Choice, choose
from prova.scoring.statistics import pier_interval
from prova.scoring.strata import EMBEDDED, strata_records, strata_rows
from prova.settings import read_record
from prova.text.tags import TAGGED


def _scored(recipe: Path, name: str, s: str) -> Score:
    score, data = score_system(recipe, name, s), recipe / "data" / s
    if not score.interest:
        raise InputError(f"{data} has no utterance with both tagged and other words; tag it with prova tag")
    return score


def _pier(score: Score) -> float:
    return (score.pier and score.pier.rate) or 0.0


def _wer(score: Score) -> float:
    return (score.mer or score.wer).rate or 0.0


def best_system(recipe: Path, settings: SwitchRecipe, choice: str) -> Choice:
    """Choose by the errors at points of interest on dev, among systems whose WER there is no worse than the baseline's.

    The baseline uses no method: it is `ce`, or `start` if that has fewer errors.
    """
    names = [*(name for name in settings.names if choice != "final" or not SYSTEMS[name].ctc), "start"]
    scores = {name: _scored(recipe, name, "dev") for name in names}
    baseline = min(("ce", "start"), key=lambda name: (_pier(scores[name]), _wer(scores[name])))
    errors = {
        name: [one.inside.errors for one in (score.interest or {}).values()]
        for name, score in scores.items()
        if _wer(score) <= _wer(scores[baseline])
    }
    return choose(errors, baseline)


def _mined(recipe: Path, name: str) -> dict[str, Any] | None:
    """Read the report of a system's last round of mining, if it trains on near-misses."""
    if name not in SYSTEMS or not SYSTEMS[name].loss.get("contrast"):
        return None
    folder = recipe / "exp" / name / "mined" / str(SYSTEMS[name].minings)
    return read_record(folder / "near_misses.json", "prova near-miss")


def _table(recipe: Path, systems: Mapping[str, str], folders: Mapping[str, str]) -> Iterator[str]:
    """Tabulate the systems' error rates, against the first as the baseline."""
    scores = {name: [_scored(recipe, folders.get(name, name), s) for s in SETS] for name in systems}
    baseline, rows = next(iter(scores.values()))[1], []
    for name, (dev, test) in scores.items():
        gap = signed(_pier(test) - _pier(baseline), *pier_interval(test, baseline=baseline))
        mined = _mined(recipe, name)
        row = [name, systems[name], mined["per_utterance"] if mined else "", _wer(dev), _pier(dev)]
        row += [with_interval(test.by_character()), ranged(_pier(test), *pier_interval(test))]
        rows.append([*row, "" if test is baseline else gap])
    wer = "MER" if baseline.mer else "WER"
    rates_header = [f"dev {wer}", "dev PIER", f"test {wer}", "test PIER", f"minus {next(iter(systems))}'s"]
    yield from table(["system", "what it is", "near-misses", *rates_header], rows)


def _change(recipe: Path, before: str, after: str) -> str:
    old, new = (_scored(recipe, name, "test") for name in (before, after))
    changes = (100 * (rate(new) / (rate(old) or 1) - 1) for rate in (_pier, _wer))
    return "On test its PIER differs by {:+.1f}% and its WER by {:+.1f}%".format(*changes)


def write_switch_results(recipe: Path, out: Path, settings: SwitchRecipe) -> None:
    exp, test = recipe / "exp", replace(Dataset.load(recipe / "data" / "test"), path=Path("test"))
    final, single = best_system(recipe, settings, "final"), best_system(recipe, settings, "one_model").winner
    first = _scored(recipe, "ce", "test")
    lines = [
        "The systems of a table go on from one model for equal steps, and decode with its LMs and weights.",
        "Intervals are 95%, from a bootstrap over utterances; those of differences are paired. PIER is at radius 0:",
        f"on test it counts {first.pier and first.pier.length} words, and leaves out {first.excluded} of "
        f"{len(first.words)} utterances. Near-misses are for each training utterance that has a switch.",
        "",
    ]
    for title, ctc in (("Objectives", False), ("With a CTC model", True)):
        if systems := {name: SYSTEMS[name].about for name in settings.names if SYSTEMS[name].ctc == ctc}:
            start = {} if ctc else {"start": "the checkpoint that they go on from"}
            lines += [*section(title), *_table(recipe, systems | start, {})]
        if not ctc:
            change = f" {_change(recipe, 'ce', final.winner)} from `exp/ce`'s." if final.winner != "ce" else ""
            lines += [f"`exp/final` is {final.winner}: {final.notice()}.{change}", ""]
    rows = []
    for name in settings.names:
        if report := _mined(recipe, name):
            counts = [", ".join(f"{source} {n}" for source, n in report[key].items()) for key in ("offered", "kept")]
            rows.append([name, *counts, *report["removed"].values()])
    lines += section("What the gates removed") + table(["system", "offered", "kept", *REMOVALS], rows)
    if is_decoded(recipe, "two_models", "test"):
        systems = {"one_model": f"{single}, the single model chosen on dev", "two_models": f"with {settings.second}"}
        lines += [*section("A second acoustic model"), *_table(recipe, systems, {"one_model": single})]
        lines += [f"{_change(recipe, single, 'two_models')} from `exp/one_model`'s.", ""]
    lines += [*section("Finding the embedded words"), *_detections(exp, test)]
    records = strata_records(_scored(recipe, single, "test"), test, [EMBEDDED], "utterance")
    write_page(out, lines + section("`exp/one_model` by share of embedded words") + table(*strata_rows(records)))


def _detections(exp: Path, test: Dataset) -> Iterator[str]:
    found = {}
    if (exp / "identifier" / "tags.json").is_file():
        counts = read_record(exp / "identifier" / "tags.json", "prova tag")["against_its_own"]
        found["the word identifier, built without tags, on test's references"] = Detection(**counts)
    labellers = {"ctc": "the switch labeller of `exp/ctc`", "two_models": "the labeller that `exp/two_models` uses"}
    for name, about in labellers.items():
        if (exp / name / "decode" / "test" / TAGGED).is_file():
            found[f"{about}, on its own hypotheses for test"] = switch_detection(test, exp / name / "decode" / "test")
    yield from (f"- {name[0].upper()}{name[1:]}: {detection.line()}." for name, detection in found.items())
    yield ""
