"""Measure what text gives a model, and how well the language filter sorts mixed text.

Usage: measure_text.py filter TEXT DATA, or measure_text.py gain TEXT DATA MODEL WORK.
TEXT is $PROVA_DATA/text, DATA is data/ of egs/suite, and MODEL was trained on DATA/malagasy/train.
"""

import json
import random
import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from prova.io.atomic import write_lines
from prova.io.files import read_lines
from prova.io.markdown import table
from prova.lm.build import LmOptions, build_lm, read_texts
from prova.lm.texts import HeldOut, TextReader, read_sentences
from prova.text.profile import Profile, load_profile

LINES = 500  # of each language, from the end of FLORES-200, on which no setting was chosen
# The language, its sample (a suite's transcripts, or 300 sentences of another text), and the languages mixed in.
MIXTURES = [
    ("mlg", "malagasy", ["fra", "ind", "tgl", "ceb"]),
    ("kin", "kinyarwanda", ["fra", "yor", "mlg"]),
    ("yor", "yoruba", ["fra", "kin"]),
    ("que", "kichwa", ["spa"]),
    ("tgl", "bible-nt", ["ceb", "spa", "ind"]),
    ("spa", "ud-gsd", ["fra"]),
    ("ind", "ud-gsd", ["msa"]),
]


def measure_filter(text: Path, data: Path) -> None:
    rows = []
    for code, source, others in MIXTURES:
        transcribed = (data / source).is_dir()
        profile = load_profile(str(data / source / "train")) if transcribed else Profile()
        sample = read_sentences(data / source / "train" if transcribed else text / code / f"{source}.txt.xz", profile)
        sample = sample if transcribed else random.Random(0).sample(sample, 300)
        own, *foreign = (list(read_lines(text / one / "flores200.txt.xz"))[-LINES:] for one in (code, *others))
        figures = [_sorted(lines, [*chain(*foreign)], sample, profile) for lines in (own, own[: LINES // 25])]
        rows.append([code, source, ", ".join(others), *figures[0], *figures[1]])
    print(*table(["Language", "Sample", "Mixed with", *["Precision", "Recall"] * 2], rows), sep="\n")


def _sorted(own: Sequence[str], foreign: Sequence[str], sample: Sequence[str], profile: Profile) -> list[str]:
    """The precision and recall, by sentences, of reading these lines as one web corpus."""
    with TemporaryDirectory() as scratch:
        mixed, pure = Path(scratch, "mixed.jsonl"), Path(scratch, "pure.jsonl")
        for file, lines in ((mixed, [*own, *foreign]), (pure, own)):
            write_lines(file, (json.dumps({"text": line}) for line in random.Random(0).sample(lines, len(lines))))
        wanted = set(TextReader(profile).read(pure).sentences)
        kept = set(read_texts([mixed], profile, LmOptions(), HeldOut([]), sample)[0].sentences)
    return [f"{100 * len(kept & wanted) / len(side):.1f}" for side in (kept, wanted)]


def measure_gain(text: Path, data: Path, trained: Path, work: Path) -> None:
    """Tune on every other utterance of dev, and score on the rest."""
    from prova.confidence.fitting import CalibrationSettings
    from prova.corpus.data import Dataset, write_data
    from prova.lm.fusion import Fusion, Weights
    from prova.lm.query import LanguageModel
    from prova.recognition.model import Model
    from prova.recognition.tune import tune
    from prova.scoring.edits import word_errors

    home, calibration, model = data / "malagasy", CalibrationSettings(), Model.open(trained)
    dev = Dataset.load(home / "dev")
    for number in (0, 1):
        write_data(work / f"half{number}", [u.cut for u in dev.utterances[number::2]], dev.profile)
    tuning, scored = Dataset.load(work / "half0"), Dataset.load(work / "half1")
    held_out, words = [tuning.path, scored.path, home / "test"], " ".join(scored.texts).split()
    dictionary = text / "mlg" / "garrette-wordlist.txt.xz"
    search = model.config.search.model_copy(update={"weights": Weights()})

    def score(name: str) -> None:
        own = Model.open(work / name)
        errors = word_errors(scored.texts, (nbest.text for nbest in own.transcribe(scored.clips, own.config.search)))
        known = Fusion(own.lms).vocabulary() or set()
        print(f"{name}: {errors.line()}, {100 * sum(word not in known for word in words) / len(words):.1f}% unknown")

    for name, more in {"transcripts": [], "list": [dictionary]}.items():
        for unit in ("char", "word"):
            options = LmOptions(unit, dev=tuning.path, exclude=held_out)
            build_lm([home / "train", *more], work / "lm" / name / unit, tuning.profile, options)
        lms = [LanguageModel(work / "lm" / name / unit) for unit in ("char", "word")]
        tune(model, tuning, work / name, lms, search, calibration)
        score(name)


if __name__ == "__main__":
    paths = map(Path, sys.argv[2:])
    measure_filter(*paths) if sys.argv[1] == "filter" else measure_gain(*paths)
