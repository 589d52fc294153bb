"""Slurm, several processes, shards, damaged audio and faults."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from support import ROOT, chirp, write, write_audio

from prova.corpus.data import Dataset
from prova.io.files import read_table
from prova.jobs.launch import Launch
from prova.jobs.slurm import sbatch_options
from prova.search.lattices import Lattices

SCENE = r"""
set -eu
cd "$1"
prova() { "$PYTHON" -m prova "$@"; }
await() { for _ in {1..300}; do if eval "$1"; then return; fi; sleep 0.2; done; echo "never true: $1"; exit 9; }
once='if [ -e tried$0 ]; then echo second try; else touch tried$0; echo first try; sleep 60; fi'

prova launch --slurm --mem 1G --time 0:10:00 JOB=1:3 log/a.JOB.log \
  bash -c 'echo "$0 JOB"; test JOB != 2' '$(id)' 2>failure || true

prova launch --slurm --num-threads 2 log/preempted.log bash -c "$once" 1 2>resubmitted &
await '[ -e tried1 ]'
sbatch --quiet --partition urgent --cpus-per-task 2 --wrap true
wait $!

"$PYTHON" -m prova launch --slurm JOB=1:4 log/stopped.JOB.log bash -c 'touch running; sleep 60' &
await '[ -e running ]'
kill -TERM $!
await '[ -z "$(squeue --noheader)" ]'
"""


@pytest.mark.slow
def test_jobs_on_slurm_fail_by_name_survive_preemption_and_are_cancelled_with_the_launcher(tmp_path):
    if not shutil.which("sbatch") or not shutil.which("slurmctld", path="/usr/sbin"):
        pytest.skip("Slurm is not installed")
    command = [ROOT / "tools" / "cluster" / "slurm.sh", tmp_path / "slurm", "bash", "-c", SCENE, "scene", tmp_path]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | {"PYTHON": sys.executable}, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "failure").read_text().strip().endswith("1 / 3 failed, log is in log/a.2.log: $(id) 2")
    assert "# Ended (code 0)" in (tmp_path / "log" / "a.3.log").read_text()
    lines = (tmp_path / "log" / "preempted.log").read_text().splitlines()
    assert (
        lines.index("first try") < lines.index("second try") and "PREEMPTED" in (tmp_path / "resubmitted").read_text()
    )
    assert not (tmp_path / "log" / "stopped.4.log").exists()


def test_options_map_to_slurms_as_in_kaldi():
    launch = Launch.parse(
        [
            "--slurm",
            "--gpu",
            "1",
            "--mem",
            "4G",
            "--num-threads",
            "2",
            "--time",
            "4:00:00",
            "--sbatch",
            "-p gpu",
            "x.log",
            "true",
        ]
    )
    assert sbatch_options(launch)[2:] == [
        "--cpus-per-task=2",
        "--gres=gpu:1",
        "--mem-per-cpu=4G",
        "--time=4:00:00",
        "-p",
        "gpu",
    ]


@pytest.mark.slow
def test_two_processes_train_the_model_that_one_does(prova, few, tiny, tmp_path, fp32):
    settings = [
        f"--set=model={{backbone: {tiny['w2v-bert']}, layers: [3], cut: 1}}",
        "--set=train={epochs: 3, head_epochs: 2, batch_size: 2, accumulate: 2, speeds: [1.0, 1.1]}",
        "--set=search.greedy=true",
    ]
    command = ["train", few / "train", "--dev", few / "dev", *settings]
    prova("launch", "--processes", 2, tmp_path / "log", sys.executable, "-m", "prova", *command, tmp_path / "two")
    prova(*command, tmp_path / "one")
    one, two = (load_file(tmp_path / name / "weights.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(two, one, atol=2e-4, rtol=0)
    assert (tmp_path / "log").read_text().count("epoch 3/3: loss") == 2 and any(
        "lora_B" in name and w.any() for name, w in one.items()
    )


def test_shards_of_each_stage_give_what_one_job_gives(prova, exp, demo, few, tmp_path, monkeypatch):
    monkeypatch.setattr("prova.corpus.data.SHORTEST_PART", 15.0)
    pool, calibration = demo / "test", exp / "calibrate"
    for name in ("seed", "other"):
        prova("teach", exp / name, pool, tmp_path / name)
    em = [
        "--train",
        few / "train",
        "--dev",
        demo / "dev",
        "--config",
        exp / "conf.yaml",
        "--set=em={epochs: 1, gold_epochs: 0, rescore: false}",
    ]
    stages = {
        "tone": (["tone-score", few / "dev", "--model", exp / "seed"], "scores.tsv"),
        "route": (["route", calibration, pool, tmp_path / "seed", tmp_path / "other"], "route_to_human/cuts.jsonl.gz"),
        "em": (["em", exp / "seed", tmp_path / "route-whole", *em], "rounds/2/labels.jsonl.gz"),
    }
    for name, (command, result) in stages.items():
        prova(*command, tmp_path / f"{name}-whole")
        for _ in range(2 if name == "em" else 1):
            for job in (2, 1):
                prova(*command, tmp_path / name, "--shard", f"{job}/2")
            assert not (tmp_path / name / result).exists()
            assert ": 0 parts written" in prova(*command, tmp_path / name, *["--one-round"] * (name == "em")).err
        assert (tmp_path / name / result).read_bytes() == (tmp_path / f"{name}-whole" / result).read_bytes()


def test_shards_fill_one_cache(prova, few, tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("PROVA_CACHE", str(tmp_path))
    for job in (1, 2, 3):
        prova(
            "features",
            few / "train",
            "--speeds",
            f"--set=model={{backbone: {tiny['wav2vec2']}, layers: [1]}}",
            "--shard",
            f"{job}/3",
        )
    keys = [key for file in tmp_path.rglob("*.safetensors") for key in load_file(file)]
    assert len(keys) == len(set(keys)) == 8 * 3


def test_a_few_damaged_recordings_are_skipped_in_a_pool_but_never_in_a_test_set(prova, tiny, tmp_path):
    files = [write_audio(tmp_path / "in" / f"{n:03d}.wav", chirp(0.1 + n / 1000)) for n in range(202)]
    write(files[0], "no audio")
    assert "skipped 1 damaged" in prova("prep", "folder", tmp_path / "in", tmp_path / "pool").err
    assert (
        "000.wav" in (tmp_path / "pool" / "skipped.txt").read_text()
        and len(Dataset.load(tmp_path / "pool").utterances) == 201
    )
    write(files[0].with_suffix(".txt"), "a transcript")
    assert "000.wav" in prova.refuses("prep", "folder", tmp_path / "in", tmp_path / "test")
    files[0].with_suffix(".txt").unlink()

    write(files[1], "no audio")
    files[2].unlink()
    prova("teach", tiny["wav2vec2"], tmp_path / "pool", tmp_path / "lattices", "--beam", 1)
    lattices = Lattices(tmp_path / "lattices")
    assert list(lattices.skipped) == ["001", "002"] and [bool(one.hypotheses[0].score) for _, one in lattices][:3] == [
        False,
        False,
        True,
    ]
    assert "001.wav" in prova.refuses("decode", tiny["wav2vec2"], tmp_path / "pool", tmp_path / "decoded")
    write(files[3], "no audio")
    assert "over 1%" in prova.refuses("teach", tiny["wav2vec2"], tmp_path / "pool", tmp_path / "lattices", "--beam", 1)
    assert "more than 1%" in prova.refuses("prep", "folder", tmp_path / "in", tmp_path / "pool")


def test_a_merge_names_the_part_that_is_missing(prova, tiny, few, tmp_path, monkeypatch):
    monkeypatch.setattr("prova.corpus.data.SHORTEST_PART", 5.0)
    prova("teach", tiny["wav2vec2"], few / "dev", tmp_path / "lattices", "--shard", "1/2", "--beam", 1)
    assert "part 00001 is missing" in prova.refuses("calibrate", few / "dev", tmp_path / "lattices", tmp_path / "out")


@pytest.mark.slow
def test_every_stage_comes_through_a_kill_a_full_disk_and_a_truncated_output(tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "tools" / "cluster" / "faults.py", tmp_path, "1"],
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0 and "13 kills" in done.stdout, done.stderr
    assert (
        read_table(tmp_path / "decoded" / "text")
        and len(json.loads((tmp_path / "final" / "em.json").read_text())["rounds"]) == 3
    )
