"""CS-FLEURS and ViMedCSS, on fixtures in the layouts that their cards describe."""

import json
import subprocess

import pytest
import yaml
from support import ROOT, WHISPER, chirp, write, write_audio, write_parquet

from prova.corpus.data import Dataset
from prova.io.files import read_table
from prova.recipe.config import load_config
from prova.recognition.model import Model


def test_cs_fleurs_gives_one_pair_with_its_tags_and_no_test_sentence_in_training(prova, tmp_path):
    sentences = {
        "xtts/train": [("cmn-eng", f"我有**big meeting**{letter}") for letter in "一二三"]
        + [("cmn-eng", "他的**phone**坏了。"), ("deu-eng", "Ein **meeting**")],
        "read/test": [("cmn-eng", "他的phone坏了"), ("deu-eng", "Das phone")],
    }
    for folder, rows in sentences.items():
        for number in range(len(rows)):
            write_audio(tmp_path / "in" / folder / "audio" / f"{number}.wav", chirp(1 + number / 10))
        records = (
            {"id": f"s{n}", "file_name": f"audio/{n}.wav", "language": pair, "text": text}
            for n, (pair, text) in enumerate(rows)
        )
        write(tmp_path / "in" / folder / "metadata.jsonl", *map(json.dumps, records))
    assert "left out 1 training" in prova("prep", "csfleurs", tmp_path / "in", tmp_path, "--language", "cmn").err
    tagged = {split: list(read_table(tmp_path / split / "text.tagged").values()) for split in ("train", "dev", "test")}
    assert (
        tagged["test"] == ["他的 <tag phone> 坏了"]
        and tagged["dev"] == ["我有 <tag big> <tag meeting> 一"]
        and len(tagged["train"]) == 2
    )
    assert Dataset.load(tmp_path / "dev").utterances[0].provenance["licence"] == "CC-BY-NC-4.0"
    assert "one of: cmn, deu" in prova.refuses("prep", "csfleurs", tmp_path / "in", tmp_path / "x", "--language", "fr")


def test_the_papers_settings_are_those_of_the_gpu_configs():
    for name, weight in (("csfleurs", 1.7), ("vimedcss", 2.0)):
        c = load_config(ROOT / "egs" / name / "conf" / "gpu.yaml", teacher="gated")
        loss, mining = c.train.loss, c.near_miss
        assert (loss.interest_weight, loss.contrast, loss.sharpness, loss.negatives, loss.radius) == (
            weight,
            0.1,
            1,
            5,
            1,
        )
        assert (mining.nbest, mining.text_distance, mining.phone_distance, mining.margin) == (10, 0.4, 0.6, 4)
        assert mining.sources == ("nbest", "llm") and mining.textual and mining.phonetic and mining.acoustic


@pytest.mark.slow
def test_the_vimedcss_recipe_runs_to_its_results(prova, varieties, tmp_path):
    said = iter(Dataset.load(varieties / "train"))
    for split in ("train", "validation", "test", "hard"):
        rows = [
            {
                "segment_id": f"{split}-{n}",
                "audio": write_audio(tmp_path / f"{split}{n}.wav", next(said).clip.load()[:16_000]),
                "segment_text": "Tiêm Insulin cho insulinoma.",
                "cs_terms_list": "insulin; MRI scan",
                "original_video_link": f"video{n}",
                "start_time": "10:00",
            }
            for n in range(2)
        ]
        write_parquet(tmp_path / "in" / "data" / f"{split}-00000-of-00001.parquet", rows)
    prova("recipe", "copy", "vimedcss", home := tmp_path / "recipe")
    config = yaml.safe_load((home / "conf" / "gpu.yaml").read_text())
    config["model"] |= {"backbone": WHISPER, "padded": False, "cut": 4}
    config["train"] |= {"epochs": 4, "lora_lr": 0.003}
    config |= {"search": {"attention_beam": 2}, "near_miss": {"embedded": "en", "nbest": 2, "margin": 50}}
    config["switching"] |= {"train": {"steps": 2}, "systems": ["nbest"]}
    command = [
        home / "run.sh",
        "--corpus",
        tmp_path / "in",
        "--conf",
        write(tmp_path / "c.yaml", yaml.safe_dump(config)),
        "--nj",
        "1",
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    assert read_table(home / "data" / "hard" / "text.tagged")["hard-0"] == "tiêm <tag insulin> cho insulinoma"
    assert Dataset.load(home / "data" / "dev").speakers == {"video0", "video1"}
    assert (
        "\n| nbest | WCE and InfoNCE" in (home / "RESULTS.md").read_text(encoding="utf-8")
        and "`exp/final` is" in done.stdout
    )
    models = {name: Model.open(home / "exp" / name) for name in ("start", "ce", "nbest", "final")}
    assert models["nbest"].config.origin["steps"] == models["ce"].config.origin["steps"] == 2
    kept = done.stdout.partition("`exp/final` is ")[2].partition(":")[0]  # two steps are no evidence for a method
    assert kept in ("start", "ce") and models["final"].fingerprint == models[kept].fingerprint
