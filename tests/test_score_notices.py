"""What is said beside a score: the profile that applied, wildcards, and overlap with training."""

import json

import pytest
from support import ROOT, chirp, write, write_audio


@pytest.fixture
def recipe(prova, tmp_path):
    """Three test utterances, of which one repeats a training sentence and two have a training speaker."""
    sets = {
        "train": ["one two three,Rabe", "yes,Rabe"],
        "test": ["One two three!,Soa", "yes,Rabe", "four [?] six,Rabe"],
    }
    for number, (name, rows) in enumerate(sets.items()):
        for n in range(len(rows)):
            write_audio(tmp_path / "audio" / f"{name}{n}.wav", chirp(1 + n / 10 + number))
        rows = [f"{name}{n}.wav,{row}" for n, row in enumerate(rows)]
        prova(
            "prep",
            "table",
            write(tmp_path / "audio" / f"{name}.csv", "file,text,speaker", *rows),
            tmp_path / "data" / name,
        )
    for system in ("seed", "final"):
        decode = tmp_path / "exp" / system / "decode" / "test"
        write(decode / "text", "test0 one two three", "test1 yes", "test2 four xxx six")
        write(decode / "ctm")
    write(decode / "trained_on", "test1", "elsewhere")
    return tmp_path


def test_overlap_and_wildcards_are_counted_in_the_score_and_the_report(prova, recipe):
    paths = recipe / "data" / "test", recipe / "exp" / "final" / "decode" / "test"
    overlap = "of 3 utterances, 1 share their audio, 1 share their sentence, 2 share their speaker"
    said = prova("score", *paths).out
    assert overlap in said and "1 references hold xxx" in said
    record = json.loads(prova("score", paths[0], paths[1] / "text", "--json").out)
    assert (record["overlap"], record["with_wildcards"]) == ({"audio": 1, "sentence": 1, "speaker": 2}, 1)
    assert "Overlap" not in prova("score", *[recipe / "data" / "train"] * 2).out
    prova("report", recipe, recipe / "report.html")
    assert f"<b>final on test.</b> Overlap with training: {overlap}" in (recipe / "report.html").read_text()


def test_a_report_on_a_partial_decode_says_to_finish_it(prova, recipe):
    write(recipe / "exp" / "seed" / "decode" / "test" / "text", "test0 one")
    said = prova.refuses("report", recipe, recipe / "report.html")
    assert "no line for 2 utterances" in said and "prova decode" in said and "--mode" not in said


def test_a_decode_is_scored_by_its_models_profile_unless_raw(prova, tmp_path):
    ref, decoded = write(tmp_path / "ref", "u Ny vary, hoy"), write(tmp_path / "out" / "text", "u ny vary hoy").parent
    assert "%WER 66.67" in prova("score", ref, decoded).out
    language = json.loads((ROOT / "tests" / "stored" / "format-1" / "model" / "model.json").read_text())["language"]
    write(decoded / "language.json", json.dumps({"format": 1, "language": language}))
    for hyp in (decoded, decoded / "text"):
        said = prova("score", ref, hyp)
        assert "%WER 0.00" in said.out and "--raw" in said.err and ", (1)" in said.err
    assert "%WER 66.67" in prova("score", ref, decoded, "--raw").out
