"""`prova split` keeps voices and sentences apart, and keeps speech where it was put."""

import random
from itertools import combinations

import pytest
from support import chirp, write, write_audio

from prova.corpus.data import CUTS, Dataset
from prova.prep.assignments import ASSIGNMENTS

HELD_OUT = ("dev", "test")


@pytest.fixture
def split(prova, tmp_path):
    """Splits the slots of one recording, given as {slot: (speaker, text)}. Returns each set's, and the notices."""
    write_audio(tmp_path / "r.wav", chirp(60, 8000), 8000)

    def run(slots, *options, prefix="u"):
        rows = (f"{prefix}{n},r.wav,{n / 4},{n / 4 + 0.2},{speaker},{text}" for n, (speaker, text) in slots.items())
        prova("prep", "table", write(tmp_path / "t.csv", "id,path,start,end,speaker,text", *rows), tmp_path / "all")
        said = prova("split", tmp_path / "all", tmp_path / "d", *options).err
        folders = [cuts.parent for cuts in (tmp_path / "d").glob(f"*/{CUTS}")]
        return {f.name: {int(u.id.removeprefix(prefix)) for u in Dataset.load(f)} for f in folders}, said

    return run


def are_apart(sets, slots, column):
    values = [{slots[n][column] for n in sets[name]} for name in ("train", *HELD_OUT)]
    return all(a and b and a.isdisjoint(b) for a, b in combinations(values, 2))


@pytest.mark.parametrize("seed", range(4))
def test_earlier_assignments_stay_as_transcripts_are_added(split, tmp_path, seed):
    draw = random.Random(seed)
    truth = {n: (f"s{draw.randrange(10 if n < 120 else 20)}", f"w{draw.randrange(600)}") for n in range(240)}
    slots = {n: truth[n] if n < 80 else (draw.choice(["", truth[n][0]]), "") for n in range(120)}
    first, _ = split(slots)
    if seed % 2:
        (tmp_path / "d" / ASSIGNMENTS).unlink()  # as in a directory from before there was one
    second, said = split(truth, prefix="renamed")
    assert all(first[name] <= second[name] for name in ("train", *HELD_OUT)) and "stay where" in said
    assert all(first["pool"].isdisjoint(second[name]) for name in HELD_OUT)
    assert are_apart(second, truth, 0) and are_apart(second, truth, 1)
    assert sum(len(second[name]) - len(first[name]) for name in HELD_OUT) > 0
    assert split(truth)[0] == second


def test_speech_that_was_removed_returns_to_its_set(split):
    slots = {n: (f"s{n // 4}", f"w{n}") for n in range(60)}
    first, _ = split(slots)
    split({n: slots[n] for n in slots if n not in first["test"]})
    assert split(slots)[0] == first


def test_a_share_of_zero_makes_no_set_and_other_shares_need_a_redraw(split, prova, tmp_path):
    slots = {n: (f"s{n // 4}", f"w{n}") for n in range(80)}
    first, _ = split(slots)
    assert split(slots, "--dev", 0)[0] == {"train": first["train"] | first["dev"], "test": first["test"]}
    assert "--dev 0 --test 0.15" in prova.refuses("split", tmp_path / "all", tmp_path / "d", "--test", 0.3)
    assert len(split(slots, "--dev", 0, "--test", 0.3, "--redraw")[0]["test"]) == pytest.approx(24, abs=4)
    assert split(slots, "--dev", 0, "--test", 0)[0] == {"train": set(slots)}


def test_speakers_who_read_the_same_list_go_together_and_nothing_is_lost(split):
    slots = {n: (f"s{n // 5}", f"w{n // 10}x{n % 5}") for n in range(100)}
    sets, _ = split(slots)
    assert are_apart(sets, slots, 0) and are_apart(sets, slots, 1) and sum(map(len, sets.values())) == 100


def test_one_list_that_everyone_read_is_divided_between_the_sets(split):
    slots = {n: (f"s{n // 20}", f"w{n % 20}") for n in range(140)}
    sets, said = split(slots)
    assert are_apart(sets, slots, 0) and are_apart(sets, slots, 1) and len(sets["train"]) >= 70
    assert f"left out {140 - sum(map(len, sets.values()))} utterances whose sentence" in said
    sets, said = split(slots, "--shared-sentences")
    assert sum(map(len, sets.values())) == 140 and "shares 20 sentences" in said


def test_too_few_sentences_to_divide_are_counted(split):
    sets, said = split({n: (f"s{n // 2}", f"w{n % 2}") for n in range(8)})
    assert sum(map(len, sets.values())) == 8 and "shares 2 sentences and 0 speakers" in said
