"""Commands that make language models and acoustic models."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from prova.cli import options
from prova.errors import InputError


def lm(
    texts: Annotated[
        list[Path], typer.Argument(help="Text, word lists, lexicons, Bibles, web corpora or data directories.")
    ],
    out: options.Out,
    unit: Annotated[
        Literal["word", "subword", "char"] | None, typer.Option(help="By default word, or subword in a prior.")
    ] = None,
    order: Annotated[int | None, typer.Option(help="By default 4 for words, 5 for subwords, 6 for characters.")] = None,
    language: Annotated[
        str | None, typer.Option(help="Normalise as this code, profile or data directory does; by default, as --dev.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Take the words as written, without normalising.")] = False,
    weights: Annotated[str | None, typer.Option(help="One for each text, as in 3,1.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Held-out text, to fit the weights and report perplexity.")] = None,
    exclude: Annotated[list[Path] | None, typer.Option(help="Leave out this set's sentences. Repeatable.")] = None,
    subwords: Annotated[
        int | None, typer.Option(min=1, max=1_000_000, help="How many: by default 4000, or 8000 in a prior.")
    ] = None,
    relative: Annotated[
        list[str] | None, typer.Option(metavar="CODE=PATH", help="A related language's text, for a prior. Repeatable.")
    ] = None,
    family: Annotated[
        str | None, typer.Option(help="Rules that map the relatives: austronesian, or a YAML file.")
    ] = None,
    restricted: options.Restricted = False,
) -> None:
    """Estimate a modified Kneser-Ney model, as OUT/lm.arpa."""
    from prova.lm.build import LmOptions, build_lm, profile_for
    from prova.prior.family import load_family
    from prova.prior.relatives import Relatives

    try:
        numbers = [float(weight) for weight in weights.split(",")] if weights else None
    except ValueError:
        raise InputError(f"--weights is '{weights}'; write numbers with commas between, as in 3,1") from None
    profile = None if raw else profile_for(language, [*filter(None, [dev]), *texts])
    pairs = [one.partition("=") for one in relative or ()]
    if not all(code and path for code, _, path in pairs) or (family and not pairs):
        raise InputError("a prior needs each relative as --relative CODE=PATH, as in ind=text/ind")
    sources = [(code, Path(path)) for code, _, path in pairs]
    related = Relatives(sources, load_family(family) if family else None) if pairs else None
    unit = unit or ("subword" if pairs else "word")
    build_lm(texts, out, profile, LmOptions(unit, order, subwords, numbers, dev, exclude or (), restricted, related))


def train(
    data: Annotated[list[Path], typer.Argument(help="Data directories with transcripts, in one language or several.")],
    out: options.Out,
    dev: Annotated[
        list[Path] | None,
        typer.Option(help="Held-out transcribed speech, for each language. Without it, prova cross-validates."),
    ] = None,
    lm: options.Lms = None,
    init: Annotated[
        Path | None, typer.Option(help="Go on from this model, and without --lm decode as it does.")
    ] = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
    teacher: options.TeacherName = None,
) -> None:
    """Train a model, tune its decoding on dev or by cross-validation, and save it in OUT. A stopped run resumes."""
    from prova.libraries import require_libraries

    settings = options.read_config(config, changes, teacher)
    require_libraries()

    from prova.corpus.data import Dataset
    from prova.lm.query import LanguageModel
    from prova.models import processes
    from prova.recognition.model import Model
    from prova.training.train import train

    sets, devs = list(map(Dataset.load, data)), list(map(Dataset.load, dev or ()))
    lms = list(map(LanguageModel, lm or ()))
    start = Model.open(init, profile=sets[0].profile) if init else None
    train(sets, devs, out, lms, settings.model, settings.train, settings.search, settings.calibrate, start)
    processes.finish()


def tune(
    model: options.ModelName,
    out: options.Out,
    dev: options.Dev,
    lm: options.Lms = None,
    language: options.Language = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
    teacher: options.TeacherName = None,
) -> None:
    """Give a model LMs, decoding weights and a calibrator fitted on dev, and save it in OUT.

    For a model that was trained without --dev, its training speech can serve as dev.
    """
    from prova.corpus.data import Dataset
    from prova.libraries import require_libraries
    from prova.lm.query import LanguageModel
    from prova.recognition.model import Model
    from prova.recognition.tune import tune

    require_libraries()
    settings, data = options.read_config(config, changes, teacher), Dataset.load(dev)
    language = language or settings.teacher(teacher).language
    lms, opened = list(map(LanguageModel, lm or ())), Model.open(model, language, data.profile)
    tune(opened, data, out, lms, opened.config.search.overridden(settings.search), settings.calibrate)


def add_text(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model that prova trained or tuned.")],
    texts: Annotated[list[Path], typer.Argument(help="Files or folders, of any kind that prova lm takes.")],
    out: options.Out,
    dev: Annotated[
        Path | None, typer.Option(help="The speech to tune on. By default, that on which the model was tuned.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, typer.Option(help="A further test set, whose sentences must stay out. Repeatable.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="Which language, of a model that has several.")] = None,
    restricted: options.Restricted = False,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
) -> None:
    """Add text or a word list to a model's LMs, with no training, and save the result in OUT."""
    from prova.libraries import require_libraries

    settings = options.read_config(config, changes)
    require_libraries()

    from prova.lm.build import LmOptions
    from prova.recognition.add_text import add_text
    from prova.recognition.model import Model

    opened = Model.open(model, language)
    search = opened.config.search.overridden(settings.search)
    add_text(
        opened, texts, out, LmOptions(dev=dev, exclude=exclude or (), restricted=restricted), search, settings.calibrate
    )


def select(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="The candidates.")],
    out: options.Out,
    dev: options.Devs,
    drop_marks: options.DropMarks = False,
    baseline: Annotated[
        Path | None, typer.Option(help="Keep this model unless another beats it beyond chance.")
    ] = None,
) -> None:
    """Make one model directory that decodes each language with the candidate that is best on its dev set."""
    from prova.corpus.data import Dataset
    from prova.recognition.select import select

    for code, found in select(models, list(map(Dataset.load, dev)), out, drop_marks, baseline)["languages"].items():
        typer.echo(f"{code}: {found['winner']}, dev WER {found['dev_wer'][found['winner']]:.2f}")
        if "reason" in found:
            typer.echo(found["reason"], err=True)


def bundle(
    model: options.ModelName,
    out: options.Out,
    check: Annotated[
        Path | None, typer.Option(help="Speech on which to compare the bundle with its model; by default its dev set.")
    ] = None,
    int8: Annotated[bool, typer.Option(help="Make it smaller and faster, if it still agrees with the model.")] = True,
    language: options.Language = None,
) -> None:
    """Pack a model into one folder that transcribes with no network and no torch."""
    from prova.recognition.bundle import make_bundle
    from prova.recognition.model import Model

    make_bundle(Model.open(model, language), out, check, int8)


def curve(
    model: Annotated[Path, typer.Argument(help="A model from prova train.")],
    data: Annotated[list[Path], typer.Argument(help="The data directories that it was trained on.")],
    out: options.Out,
    dev: Annotated[
        Path | None, typer.Option(help="Held-out transcribed speech. By default, the first of the model's folds.")
    ] = None,
    lm: Annotated[list[Path] | None, typer.Option(help="Each LM that prova train was given. Repeatable.")] = None,
) -> None:
    """Measure the WER with less of the transcripts and of the text, and predict it for twice and four times as much."""
    from prova.corpus.data import Dataset
    from prova.lm.query import LanguageModel
    from prova.recognition.model import Model
    from prova.training.curve import curve_lines, learning_curve

    sets, lms = list(map(Dataset.load, data)), list(map(LanguageModel, lm or ()))
    held_out = Dataset.load(dev) if dev else None
    record = learning_curve(Model.open(model, profile=sets[0].profile), sets, held_out, lms, out)
    typer.echo("\n".join(curve_lines(record)))


def features(
    data: options.Data,
    speeds: Annotated[bool, typer.Option("--speeds", help="At each of train.speeds, as training needs.")] = False,
    shard: options.ShardOption = None,
    config: options.ConfigFile = None,
    changes: options.Changes = None,
    teacher: options.TeacherName = None,
) -> None:
    """Fill the feature cache ahead of training, which otherwise does that itself in one job."""
    settings = options.read_config(config, changes, teacher)

    from prova.corpus.data import Manifest
    from prova.training.features import fill_cache

    fill_cache(Manifest.open(data), settings.model, settings.train, speeds, shard)
