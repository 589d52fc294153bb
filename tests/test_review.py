"""The review queue, out and back in. The tests edit the files as a person's programs would."""

import csv
import gzip
import json
import shutil
import wave

import numpy as np
import openpyxl
import pympi
import pytest
import soundfile
from support import ROOT, write, write_audio

from prova.corpus.data import Dataset, write_data
from prova.io.files import read_table
from prova.review.ranking import choose
from prova.selftrain.router import HUMAN, OUTCOMES

HOSTILE = ["=1+1", "<script>alert(1)</script>", "$(touch x)", "@x", "-1"]


def routed_utterance(utterance, consensus, confidence, seconds=2.0):
    evidence = {
        "consensus": consensus,
        "word_confidences": [confidence] * len(consensus.split()),
        "outcome": HUMAN,
        "teachers": [],
    }
    return type(utterance).from_cut(utterance.annotated(None, route=evidence) | {"duration": seconds})


def test_the_queue_takes_the_most_new_errors_for_the_time_and_keeps_to_its_budget(demo):
    base = Dataset.load(demo / "pool").utterances
    kinds = [("a b", 0.9), ("c d", 0.2), ("c d", 0.21), ("e f", 0.4), ("g h", 0.1, 30), ("i j", 0.0)]
    sure, unsure, same, other, long, later = (routed_utterance(u, *kind) for u, kind in zip(base, kinds, strict=False))
    assert choose([[sure, same, long, other, unsure], [later]], 10) == [unsure, other, same, sure, later]
    assert choose([[sure, unsure]], 3) == [unsure]


@pytest.fixture
def queue(prova, exp, tmp_path):
    def export(kind, name="queue", *more):
        prova("review", "export", exp / "route", tmp_path / name, "--minutes", 0.4, "--format", kind, *more)
        return tmp_path / name / f"review.{'eaf' if kind == 'elan' else kind}"

    return export


def edit(path, **cells):
    book = openpyxl.load_workbook(path)
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return [[cell.value for cell in row] for row in book.active.iter_rows(min_row=2)]


def test_only_what_was_changed_or_checked_comes_back_and_nothing_is_overwritten(prova, exp, queue, tmp_path):
    sheet, out = queue("xlsx"), tmp_path / "reviewed"
    assert "no transcript is changed" in prova.refuses("review", "import", sheet, out)
    rows = edit(sheet, B2="Misy Trano!", C3="x", B4=None)
    with wave.open(str(sheet.parent / rows[0][0])) as clip:
        assert clip.getnframes() / 16_000 == pytest.approx(rows[0][4], abs=0.06)
    assert 20 < sum(row[4] for row in rows) <= 24.2
    assert f"3 new, {len(rows) - 3} neither" in prova("review", "import", sheet, out).err
    found = {u.id: u for u in Dataset.load(out).utterances}
    assert [found[row[5]].text for row in rows[:3]] == ["misy trano", rows[1][1], ""]
    assert {u.provenance["tier"] for u in found.values()} == {"B"}
    assert "may hold someone's corrections" in prova.refuses("review", "export", exp / "route", sheet.parent)

    earlier = shutil.copy(sheet, sheet.with_name("backup.xlsx"))
    edit(sheet, B2="misy rano")
    assert "1 changed, 2 imported before" in prova("review", "import", sheet, out).err
    assert "has another correction" in prova.refuses("review", "import", earlier, out)
    rival = queue("xlsx", "rival")
    edit(rival, B2="tsy misy")
    assert "'misy rano'" in prova.refuses("review", "import", rival, out)
    prova("review", "import", rival, out, "--replace")
    (changed,) = (u for u in Dataset.load(out).utterances if u.id == rows[0][5])
    assert (changed.text, [h["typed"] for h in changed.custom["review"]["history"]]) == (
        "tsy misy",
        ["Misy Trano!", "misy rano"],
    )

    assert found.keys().isdisjoint(row[5] for row in edit(queue("xlsx", "next", "--done", out)))
    write(out / "text", *(f"{key} mine" for key in found))
    assert "edited by hand" in prova.refuses("review", "import", sheet, out)


def test_corrections_are_not_written_over_other_data(prova, queue, demo):
    assert "other speech" in prova.refuses("review", "import", queue("csv"), demo / "train", "--all-checked")


def test_a_sheet_saved_as_sorted_semicolon_csv_gives_the_same_corrections(prova, queue, tmp_path):
    sheet = queue("xlsx")
    rows = edit(sheet, B2="amin’ny; ao", C3="x")
    prova("review", "import", sheet, tmp_path / "a")
    with sheet.with_suffix(".csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [["Week 1"], [], ["Clip", "Transcript", "CHECKED"], *(r[:3] for r in rows[::-1])]
        )
    prova("review", "import", sheet.with_suffix(".csv"), tmp_path / "b")
    assert (tmp_path / "a" / "text").read_bytes() == (tmp_path / "b" / "text").read_bytes()
    edit(sheet, A2="clips/99999.wav")
    assert "row 2: 'clips/99999.wav' is no clip" in prova.refuses("review", "import", sheet, tmp_path / "a")


def test_elan_annotations_may_be_split_but_not_joined_across_clips(prova, queue, tmp_path):
    file = queue("elan")
    document = pympi.Eaf(file, suppress_version_warning=True)
    first, second, third, *_ = document.get_annotation_data_for_tier("transcript")
    with wave.open(str(file.with_suffix(".wav"))) as sound:
        assert sound.getnframes() / 16 == pytest.approx(document.get_full_time_interval()[1], abs=1)
    document.remove_annotation("transcript", first[0] + 1)
    for tier in ("checked", "teachers"):  # as ELAN would, along with their parent
        notes = document.tiers[tier][1]
        del notes[next(key for key, note in notes.items() if note[0] == "a1")]
    document.add_annotation("transcript", first[0] + 600, first[1] + 100, "trano")
    document.add_annotation("transcript", first[0] + 50, first[0] + 500, "Misy")
    marks = document.tiers["checked"][1]
    marks |= {key: (parent, "ok", *rest) for key, (parent, _, *rest) in marks.items() if parent == "a2"}
    document.to_file(file)
    prova("review", "import", file, tmp_path / "out")
    assert sorted(Dataset.load(tmp_path / "out").texts) == sorted(["misy trano", second[2]])
    document.add_annotation("transcript", second[0] + 1, third[1], "joined")
    document.to_file(file)
    assert "not within one clip" in prova.refuses("review", "import", file, tmp_path / "out")


@pytest.mark.parametrize("kind", ["xlsx", "csv", "elan"])
def test_formulas_markup_and_commands_stay_text_there_and_back(prova, demo, tmp_path, kind):
    pool = Dataset.load(demo / "pool")
    cuts = [routed_utterance(u, text, 0.5, 1).cut for u, text in zip(pool.utterances, HOSTILE, strict=False)]
    for outcome in OUTCOMES:
        write_data(tmp_path / "route" / outcome, cuts if outcome == HUMAN else [], pool.profile)
    prova("review", "export", tmp_path / "route", tmp_path / "q", "--format", kind)
    (file,) = (path for path in tmp_path.glob("q/review.*") if path.suffix != ".wav")
    if kind == "xlsx":
        assert {(cell.value, cell.data_type) for cell in openpyxl.load_workbook(file).active["B"][1:]} == {
            (t, "s") for t in HOSTILE
        }
    elif kind == "csv":
        assert not [
            cell
            for row in csv.reader(file.open(encoding="utf-8-sig"))
            for cell in row
            if cell.startswith(tuple("=+-@"))
        ]
    else:
        assert b"<script>" not in file.read_bytes()
    prova("review", "import", file, tmp_path / "out", "--all-checked")
    assert sorted(u.custom["review"]["typed"] for u in Dataset.load(tmp_path / "out").utterances) == sorted(HOSTILE)


def test_the_next_round_trains_on_corrections_and_not_on_their_pseudo_labels(prova, exp, demo, queue, tmp_path):
    prova("review", "import", queue("csv"), tmp_path / "reviewed", "--all-checked")
    reviewed = Dataset.load(tmp_path / "reviewed")
    options = [
        "--train",
        demo / "train",
        "--train",
        reviewed.path,
        "--dev",
        demo / "dev",
        "--config",
        exp / "conf.yaml",
    ]
    prova(
        "em", exp / "seed", exp / "route", tmp_path / "em", *options, "--set=em={rounds: 1, epochs: 1, gold_epochs: 0}"
    )
    with gzip.open(tmp_path / "em" / "rounds" / "1" / "labels.jsonl.gz") as file:
        assert {json.loads(line)["id"] for line in file}.isdisjoint(u.id for u in reviewed.utterances)
    assert {clip.fingerprint() for clip in reviewed.clips} < set(
        (tmp_path / "em" / "rounds" / "1" / "heard.txt").read_text().split()
    )


def test_any_decode_can_be_reviewed_in_segments_and_keeps_its_terms(prova, few, tmp_path):
    dev, model = Dataset.load(few / "dev"), ROOT / "tests" / "stored" / "format-1" / "model"
    samples = np.concatenate([part for clip in dev.clips for part in (clip.load(), np.zeros(48_000))])
    for name, audio in (("long.wav", samples), ("short.wav", dev.clips[0].load())):
        prova("decode", model, write_audio(tmp_path / name, audio), tmp_path / "out")
    prova("review", "export", tmp_path / "out", tmp_path / "queue")
    rows = edit(sheet := tmp_path / "queue" / "review.xlsx", B2="Misy trano!")
    pieces = [row[1] for row in sorted(rows, key=lambda row: row[5]) if row[5].startswith("long-s")]
    assert len(pieces) == len(rows) - 1 >= len(dev.clips)
    prova("review", "import", sheet, tmp_path / "reviewed")
    (corrected,) = Dataset.load(tmp_path / "reviewed").utterances
    assert (corrected.text, corrected.provenance["tier"]) == ("misy trano", "B") and corrected.provenance["labelled_by"]
    assert corrected.clip.load() == pytest.approx(soundfile.read(sheet.parent / rows[0][0])[0], abs=1e-4)
    prova("review", "export", tmp_path / "out", tmp_path / "next", "--done", tmp_path / "reviewed")
    assert {row[5] for row in edit(tmp_path / "next" / "review.xlsx")} == {row[5] for row in rows[1:]}

    secret, *rest = dev.utterances
    write_data(tmp_path / "data", [secret.annotated(None, provenance={"tier": "D"}), rest[0].cut], dev.profile)
    prova("decode", model, tmp_path / "data", tmp_path / "listed")
    prova("review", "export", tmp_path / "listed", tmp_path / "open")
    heard = read_table(tmp_path / "listed" / "text")[rest[0].id]
    assert [(row[1], row[5]) for row in edit(tmp_path / "open" / "review.xlsx")] == [(heard, rest[0].id)]
