"""The commands of docs/tutorial.md, run as they are written there, on the demo's speech with a small encoder."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pympi
import pytest
import yaml
from support import ROOT, WHISPER, write, write_audio

from prova.corpus.data import Dataset


def gather_files(transcribed, untranscribed, text):
    """A spreadsheet of clips, a long recording with its text apart, an ELAN file to fill, text and a word list."""
    folder, rows = Path("my recordings"), []
    for number, utterance in enumerate(transcribed):
        write_audio(folder / f"{number}.wav", utterance.clip.load())
        rows.append(f"{number}.wav,{utterance.text},s{number % 8}")
    write(folder / "list.csv", "file,text,speaker", *rows)
    turn, *story = untranscribed
    write_audio(folder / "long" / "one.mp3", np.concatenate([np.pad(u.clip.load(), 16_000) for u in story]))
    write(Path("one.txt"), *(f"{utterance.text.capitalize()}." for utterance in story))
    write_audio(folder / "session1.wav", turn.clip.load())
    eaf = pympi.Eaf()
    eaf.add_annotation("default", 0, int(1000 * turn.clip.duration), "")
    eaf.to_file(str(folder / "session1.eaf"))
    write(Path("my text", "stories.txt"), *text[::2])
    write(Path("words.txt"), *sorted({word for line in text[1::2] for word in line.split()}))


def shrink(file):
    config = yaml.safe_load(file.read_text(encoding="utf-8"))
    config["model"] = {"backbone": WHISPER, "layers": [2], "head": {"blocks": 1, "width": 96}}
    config["train"] |= {"epochs": 8, "batch_seconds": 4, "head_lr": 0.005, "channel_mask": 0.1, "time_mask": 0}
    config["search"] = {"beam": 4, "nbest": 4}
    config |= {"em": {"rounds": 1, "epochs": 1, "gold_epochs": 1}, "update": {"epochs": 1}}
    write(file, yaml.safe_dump(config))


def correct_the_first_row(file, text):
    book = openpyxl.load_workbook(file)
    header, first = book.active[1], book.active[2]
    first[[cell.value for cell in header].index("transcript")].value = text
    book.save(file)


def follow_the_tutorial(run, adjust):
    """Run each block of commands, in the folder of the files, with `adjust` changing the preset first."""
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    install, *blocks = re.findall(r"(?ms)^```bash\n(.*?)^```", page)
    assert "pip install" in install  # test_recipes.py installs prova
    exp, waiting = Path("kichwa/exp"), iter(blocks)

    def step(command):
        block = next(waiting)
        assert command in block
        return [run(shlex.split(line)) for line in block.splitlines()][-1]

    def read(file):
        return Path(file).read_text(encoding="utf-8")

    step("prova new")
    adjust(Path("kichwa/conf/small.yaml"))
    plan = step("--dry-run")
    assert re.findall(r"(?m)^(\w+): ", plan) == ["Speech", "Plan", "Device", "Downloads", "Disk", "Time"]
    assert not exp.exists() and not Path("kichwa/data").exists()

    *opening, before, after, model, report = step("run.sh").splitlines()
    assert before[:4] == after[:4] == "%WER" and opening[-1].startswith("What would help most")
    assert model.endswith(str(exp / "final")) and 'id="curve"' in read(report.split(None, 2)[2])
    assert not Path("kichwa/data/dev").exists() and "Killkan" in read(exp / "final" / "MODEL_CARD.md")
    weights, test = (exp / "final" / "weights.safetensors").read_bytes(), read("kichwa/data/test/text")

    step("one.mp3")
    assert len(read("transcribed/text").split()) > 10
    assert {file.suffix for file in Path("transcribed/subtitles").iterdir()} >= {".srt", ".vtt", ".eaf"}
    step("session1.eaf")
    assert pympi.Eaf("filled/subtitles/session1.eaf").get_annotation_data_for_tier("default")[0][2]

    step("review export")
    correct_the_first_row("week1/review.xlsx", "mama")
    seed = read(exp / "seed" / "model.json")
    last, new = step("review import").splitlines()[-4:-2]
    assert last.startswith(after.partition(" exp/")[0] + " exp/previous") and "exp/final" in new
    (reviewed,) = Dataset.load(Path("kichwa/data/reviewed")).utterances
    assert reviewed.text == "mama" and reviewed.clip.fingerprint() in read(exp / "final" / "heard.txt")
    kept, final = ((exp / name / "weights.safetensors").read_bytes() for name in ("previous", "final"))
    assert kept == weights != final
    assert (read(exp / "seed" / "model.json"), read("kichwa/data/test/text")) == (seed, test)

    step("add-text")
    assert "words.txt" in read(exp / "with-text" / "MODEL_CARD.md")
    step("prova align")
    assert len(read("aligned/ctm").splitlines()) > len(read("one.txt").split()) / 2
    step("prova search")
    assert read("found/hits.tsv").startswith("query\t") and Path("found/hits.html").is_file()
    step("prova bundle")
    step("my-bundle")
    assert len(read("out/text").split()) > 10 and next(waiting, None) is None


@pytest.mark.slow
def test_the_tutorial_leads_from_recordings_to_a_model_and_its_uses(prova, demo, tmp_path, monkeypatch):
    def run(words):
        """prova's own commands run in this process, which spares each the loading of torch."""
        if words[0] == "prova":
            return prova(*words[1:]).out
        done = subprocess.run(words, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    monkeypatch.chdir(tmp_path)
    train = Dataset.load(demo / "train")
    gather_files(train.utterances[:32], train.utterances[32:42], Dataset.load(demo / "dev").texts)
    follow_the_tutorial(run, shrink)
