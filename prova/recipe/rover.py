"""SCTK's ROVER, the usual way to combine recognisers, as a baseline for the consensus."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from prova.errors import InputError
from prova.io.atomic import write_lines
from prova.io.files import read_lines
from prova.scoring.edits import word_errors
from prova.search.hypotheses import NBest

Hypotheses = Sequence[tuple[NBest, np.ndarray]]  # one system's n-best lists, with their words' confidences

# The method, the weight of votes against confidences, and the confidence of "no word"; plain voting first.
VOTINGS = [("meth1", 1.0, 0.0), *product(("meth1", "maxconf"), (0.0, 0.3, 0.6), (0.3, 0.6, 0.9))]


def rover_command() -> list[str] | None:
    return ["rover"] if shutil.which("rover") else ["sctk", "rover"] if shutil.which("sctk") else None


def rover(systems: Sequence[Hypotheses], voting: tuple[str, float, float]) -> list[str]:
    """Vote on each utterance's words. Words go in as numbers, so that none is taken for SCTK's syntax."""
    words = list(dict.fromkeys(word for system in systems for nbest, _ in system for word in nbest.text.split()))
    codes = {word: f"w{number}" for number, word in enumerate(words)}
    texts: list[list[str]] = [[] for _ in systems[0]]
    with tempfile.TemporaryDirectory() as folder:
        command = [*(rover_command() or ["rover"]), "-o", "out.ctm", "-m", voting[0]]
        command += ["-a", str(voting[1]), "-c", str(voting[2])]
        for number, system in enumerate(systems):
            lines = []
            for place, (nbest, confidences) in enumerate(system):
                # ROVER needs every utterance in every file, so each starts with a word that is dropped afterwards.
                lines.append(f"{place:09d} A 0.00 0.01 start 1")
                for word, timed, confidence in zip(nbest.text.split(), nbest.words, confidences, strict=True):
                    times = f"{timed.start + 0.02:.2f} {max(0.01, timed.end - timed.start):.2f}"
                    lines.append(f"{place:09d} A {times} {codes[word]} {confidence:.4f}")
            write_lines(Path(folder) / f"{number}.ctm", lines)
            command += ["-h", f"{number}.ctm", "ctm"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if done.returncode:
            raise InputError(f"rover failed with status {done.returncode}; check the installation of SCTK")
        for fields in map(str.split, read_lines(Path(folder) / "out.ctm")):
            if len(fields) > 4 and fields[4].startswith("w"):
                texts[int(fields[0])].append(words[int(fields[4][1:])])
    return [" ".join(text) for text in texts]


def best_voting(systems: Sequence[Hypotheses], references: Sequence[str]) -> tuple[str, float, float]:
    return min(VOTINGS, key=lambda voting: word_errors(references, rover(systems, voting)).errors)
