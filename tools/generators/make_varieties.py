"""Generate synthetic speech in several dialects, in voices that each speak all of them.

`make_varieties.py egs/demo/corpus/varieties` makes the demo's: its sentences in two dialects, read or
hurried, some with French words. With Serva and Pasquini's word lists as a second argument, it instead strings
together the real forms of four dialects, and holds out the voices of dev and test.
"""

import csv
import random
import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from make_demo import RATE, WORDS, sentences, speak, write_opus

from prova.text.profile import load_profile
from prova.text.sounds import rewritten

Draw = Callable[[random.Random], tuple[str, str, str]]  # a tagged sentence, its dialect and its register

SOUTHERN = ((r"tra\b", "tse"), (r"na\b", "gne"), (r"ka\b", "ke"), ("di", "li"), (r"tsy\b", "ty"), (r"\bny\b", "ty"))
FRENCH = {"facture": "faktir", "bureau": "biró", "courrier": "kuriè", "chaussure": "syósir", "fauteuil": "fótei"}
DIALECTS = ("Merina", "Betsimisaraka", "Sakalava", "Antandroy")
DEMO = {"train": (("m1", "f2"), 40), "dev": (("m1", "f2"), 8), "test": (("m1", "f2"), 16)}
LISTED = {"train": (("m1", "f2", "m3", "f3", "m4", "f1"), 60), "dev": (("m7", "f4"), 40), "test": (("m2", "f5"), 100)}


def invented() -> Draw:
    supply = sentences(random.Random(1))

    def one(draw: random.Random) -> tuple[str, str, str]:
        dialect, register = draw.choice(("central", "southern")), draw.choice(("read", "conversational"))
        share = 0.6 if register == "conversational" else 0.1
        words = [
            f"<tag {draw.choice(list(FRENCH))}>"
            if word in WORDS["noun"].split() and draw.random() < share
            else rewritten(word, SOUTHERN if dialect == "southern" else ())
            for word in next(supply).split()
        ]
        return " ".join(words), dialect, register

    return one


def listed(path: Path) -> Draw:
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["dialect"] in DIALECTS]
    towns = {name: sorted({row["variety"] for row in rows if row["dialect"] == name}) for name in DIALECTS}
    normalise = load_profile("mg").normalise

    def one(draw: random.Random) -> tuple[str, str, str]:
        town = draw.choice(towns[dialect := draw.choice(DIALECTS)])
        return normalise(" ".join(draw.sample([row["form"] for row in rows if row["variety"] == town], 6))), dialect, ""

    return one


def main(out: Path, lists: Path | None = None) -> None:
    draw, one = random.Random(0), listed(lists) if lists else invented()
    (out / "audio").mkdir(parents=True, exist_ok=True)
    rows = ["id\tpath\tstart\tend\tsplit\tspeaker\tdialect\tregister\tsentence"]
    for split, (voices, count) in (LISTED if lists else DEMO).items():
        for voice in voices:
            path, clips, start = f"audio/synthetic-{split}-{voice}.opus", [], 0
            for number in range(count):
                sentence, dialect, register = one(draw)
                spoken = re.sub(r"<tag (\w+)>", lambda match: FRENCH[match[1]], sentence).replace("gn", "ng")
                clips.append(speak(spoken, voice, draw, 50 * (register == "conversational")))
                times = f"{start / RATE:.2f}\t{int(100 * (start := start + len(clips[-1])) / RATE) / 100:.2f}"
                rows.append(
                    "\t".join([f"{voice}-{split}-{number:03d}", path, times, split, voice, dialect, register, sentence])
                )
            write_opus(out / path, np.concatenate(clips))
    (out / "utterances.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
