"""`prova add-text`: giving a model's LMs more text, and tuning it again, with no training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from prova.confidence.fitting import CalibrationSettings
from prova.corpus.data import CUTS, Dataset
from prova.errors import InputError
from prova.io.progress import say
from prova.io.steps import Step
from prova.lm.build import LmOptions, read_texts
from prova.lm.extend import Extension
from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.lm.texts import HeldOut, Text, data_directory, files_of, read_sentences
from prova.lm.tokens import Unit
from prova.recognition.model import Model
from prova.recognition.tune import scorable, tuned
from prova.search.hypotheses import SearchSettings

HELD_OUT_SETS = ("dev", "val", "test", "eval", "transfer")  # how the names of such data directories start


def add_text(
    model: Model,
    sources: Sequence[Path],
    out: Path,
    options: LmOptions,
    search: SearchSettings,
    calibration: CalibrationSettings,
) -> None:
    """Save the model in `out` with these texts in its LMs, and say what they changed."""
    dev, profile = Dataset.load(options.dev or _tuning_speech(model)), model.config.language
    model, excluded = with_folds(model, dev), _held_out_sets(model, dev.path, options.exclude)
    inputs = [[files_of(path) for path in group] for group in (sources, excluded)]
    tiers = [options.restricted, *(data / CUTS for path in sources if (data := data_directory(path)))]
    step = Step(out, "model", model.fingerprint, dev.fingerprint, inputs, tiers, search, calibration)
    if step.skipped():
        return
    say(f"the sentences of {', '.join(map(str, excluded))} stay out; name any other test set with --exclude")
    trained_on = model.located(model.config.origin.get("data")) or dev.path
    texts = read_texts(sources, profile, options, HeldOut.read(excluded, profile), read_sentences(trained_on, profile))
    texts = [text for text in texts if text.has_words(profile)]
    with TemporaryDirectory() as scratch:
        say("decoding without the new text")
        as_it_was = search.model_copy(update={"weights": model.config.search.weights})
        before = tuned(model, dev, model.lms, as_it_was, calibration, 1, Path(scratch))
        richer = _extended(model, texts, dev, excluded, Path(scratch))
        say("tuning with the new text")
        after = tuned(richer, dev, richer.lms, search, calibration, scratch=Path(scratch))
        with step.outputs() as stage:
            after.save(stage)
        say("\n".join(_changes(before, after, dev, out)))


def _tuning_speech(model: Model) -> Path:
    if found := model.located(stored := model.tuned_on):
        return found
    raise InputError(
        f"the speech that {model.name} was tuned on was not found{f' at {stored}' * bool(stored)}; name it with --dev "
        "(for a model that was trained without a dev set, name its training speech)"
    )


def with_folds(model: Model, dev: Dataset) -> Model:
    """The model, with folds only if `dev` is its training speech.

    One that was trained in rounds with no dev set has none, but the round that it came from left one fold out.
    """
    if not model.overlap(dev):
        return replace(model, folds=())
    earlier = Path(model.name) / "rounds" / str(model.config.origin.get("round"))
    return (
        model if model.folds or not (earlier / "model.json").is_file() else replace(model, folds=(Model.open(earlier),))
    )


def _held_out_sets(model: Model, dev: Path, given: Sequence[Path]) -> list[Path]:
    """Dev, the sets beside it, those that the model's LMs left out, and those that were given."""
    beside = (one for one in sorted(dev.absolute().parent.iterdir()) if one.name.startswith(HELD_OUT_SETS))
    recorded = (model.located(path) for lm in model.lms for path in lm.record.get("excluded", ()))
    found = [dev, *(folder for folder in beside if data_directory(folder) == folder), *filter(None, recorded), *given]
    return list({path.resolve(): path for path in found}.values())


def _held_out(model: Model, dev: Dataset) -> list[tuple[Model, list[str]]]:
    """The model with the sentences of dev, or each of its folds with those that it left out."""
    pairs = [(model.fold_for(u.clip), model.config.language.normalise(u.text)) for u in scorable(dev) if u.text]
    return [(own, [text for holder, text in pairs if holder is own]) for own in model.folds or [model]]


def _extended(model: Model, texts: Sequence[Text], dev: Dataset, excluded: Sequence[Path], scratch: Path) -> Model:
    """The model and its folds with the texts in each LM that prova estimated. With none, they get new LMs of them."""
    own = [number for number, lm in enumerate(model.lms) if "texts" in lm.record]
    added: list[Unit] = [] if own else ["char", "word"]
    profile, parts = model.config.language, _held_out(model, dev)
    if not all(sentences for _, sentences in parts):
        raise InputError(f"{dev.path} lacks speech that {model.name} held out; name all of that speech with --dev")
    lms = [list[LanguageModel | Unit]([*one.lms, *added]) for one in (*model.folds, model)]
    for place in own or range(len(model.lms), len(lms[-1])):
        fitted = []
        for number, row in enumerate(lms):
            extension = Extension(row[place], texts, profile)
            fitted += [extension.fit(parts[number][1])] if number < len(parts) else []
            weights = fitted[-1] if number < len(parts) else np.mean(fitted, axis=0)
            row[place] = extension.write(scratch / f"lm-{number}-{place}", weights, excluded)
        for text, weight in zip(texts, weights, strict=False):
            say(f"{text.name}: {text.size()}, weight {weight:.3f} in the {extension.record['unit']} LM")
    *folds, whole = (
        replace(one, lms=tuple(lm for lm in row if isinstance(lm, LanguageModel)))
        for one, row in zip((*model.folds, model), lms, strict=True)
    )
    return replace(whole, folds=tuple(folds))


def _changes(before: Model, after: Model, dev: Dataset, out: Path) -> Iterator[str]:
    sizes, unknown = [], []
    for model in (before, after):
        sizes.append(len(_vocabulary(model)))
        parts = [(_vocabulary(own), " ".join(sentences).split()) for own, sentences in _held_out(model, dev)]
        unknown.append(100 * np.mean([word not in known for known, words in parts for word in words]))
    if sizes[1]:
        yield f"words that the LMs know: {sizes[0]} before, {sizes[1]} now"
        yield f"held-out words that they lack: {unknown[0]:.1f}% before, {unknown[1]:.1f}% now"
    old, new = (model.config.origin["dev_wer"] for model in (before, after))
    yield f"WER on {after.config.origin['dev']}: {old:.2f} before, {new:.2f} now"
    yield f"the new model is {out}, and {before.name} is as it was" + ("" if new < old else "; the text did not help")


def _vocabulary(model: Model) -> set[str]:
    return Fusion(model.lms).vocabulary() or set()
