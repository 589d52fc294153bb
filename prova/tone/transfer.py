"""`prova cross-corpus`: WER on the corpus a model was built from, WER on another, and the gap between them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.io.atomic import write_json, write_lines
from prova.io.markdown import ranged, table
from prova.io.progress import say
from prova.models.settings import Pretrained
from prova.recognition.decode import decode
from prova.recognition.model import Model
from prova.scoring.score import Score, score_files
from prova.scoring.statistics import central, rate_draws
from prova.settings import FORMAT
from prova.text.profile import UNDETERMINED

Pair = tuple[Score, Score]  # matched, then transfer
COLUMNS = ("matched", "transfer", "gap")


def cross_corpus(
    names: Sequence[str], matched: Sequence[Dataset], transfer: Sequence[Dataset], out: Path, drop_marks: bool
) -> list[str]:
    """Write `table.md`, and return its lines. The decodes stay in `out`, so that a rerun only scores."""
    pairs = _paired(matched, transfer)
    rows = []
    for name in names:
        scores: dict[str, Pair] = {}
        for pair in pairs:
            code = pair[0].profile.code
            if model := _opened(name, pair[0]):
                folder = out / "decode" / model.fingerprint
                first, second = (
                    _scored(model, d, folder / kind, drop_marks) for d, kind in zip(pair, COLUMNS, strict=False)
                )
                scores[code] = first, second
        families = {first.profile.code: first.profile.family for first, _ in pairs}
        rows += [{"model": name, "languages": group, **found} for group, found in gaps(scores, families)]
    lines = table(
        ["model", "languages", "matched WER", "transfer WER", "gap"],
        [(row["model"], row["languages"], *(ranged(*row[column]) for column in COLUMNS)) for row in rows],  # type: ignore[arg-type]
    )
    write_json(out / "table.json", {"format": FORMAT, "drop_marks": drop_marks, "rows": rows})
    write_lines(out / "table.md", lines)
    return lines


def gaps(scores: Mapping[str, Pair], families: Mapping[str, str]) -> Iterator[tuple[str, dict[str, tuple[float, ...]]]]:
    """Each language, family and all: the estimates with their 95% intervals. Means over languages are unweighted."""
    draws = {}
    for number, (code, pair) in enumerate(scores.items()):
        # Row 0 is the estimate. Each set has draws of its own, as their utterances are unrelated.
        sides = [
            np.append(score.wer.rate or 0.0, rate_draws(score, 2 * number + side)) for side, score in enumerate(pair)
        ]
        length = min(map(len, sides))
        draws[code] = np.column_stack([side[:length] for side in sides])
    groups = defaultdict(list, {code: [code] for code in scores})
    for code in scores:
        if families.get(code):
            groups[f"{families[code]}, mean"].append(code)
    groups["all, mean"] = list(scores)
    for group, codes in groups.items():
        if group in scores or len(codes) > 1:
            length = min(len(draws[code]) for code in codes)
            first, second = np.mean([draws[code][:length] for code in codes], axis=0).T
            columns = zip(COLUMNS, (first, second, second - first), strict=True)
            yield group, {name: (float(column[0]), *central(column[1:])) for name, column in columns}


def _paired(matched: Sequence[Dataset], transfer: Sequence[Dataset]) -> list[tuple[Dataset, Dataset]]:
    pairs = []
    for data in matched:
        own, others = (
            [one for one in sets if one.profile.is_language(data.profile.code)] for sets in (matched, transfer)
        )
        if len(own) != 1 or len(others) != 1 or len(matched) != len(transfer):
            raise InputError(
                f"{data.path} is in '{data.profile.code}'; give one --matched and one --transfer a language"
            )
        pairs.append((data.transcribed("scoring"), others[0].transcribed("scoring")))
    return pairs


def _opened(name: str, data: Dataset) -> Model | None:
    """A stock checkpoint that lacks the language is left to guess, or passed over if it cannot."""
    code = data.profile.code
    model = Model.open(name, None if code == UNDETERMINED else code, data.profile)
    if not isinstance(model.config.acoustic, Pretrained):
        return model
    for attempt in (model, Model.open(name, UNDETERMINED, data.profile)):
        try:
            return attempt if attempt.recogniser else None
        except InputError as error:
            say(str(error).partition(";")[0])
    return None


def _scored(model: Model, data: Dataset, out: Path, drop_marks: bool) -> Score:
    if trained_on := model.overlap(data):
        raise InputError(f"{data.path}: {model.name} was trained on {trained_on[0]}; test on speech that is held out")
    decode(model, data, out)
    return score_files(data.path, out, drop_marks=drop_marks)
