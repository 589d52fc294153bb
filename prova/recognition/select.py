"""`prova select`: for each language, the model that does best on its dev set."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prova.corpus.data import Dataset, by_language
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.steps import Step
from prova.recognition.model import Model, OtherLanguageError, save_models
from prova.recognition.tune import require_held_out
from prova.scoring.edits import word_errors
from prova.scoring.selection import choose
from prova.settings import FORMAT, read_record
from prova.text.letters import without_marks
from prova.text.profile import UNDETERMINED


def select(
    names: Sequence[Path], devs: Sequence[Dataset], out: Path, drop_marks: bool, baseline: Path | None = None
) -> dict[str, Any]:
    """Save each language's best model, the first in a tie. Returns `selection.json`, with each candidate's WER.

    A `baseline` that knows the language is kept unless another model beats it by more than chance.
    """
    names = [baseline, *names] if baseline else names
    if out.resolve() in [name.resolve() for name in names]:
        raise InputError(f"{out} is one of the candidates; choose another output directory")
    devs = [dev.transcribed("selection") for dev in by_language(devs)]
    candidates = [_candidates(names, dev) for dev in devs]
    identities = [{name: (model.fingerprint, model.config) for name, model in some.items()} for some in candidates]
    step = Step(
        out, "model", identities, [dev.fingerprint for dev in devs], drop_marks, *[str(baseline)] * bool(baseline)
    )
    if not step.up_to_date():
        languages, winners = {}, []
        for dev, some in zip(devs, candidates, strict=True):
            counts = {name: _counts(model, dev, drop_marks) for name, model in some.items()}
            errors, words = ({name: own[column].tolist() for name, own in counts.items()} for column in (0, 1))
            rates = {name: 100 * sum(errors[name]) / max(1, sum(words[name])) for name in some}
            choice = choose(errors, str(baseline)) if baseline and str(baseline) in some else None
            winner = choice.winner if choice else min(rates, key=rates.__getitem__)
            reason = {"reason": choice.notice()} if choice else {}
            languages[dev.profile.code] = {"winner": winner, "dev_wer": rates} | reason
            winners.append(some[winner].noting(selected=winner))
        with step.outputs() as stage:
            save_models(winners, stage)
            write_json(stage / "selection.json", {"format": FORMAT, "drop_marks": drop_marks, "languages": languages})
    return read_record(out / "selection.json", "prova select")


def _candidates(names: Sequence[Path], dev: Dataset) -> dict[str, Model]:
    found, code = {}, dev.profile.code
    for name in names:
        with suppress(OtherLanguageError):
            found[str(name)] = model = Model.open(name, None if code == UNDETERMINED else code, dev.profile)
            require_held_out(model.overlap(dev), name, dev)
    if not found:
        raise InputError(f"none of the models is for '{code}', the language of {dev.path}; add one, or leave that out")
    return found


def _counts(model: Model, dev: Dataset, drop_marks: bool) -> np.ndarray:
    """Count the errors and the words of each utterance, as [2, utterances]."""
    # A copy decodes, so that one candidate's backbone and LM states are in memory at a time.
    texts = [nbest.text for nbest in replace(model).recogniser.transcribe(dev.clips, model.config.search)]
    refs, hyps = ([without_marks(text) if drop_marks else text for text in side] for side in (dev.texts, texts))
    each = (word_errors([ref], [hyp]) for ref, hyp in zip(refs, hyps, strict=True))
    return np.array([(one.errors, one.length) for one in each]).T
