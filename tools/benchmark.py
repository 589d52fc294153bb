"""Time prova beside its peers, each as a whole process, taking turns on the same cores.

`tools/benchmark.sh start score lm ctc whisper search` prints a table for each of those rows. `ctc` and `whisper` read
$PROVA_DATA/english, and `search` needs egs/malagasy to have run. PROVA_REPEATS sets the runs of each, by default 3.
"""

import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from timing import PROVA, Run, timed

import prova
from prova.corpus.data import Dataset
from prova.corpus.prep import prepare
from prova.jobs.atomic import write_lines
from prova.text.files import read_table

ROOT = Path(__file__).absolute().parents[1]
PEER = (sys.executable, ROOT / "tools" / "peers.py")
REPEATS = int(os.environ.get("PROVA_REPEATS", 3))


@dataclass(frozen=True)
class Entry:
    command: Sequence[object]
    accuracy: Callable[[str], str] = str  # from what it printed


Race = tuple[str, Mapping[str, Entry]]  # the input, and the entries, with prova's first


def _words(count: int, draw: np.random.Generator) -> np.ndarray:
    """By Zipf's law, over 50,000 words."""
    vocabulary = np.array(
        ["".join(draw.choice(list("abdefghiklmnoprstvy"), draw.integers(2, 10))) for _ in range(50_000)]
    )
    shares = 1 / np.arange(1, len(vocabulary) + 1)
    return draw.choice(vocabulary, count, p=shares / shares.sum())


def start(work: Path) -> Iterator[Race]:
    yield "no input", {"prova --help": Entry([*PROVA, "--help"], lambda _: "")}


def score(work: Path) -> Iterator[Race]:
    for count in (100, 100_000):
        draw, ref, hyp = np.random.default_rng(count), work / "ref", work / "hyp"
        said = _words(12 * count, draw).reshape(count, 12)
        chance = draw.random(said.shape)
        heard = np.where(chance < 0.03, "", np.where(chance < 0.15, np.roll(said, 1, axis=0), said))
        for path, rows in ((ref, said), (hyp, heard)):
            texts = [" ".join(filter(None, row)) for row in rows.tolist()]
            write_lines(path, (f"s-{n:07d} {text}" for n, text in enumerate(texts)))
            write_lines(path.with_suffix(".trn"), (f"{text} (s-{n:07d})" for n, text in enumerate(texts)))

        def errors(pattern: str) -> Callable[[str], str]:
            return lambda printed: f"{re.findall(pattern, printed)[0]} errors"

        sclite = [
            "sctk",
            "sclite",
            "-r",
            f"{ref}.trn",
            "trn",
            "-h",
            f"{hyp}.trn",
            "trn",
            "-i",
            "spu_id",
            "-o",
            "rsum",
            "stdout",
        ]
        entries = {"prova score": Entry([*PROVA, "score", ref, hyp], errors(r"\[ (\d+)"))}
        entries |= {name: Entry([*PEER, name, ref, hyp], errors(r"\d+")) for name in ("kaldialign", "jiwer")}
        yield f"{count:,} utterances", entries | {"sclite": Entry(sclite, errors(r"Sum .*?(\d+) +\d+ *\|\n"))}


def lm(work: Path) -> Iterator[Race]:
    for count in (100_000, 10_000_000):
        write_lines(
            text := work / "text", map(" ".join, _words(count, np.random.default_rng(count)).reshape(-1, 20).tolist())
        )
        lmplz = [
            ROOT / "tools" / "ref" / "lmplz-fast",
            "-o",
            4,
            "--discount_fallback",
            "-S",
            "2G",
            "-T",
            work,
            "--text",
            text,
            "--arpa",
        ]

        def ngrams(_: str) -> str:
            with (work / "out" / "lm.arpa").open(encoding="utf-8") as arpa:
                return f"{sum(map(int, re.findall(r'=([0-9]+)', arpa.read(90)))):,} n-grams"

        commands = {
            "prova lm": [*PROVA, "lm", text, work / "out", "--raw"],
            "lmplz": [*lmplz, work / "out" / "lm.arpa"],
        }
        yield f"{count:,} words", {name: Entry(command, ngrams) for name, command in commands.items()}


def _wer(said: Mapping[str, str], language: str, written: Path | None = None) -> Callable[[str], str]:
    def rate(printed: str) -> str:
        heard = read_table(written) if written else dict(line.partition(" ")[::2] for line in printed.splitlines())
        return f"WER {prova.score(said, heard, language).wer.rate:.2f}"

    return rate


def _english(
    work: Path, model: str, options: Sequence[object], peers: Mapping[str, Sequence[object]], counts: Sequence[int]
) -> Iterator[Race]:
    prepare("table", Path(os.environ["PROVA_DATA"]) / "english", work / "data", "en")
    for count in counts:
        chosen, folder = Dataset.load(work / "data" / "test").utterances[:count], work / f"audio-{count}"
        folder.mkdir()
        for utterance in chosen:
            shutil.copy(utterance.clip.path, folder / f"{utterance.id}{utterance.clip.path.suffix}")
        said = {utterance.id: utterance.text or "" for utterance in chosen}
        ours = [*PROVA, "decode", model, folder, work / "out", "--language", "en", "--no-subtitles", *options]
        entries = {"prova decode": Entry(ours, _wer(said, "en", work / "out" / "text"))}
        entries |= {name: Entry([*PEER, *command, folder], _wer(said, "en")) for name, command in peers.items()}
        yield f"{sum(u.clip.duration for u in chosen):.0f} s of speech", entries


def ctc(work: Path) -> Iterator[Race]:
    model = "facebook/wav2vec2-base-960h"
    return _english(work, model, [], {"transformers pipeline": ["pipeline", model]}, (2, 1000))


def whisper(work: Path) -> Iterator[Race]:
    model, converted = "openai/whisper-base", work / "converted"
    timed(
        [
            sys.executable,
            "-m",
            "ctranslate2.converters.transformers",
            "--model",
            model,
            "--output_dir",
            converted,
            "--copy_files",
            "tokenizer.json",
        ]
    )
    peers: dict[str, list[object]] = {
        "faster-whisper, int8": ["faster_whisper", converted],
        "transformers generate": ["generate", model],
    }
    return _english(work, model, ["--beam", 5, "--nbest", 5], peers, (2, 32))


def search(work: Path) -> Iterator[Race]:
    """The seed's posteriors and the word LM alone. Each decoder's two weights are chosen on part of dev."""
    from prova.recognition.model import Model
    from prova.search.recogniser import CtcRecogniser

    recipe, said = ROOT / "egs" / "malagasy", {}
    recogniser, arpa = Model.open(recipe / "exp" / "seed").recogniser, recipe / "exp" / "lm" / "word" / "lm.arpa"
    assert isinstance(recogniser, CtcRecogniser)
    for name, step in (("dev", 4), ("test", 1)):
        chosen = Dataset.load(recipe / "data" / name).utterances[::step]
        frames = {u.id: recogniser.listen([u.clip])[0].scores for u in chosen}
        np.savez(work / name, allow_pickle=False, symbols=recogniser.model.units.symbols, **frames)
        said[name] = {u.id: u.text or "" for u in chosen}
    entries = {}
    for title, name in {
        "prova's search": "prova_search",
        "flashlight": "flashlight",
        "pyctcdecode": "pyctcdecode",
    }.items():
        tried = {
            weights: float(
                _wer(said["dev"], "mg")(timed([*PEER, name, work / "dev.npz", arpa, 64, *weights]).output).split()[1]
            )
            for weights in product((0.7, 1.2), (0, 3))
        }
        entries[title] = Entry(
            [*PEER, name, work / "test.npz", arpa, 64, *min(tried, key=tried.__getitem__)], _wer(said["test"], "mg")
        )
    both = [*PEER, "prova_tuned", work / "test.npz", recipe / "exp" / "seed", 64]
    entries["prova's, with the character LM too"] = Entry(both, _wer(said["test"], "mg"))
    yield "Malagasy's test set, beam 64", entries


def main(rows: Sequence[str]) -> None:
    print("| input | program | seconds, median [least, most] | times prova's | peak MB | result |\n" + "|---" * 6 + "|")
    for row in rows:
        with tempfile.TemporaryDirectory() as folder:
            for title, entries in globals()[row](work := Path(folder)):
                runs, results = {name: list[Run]() for name in entries}, {}
                for _, (name, entry) in product(range(REPEATS), entries.items()):
                    shutil.rmtree(work / "out", ignore_errors=True)
                    (work / "out").mkdir()
                    runs[name].append(timed(entry.command, {"PROVA_CACHE": str(work / "out" / "cache")}))
                    results[name] = entry.accuracy(runs[name][-1].output)
                medians = {name: statistics.median(run.seconds for run in some) for name, some in runs.items()}
                for name, some in runs.items():
                    spread = (
                        f"{medians[name]:.2f} [{min(r.seconds for r in some):.2f}, {max(r.seconds for r in some):.2f}]"
                    )
                    ratio, memory = medians[name] / next(iter(medians.values())), max(run.megabytes for run in some)
                    print(f"| {title} | {name} | {spread} | {ratio:.2f} | {memory:.0f} | {results[name]} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
