import os
import re
import site
import subprocess
import sys
import zipfile

import pytest
from support import ROOT, write

from prova.recipe.config import load_config
from prova.recipe.tables import put_section


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False, **options)


@pytest.fixture
def parse(tmp_path):
    lines = ["#!/bin/bash", "# My help.", "set -euo pipefail", "stop_stage=9 fast=true name="]
    script = write(
        tmp_path / "s.sh", *lines, f". '{ROOT}/recipes/utils/parse_options.sh'", 'echo "$stop_stage $fast $name"'
    )
    return lambda *arguments: run("bash", script, *arguments)


def test_options_follow_kaldis_habits(parse, tmp_path):
    assert parse("--stop-stage", 3, "--name", "a $(b)").stdout == "3 true a $(b)\n"
    assert parse("--stop_stage", 4, "--config", write(tmp_path / "c", "stop_stage=1 fast=false")).stdout == "4 false \n"
    assert parse("--fast", "false", "--fast", "--name", "a").stdout == "9 true a\n"
    assert (parse("--help").stdout, parse("-h").returncode) == ("My help.\n", 0)


@pytest.mark.parametrize(
    "arguments", [["--nope", 1], ["--name=x"], ["--fast", "yes"], ["--stop-stage", "x"], ["--name"], ["stray"]]
)
def test_a_wrong_option_is_one_line(parse, arguments):
    result = parse(*arguments)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)


def test_every_shipped_config_is_valid_and_the_gpu_one_has_the_methods_teachers():
    configs = {(path.parts[-3], path.stem): load_config(path) for path in ROOT.glob("egs/*/conf/?pu.yaml")}
    gpu = configs["malagasy", "gpu"]
    assert gpu.teachers["whisper"].model["backbone"] == "openai/whisper-large-v3"
    assert (gpu.teachers["mms"].checkpoint, gpu.model.backbone) == ("facebook/mms-1b-all", "facebook/w2v-bert-2.0")
    assert configs.pop(("suite", "cpu")) == load_config(None)  # the suite measures the defaults
    assert all(len(config.teachers) == 2 or config.tone or config.switching for config in configs.values())
    assert len(configs["swivuriso", "gpu"].tone.systems) == 12
    malagasy = configs["malagasy", "cpu"].model_copy(update=dict.fromkeys(("ablate", "prior", "latents")))
    assert configs["kinyarwanda_selftrain", "cpu"] == malagasy


def test_a_second_model_needs_the_embedded_language_before_a_recipe_starts(prova, tmp_path):
    config = write(tmp_path / "c.yaml", "switching: {second: openai/whisper-tiny}")
    assert "near_miss.embedded" in prova.refuses("recipe", "check", config)


def test_each_ablation_changes_what_it_names():
    path = ROOT / "egs" / "malagasy" / "conf" / "cpu.yaml"
    runs = {run.name: run for run in load_config(path).ablation_runs()}
    settings = {name: load_config(path, run.changes) for name, run in runs.items()}
    on = {name: "".join(c[1] for c in ("c1", "c2", "c3", "c4") if getattr(s.em, c)) for name, s in settings.items()}
    assert [on[name] for name in ("final", "no-c1", "no-c4", "no-constraints")] == ["1234", "234", "123", ""]
    assert [len(runs[name].teachers) for name in ("teachers-1", "teachers-2", "final")] == [1, 2, 3]
    assert (settings["plain-2"].train.seed, settings["plain-2"].em.labels, runs["plain-2"].teachers) == (
        2,
        "own",
        ("seed-2",),
    )


def test_a_section_is_renewed_in_its_place_and_the_rest_is_kept(tmp_path):
    page = write(tmp_path / "RESULTS.md", "# Results", "", "## A", "", "old", "", "## B", "", "kept")
    put_section(page, ["## A", "", "new", ""])
    put_section(page, ["## C", "", "last", ""])
    assert page.read_text() == "# Results\n\n## A\n\nnew\n\n## B\n\nkept\n\n## C\n\nlast\n"


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    assert run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT).returncode == 0
    (wheel,) = tmp_path.glob("*.whl")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if re.search(r"/(exp|data|ref)/", name)]
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    installed = run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-deps", wheel)
    assert installed.returncode == 0, installed.stderr
    # It borrows this environment's libraries, but not its editable prova.
    write(next(tmp_path.glob("venv/lib/*/site-packages")) / "libraries.pth", *site.getsitepackages())
    assert str(tmp_path) in run(programs / "python", "-c", "import prova; print(prova.__file__)", cwd=tmp_path).stdout

    assert run(programs / "prova", "recipe", "copy", "demo", "my demo", cwd=tmp_path).returncode == 0
    with (tmp_path / "my demo" / "conf" / "cpu.yaml").open("a") as config:
        config.write("curve: false\n")  # the tutorial's test measures one
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": os.defpath}}
    result = run("my demo/run.sh", **options)
    assert result.returncode == 0, result.stderr
    before, after = (float(line.split()[1]) for line in result.stdout.splitlines() if line.startswith("%WER"))
    assert after < before and "| final |" in (tmp_path / "my demo" / "RESULTS.md").read_text(encoding="utf-8")
    assert re.findall(r"stage (\d+)", result.stderr)[-1] == "8"

    latents = run("my demo/run.sh", "--stage", 11, **options)
    assert latents.returncode == 0, latents.stderr
    assert "\n## Latents\n" in (tmp_path / "my demo" / "RESULTS.md").read_text(encoding="utf-8")

    again = run("my demo/run.sh", "--stage", 5, "--stop-stage", 6, **options)
    assert re.findall(r"stage (\d+)", again.stderr) == ["5", "6"]
    assert "exp/final is up to date" in (tmp_path / "my demo" / "exp" / "log" / "em.log").read_text()
