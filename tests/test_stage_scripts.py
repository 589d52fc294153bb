"""The recipes' shell, run against a stand-in for prova that records its calls."""

import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT, write

from prova.recipe.config import RecipeConfig
from prova.recipe.jobs import assignment, job_arrays, job_variables, stage_variables

FAKE = r"""#!/bin/bash
case "$1 ${2:-}" in
  "recipe list") ;;
  "recipe settings") cd settings && if [[ ${5:-} == --job ]]; then cat "$4.$6"; else cat "${@:4}"; fi ;;
  "recipe jobs") echo 1 ;;
  "recipe best") echo ce ;;
  "recipe plan") echo "Time: ${*:5}" ;;
  "recipe way") echo update ;;
  score*) echo "$*" >>calls && mkdir -p "$5" && echo "%WER 1.00" >"$5/wer" ;;
  recipe\ results) echo "$*" >>calls && printf '%s\n' '|exp/final' '|exp/plain| is' >RESULTS.md ;;
  *) echo "$*" >>calls ;;
esac
"""


class Recipe:
    """A copy of a recipe's run.sh, whose data directories are empty and whose config's answers are kept in files."""

    def __init__(self, home, name, sets, **sections):
        self.home = home
        shutil.copy(ROOT / "egs" / name / "run.sh", home)
        (home / "bin").mkdir()
        write(home / "bin" / "prova", FAKE).chmod(0o755)
        write(home / "path.sh", f"export PATH='{home}/bin':$PATH PROVA_RECIPES='{ROOT}/recipes'")
        write(home / "cmd.sh", *(f"{kind}_cmd='prova launch'" for kind in ("train", "cuda", "decode")))
        for one in sets:
            (home / "data" / one).mkdir(parents=True)
            (home / "data" / one / "cuts.jsonl.gz").touch()
        config = RecipeConfig(lms=["char"], teachers={"stock": {"checkpoint": "mms"}}, **sections)
        answers = {name: {name: value} for name, value in stage_variables(config).items()}
        for array, jobs in job_arrays(config).items():
            answers |= {f"{array}.{n}": job_variables(config, array, n, {}) for n in range(1, len(jobs) + 1)}
        for file, variables in answers.items():
            write(home / "settings" / file, *(assignment(*variable) for variable in variables.items()))

    def run(self, *options):
        """What it printed, with both streams in their order."""
        command = ["bash", self.home / "run.sh", "--stage", "1", *map(str, options)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        assert done.returncode == 0, done.stdout
        return done.stdout.splitlines()

    def calls(self, part=""):
        return [line for line in (self.home / "calls").read_text().splitlines() if part in line]

    def commands(self):
        """The commands that were launched as jobs, in their order."""
        return list(dict.fromkeys(call.partition(" prova ")[2].split()[0] for call in self.calls("launch ")))


EXPERIMENTS = {
    "ablate": {"only": ["plain-2"]},
    "prior": {"family": "austronesian", "relatives": ["ind"]},
    "latents": {},
}


def test_with_dev_every_stage_chooses_on_it_and_the_result_comes_last(tmp_path):
    recipe = Recipe(tmp_path, "malagasy", ["train", "dev", "test", "pool"], **EXPERIMENTS)
    printed = recipe.run("--stop-stage", 11)
    for command in ("lm", "train", "tune", "em"):
        assert {" --dev data/dev" in call for call in recipe.calls(f"prova {command} ")} == {True}
    assert not recipe.calls("--held-out")
    assert "JOB=1:2 " in recipe.calls("ablation.JOB.log")[0]
    assert any("stage 11" in line for line in printed)
    assert printed[-2:] == ["%WER 1.00 exp/final, on test after self-training", f"The scores: {tmp_path}/RESULTS.md"]


def test_without_dev_the_transcribed_speech_is_cross_validated(tmp_path):
    recipe = Recipe(tmp_path, "malagasy", ["train", "test", "pool", "pool_truth"], **EXPERIMENTS)
    (tmp_path / "data" / "pool_truth" / "text").touch()
    printed = recipe.run("--stop-stage", 11)
    assert not recipe.calls("/dev") and recipe.calls("baseline.sh")
    assert (
        recipe.calls("--dev")
        == recipe.calls("prova tune mms exp/teachers/stock --teacher stock --dev data/train")
        != []
    )
    assert (
        recipe.calls("--held-out")
        == recipe.calls("log prova teach exp/seed data/train ") + recipe.calls("teach exp/teachers/stock data/train ")
        != []
    )
    assert recipe.calls("prova calibrate data/train exp/teach/seed/train exp/teach/stock/train exp/calibrate")
    assert sum("needs a dev set" in line for line in printed) == 3


def test_only_the_sets_that_exist_are_scored(tmp_path):
    recipe = Recipe(tmp_path, "fieldwork", ["train", "dev", "pool"])
    assert recipe.run()[-2] == "%WER 1.00 exp/final, on dev after self-training"
    assert not recipe.calls("data/test")


def test_with_no_pool_only_the_seed_is_trained_and_the_run_ends_with_where_things_are(tmp_path):
    recipe = Recipe(tmp_path, "fieldwork", ["train", "test"])
    for file in ("final/model.json", "report.html"):
        write(tmp_path / "exp" / file)
    *_, result, model, report = recipe.run()
    assert result == "%WER 1.00 exp/final, on test"
    assert model.endswith(f" {tmp_path}/exp/final") and report.endswith(f" {tmp_path}/exp/report.html")
    assert recipe.commands() == ["lm", "train", "recipe", "decode", "curve"]


def test_after_a_review_nothing_is_built_again_and_the_two_models_are_compared(tmp_path):
    recipe = Recipe(tmp_path, "fieldwork", ["train", "test", "pool", "reviewed"])
    write(tmp_path / "exp" / "previous" / "model.json")
    assert [line.split()[2] for line in recipe.run() if "%WER" in line] == ["exp/previous,", "exp/final,"]
    assert recipe.commands() == ["lm", "recipe", "decode"]


def test_a_dry_run_stops_after_the_plan(tmp_path):
    recipe = Recipe(tmp_path, "fieldwork", ["train", "test", "pool"])
    record = write(tmp_path / "exp" / "history" / "last.json")
    assert recipe.run("--dry-run", "--afresh") == ["Time: --afresh"]
    assert record.exists() and not recipe.calls("launch")


def test_the_demo_tries_the_latents_only_when_asked_and_git_ignores_what_it_writes(tmp_path):
    recipe = Recipe(tmp_path, "demo", ["train", "dev", "test", "pool"], **EXPERIMENTS)
    assert "stage 8" in recipe.run()[-4] and not recipe.calls("latents")
    recipe.run("--stage", 11)
    assert recipe.calls("prova train data/train exp/latents_pool/route/train_high_confidence exp/latents ")
    written = [f"egs/demo/{name}" for name in ("RESULTS.md", "rounds.png", "exp/report.html", "data/text/a.txt")]
    ignored = subprocess.run(["git", "check-ignore", *written], cwd=ROOT, capture_output=True, text=True, check=False)
    assert ignored.stdout.split() == written


@pytest.mark.parametrize("name", ["yoruba", "killkan"])
def test_a_job_starts_for_each_system(tmp_path, name):
    tone, switching = {"backbones": {"a": {}}, "strategies": ["control", "pitch"]}, {"systems": ["wce", "nbest"]}
    recipe = Recipe(tmp_path, name, ["train", "dev", "test"], tone=tone, switching=switching)
    recipe.run()
    assert [" JOB=1:3 " in call for call in recipe.calls("--max-jobs-run")] == [True, True]
    assert recipe.calls("select exp/a-plain exp/a-pitch exp/final" if name == "yoruba" else "--job JOB --part test")


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("prova_mg/baseline.sh --job 2", "em exp/seed data/pool_truth exp/oracle --set em.labels=oracle"),
        ("prova_mg/ablation.sh --job 3 --part teach", "--lm exp/lm/char --set train.seed=2"),
        ("prova_mg/ablation.sh --job 1", "exp/teach/seed/sample exp/teach/stock/sample exp/ablation/final/route"),
        ("prova_mg/ablation.sh --job 2", "em exp/ablation/seed-2 exp/ablation/pool exp/ablation/plain-2"),
        ("prova_mg/prior.sh --job 4", "--relative ind=data/relatives/ind/text --family austronesian"),
        ("tone/system.sh --job 2", "train exp/tone --dev data/dev --lm exp/lm/char exp/a-both"),
        ("code_switch/system.sh --job 2", "train exp/remined/mined/2 exp/remined --init exp/remined/rounds/1"),
        ("code_switch/system.sh --job 2 --part test", "decode exp/remined data/test"),
    ],
)
def test_a_job_works_from_its_own_settings(tmp_path, job, expected):
    others = {"tone": {"backbones": {"a": {}}, "strategies": ["both"]}, "switching": {"systems": ["remined"]}}
    recipe = Recipe(tmp_path, "malagasy", ["train", "dev", "test", "pool"], **EXPERIMENTS, **others)
    script, *options = job.split()
    subprocess.run(["bash", ROOT / "recipes" / script, *options], cwd=tmp_path, check=True)
    assert len(recipe.calls(expected)) == 1


def test_settings_reach_the_shell_as_text(prova, tmp_path):
    odd = "my $(touch a) 'model'"
    config = write(tmp_path / "c.yaml", json.dumps({"tone": {"backbones": {"a": {}}, "zero_shot": [odd, "*"]}}))
    script = prova("recipe", "settings", config, "zero_shot").out + 'printf "%s\\n" "${zero_shot[@]}"'
    assert subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True).splitlines() == [odd, "*"]
    assert prova("recipe", "list", "zero-shot", config).out.splitlines() == [odd, "*"]
    assert "no section that gives 'starts'" in prova.refuses("recipe", "settings", config, "starts")
    assert "there is no job 7" in prova.refuses("recipe", "settings", config, "systems", "--job", 7)


def link_texts(home, names, *arguments):
    for name in names:
        (home / "my text" / name).parent.mkdir(parents=True, exist_ok=True)
        write(home / "my text" / name, name)
    command = ["bash", ROOT / "recipes" / "utils" / "link_texts.sh", "my text/", *arguments]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True, check=True)
    return sorted(link.read_text().strip() for link in (home / "data" / "text").iterdir()), done.stderr


def test_text_is_found_in_subfolders_and_any_letter_case_and_the_rest_is_named(tmp_path):
    used = ["B.TXT", "a.txt", "new/a.txt", "new/deep [1]/c d.Txt.GZ", "new__a.txt"]
    linked, notices = link_texts(tmp_path, [*used, "notes.pdf", "~$a.docx", "._a.txt", ".git/x.txt"])
    assert linked == used
    assert len(notices.splitlines()) == 1 and "notes.pdf is left out" in notices


def test_other_languages_text_stays_out(tmp_path):
    linked, notices = link_texts(tmp_path, ["a.txt", "bible/b.txt", "fra/c.txt"], "mlg")
    assert linked == ["a.txt", "bible/b.txt"] and "fra/c.txt is left out" in notices
    assert link_texts(tmp_path, ["mlg/old/d.txt"], "mlg") == (["mlg/old/d.txt"], "")


def test_cs_fleurs_downloads_only_its_pair(tmp_path):
    recipe = Recipe(tmp_path, "csfleurs", [])
    write(tmp_path / "bin" / "hf", "#!/bin/bash", 'echo "hf ${*:7}" >>calls').chmod(0o755)
    for part in ("xtts/train", "read/test"):
        rows = [
            {"file_name": f"audio/{code}/{n}.wav", "language": f"{code}-eng"} for code in ("cmn", "deu") for n in "12"
        ]
        (tmp_path / "downloads" / "cs-fleurs" / part).mkdir(parents=True)
        write(tmp_path / "downloads" / "cs-fleurs" / part / "metadata.jsonl", *map(json.dumps, rows))
    shutil.copytree(ROOT / "egs" / "csfleurs" / "local", tmp_path / "local")
    recipe.run("--stage", 0, "--stop-stage", 0)
    assert recipe.calls("hf ") == [
        "hf --include=xtts/train/metadata.jsonl --include=read/test/metadata.jsonl",
        "hf --include=xtts/train/audio/cmn/*",
        "hf --include=read/test/audio/cmn/*",
    ]


def test_no_stage_starts_if_the_config_is_refused(tmp_path):
    recipe = Recipe(tmp_path, "fieldwork", ["train", "dev", "pool"])
    write(
        tmp_path / "bin" / "prova", FAKE.replace('"recipe best") echo ce', '"recipe check") echo refused >&2; exit 1')
    )
    with pytest.raises(AssertionError, match=r"^refused\n"):
        recipe.run()
    assert not (tmp_path / "calls").exists()


def check_shell(*scripts):
    command = [sys.executable, ROOT / "tools" / "check_shell.py", *scripts]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_check_finds_what_bash_3_2_and_bsd_tools_lack(tmp_path):
    lacking = [
        *(
            "mapfile -t a <x",
            "local -n a=b",
            "declare -A a",
            "echo ${a,,}",
            "echo ${a^}",
            "echo ${a@Q}",
            "echo ${a[-1]}",
        ),
        *("echo ${a:0:-1}", "a |& b", "a &>>log", "[[ -v a ]]", "echo {01..10}", "shopt -s globstar", "wait -n"),
        *("exec {fd}>x", ". <(a)", 'a "${@}"', "n=$(a | wc -l)", "sed -i s/a/b/ x", "readlink -f x", "n=$(nproc)"),
        *("date -d now", "find . -printf x", "cp --parents a b", "head -n -1 x"),
        *('a=(); b "${a[@]}"', 'c=(*.txt); b "${c[@]/#/-}"', 'd=("$@"); b "${d[*]}"', 'b "${sourced[@]}"'),
    ]
    sound = [
        *('b ${a[@]+"${a[@]}"} ${c[@]+"${c[@]/#/-}"} "${#a[@]}"', 'e=(x "$y"); e+=(z); b "${e[@]}"', "# mapfile"),
        *('b "$@" "${@:2}" "${a:-1}" "${a:0:2}" &>log', "sed -n 1p x | head -n 1", "ln -sfn a b"),
    ]
    script = write(tmp_path / "s.sh", "#!/bin/bash", *lacking, *sound, "sourced=(x)")
    done = check_shell(script, write(tmp_path / "library.sh", "sourced=()"))
    assert done.returncode == 1
    assert [int(line.split(":")[1]) for line in done.stderr.splitlines()] == list(range(2, len(lacking) + 2))


def test_the_projects_shell_passes_the_check():
    done = check_shell(
        *(
            path
            for pattern in ("tools/*.sh", "tools/*/*.sh", "recipes/*/*.sh", "egs/*/*.sh", "egs/*/local/*.sh")
            for path in ROOT.glob(pattern)
        )
    )
    assert (done.returncode, done.stderr) == (0, "")
