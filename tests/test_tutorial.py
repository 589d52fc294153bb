"""The commands of docs/tutorial.md, run as they are written there, on the demo's speech with a small encoder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import yaml
from support import ROOT, WHISPER, write, write_audio

from prova.corpus.data import Dataset


def gather_recordings(folder, demo):
    """A spreadsheet of transcribed clips, and a long recording that has no transcript."""
    rows = []
    for number, utterance in enumerate(Dataset.load(demo / "train").utterances[:32]):
        write_audio(folder / f"{number}.wav", utterance.clip.load())
        rows.append(f"{number}.wav,{utterance.text},s{number % 8}")
    write(folder / "list.csv", "file,text,speaker", *rows)
    pool = [np.pad(clip.load(), 16_000) for clip in Dataset.load(demo / "pool").clips[:10]]
    write_audio(folder / "long" / "one.mp3", np.concatenate(pool))


def shrink(file):
    config = yaml.safe_load(file.read_text(encoding="utf-8"))
    config["model"] = {"backbone": WHISPER, "layers": [2], "head": {"blocks": 1, "width": 96}}
    config["train"] |= {"epochs": 8, "batch_seconds": 4, "head_lr": 0.005, "channel_mask": 0.1, "time_mask": 0}
    config["search"] = {"beam": 4, "nbest": 4}
    config["em"] = {"rounds": 1, "epochs": 1, "gold_epochs": 1}
    write(file, yaml.safe_dump(config))


def correct_the_first_row(file, text):
    book = openpyxl.load_workbook(file)
    header, first = book.active[1], book.active[2]
    first[[cell.value for cell in header].index("transcript")].value = text
    book.save(file)


@pytest.mark.slow
def test_the_tutorial_leads_from_recordings_to_subtitles(demo, tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    install, new, train, export, train_again, transcribe = re.findall(r"(?ms)^```bash\n(.*?)^```", page)
    assert "pip install" in install  # test_recipes.py installs prova
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(commands):
        done = subprocess.run(
            ["bash", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def trained_on():
        return set((recipe / "exp" / "seed" / "heard.txt").read_text().split())

    recipe = tmp_path / "kichwa"
    gather_recordings(tmp_path / "my recordings", demo)
    run(new)
    shrink(recipe / "conf" / "quick.yaml")
    assert [line[:4] for line in run(train).splitlines()[-2:]] == ["%WER"] * 2
    assert not (recipe / "data" / "dev").exists() and (recipe / "exp" / "report.html").is_file()
    assert "Killkan" in (recipe / "exp" / "final" / "MODEL_CARD.md").read_text(encoding="utf-8")
    first, test = trained_on(), (recipe / "data" / "test" / "text").read_bytes()
    weights = (recipe / "exp" / "final" / "weights.safetensors").read_bytes()

    run(export)
    correct_the_first_row(tmp_path / "week1" / "review.xlsx", "misy rano")
    run(train_again)
    (reviewed,) = Dataset.load(recipe / "data" / "reviewed").utterances
    assert reviewed.text == "misy rano" and trained_on() == first | {reviewed.clip.fingerprint()}
    assert (recipe / "exp" / "final" / "weights.safetensors").read_bytes() != weights
    assert (recipe / "data" / "test" / "text").read_bytes() == test

    run(transcribe)
    assert len((tmp_path / "transcribed" / "text").read_text(encoding="utf-8").split()) > 10
    assert {file.suffix for file in (tmp_path / "transcribed" / "subtitles").iterdir()} >= {".srt", ".vtt", ".eaf"}
