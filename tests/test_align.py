"""Alignment, on frame scores that are made from a known text, and through the commands on the demo's clips."""

import csv
import random
import tracemalloc
from pathlib import Path

import numpy as np
import parselmouth
import pympi
import pytest
import srt
from rapidfuzz.distance import Levenshtein
from support import LETTERS, ROOT, write

import prova as library
from prova.align import anchors
from prova.align.doubts import doubts_of
from prova.align.frames import FrameCosts
from prova.align.stretches import stretches_of, usual_fit
from prova.align.transcript import Alphabet, Break, joined, tokenise
from prova.align.viterbi import INSIDE, LETTER, best_path
from prova.align.words import align_tokens
from prova.corpus.audio import Clip, write_wav
from prova.corpus.checks import sharing_audio
from prova.corpus.data import Dataset
from prova.io.textgrid import read_textgrid
from prova.models.acoustic import Frames
from prova.recognition.frame_scores import ScoredPiece
from prova.text.profile import Profile, load_profile
from prova.text.units import BLANK, Units

UNITS, MALAGASY = Units(sorted(LETTERS)), load_profile("mg")
MODEL = ROOT / "tests" / "stored" / "format-1" / "model"


def scores_of(best):
    """Log-probabilities that favour one unit in each frame."""
    scores = np.full((len(best), len(UNITS)), -8.0, np.float32)
    scores[np.arange(len(best)), best] = 0
    return scores


def sentences(rng, count):
    def word():
        return "".join(rng.choice("bdfghklmnprstvz") + rng.choice("aeio") for _ in range(rng.randint(1, 4)))

    return [" ".join(word() for _ in range(rng.randint(4, 9))) for _ in range(count)]


def aligned(spoken, written, errors=0.0, profile=MALAGASY):
    """Each spoken sentence is a piece that starts at a multiple of 10 s, with a letter in every third frame."""
    rng, pieces, alphabet = random.Random(0), [], Alphabet(UNITS, profile)
    for number, sentence in enumerate(spoken):
        heard = [rng.randrange(len(UNITS)) if rng.random() < errors else unit for unit in UNITS.encode(sentence)]
        best = [BLANK] * 10 + [one for unit in heard for one in (unit, BLANK, BLANK)] + [BLANK] * 10
        pieces.append(ScoredPiece(Clip(Path(), 10.0 * number, len(best) / 50, (0,)), scores_of(best), 0.02))
    return align_tokens(tokenise(written, profile), FrameCosts.of(pieces, alphabet), alphabet)


def by_piece(alignment):
    found = [[] for _ in alignment.frames.pieces]
    for word in alignment.words:
        found[int(alignment.span([word])[0] // 10)].append(alignment.tokens[word.number].word)
    return [" ".join(words) for words in found]


def test_without_gaps_the_path_costs_what_torchaudios_does():
    import torch
    import torchaudio

    rng = np.random.default_rng(0)
    for _ in range(30):
        costs, labels = rng.integers(0, 100, (40, 5), np.uint8), rng.integers(2, 5, rng.integers(1, 15))
        costs[:, 1] = costs[:, BLANK]
        costs[0], costs[0, labels[0]] = 255, 0  # both paths begin with the first letter
        edges, whole = np.array([0.0, *[INSIDE] * (len(labels) - 1), 0.0]), np.zeros(40, np.int64)
        closed = np.append(0.0, np.full(39, 1e5))  # and after that no gap can open or close
        places, states = best_path(costs, np.append(labels, 0), edges, closed, whole, whole + len(labels), 1e4)
        emitted = np.where(states == LETTER, np.append(labels, 0)[places], BLANK)
        scores = -torch.tensor(costs, dtype=torch.float32)[None]
        scores[0, 0, BLANK] = -1e4
        _, best = torchaudio.functional.forced_align(scores, torch.tensor(labels, dtype=torch.int32)[None])
        assert costs[np.arange(40), emitted].sum() == -best.sum()


def test_a_windows_best_match_has_the_least_edit_distance_of_any_part_of_the_text():
    rng = np.random.default_rng(0)
    heard, labels = rng.integers(0, 3, 128), rng.integers(0, 3, 200)
    _, distances = anchors._candidates(heard, labels, 3)
    for window, found in zip(heard.reshape(2, 64).tolist(), distances.min(axis=1), strict=True):
        parts = (labels[start:stop].tolist() for start in range(200) for stop in range(start, min(start + 90, 201)))
        assert found == min(Levenshtein.distance(window, part) for part in parts)


@pytest.mark.parametrize(("errors", "between"), [(0.0, "\n"), (0.3, "\n"), (0.1, " ")])
def test_words_are_found_past_long_untranscribed_talk_and_long_unspoken_text(errors, between):
    rng = random.Random(1)
    first, talk, second, unspoken, third, preface = (sentences(rng, count) for count in (30, 60, 30, 200, 30, 100))
    written = between.join([*preface, *first, *second, *unspoken, *third])
    found = by_piece(aligned([*first, *talk, *second, *third], written, errors))
    expected = [*first, *[""] * len(talk), *second, *third]
    wrong = sum(Levenshtein.distance(a.split(), b.split()) for a, b in zip(found, expected, strict=True))
    assert wrong <= errors / 10 * len(" ".join(expected).split())


def test_memory_grows_in_proportion_to_the_length():
    def peak(count):
        spoken = sentences(random.Random(2), count)
        tracemalloc.start()
        assert by_piece(aligned(spoken, "\n".join(spoken))) == spoken
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    aligned(warm := sentences(random.Random(2), 40), "\n".join(warm))  # compiling takes memory too
    assert peak(320) < 5 * peak(80)


def test_headings_numbers_and_misspellings():
    spoken = [
        "misy trano tsara eto an-tanana",
        "nividy roapolo akondro izy omaly hariva",
        "mankasitraka anareo rehetra",
    ]
    written = "TOKO VOALOHANY\n\n1 Misy trano tsàra eto an-tanana.\n2 Nividy 20 akondro izy, omaly hariva!\n"
    alignment = aligned(spoken, written + "« Mankasitrake anareo rehetra »")
    expected = [
        "Misy trano tsàra eto an-tanana.",
        "Nividy 20 akondro izy, omaly hariva!",
        "Mankasitrake anareo rehetra",
    ]
    assert by_piece(alignment) == expected
    misy, number = alignment.words[0], alignment.words[6]
    assert [(one.text, round(one.start, 2)) for one in alignment.letters(misy)] == [
        ("m", 0.2), ("i", 0.26), ("s", 0.32), ("y", 0.38)
    ]  # fmt: skip
    assert alignment.span([number]) == pytest.approx((10.62, 11.0))
    (doubt,) = doubts_of(alignment, Clip(Path(), 0, 40, (0,)), 1.0)
    assert (doubt.line, doubt.problem, doubt.text) == (1, "not heard", "TOKO VOALOHANY 1")


def test_a_text_with_no_spaces_does_not_widen_the_search_to_all_of_it():
    assert Alphabet(UNITS, MALAGASY).spell("ba" * 5000)[1] == [[Alphabet(UNITS, MALAGASY).wildcard]]


def test_another_script_is_romanised_and_keeps_its_own_letters():
    alignment = aligned(["dobro pozhalovat domoy"], "Добро пожаловать домой!", profile=Profile())
    assert by_piece(alignment) == ["Добро пожаловать домой!"] and usual_fit(alignment.words) == 1
    assert [one.text for one in alignment.letters(alignment.words[1])] == [*"пожалова", "ть"]


def test_tokens_keep_all_that_was_typed():
    line = "— « Ia », hoy izy [noise] (<tag très> [? ?]) … 你好。世界 [ao an-trano]"
    tokens = tokenise(line, MALAGASY)
    assert joined(tokens) == line
    assert [token.spoken for token in tokens] == ["ia", "hoy", "izy", "très", "xxx", *"你好世界", "ao", "an-trano"]
    assert [tokens[n].before for n in (0, 1, 2, 7)] == [Break.LINE, Break.CLAUSE, Break.WORD, Break.SENTENCE]


def test_no_stretch_holds_talk_that_is_not_written_or_a_wrong_text():
    rng = random.Random(3)
    spoken, (aside,) = sentences(rng, 12), sentences(rng, 1)
    written, whole = "\n".join(spoken), spoken[5]
    spoken[5] += f" {aside}"
    alignment = aligned(spoken, written)
    stretches = stretches_of(alignment, usual_fit(alignment.words))
    assert "\n".join(joined(alignment.tokens[word.number] for word in one.words) for one in stretches) == written
    assert [one.clip in alignment.frames.pieces for one in stretches] == [n != 5 for n in range(12)]
    assert 0.06 * len(whole) < stretches[5].clip.duration - 0.14 < 0.06 * (len(whole) + 2)

    wrong = aligned(spoken, "\n".join(sentences(rng, 12)))
    assert not stretches_of(wrong, usual_fit(wrong.words))


class Listener:
    """An acoustic model that hears each utterance's letters evenly spread over the middle of its time."""

    units, denominator = UNITS, None

    def __init__(self):
        self.said = {}

    def record(self, path, utterances):
        times = write_wav(path, [u.clip for u in utterances], 0.6)
        self.said[path.name] = [(*span, u.text) for span, u in zip(times, utterances, strict=True)]
        return times

    def frames(self, clips):
        return [Frames(scores_of(self.best(clip))) for clip in clips]

    def best(self, clip):
        best = np.zeros(round(clip.duration * 50), int)
        for start, end, text in self.said[clip.path.name]:
            units = np.array(UNITS.encode(text))
            frames = ((np.linspace(start + 0.2, end - 0.4, len(units)) - clip.start) * 50).round().astype(int)
            inside = (frames >= 0) & (frames < len(best))
            best[frames[inside]] = units[inside]
        return best


@pytest.fixture
def listener(monkeypatch):
    """It stands in for every model, and notes which were asked for."""
    listener = Listener()
    listener.models = []
    monkeypatch.setattr("prova.align.speech.acoustic_model", lambda model: listener.models.append(model) or listener)
    return listener


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t"))


def typed(utterance):
    return f"{utterance.text.capitalize()}."


def test_a_recording_and_its_transcript_give_times_subtitles_and_training_data(prova, listener, demo, tmp_path):
    utterances, audio, out = Dataset.load(demo / "train").utterances[:14], tmp_path / "my talk.wav", tmp_path / "out"
    times = listener.record(audio, utterances)
    written = [u for n, u in enumerate(utterances) if n != 4]
    text = tmp_path / "talk.txt"
    text.write_text("\r\n".join(['=SUM("CHAPTER") ONE', *map(typed, written)]), encoding="utf-16")
    arguments = ("align", MODEL, audio, text, out, "--speaker", "Rabe", "--tier", "D")
    prova(*arguments)

    ctm = [line.split() for line in (out / "ctm").read_text(encoding="utf-8").splitlines()]
    spans = [times[n] for n, u in enumerate(utterances) if n != 4 for _ in u.text.split()]
    assert [(row[0], row[4]) for row in ctm] == [("my_talk", word) for u in written for word in typed(u).split()]
    assert all(start < float(row[2]) < end for row, (start, end) in zip(ctm, spans, strict=True))
    data = Dataset.load(out)
    assert data.texts == [u.text for u in written]
    assert {(u.recording, u.speaker, u.provenance["tier"]) for u in data} == {("my_talk", "Rabe", "D")}
    doubts = {row["problem"]: row for row in rows(out / "doubtful.tsv")}
    assert doubts.keys() == {"not heard", "not transcribed"} and doubts["not heard"]["text"].startswith("'=SUM")
    assert times[4][0] < float(doubts["not transcribed"]["start"]) < times[4][1]

    stem = out / "subtitles" / "my_talk"
    cues = srt.parse(stem.with_suffix(".srt").read_text(encoding="utf-8"))
    assert " ".join(cue.content for cue in cues).split() == [row[4] for row in ctm]
    elan = pympi.Eaf(str(stem.with_suffix(".eaf")))
    assert [one[2] for one in elan.get_annotation_data_for_tier("transcript@Rabe")] == list(map(typed, written))
    assert parselmouth.praat.call(parselmouth.read(str(stem.with_suffix(".TextGrid"))), "Get number of tiers") == 3
    letters = read_textgrid(stem.with_suffix(".TextGrid")).tiers[2].annotations
    assert "".join(one.text for one in letters) == "".join(data.texts).replace(" ", "")

    found = library.load(MODEL).align(audio, text).found
    assert [(f"{word.start:.3f}", word.text) for word in found] == [(row[2], row[4]) for row in ctm]
    with pytest.raises(library.InputError, match="Path"):
        library.load(MODEL).align(audio, str(text))
    assert "up to date" in prova(*arguments).err
    assert "audio first" in prova.refuses("align", MODEL, text, audio, out)
    assert "holds no words" in prova.refuses("align", MODEL, audio, write(text, "..."), out)


def test_folders_pair_by_name_and_a_data_directory_has_its_wrong_transcripts_named(prova, listener, demo, tmp_path):
    utterances, folder = Dataset.load(demo / "train").utterances, tmp_path / "audio"
    for n in range(4):
        listener.record(folder / "day" / f"{n}.wav", [utterances[n]])
    for n, text in enumerate([typed(utterances[0]), "Zava-bao hafa mihitsy", typed(utterances[2])]):
        write(tmp_path / "texts" / f"{n}.TXT", text)
    write(folder / "about.csv", "file,speaker,tier", "day/2.wav,Soa,D")
    said = prova("align", MODEL, folder, tmp_path / "texts", folder / "out").err
    assert "1 recordings that have no transcript" in said
    data = Dataset.load(folder / "out")
    assert [(u.id, u.speaker, u.provenance["tier"]) for u in data] == [("day-0", "day-0", "A"), ("day-2", "Soa", "D")]
    assert [row["id"] for row in rows(folder / "out" / "doubtful.tsv")] == ["day-1"]
    assert "up to date" in prova("align", MODEL, folder, tmp_path / "texts", folder / "out").err

    text = write(tmp_path / "text", f"day-0 {utterances[0].text}", f"day-2 {utterances[2].text.split(None, 2)[2]}")
    prova("align", MODEL, folder / "out", text, tmp_path / "checked")
    (doubt,) = rows(tmp_path / "checked" / "doubtful.tsv")
    assert doubt["id"] == "day-2" and doubt["problem"].startswith("not transcribed")


def test_prep_field_aligns_long_transcripts_and_the_splits_stay_apart(
    prova, listener, demo, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr("prova.align.field.LEAST_STEPS", 1)
    monkeypatch.setattr("prova.align.field.LEAST_SECONDS", 1)
    utterances, folder = Dataset.load(demo / "train").utterances, tmp_path / "field"
    for n, name in enumerate("ab"):
        listener.record(folder / f"{name}.wav", own := utterances[12 * n : 12 * n + 12])
        write(folder / f"{name}.txt", *map(typed, own[:-1]))
    write(folder / "about.csv", "file,speaker,tier,licence", "a.wav,Rabe,,CC0", "b.wav,Soa,D,")
    changes = [
        f"align={{stock: {tiny['wav2vec2']}, epochs: 1}}",
        f"model.backbone={tiny['w2v-bert']}",
        "train.longest=20",
    ]
    arguments = ["prep", "field", folder, folder / "all", "--language", "mg", *(f"--set={one}" for one in changes)]
    prova(*arguments)

    data = Dataset.load(folder / "all")
    assert [u.text for u in data] == [None if n % 12 == 11 else u.text for n, u in enumerate(utterances[:24])]
    terms = {(u.recording, u.speaker, u.provenance["licence"], u.provenance["tier"]) for u in data}
    assert terms == {("a", "Rabe", "CC0", "A"), ("a", "Rabe", "CC0", "C"), ("b", "Soa", "unknown", "D")}
    first, better = listener.models[0], listener.models[-1]
    assert first.name == str(tiny["wav2vec2"])
    assert better.train_clips == {u.clip.fingerprint() for u in data if u.text and u.recording == "a"}
    assert "up to date" in prova(*arguments).err  # its own ELAN files and tables are not taken for transcripts

    prova("split", folder / "all", tmp_path / "sets", "--dev", "0", "--test", "0.45", "--shared-sentences")
    train, test, pool = (Dataset.load(tmp_path / "sets" / name) for name in ("train", "test", "pool"))
    assert test.speakers.isdisjoint(train.speakers | pool.speakers) and not sharing_audio([*train, *pool], test)
    prova(*arguments[:3], tmp_path / "whole", "--no-align")
    assert [u.id for u in Dataset.load(tmp_path / "whole")] == ["a", "b"]
