"""The rule for outputs: whose files may be replaced, when a step is done again, and what survives a move."""

import json
import shutil
import threading
from pathlib import Path

import pytest
from support import ROOT, chirp, write, write_audio

from prova.corpus.data import Dataset, Manifest
from prova.errors import InputError
from prova.io import outputs, steps
from prova.io.atomic import write_lines
from prova.io.outputs import Command, require_own_log, running
from prova.io.staging import _sweep, locked, new_stage
from prova.io.steps import Step, digest, file_digest

STORED = ROOT / "tests" / "stored" / "format-1"


def run(out, setting, **files):
    with Step(out, "step", setting).outputs() as stage:
        for name, text in files.items():
            write(stage / name, text)


def texts(folder):
    return {path.name: path.read_text().strip() for path in folder.glob("[!.]*")}


def table(home, name="t.csv", text="one", seconds=1.0):
    write_audio(home / "rec" / f"{name}.wav", chirp(seconds))
    return write(home / name, "path,text", f"rec/{name}.wav,{text}")


def test_a_rerun_replaces_and_removes_only_its_own_unedited_files(tmp_path):
    run(tmp_path, 1, a="1", b="1", c="1")
    write(tmp_path / "c", "edited"), write(tmp_path / "notes", "mine")
    run(tmp_path, 2, a="2")
    assert texts(tmp_path) == {"a": "2", "c": "edited", "notes": "mine"}


@pytest.mark.parametrize(("name", "reason"), [("b", "was edited"), ("z", "not this command's")])
def test_one_file_in_the_way_stops_them_all(tmp_path, name, reason):
    run(tmp_path, 1, a="1", b="1")
    write(tmp_path / name, "mine")
    before = texts(tmp_path)
    with pytest.raises(InputError, match=reason):
        run(tmp_path, 2, a="2", b="2", z="2")
    assert texts(tmp_path) == before and [path.name for path in tmp_path.glob(".*")] == [".step.stamp"]


def test_a_users_file_that_equals_an_output_stays_the_users(tmp_path):
    write(tmp_path / "a", "same")
    run(tmp_path, 1, a="same", b="1")
    run(tmp_path, 2, b="2")
    assert texts(tmp_path) == {"a": "same", "b": "2"}


def test_a_job_that_dies_while_its_files_move_in_can_be_rerun_with_other_settings(tmp_path, monkeypatch):
    run(tmp_path, 1, a="1", b="1")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(outputs, "move", lambda file, target: file.replace(target) if file.name == "a" else 1 / 0)
        run(tmp_path, 2, a="2", b="2")
    assert texts(tmp_path) == {"a": "2", "b": "1"} and not Step(tmp_path, "step", 1).up_to_date()
    run(tmp_path, 3, a="3", b="3")
    assert texts(tmp_path) == {"a": "3", "b": "3"}


def test_writers_of_one_folder_take_turns_and_only_dead_stages_are_swept(tmp_path):
    with locked(tmp_path):
        (other := threading.Thread(target=run, args=(tmp_path, 1), kwargs={"a": "1"})).start()
        other.join(0.3)
        assert other.is_alive() and not texts(tmp_path)
    other.join()
    assert texts(tmp_path) == {"a": "1"}
    dead, mine = write(tmp_path / ".prova-0123456789abcdef" / "a", ""), write(tmp_path / ".prova-notes" / "a", "")
    with new_stage(tmp_path) as living:
        (sweeper := threading.Thread(target=_sweep.__wrapped__, args=[tmp_path])).start()
        sweeper.join()
        assert living.exists() and mine.exists() and not dead.exists()


def test_a_stamp_covers_its_own_revision_and_the_precision_but_not_the_release(tmp_path, monkeypatch):
    monkeypatch.delenv("PROVA_PRECISION", raising=False)
    stamp = {"key": digest("0.1.0", "inputs"), "files": {"a": file_digest(write(tmp_path / "a", "1"))}}
    for name in ("model", "export"):
        write(tmp_path / f".{name}.stamp", json.dumps(stamp))  # as the first release wrote them

    def fresh():
        return [name for name in ("model", "export") if Step(tmp_path, name, "inputs").up_to_date()]

    monkeypatch.setattr("prova.__version__", "9.0")
    monkeypatch.setattr(steps, "REVISIONS", {"teach": "2"})
    assert fresh() == ["model", "export"]
    monkeypatch.setenv("PROVA_PRECISION", "fp32")
    assert fresh() == ["export"]
    monkeypatch.setattr(steps, "REVISIONS", {"export": "2"})
    assert fresh() == []


def test_results_are_replaced_by_their_own_source_alone_wherever_it_moves(prova, tmp_path):
    home = tmp_path / "home"
    prova("prep", "table", table(home), home / "d")
    other = ["prep", "table", table(home, "other.csv"), home / "d", "--language", "mg"]
    assert "holds the results of" in prova.refuses(*other)
    prova("prep", "table", table(home, text="two"), home / "d")
    copy = shutil.copytree(home, tmp_path / "copy")
    prova("prep", "table", table(copy, text="three"), copy / "d")
    prova("prep", "table", (home / "t.csv").rename(home / "renamed.csv"), home / "d")
    assert [Dataset.load(folder / "d").texts for folder in (home, copy)] == [["two"], ["three"]]

    prova("export", home / "d", tmp_path / "k")
    prova("tag", home / "d", tmp_path / "tagged", "--terms", write(tmp_path / "terms", "two"))
    prova("export", tmp_path / "tagged", tmp_path / "k")
    assert "holds the results of" in prova.refuses("export", copy / "d", tmp_path / "k")


@pytest.mark.parametrize("name", ["text", "utt2spk"])
def test_an_edit_to_a_data_directorys_table_is_neither_ignored_nor_erased(prova, tmp_path, name):
    prova("prep", "table", source := table(tmp_path), tmp_path / "d")
    edited = write(tmp_path / "d" / name, "t.csv mine")
    assert f"make the change in {source}" in prova.refuses("export", tmp_path / "d", tmp_path / "k")
    assert "was edited" in prova.refuses("prep", "table", source, tmp_path / "d")
    edited.unlink()
    prova("prep", "table", table(tmp_path, text="mine"), tmp_path / "d")
    assert Dataset.load(tmp_path / "d").texts == ["mine"]


def test_a_page_without_a_stamp_is_regenerated_and_the_old_one_kept(tmp_path):
    page = write(tmp_path / "RESULTS.md", "# Results", "", "Generated by `run.sh` on a day.", "my note")
    for text in ("first", "second"):
        with running(Command("recipe-results")):
            write_lines(page, [text])
    (old,) = tmp_path.glob(".RESULTS.md.*.old")
    assert page.read_text() == "second\n" and "my note" in old.read_text()


def test_scores_without_a_stamp_are_written_again(prova, tmp_path):
    ref, hyp = write(tmp_path / "ref", "a x y"), write(tmp_path / "hyp", "a x y")
    prova("score", ref, hyp, "--out", tmp_path / "o")
    (tmp_path / "o" / ".score.stamp").unlink()
    prova("score", ref, write(hyp, "a x z"), "--out", tmp_path / "o")
    assert json.loads((tmp_path / "o" / "score.json").read_text())["wer"]["errors"] == 1


def test_a_log_is_a_jobs_only_as_the_job_left_it(tmp_path):
    lines = ["# true", "# Started at noon", "#", "said"]
    for own in ([], lines, [*lines, "# Ended (code 0) at one"]):
        require_own_log(write(tmp_path / "log", *own))
    for mine in (["# my notes"], [*lines, "# Ended (code 0) at one", "my note"]):
        with pytest.raises(InputError, match="would be overwritten"):
            require_own_log(write(tmp_path / "log", *mine))


def test_a_data_directory_follows_audio_that_moved_with_it(prova, tmp_path):
    prova("prep", "table", table(tmp_path / "a"), tmp_path / "a" / "d")
    before = Dataset.load(tmp_path / "a" / "d").fingerprint, Manifest.open(tmp_path / "a" / "d").listing
    home = (tmp_path / "a").rename(tmp_path / "b")
    assert Dataset.load(home / "d").fingerprint == before[0]
    prova("prep", "table", home / "t.csv", home / "d")
    assert Manifest.open(home / "d").listing == before[1]
    write_audio(home / "rec" / "t.csv.wav", chirp(1) / 2)
    assert "t.csv.wav is no longer the recording" in prova.refuses("export", home / "d", tmp_path / "k")


def test_a_recipe_goes_on_after_its_folder_moves(prova, few, tmp_path, monkeypatch):
    from prova.selftrain.labellers import TeacherLabels
    from prova.selftrain.settings import EmSettings

    def stages():
        prova("teach", "seed", "dev", "exp/lattices")
        said = prova("calibrate", "dev", "exp/lattices", "exp/calibrate", "--pool", "exp/lattices").err
        labels = TeacherLabels(Path("exp/route"), EmSettings(c3=False)) if Path("exp/route").exists() else None
        prova("route", "exp/calibrate", "dev", "exp/lattices", "exp/route")
        labels = labels or TeacherLabels(Path("exp/route"), EmSettings(c3=False))
        assert labels.rescorers[0]
        return "up to date" in said, digest(labels.inputs, labels.pool.listing)

    shutil.copytree(STORED / "model", tmp_path / "old" / "seed"), shutil.copytree(few / "dev", tmp_path / "old" / "dev")
    monkeypatch.chdir(tmp_path / "old")
    _, inputs_of_em = stages()
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    assert stages() == (True, inputs_of_em)
