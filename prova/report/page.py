"""`prova report`: one HTML page on an experiment, from what its stages left in data/ and exp/."""

import io
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import IO, Any

from prova import __version__
from prova.corpus.data import CUTS, Dataset, Utterance
from prova.corpus.licences import RESTRICTED, from_records, terms
from prova.errors import InputError
from prova.io.atomic import write_lines
from prova.io.files import read_lines
from prova.recipe.confidences import judged_words
from prova.report.advice import advice, verdict
from prova.report.media import data_uri, playable
from prova.report.mistakes import mistakes
from prova.report.templates import render
from prova.scoring.confidence import ece, nce
from prova.scoring.score import Score, score_files
from prova.scoring.statistics import compare, interval
from prova.scoring.strata import fields_of, strata
from prova.selftrain.plots import draw_reliability, draw_rounds, new_figure
from prova.settings import read_record

ORDER = ("previous", "seed", "plain", "final", "oracle")
WORST = 12


def write_report(recipe: Path, out: Path, fields: Sequence[str] = ()) -> list[str]:
    """Write the page, scoring each `exp/<system>/decode/<set>` against `data/<set>`. Returns its opening lines."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out} does not end in .html; name the page to write")
    exp, decodes = recipe / "exp", dict[str, dict[str, Path]]()
    systems = sorted(exp.glob("*/decode"), key=lambda path: ((*ORDER, path.parent.name).index(path.parent.name), path))
    for system in systems:
        for text in sorted(system.glob("**/text")):
            if (recipe / "data" / (name := text.parent.relative_to(system)) / "text").is_file():
                decodes.setdefault(name.as_posix(), {})[system.parent.name] = text.parent
    if not decodes:
        raise InputError(f"{recipe} has no exp/SYSTEM/decode/SET/text for a set in data/; run the recipe to its end")
    tests_first = sorted(decodes, key=lambda name: ("test" not in name, name))
    sets = [_set(recipe, name, decodes[name], fields) for name in tests_first]
    curve, doubtful = _record(exp / "curve" / "curve.json"), exp / "align" / "train" / "doubtful.tsv"
    suspects = sum(1 for _ in read_lines(doubtful)) - 1 if doubtful.is_file() else 0
    helps = advice(sets[0]["wer"], curve, (recipe / "data" / "pool" / CUTS).is_file(), suspects)
    page = render(
        "report/page.html",
        title=recipe.resolve().name,
        made=f"prova {__version__}, {date.today()}",
        data=[Dataset.load(cuts.parent) for cuts in sorted(recipe.glob(f"data/**/{CUTS}"))],
        home=recipe / "data",
        sets=sets,
        advice=helps,
        curve=curve and curve | {"picture": _picture(_draw_curves, curve)},
        routing=_record(exp / "route" / "route.json"),
        rounds=(em := _record(exp / "final" / "em.json")) and em | {"picture": _picture(draw_rounds, em["rounds"])},
        credits=(credits := _credits(exp / "final")),
        terms=terms(credits),
    )
    write_lines(out, [page])
    return [*sets[0]["verdict"], *(f"What would help most: {one.title.lower()}. {one.reason}" for one in helps[:1])]


def _record(path: Path) -> dict[str, Any] | None:
    return read_record(path, "the recipe") if path.is_file() else None


def _credits(model: Path) -> list[Any]:
    files = [*model.glob("model.json"), *model.glob("language-*/model.json")]
    origins = [read_record(file, "the recipe")["origin"] for file in files]
    return sorted({credit for origin in origins for credit in from_records(origin.get("credits", ()))})


def _picture(draw: Any, what: Any) -> str:
    buffer = io.BytesIO()
    draw(what, buffer)
    return data_uri("image/png", buffer.getvalue())


def _draw_curves(record: Mapping[str, Any], file: IO[bytes]) -> None:
    labels = {"transcripts": "minutes of transcribed speech", "text": "words of other text"}
    curves = {label: record[kind] for kind, label in labels.items() if record[kind]}
    figure, panels = new_figure(len(curves))
    top = 1.1 * max(point["wer"] for curve in curves.values() for point in curve["points"]) or 1
    for axes, (label, curve) in zip(panels, curves.items(), strict=True):
        lines = {"measured": ("o-", curve["points"]), "expected": (".:", [curve["points"][0], *curve["expected"]])}
        for name, (style, points) in lines.items():
            axes.plot([point["size"] for point in points], [point["wer"] for point in points], style, label=name)
        ticks = [point["size"] for point in (*curve["points"][1:], *curve["expected"])]
        axes.set(xscale="log", xlabel=label, ylabel="word errors in 100", ylim=(0, top))
        axes.set_xticks(
            ticks, [f"{tick / 1000:.0f}k" if tick >= 10_000 else f"{tick:.{tick < 10:d}f}" for tick in ticks]
        )
        axes.minorticks_off()
        axes.legend(fontsize="small", loc="lower left")
    figure.savefig(file, dpi=110, format="png")


def _estimate(score: Score) -> dict[str, Any]:
    bounds = interval(score) if score.wer.length else None
    return {"wer": score.wer.rate, "interval": bounds, "words": score.wer.length, "utterances": len(score.words)}


def _set(recipe: Path, name: str, decodes: Mapping[str, Path], asked: Sequence[str]) -> dict[str, Any]:
    data = Dataset.load(recipe / "data" / name)
    scores = {system: score_files(data.path, folder, "present") for system, folder in decodes.items()}
    for system, score in scores.items():
        if score.missing:
            raise InputError(
                f"{decodes[system] / 'text'} has no line for {score.missing} utterances of {data.path}; "
                f"decode that set to its end with prova decode, or move {decodes[system]} away"
            )
    first, main = next(iter(scores)), "final" if "final" in scores else next(iter(scores))
    rows = [
        _estimate(score)
        | {"name": system, "cer": score.cer.rate, "cautions": score.cautions()}
        | {"test": None if system == first else compare(scores[first], score, comparisons=len(scores) - 1)}
        for system, score in scores.items()
    ]
    found = {"name": name, "systems": rows, "first": first, "main": main, "details": "test" in name or "eval" in name}
    found |= {"wer": scores[main].wer.rate or 0.0, "verdict": list(verdict(scores, main, data))}
    if not found["details"]:
        return found
    shown = list(dict.fromkeys((first, main)))
    divided = {field: [strata(scores[system], data, field) for system in shown] for field in fields_of(data, asked)}
    confidences, right = judged_words(data, decodes[main])
    curves = {f"{main} on {name}, {len(right)} words": ({"confidences in the ctm": confidences}, right)}
    # A report is made to be passed on, so it quotes nothing of tier D.
    quotable = [u for u in data.utterances if u.id in scores[main].words and u.provenance["tier"] != RESTRICTED]
    references, hypotheses = (
        [side.texts[u.id] for u in quotable] for side in (scores[main].references, scores[main].hypotheses)
    )
    return found | {
        "mistakes": quotable and mistakes(references, hypotheses, data.profile),
        "shown": shown,
        "strata": {
            f: {value: [_estimate(p[value]) for p in parts] for value in parts[0]} for f, parts in divided.items()
        },
        "confidence": right and {"ece": ece(confidences, right), "nce": nce(confidences, right)},
        "reliability": right and _picture(draw_reliability, curves),
        "worst": _worst(scores[main], quotable),
    }


def _worst(score: Score, utterances: Sequence[Utterance]) -> list[dict[str, Any]]:
    """List the utterances with the most errors."""
    shown = sorted(utterances, key=lambda u: -score.words[u.id].errors / (score.words[u.id].length + 5))
    return [
        {"utterance": u, "counts": score.words[u.id], "pairs": score.alignments[u.id], "audio": playable(u.clip)}
        for u in shown[:WORST]
        if score.words[u.id].errors
    ]
