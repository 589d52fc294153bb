"""Time prova beside its peers, each as a whole process, taking turns on the same cores.

`benchmark.sh start score lm ctc clip whisper finetuned search em` prints a table for those rows. The decoders' rows
read $PROVA_DATA/english, and `search` needs egs/malagasy to have run, or else PROVA_MODEL to name a Malagasy model
and PROVA_SETS the folder of its dev and test. PROVA_REPEATS sets the runs, by default 3, and PROVA_CLOCK=processor
counts processor time.
PROVA_UTTERANCES shortens the long input of `ctc`.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import peers as programs
from races import HEADER, Entry, Race, table_rows
from timing import PROVA, timed

import prova
from prova.corpus.audio import write_wav
from prova.corpus.data import Dataset
from prova.io.atomic import write_lines
from prova.io.files import read_table
from prova.prep.prepare import prepare
from prova.settings import read_record

ROOT = Path(__file__).absolute().parents[2]
PEER = (sys.executable, ROOT / "tools" / "benchmarks" / "peers.py")
WHISPER, WAV2VEC2 = "openai/whisper-base", "facebook/wav2vec2-base-960h"
BEAMS = (4, 16, 64)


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
            write_lines(path.with_suffix(".txt"), texts)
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
        jiwer = [sys.executable, "-m", "jiwer.cli", "-r", f"{ref}.txt", "-h", f"{hyp}.txt"]
        entries["jiwer's command"] = Entry(jiwer, lambda printed: f"WER {100 * float(printed):.2f}")
        entries["kaldialign"] = Entry([*PEER, "kaldialign", ref, hyp], errors(r"\d+"))
        entries["prova.score"] = Entry([*PEER, "prova_score", ref, hyp], errors(r"\d+"))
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


def _english_corpus() -> Path:
    return Path(os.environ["PROVA_DATA"]) / "english"


def _english(
    work: Path, ours: Mapping[str, Sequence[object]], peers: Mapping[str, Sequence[object]], counts: Sequence[int]
) -> Iterator[Race]:
    """`ours` are each a model and its options."""
    prepare("table", _english_corpus(), work / "data", "en")
    for count in counts:
        chosen, folder = Dataset.load(work / "data" / "test").utterances[:count], work / f"audio-{count}"
        folder.mkdir()
        for utterance in chosen:
            shutil.copy(utterance.clip.path, folder / f"{utterance.id}{utterance.clip.path.suffix}")
        said = {utterance.id: utterance.text or "" for utterance in chosen}
        rest = [folder, work / "out", "--language", "en", "--no-subtitles"]
        wer = _wer(said, "en", work / "out" / "text")
        entries = {name: Entry([*PROVA, "decode", *model, *rest], wer) for name, model in ours.items()}
        entries |= {name: Entry([*PEER, *command, folder], _wer(said, "en")) for name, command in peers.items()}
        yield f"{sum(u.clip.duration for u in chosen):.0f} s of speech", entries


def _bundled(model: str, work: Path) -> Path:
    prepare("table", _english_corpus(), work / "data", "en")
    timed([*PROVA, "bundle", model, work / "bundle", "--language", "en", "--check", work / "data" / "dev"])
    return work / "bundle"


def ctc(work: Path) -> Iterator[Race]:
    ours = {"prova decode, a bundle": [str(_bundled(WAV2VEC2, work))], "prova decode": [WAV2VEC2]}
    peers = {"prova.load": ["prova_load", WAV2VEC2], "transformers pipeline": ["pipeline", WAV2VEC2]}
    return _english(work, ours, peers, (2, int(os.environ.get("PROVA_UTTERANCES", 1000))))


def clip(work: Path) -> Iterator[Race]:
    """One file of about 15 s, joined from the first utterances of test."""
    bundle = _bundled(WAV2VEC2, work)
    chosen = Dataset.load(work / "data" / "test").utterances[:2]
    seconds = write_wav(work / "audio" / "clip.wav", [utterance.clip for utterance in chosen])[-1][1]
    said = {"clip": " ".join(utterance.text or "" for utterance in chosen)}
    ours = Entry([*PROVA, "decode", bundle, work / "audio", work / "out"], _wer(said, "en", work / "out" / "text"))
    peers = {"prova.load, a bundle": ["prova_load", bundle], **_faster_whisper(WHISPER, work)}
    entries = {name: Entry([*PEER, *command, work / "audio"], _wer(said, "en")) for name, command in peers.items()}
    yield f"one clip of {seconds:.0f} s", {"prova decode, a bundle": ours, **entries}


def _faster_whisper(model: str, work: Path) -> dict[str, Sequence[object]]:
    converter = [sys.executable, "-m", "ctranslate2.converters.transformers", "--copy_files", "tokenizer.json"]
    timed([*converter, "--model", model, "--output_dir", work / "converted"])
    return {"faster-whisper, int8": ["faster_whisper", work / "converted"]}


def whisper(work: Path) -> Iterator[Race]:
    peers = {
        "prova.load": ["prova_load", WHISPER],
        **_faster_whisper(WHISPER, work),
        "transformers generate": ["generate", WHISPER],
    }
    return _english(work, {"prova decode": [WHISPER, "--beam", 5, "--nbest", 5]}, peers, (2, 32))


def finetuned(work: Path) -> Iterator[Race]:
    """Two fine-tunes on dev. Padding makes the encoder dear, so the padded one trains only its decoder."""
    from transformers import AutoProcessor, WhisperForConditionalGeneration

    from prova.recognition.model import Model

    prepare("table", _english_corpus(), work / "data", "en")
    timed([*PROVA, "split", work / "data" / "dev", work / "split", "--dev", 0.04, "--test", 0])
    train = [*PROVA, "train", work / "split" / "train", "--dev", work / "split" / "dev"]
    for name, model, epochs in (("short", "padded: false, cut: 0", 6), ("padded", "padded: true", 1)):
        settings = (
            f"model={{backbone: {WHISPER}, objective: attention, {model}}}",
            f"train={{epochs: {epochs}, speeds: [1.0], time_mask: 0, channel_mask: 0, label_smoothing: 0}}",
            "search={nbest: 5}",
        )
        timed([*train, work / name, *(f"--set={one}" for one in settings)], {"PROVA_CACHE": str(work / "cache")})
    decoder, exported = Model.open(work / "padded").network().merged().decoder, work / "exported"
    assert decoder
    whole = WhisperForConditionalGeneration.from_pretrained(WHISPER)
    whole.model.decoder.layers.load_state_dict(decoder.layers.state_dict())
    for part in (whole, AutoProcessor.from_pretrained(WHISPER)):
        part.save_pretrained(exported)
    ours = {"prova decode, unpadded": [work / "short"], "prova decode, padded": [work / "padded"]}
    return _english(work, ours, _faster_whisper(str(exported), work), (2, 32))


def em(work: Path) -> Iterator[Race]:
    """The demo's speech, with one teacher and no LM. A head and one layer's LoRA train, on six layers of wav2vec2."""
    prepare("table", ROOT / "egs" / "demo" / "corpus", data := work / "data", "mg")
    (config := work / "conf.yaml").write_text(
        f"model: {{backbone: {WAV2VEC2}, layers: [6], cut: 5, head: {{blocks: 1}}}}\n"
        "train: {epochs: 20, speeds: [1.0], time_mask: 0.25, channel_mask: 0.25}\n"
        "search: {beam: 16, nbest: 8}\n"
        "em: {min_rounds: 4}\n",
        encoding="utf-8",
    )
    seed, dev, settings = work / "seed", Dataset.load(data / "dev"), ["--dev", data / "dev", "--config", config]
    for command in (
        ["train", data / "train", seed, *settings],
        *(["teach", seed, data / name, work / name] for name in ("dev", "pool")),
        ["calibrate", data / "dev", work / "dev", work / "calibration"],
        ["route", work / "calibration", data / "pool", work / "pool", work / "routed"],
    ):
        timed([*PROVA, *command], {"PROVA_CACHE": str(work / "cache")})

    def last_round(_: str) -> str:
        return f"WER {read_record(work / 'out' / 'em.json', 'prova em')['rounds'][4]['dev_wer']:.2f}"

    ours = [*PROVA, "em", seed, work / "routed", work / "out", "--train", data / "train", *settings]
    theirs = [sys.executable, ROOT / "tools" / "benchmarks" / "peer_trainer.py", seed, data, work / "out"]
    said = {utterance.id: utterance.text or "" for utterance in dev}
    yield (
        "four rounds on 11 minutes",
        {"prova em": Entry(ours, last_round), "Trainer and peft": Entry(theirs, _wer(said, "mg"))},
    )


def search(work: Path) -> Iterator[Race]:
    """A Malagasy model's posteriors and its word LM alone, against each peer at that peer's WER.

    On part of dev, each search gets its best weights, and then the narrowest beam that comes near the peer's best WER.
    """
    from prova.recognition.model import Model
    from prova.recognition.recognisers import CtcRecogniser

    recipe, said = ROOT / "egs" / "malagasy", {}
    model = Model.open(os.environ.get("PROVA_MODEL") or recipe / "exp" / "seed")
    recogniser, arpa = model.recogniser, str(next(lm.file for lm in model.lms if lm.unit == "word"))
    assert isinstance(recogniser, CtcRecogniser)
    for name, step in (("dev", 4), ("test", 1)):
        chosen = Dataset.load(Path(os.environ.get("PROVA_SETS") or recipe / "data") / name).utterances[::step]
        frames = {u.id: recogniser.encode([u.clip])[0].scores for u in chosen}
        if ngram := recogniser.denominator:  # the peers expect a plain CTC model's, which know how words are spelled
            frames = {key: np.log(ngram.posteriors(one)[1] + 1e-30, dtype=np.float32) for key, one in frames.items()}
        np.savez(work / name, allow_pickle=False, symbols=recogniser.model.units.symbols, **frames)
        said[name] = {u.id: u.text or "" for u in chosen}

    @cache
    def dev_wer(name: str, *settings: float) -> float:
        heard = dict(getattr(programs, name)(str(work / "dev.npz"), arpa, *map(str, settings)))
        return float(prova.score(said["dev"], heard, "mg").wer.rate or 0)

    def best_weights(name: str) -> tuple[float, float]:
        return min(product((0.7, 1.2, 1.7), (0, 3)), key=lambda weights: dev_wer(name, BEAMS[-2], *weights))

    def entry(name: str, goal: float) -> tuple[int, Entry]:
        beam = next((one for one in BEAMS if dev_wer(name, one, *best_weights(name)) <= goal), BEAMS[-1])
        return beam, Entry([*PEER, name, work / "test.npz", arpa, beam, *best_weights(name)], _wer(said["test"], "mg"))

    for peer in ("pyctcdecode", "flashlight"):
        goal = dev_wer(peer, BEAMS[-1], *best_weights(peer)) + 0.5
        (our_beam, ours), (their_beam, theirs) = entry("prova_search", goal), entry(peer, goal)
        yield "Malagasy's test set", {f"prova's search, beam {our_beam}": ours, f"{peer}, beam {their_beam}": theirs}


def main(rows: Sequence[str]) -> None:
    print(HEADER)
    for row in rows:
        with tempfile.TemporaryDirectory() as folder:
            for race in globals()[row](work := Path(folder)):
                print(*table_rows(race, work / "out"), sep="\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
