"""Check the learning curve: predict a model's WER from a half, a quarter and an eighth of its transcripts.

Usage: python tools/benchmarks/curve.py MODEL TRAIN DEV [LM...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from prova.corpus.data import Dataset
from prova.lm.query import LanguageModel
from prova.recognition.model import Model
from prova.training.curve import SPEECH_SHARES, Trial, expected_wer


def main(model: Path, train: Path, dev: Path, *lms: Path) -> None:
    trial = Trial.of(Model.open(model), Dataset.load(train), Dataset.load(dev), list(map(LanguageModel, lms)))
    points = []
    for share in SPEECH_SHARES:
        with TemporaryDirectory() as scratch:
            smaller, minutes = trial.with_less_speech(share / 2, Path(scratch))
            points.append(trial.errors(smaller) | {"size": minutes})
        print(f"{minutes:.1f} minutes: WER {points[-1]['wer']:.2f}", flush=True)
    minutes, found = 60 * trial.trained_on.hours, trial.errors(trial.model)["wer"]
    expected = expected_wer(points, minutes)
    print(f"{minutes:.1f} minutes: WER {found:.2f}, expected {expected:.2f} ({expected / found - 1:+.1%})")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
