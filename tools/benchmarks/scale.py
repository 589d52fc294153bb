"""Time prep, route, the E-step's filtering and score on generated manifests and lattices.

`python tools/benchmarks/scale.py WORK 100000 1000000` prints a table. Each stage is a process of its own, on one core.
The utterances last 6 s and have 10 words. Two teachers each list four hypotheses, with 15% of their words wrong.
"""

import os
import random
import shutil
import sys
import wave
from collections.abc import Iterator
from pathlib import Path

from timing import PROVA, timed

SECONDS, WORDS, TEACHERS, HYPOTHESES, DEV = 6, 10, ("first", "second"), 4, 300
PER_RECORDING = 500  # the segments of a recording overlap, so that the audio stays small
VOCABULARY = [
    a + b + c for a in ("ma", "fi", "tsa", "ra", "vo") for b in ("no", "lo", "hi", "ta") for c in ("na", "ka", "tra")
]


def said(number: int) -> list[str]:
    return random.Random(number).choices(VOCABULARY, k=WORDS)


def misheard(words: list[str], draw: random.Random, share: float = 0.15) -> list[str]:
    return [draw.choice(VOCABULARY) if draw.random() < share else word for word in words]


def write_kaldi(folder: Path, count: int) -> None:
    folder.mkdir(parents=True)
    with wave.open(str(folder / "audio.wav"), "wb") as audio:
        audio.setparams((1, 2, 16_000, 0, "NONE", ""))
        audio.writeframes(random.Random(count).randbytes(2 * 16_000 * (SECONDS + 5)))
    draw, ids = random.Random(0), [f"u{number:08d}" for number in range(count)]
    sentences = [said(number) for number in range(min(count, 10_007))]
    tables: dict[str, Iterator[str]] = {
        "wav.scp": (f"r{n} {(folder / 'audio.wav').absolute()}" for n in range(count // PER_RECORDING + 1)),
        "segments": (
            f"{key} r{n // PER_RECORDING} {(t := n % PER_RECORDING / 128)} {t + SECONDS}" for n, key in enumerate(ids)
        ),
        "utt2spk": (f"{key} s{n // PER_RECORDING}" for n, key in enumerate(ids)),
        "text": (" ".join([key, *sentences[n % len(sentences)]]) for n, key in enumerate(ids)),
        "heard": (" ".join([key, *misheard(sentences[n % len(sentences)], draw)]) for n, key in enumerate(ids)),
    }
    for name, lines in tables.items():
        with (folder / name).open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)


def write_lattices(data: Path, out: Path, teacher: str, distinct: bool) -> None:
    """Unless `distinct`, parts of one size share their lists and differ only in their ids."""
    from prova.corpus.data import Manifest
    from prova.io.atomic import write_lines
    from prova.jobs.shards import part_name
    from prova.search.hypotheses import Hypothesis, NBest, SearchSettings, Word
    from prova.search.lattices import write_part

    def listed(words: list[str]) -> NBest:
        best = misheard(words, draw)
        texts = dict.fromkeys(" ".join(one) for one in (best, *(misheard(best, draw) for _ in range(3 * HYPOTHESES))))
        scores = sorted((-draw.expovariate(0.5) for _ in range(HYPOTHESES)), reverse=True)
        timings = tuple(Word(0.6 * n, 0.6 * n + 0.5, -draw.expovariate(2), -1.0) for n in range(WORDS))
        return NBest(tuple(map(Hypothesis, texts, scores)), timings)

    speech, draw, models, done = Manifest.open(data), random.Random(teacher), dict[int, Path](), 0
    origin = {"name": teacher, "teacher": teacher, "run": "generated", "parts": speech.extent.parts, "heard": []}
    out.mkdir(parents=True)
    for number, part in enumerate(speech.parts()):
        ids, stem = [utterance.id for utterance in part], out / part_name(number)
        if (model := models.setdefault(len(ids), stem)) == stem or distinct:
            lists = {key: listed(said(n)) for n, key in enumerate(ids, done)}
            write_part(out, number, lists, **origin, data=str(data), search=SearchSettings().model_dump())
        else:
            write_lines(stem.with_suffix(".ids"), ids)
            for suffix in (".pt.gz", ".words", ".json"):
                os.link(model.with_suffix(suffix), stem.with_suffix(suffix))
        done += len(ids)


def estep(work: Path) -> None:
    """All of a first round's E-step but the acoustic models: judging, C1 to C4, and writing the labels."""
    from prova.corpus.data import write_json_lines
    from prova.lm.query import LanguageModel
    from prova.selftrain.constraints import Plausibility
    from prova.selftrain.estep import EStep
    from prova.selftrain.history import LABELS
    from prova.selftrain.labellers import Round, TeacherLabels
    from prova.selftrain.settings import EmSettings

    source = TeacherLabels(work / "route", EmSettings(rescore=False))
    step = EStep(source.settings, len(TEACHERS), 0.5, Plausibility.fit([LanguageModel(work / "lm")], source.dev, 0.5))
    this = Round(None, work / "round", "", ())  # type: ignore[arg-type]  # no student decodes
    found = source.filter_pool(this, source.calibration.judge, step, list, None)
    assert found
    write_json_lines(work / "round" / LABELS, ({"id": one.utterance.id, "texts": one.texts} for one in found.labels))


def generate(work: Path, name: str) -> None:
    for teacher in TEACHERS:
        write_lattices(work / name, work / teacher / name, teacher, distinct=name == "dev")


def measure(work: Path, count: int) -> Iterator[str]:
    this = [sys.executable, __file__]
    write_kaldi(work / "kaldi", count)
    write_kaldi(work / "kaldi-dev", DEV)
    timed([*PROVA, "prep", "kaldi", work / "kaldi-dev", work / "dev"])
    timed([*PROVA, "lm", work / "dev", work / "lm", "--unit", "char"])
    timed([*this, "generate", work, "dev"])
    timed([*PROVA, "calibrate", work / "dev", *(work / name / "dev" for name in TEACHERS), work / "calibrate"])
    stages: dict[str, list[object]] = {
        "pool": [*PROVA, "prep", "kaldi", work / "kaldi", work / "pool"],
        "": [*this, "generate", work, "pool"],
        "score": [*PROVA, "score", work / "pool" / "text", work / "kaldi" / "heard"],
        "route": [
            *PROVA,
            "route",
            work / "calibrate",
            work / "pool",
            *(work / t / "pool" for t in TEACHERS),
            work / "route",
        ],
        "round": [*this, "estep", work],
    }
    for folder, command in stages.items():
        run = timed(command)
        if folder:
            size = sum(file.stat().st_size for file in (work / folder).rglob("*") if file.is_file())
            name = {"pool": "prep", "round": "E-step's filtering"}.get(folder, folder)
            yield f"| {name} | {count:,} | {run.processor_seconds:.0f} | {run.megabytes:.0f} | {size / 1e6:.0f} |"


def main(first: str, *rest: str) -> None:
    if first == "generate":
        return generate(Path(rest[0]), rest[1])
    if first == "estep":
        return estep(Path(rest[0]))
    print("| stage | utterances | processor seconds | peak MB | MB written |\n|---|---|---|---|---|")
    for count in rest:
        for row in measure(work := Path(first).absolute() / count, int(count)):
            print(row, flush=True)
        shutil.rmtree(work)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
