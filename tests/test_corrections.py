"""Corrections through moves, replaced audio, other encodings and imports at the same time."""

import json
import re
import threading

import pytest
from support import chirp, write, write_audio

from prova.corpus.data import Dataset, read_json_lines, write_data, write_json_lines
from prova.review import corrections
from prova.review.damage import lost_letters
from prova.selftrain.router import HUMAN, OUTCOMES


@pytest.fixture
def queue(prova, tmp_path):
    """Makes a queue with a recording of its own for each text."""

    def export(*texts, name="q", kind="csv"):
        for number in range(len(texts)):
            write_audio(tmp_path / f"rec-{name}" / f"{name}{number}.wav", chirp(1 + number / 4) / (1 + len(name)))
        prova("prep", "folder", tmp_path / f"rec-{name}", tmp_path / f"pool-{name}")
        pool, route = Dataset.load(tmp_path / f"pool-{name}"), tmp_path / f"route-{name}"
        evidence = [{"consensus": t, "word_confidences": [0.5] * len(t.split()), "outcome": HUMAN} for t in texts]
        cuts = [u.annotated(None, route=one | {"teachers": []}) for u, one in zip(pool, evidence, strict=True)]
        for outcome in OUTCOMES:
            write_data(route / outcome, cuts if outcome == HUMAN else [], pool.profile)
        prova("review", "export", route, tmp_path / name, "--format", kind)
        return tmp_path / name / "review.csv"

    return export


def forget_digests(sheet):
    """As the first release wrote a queue."""
    record = json.loads((file := sheet.with_name("queue.json")).read_text(encoding="utf-8"))
    for item in record["items"]:
        del item["cut"]["custom"]
    write(file, json.dumps(record))


def test_moved_and_renamed_recordings_are_found_by_their_contents(prova, queue, tmp_path):
    sheet, out = queue("a b", "c d"), tmp_path / "reviewed"
    prova("review", "import", sheet, out, "--all-checked")
    before = Dataset.load(out).fingerprint
    moved = (tmp_path / "rec-q").rename(tmp_path / "disk")
    (moved / "q0.wav").rename(moved / "renamed.wav")
    write_audio(moved / "q0.wav", chirp(1))
    (tmp_path / "empty").mkdir()
    assert "q0.wav" in prova.refuses("relink", tmp_path, tmp_path / "empty")
    prova("relink", tmp_path, moved)
    assert Dataset.load(out).fingerprint == before and Dataset.load(out).clips[0].path.name == "renamed.wav"
    assert "2 imported before" in prova("review", "import", sheet, out, "--all-checked").err


def test_a_queue_without_digests_is_relinked_by_name_and_length(prova, queue, tmp_path):
    forget_digests(sheet := queue("a b"))
    write_audio(tmp_path / "disk" / "other" / "q0.wav", chirp(2))
    (tmp_path / "rec-q").rename(tmp_path / "away")
    prova.refuses("relink", sheet.parent, tmp_path / "disk")
    (tmp_path / "away").rename(tmp_path / "disk" / "right")
    prova("relink", sheet.parent, tmp_path / "disk")
    prova("review", "import", sheet, tmp_path / "out", "--all-checked")
    assert Dataset.load(tmp_path / "out").clips[0].path.parent.name == "right"


@pytest.mark.parametrize("digests", [True, False])
def test_a_correction_is_never_attached_to_a_recording_that_was_replaced(prova, queue, tmp_path, digests):
    sheet, out = queue("a b"), tmp_path / "reviewed"
    if not digests:
        forget_digests(sheet)
    prova("review", "import", sheet, out, "--all-checked")
    write_audio(tmp_path / "rec-q" / "q0.wav", chirp(3))
    for command in (["review", "import", sheet, out, "--all-checked"], ["export", out, tmp_path / "k"]):
        assert "q0.wav is no longer the recording" in prova.refuses(*command)


def test_corrections_of_the_first_release_are_added_to_and_never_prepared_over(prova, queue, tmp_path):
    out = tmp_path / "reviewed"
    prova("review", "import", queue("a b"), out, "--all-checked")
    (out / ".review.stamp").unlink()
    write_json_lines(out / "cuts.jsonl.gz", [cut | {"custom": None} for cut in read_json_lines(out / "cuts.jsonl.gz")])
    table = write(tmp_path / "t.csv", "path,text", "rec-q/q0.wav,other")
    for name in ("second", "the third"):
        assert "would be overwritten" in prova.refuses("prep", "table", table, out)
        prova("review", "import", queue(name, name=name), out, "--all-checked")
    assert sorted(Dataset.load(out).texts) == ["a b", "second", "the third"]


def test_two_imports_at_once_are_both_stored(queue, tmp_path, monkeypatch):
    sheets, read, both = [queue("a"), queue("b", name="other")], corrections._existing, threading.Barrier(2)

    def slowly(*arguments):
        """Without the lock, each would have read before the other wrote."""
        found = read(*arguments)
        try:
            both.wait(0.5)
        except threading.BrokenBarrierError:
            both.abort()
        return found

    monkeypatch.setattr(corrections, "_existing", slowly)
    jobs = [threading.Thread(target=corrections.import_corrections, args=(s, tmp_path / "out", True)) for s in sheets]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert sorted(Dataset.load(tmp_path / "out").texts) == ["a", "b"]


@pytest.mark.parametrize("texts", [["ŋɔŋɔ kɛ"], ["café", "ẹkọ"]])
def test_a_sheet_whose_letters_a_code_page_lost_is_refused(prova, queue, tmp_path, texts):
    sheet = queue(*texts)
    sheet.write_bytes(sheet.read_text(encoding="utf-8-sig").encode("cp1252", "replace"))
    assert "Windows-1252" in prova.refuses("review", "import", sheet, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("prefilled", "typed", "unicode", "lost"),
    [
        ("kɛ ba", "k? bo", True, True),  # damaged, corrected, and then saved properly
        ("māori", "maori", False, True),
        ("māori", "maori", True, False),
        ("café", "cafÃ©", True, True),
        ("na", "?a", False, True),
        ("ŋa ba", "Na ba?", True, False),
        ("ahoana", "Ahoana? [?]", False, False),
        ("café", "cafe", False, False),
    ],
)
def test_lost_letters_are_told_from_corrections(prefilled, typed, unicode, lost):
    assert lost_letters(prefilled, typed, unicode) == lost


def test_an_annotation_without_times_is_not_dropped(prova, queue, tmp_path):
    file = queue("first", "second", kind="elan").with_suffix(".eaf")
    write(file, re.sub(r' TIME_VALUE="\d+"', "", file.read_text(encoding="utf-8"), count=2))
    assert "has no times" in prova.refuses("review", "import", file, tmp_path / "out", "--all-checked")


def test_a_column_that_was_cleared_is_not_taken_for_silence(prova, queue, tmp_path):
    sheet = write(queue("a", "b"), "clip,transcript", "00001.wav,", "00002.wav,")
    assert "every transcript is empty" in prova.refuses("review", "import", sheet, tmp_path / "out")


@pytest.mark.parametrize(("mark", "count"), [("X", 2), ("OK.", 2), ("✔️", 2), ("No", 1), ("?", 0), ("wrong", 0)])
def test_only_known_marks_approve_a_guess(prova, queue, tmp_path, mark, count):
    sheet = write(queue("a", "b"), "clip,transcript,checked", f"00001.wav,a,{mark}", "00002.wav,mine,")
    if count:
        prova("review", "import", sheet, tmp_path / "out")
        assert len(Dataset.load(tmp_path / "out").utterances) == count
    else:
        assert "line 2" in (said := prova.refuses("review", "import", sheet, tmp_path / "out")) and "x, yes" in said
