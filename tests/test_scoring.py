import json
import random
import re

import jiwer
import numpy as np
import pytest
from scipy import stats
from support import sctk, write

from prova.scoring.confidence import nce
from prova.scoring.details import write_details
from prova.scoring.score import Score, Words
from prova.scoring.statistics import compare, interval, mapsswe


def garbled(words, rate, draw, vocabulary):
    edits = [
        draw.choice([[], [draw.choice(vocabulary)], [word, draw.choice(vocabulary)]])
        if draw.random() < rate
        else [word]
        for word in words
    ]
    return [word for edit in edits for word in edit]


def score_of(said, heard, speakers):
    return Score(*(Words({key: " ".join(words) for key, words in side.items()}) for side in (said, heard)), speakers)


def systems(seed, rates, vocabulary="abcd", count=120):
    draw = random.Random(seed)
    references = {f"u{n:03d}": draw.choices(vocabulary, k=draw.randint(1, 12)) for n in range(count)}
    speakers = {key: f"s_{n % 8}" for n, key in enumerate(references)}
    return [
        score_of(references, {k: garbled(r, rate, draw, vocabulary) for k, r in references.items()}, speakers)
        for rate in rates
    ]


WIDE = [f"w{n}" for n in range(500)]  # so many words that sclite's costs and unit costs align alike


def test_kaldi_lines_and_icefall_details(prova, tmp_path):
    ref, hyp = write(tmp_path / "ref", "u1 mo fẹ́ ra ata"), write(tmp_path / "hyp", "u1 mo fẹ ra ata o")
    assert prova("score", ref, hyp, "--out", tmp_path / "out").out.splitlines() == [
        "%WER 50.00 [ 2 / 4, 1 ins, 0 del, 1 sub ]",
        "%SER 100.00 [ 1 / 1 ]",
        "Scored 1 sentences, 0 not present in hyp.",
        "%CER 23.08 [ 3 / 13, 2 ins, 1 del, 0 sub ]",
    ]
    report = (tmp_path / "out" / "errors.txt").read_text(encoding="utf-8")
    assert "u1:\tmo (fẹ́->fẹ) ra ata (*->o)" in report and "1   fẹ́ -> fẹ" in report


@pytest.mark.parametrize("seed", range(5))
def test_counts_match_jiwer(seed):
    (score,) = systems(seed, [0.4])
    said, heard = ([" ".join(words) for words in side.values()] for side in (score.references, score.hypotheses))
    theirs, ours = jiwer.process_words(said, heard), score.wer
    assert (ours.insertions, ours.deletions, ours.substitutions) == (
        theirs.insertions,
        theirs.deletions,
        theirs.substitutions,
    )
    assert score.cer.rate == pytest.approx(100 * jiwer.cer(said, heard))


def sclite(folder, *outputs):
    return sctk(
        "sclite",
        "-r",
        "ref.trn",
        "trn",
        "-h",
        "hyp.trn",
        "trn",
        folder.name,
        "-i",
        "rm",
        "-e",
        "utf-8",
        "-s",
        "-o",
        *outputs,
        "stdout",
        cwd=folder,
    )


def test_sclite_reads_the_trn_export_and_agrees_by_speaker(tmp_path):
    (score,) = systems(0, [0.15], [*WIDE, "{", "}", "/", "@", "(a)", "b;c", "b;x", ";;", "**", "ọ̀"])
    write_details(score, tmp_path)
    rows = re.findall(r"\| (s\S+) +\| +\d+ +(\d+) \| *\d+ +\d+ +\d+ +\d+ +(\d+)", sclite(tmp_path, "rsum"))
    theirs = {speaker.lower().replace("%5f", "_"): (int(words), int(errors)) for speaker, words, errors in rows}
    assert theirs == {speaker: (counts.length, counts.errors) for speaker, counts in score.by_speaker.items()}


@pytest.mark.parametrize("seed", range(3))
def test_mapsswe_matches_sctk(tmp_path, seed):
    pair = systems(seed, [0.1, 0.13], WIDE)
    for name, score in zip("ab", pair, strict=True):
        write_details(score, tmp_path / name)
    feed = sclite(tmp_path / "a", "sgml") + sclite(tmp_path / "b", "sgml")
    report = sctk("sc_stats", "-p", "-t", "mapsswe", "-v", "-n", "-", cwd=tmp_path, feed=feed)
    assert mapsswe(*pair)[0] == pytest.approx(float(re.search(r"Z Stat: (\S+?)\)", report)[1]), abs=0.03)


def test_mapsswe_worked_example():
    said = {"u": list("abcdefghij")}
    first, second = score_of(said, {"u": list("xxcdxfghij")}, {}), score_of(said, {"u": list("abcdefgxij")}, {})
    assert mapsswe(first, second) == pytest.approx((0.756, 0.450), abs=1e-3)


@pytest.mark.parametrize("by", ["utterance", "speaker"])
def test_intervals_and_wilcoxon_match_scipy(by):
    first, second = systems(1, [0.3, 0.26])
    a, b = (
        np.array([(c.errors, c.length) for c in (s.words if by == "utterance" else s.by_speaker).values()]).T
        for s in (first, second)
    )

    def expected(errors):
        def rate(errors, words, axis):
            return 100 * errors.sum(axis) / words.sum(axis)

        return tuple(stats.bootstrap((errors, a[1]), rate, paired=True, method="percentile", rng=0).confidence_interval)

    result = compare(first, second, by)
    assert interval(first, by) == pytest.approx(expected(a[0]), abs=0.25)
    assert result.interval == pytest.approx(expected(b[0] - a[0]), abs=0.25)
    scale = a[1] if by == "speaker" else 1
    assert result.wilcoxon_p == pytest.approx(stats.wilcoxon((a[0] - b[0]) / scale).pvalue)
    assert compare(first, second, by, 3).mapsswe_p == pytest.approx(min(1, 3 * result.mapsswe_p))


def test_equal_systems_do_not_differ_and_far_ones_do():
    good, bad = systems(2, [0.1, 0.5])
    same, far = compare(good, good), compare(good, bad)
    assert (same.bootstrap_p, same.mapsswe_p, same.wilcoxon_p) == (1, 1, 1)
    assert max(far.bootstrap_p, far.mapsswe_p, far.wilcoxon_p) < 0.001 and far.difference > 0


def test_nce_worked_example():
    assert nce([0.9, 0.8, 0.9, 0.4], [1, 1, 1, 0]) == pytest.approx(0.580, abs=1e-3)


def test_empty_references_count_insertions_or_leave_the_rate_undefined(prova, tmp_path):
    hyp = write(tmp_path / "hyp", "a x y", "b Z")
    assert (
        "%WER 200.00 [ 2 / 1, 2 ins"
        in prova("score", write(tmp_path / "ref", "a ...", "b z"), hyp, "--language", "mg").out
    )
    assert "%WER undefined [ 3 / 0" in prova("score", write(tmp_path / "ref", "a", "b"), hyp).out
    assert json.loads(prova("score", tmp_path / "ref", hyp, "--json").out)["wer"]["rate"] is None


def test_unmatched_ids_follow_the_mode(prova, tmp_path):
    ref, hyp = write(tmp_path / "ref", "a x", "b y z"), write(tmp_path / "hyp", "a x")
    assert "first: b" in prova.refuses("score", ref, hyp)
    assert "first: b" in prova.refuses("score", hyp, ref)
    assert "%WER 66.67 [ 2 / 3, 0 ins, 2 del, 0 sub ] [PARTIAL]" in prova("score", ref, hyp, "--mode", "all").out
    assert "%WER 0.00 [ 0 / 1" in prova("score", ref, hyp, "--mode", "present").out


def test_several_systems_are_compared_with_the_first(prova, tmp_path):
    ref, bad = write(tmp_path / "ref", "a x", "b y z"), write(tmp_path / "bad", "a q", "b y")
    speakers = write(tmp_path / "utt2spk", "a s1", "b s2")
    printed = prova("score", ref, bad, ref, bad, "--per-speaker", "--utt2spk", speakers).out
    assert "speaker s2: WER 50.00" in printed and f"Against {bad}: -66.67" in printed and "Bonferroni x2" in printed
