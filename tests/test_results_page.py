"""RESULTS.md of a self-training recipe that lacks dev or test."""

import json
import shutil

import pytest
from support import write

from prova.corpus.data import Dataset
from prova.recipe.config import RecipeConfig
from prova.recipe.results import write_results


@pytest.mark.parametrize(("sets", "calibrated_on"), [(["test"], "train"), (["dev"], "dev"), ([], "train")])
def test_the_results_cover_the_sets_that_exist(demo, tmp_path, sets, calibrated_on):
    for name in ("train", *sets):
        shutil.copytree(demo / name, tmp_path / "data" / name)
    for name in sets:
        data = Dataset.load(demo / name)
        for system, lost in (("seed", 1), ("final", 0)):
            (folder := tmp_path / "exp" / system / "decode" / name).mkdir(parents=True)
            words = {u: u.text.split()[lost:] for u in data}
            write(folder / "text", *(" ".join([u.id, *own]) for u, own in words.items()))
            write(
                folder / "ctm", *(f"{u.recording} 1 {u.clip.start + 0.1} 0.1 {own[0]} 0.9" for u, own in words.items())
            )
    methods = {"methods": {}}
    records = {
        "calibrate/report.json": {"teacher_wer": {}, "consensus_wer": 1.0, "words": methods, "shift": None},
        "route/route.json": {"outcomes": {}},
        "final/em.json": {"best_round": 1, "stopped": "it was the last", "rounds": []},
        "final/rounds.png": {},
    }
    for name, record in records.items():
        (tmp_path / "exp" / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / "exp" / name, json.dumps({"format": 1} | record))
    write_results(tmp_path, tmp_path / "RESULTS.md", RecipeConfig())
    page = (tmp_path / "RESULTS.md").read_text(encoding="utf-8")
    assert [name for name in ("dev", "test") if f"| {name} | what it is |" in page] == sets
    assert f"| teacher | {calibrated_on} WER |" in page and ("## Word confidences" in page) == ("test" in sets)
    assert "Overlap" not in page

    for name in sets:
        write(tmp_path / "exp" / "final" / "decode" / name / "trained_on", Dataset.load(demo / name).utterances[0].id)
        write_results(tmp_path, tmp_path / "again.md", RecipeConfig())
        assert f"**final on {name}.** Overlap with training" in (tmp_path / "again.md").read_text(encoding="utf-8")
