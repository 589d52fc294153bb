"""How a self-training recipe makes `exp/final`, and keeping the model that was there before."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Literal

from prova.corpus.data import CUTS, Dataset, Manifest, by_language
from prova.corpus.licences import data_credits, permitted
from prova.io.atomic import write_json
from prova.io.progress import say
from prova.io.steps import Step, digest
from prova.recipe.config import RecipeConfig
from prova.settings import FORMAT, read_record

# By self-training, as a copy of the seed where there is no pool, or from the last model after a review.
Way = Literal["em", "seed", "update"]
RECORD = Path("exp/history/last.json")  # how exp/final was made, and from what


def data_sets(recipe: Path, *names: str) -> list[Dataset]:
    """Load those of the named sets that the recipe has."""
    return [Dataset.load(recipe / "data" / name) for name in names if (recipe / "data" / name / CUTS).is_file()]


def choose_way(recipe: Path, config: RecipeConfig, afresh: bool = False) -> Way:
    """Choose to go on from the last model if only the corrections have changed since it was built."""
    last = None if afresh else _last(recipe)
    if last and (recipe / "data" / "reviewed" / CUTS).is_file():
        now = _sources(recipe, config)
        if now["inputs"] == last["inputs"] and (last["way"] == "update" or now["transcripts"] != last["transcripts"]):
            return "update"
    return "em" if (recipe / "data" / "pool" / CUTS).is_file() else "seed"


def make_final(recipe: Path, config: RecipeConfig) -> None:
    """Make `exp/final`, or where self-training makes it, clear its place. A model of other transcripts is kept."""
    way, last, now = choose_way(recipe, config), _last(recipe), _sources(recipe, config)
    if last:
        superseded = (last["way"], last["transcripts"]) != (way, now["transcripts"])
    else:
        superseded = way == "seed" or (recipe / "data" / "reviewed").is_dir()
    if way != "update":
        if superseded:
            _keep(recipe / "exp")
        if way == "seed":
            _copy_seed(recipe / "exp")
    elif superseded:
        _update(recipe, config)
    write_json(recipe / RECORD, {"format": FORMAT, "way": way, **now})


def _last(recipe: Path) -> dict[str, str] | None:
    built = (recipe / RECORD).is_file() and (recipe / "exp" / "final" / "model.json").is_file()
    return read_record(recipe / RECORD, "the recipe, with --afresh") if built else None


def _sources(recipe: Path, config: RecipeConfig) -> dict[str, str]:
    """Digest the transcripts, and apart from them all that a model is built from besides the corrections."""
    data = recipe / "data"
    pool = Manifest.open(data / "pool").listing if (data / "pool" / CUTS).is_file() else None
    sets = {one.path.name: one.fingerprint for one in data_sets(recipe, "train", "dev", "reviewed")}
    settings = config.model_dump(mode="json", include={"lms", "model", "train", "search", "teachers", "em"})
    return {
        "inputs": digest(settings, sets.get("train"), sets.get("dev"), pool, sorted(data.glob("text/*"))),
        "transcripts": digest(sets.get("train"), sets.get("reviewed")),
    }


def _keep(exp: Path) -> None:
    """Move `exp/final` to `exp/previous`, and the model that was there into `exp/history`."""
    if not (exp / "final" / "model.json").is_file():
        return
    if (exp / "previous").exists():
        (exp / "history").mkdir(exist_ok=True)
        (exp / "previous").rename(next(path for n in count(1) if not (path := exp / "history" / str(n)).exists()))
    (exp / "final").rename(exp / "previous")
    say(f"the last model is kept as {exp / 'previous'}")


def _copy_seed(exp: Path) -> None:
    from prova.recognition.model import Model  # which imports torch

    seed = Model.open(exp / "seed")
    if not (step := Step(exp / "final", "model", seed.fingerprint, seed.config)).skipped():
        with step.outputs() as stage:
            seed.save(stage)


def _update(recipe: Path, config: RecipeConfig) -> None:
    """Train the last model further on all the transcripts, and give it the LMs that have the corrections.

    It has been trained on every transcript, so without a dev set it keeps its decoding weights and its calibrator.
    """
    from prova.lm.query import LanguageModel
    from prova.recognition.add_text import with_folds
    from prova.recognition.model import Model
    from prova.recognition.tune import tuned
    from prova.training.hooks import training_examples
    from prova.training.train import fit

    exp, checkpoint, update = recipe / "exp", recipe / RECORD.with_name("checkpoint.pt"), config.update
    last, devs = Model.open(exp / "final"), data_sets(recipe, "dev")
    (gold,) = by_language([permitted(one, config.train.restricted) for one in data_sets(recipe, "train", "reviewed")])
    rates = {name: update.rate * getattr(config.train, name) for name in ("head_lr", "lora_lr")}
    settings = config.train.model_copy(update={"epochs": update.epochs, "steps": None, **rates})
    examples, lms = training_examples(gold, last.settings, settings), [exp / "lm" / unit for unit in config.lms]
    trained = fit(last.network(), examples, last.config.language, devs, settings, checkpoint, last.train_clips)
    model = replace(last, weights=trained.weights, train_clips=trained.train_clips, folds=())
    model = replace(model, lms=tuple(map(LanguageModel, lms))).crediting(data_credits(u for u in gold if u.text))
    model = model.noting(start=str(exp / "previous"), hours=gold.hours, dev_wer=None, calibration=None)
    if devs:
        model = tuned(model, devs[0], model.lms, model.config.search, config.calibrate, decodes=1)
    _keep(exp)
    if not devs:  # the last model's folds let prova add-text tune this one
        model = replace(model, folds=with_folds(Model.open(exp / "previous"), gold).folds)
    with Step(exp / "final", "model", model.fingerprint).outputs() as stage:
        model.save(stage)
    Step(checkpoint.parent, checkpoint.name).clear()
