"""The typological prior, C4, the latents, the second acoustic model and strata."""

import itertools
import json
import math
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logsumexp
from support import ROOT, WHISPER, nbest, write

from prova.corpus.audio import Clip
from prova.corpus.data import Dataset, read_json_lines, write_data
from prova.io.files import read_table
from prova.latents.mean_field import Joint, Posterior
from prova.latents.settings import LatentLabels
from prova.latents.varieties import Varieties
from prova.lm.fusion import Fusion, Weights
from prova.lm.query import LanguageModel
from prova.prior.family import load_family
from prova.prior.relatives import is_prior
from prova.recipe.latent_results import switch_detection
from prova.recognition.model import Model
from prova.recognition.recognisers import FirstPass
from prova.recognition.whisper_recogniser import WhisperRecogniser
from prova.search.hypotheses import Hypothesis, NBest, SearchSettings, Word
from prova.search.lattices import Lattices
from prova.second_model.rescoring import SecondModelRescorer, root_substitutions
from prova.second_model.settings import RescoringWeights
from prova.selftrain.constraints import Plausibility
from prova.text.profile import load_profile, sounds_of
from prova.text.tags import Kind


def test_the_mapping_gives_the_methods_pairs():
    family = load_family("austronesian")
    assert (
        family.mapping("ind")("batu putih kulit langit bulan kayu hati")
        == "vato fotsy hoditra lanitra volana hazo atsy"
    )
    assert family.mapping("msa")("pilih aku dua anak berbatu batunya") == "fidy aho roa anaka mivato vatony"
    assert (
        family.mapping("tgl")("bato walo pili magbato")
        == family.mapping("ceb")("bato walo pili magbato")
        == "vato valo fidy mivato"
    )


def test_the_word_check_gives_the_methods_verdicts():
    native = sounds_of(load_profile("mg")).is_native
    assert all(map(native, ("mpianatra", "amin'ny", "isan-jato"))) and not any(
        map(native, ("bureau", "frantsay", "teknolojia"))
    )


def test_the_prior_joins_the_score_as_in_the_worked_example(tmp_path):
    def unigrams(name, first, second):
        rows = [
            f"{score / math.log(10)}\t{word}\t0"
            for word, score in {"<unk>": -99, "<s>": 0, "</s>": 0, "a": first, "b": second}.items()
        ]
        arpa = [
            "\\data\\",
            "ngram 1=5",
            "ngram 2=1",
            "",
            "\\1-grams:",
            *rows,
            "",
            "\\2-grams:",
            "-1\ta a",
            "",
            "\\end\\",
        ]
        return LanguageModel(write(tmp_path / name, *arpa))

    fusion, weights = Fusion([unigrams("mg", -12, -13), unigrams("typ", -20, -26)]), Weights(lms=(0.5, 0.1))
    assert [-4 + fusion.score("a", weights), -3.5 + fusion.score("b", weights)] == pytest.approx(
        [-12.0, -12.6], abs=1e-4
    )


def test_a_mapped_relative_teaches_its_cognates_and_the_prior_feeds_the_calibrator(prova, exp, demo, tmp_path):
    own, relative = (
        write(tmp_path / "mg.txt", "misy rano", "misy vary"),
        write(tmp_path / "ind" / "a.txt", *["Batu putih itu."] * 9),
    )
    for name, options in {"plain": [], "mapped": ["--family", "austronesian"]}.items():
        prova("lm", own, tmp_path / name, "--language", "mg", "--relative", f"ind={relative.parent}", *options)
    plain, mapped = (LanguageModel(tmp_path / name) for name in ("plain", "mapped"))
    assert mapped.word_perplexity(["vato fotsy io"]) < plain.word_perplexity(["vato fotsy io"]) / 100
    assert "no rules for 'xx'" in prova.refuses(
        "lm", own, tmp_path / "x", "--relative", f"xx={relative}", "--family", "austronesian"
    )
    rules = write(tmp_path / "rules.yaml", "sounds: [['(', a]]")
    assert "no regular expression" in prova.refuses(
        "lm", own, tmp_path / "x", "--relative", f"ind={relative}", "--family", rules
    )

    prova(
        "tune",
        exp / "seed",
        tmp_path / "m",
        "--dev",
        demo / "dev",
        "--lm",
        exp / "lm",
        "--lm",
        tmp_path / "mapped",
        "--config",
        exp / "conf.yaml",
    )
    prova("teach", tmp_path / "m", demo / "dev", tmp_path / "lat")
    assert all(
        one.features["prior"] == pytest.approx(mapped.mean_score(one.text.split()), abs=1e-3)
        for _, one in Lattices(tmp_path / "lat")
    )
    prova("calibrate", demo / "dev", tmp_path / "lat", tmp_path / "c")
    prova("route", tmp_path / "c", demo / "dev", tmp_path / "lat", tmp_path / "r")
    assert all(
        "prior_1" in u.custom["route"]["features"]
        for file in tmp_path.glob("r/*/cuts*")
        for u in Dataset.load(file.parent)
    )
    assert is_prior(Plausibility.fit(Model.open(tmp_path / "m").lms, Dataset.load(demo / "dev"), 0.5).lm)


def test_c4_lets_known_words_and_dialect_endings_through(exp, demo):
    strict, knowing = (
        Plausibility.fit([LanguageModel(exp / "lm")], Dataset.load(demo / "dev"), 0.5, words)
        for words in ((), {"bureau"})
    )
    assert (
        knowing.passes(["ny"], "bureau")
        and not strict.passes(["ny"], "bureau")
        and not knowing.passes(["ny"], "bureau qxqx")
    )
    assert strict.passes(["ny"], "lagnitse") and not replace(
        strict, sounds=strict.sounds.model_copy(update={"dialects": ()})
    ).passes(["ny"], "lagnitse")


def test_c4_keeps_real_malagasy_and_rejects_the_rest(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "tools" / "benchmarks"), *sys.path])
    from measure_c4 import shares_kept

    kept = {name.split()[0]: share for name, (share, _) in shares_kept(real_data, tmp_path).items()}
    assert kept["news"] >= 0.98 and kept["dialect"] >= 0.95 and max(kept["shuffled"], kept["English"]) <= 0.2


def test_the_dialects_posterior_is_the_worked_examples():
    joint = Joint(
        np.log([0.7, 0.3]),
        np.zeros(1),
        np.array([[[-10.0], [-8.0]]]),
        np.zeros((2, 1, 3)),
        np.zeros((0, 3)),
        np.zeros(0, int),
    )
    assert next(Posterior.start(joint).updates(joint)).dialect == pytest.approx([0.240, 0.760], abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_is_that_of_enumeration_and_no_update_lowers_it(seed):
    draw, owners = np.random.default_rng(seed), np.array([0, 0, 1, 2, 2])  # the fourth text is empty
    switching = np.log(draw.dirichlet(np.ones(3), (3, 2)))
    joint = Joint(
        *(draw.normal(0, 2, shape) for shape in (3, 2, (4, 3, 2))), switching, draw.normal(0, 2, (5, 3)), owners
    )

    def states(q):
        for y, d, r in itertools.product(range(4), range(3), range(2)):
            words = np.flatnonzero(owners == y)
            for c in map(list, itertools.product(range(3), repeat=len(words))):
                score = (
                    joint.dialect[d]
                    + joint.register[r]
                    + joint.texts[y, d, r]
                    + switching[d, r, c].sum()
                    + joint.words[words, c].sum()
                )
                yield score, q.texts[y] * q.dialect[d] * q.register[r] * q.words[words, c].prod()

    steps = [Posterior.start(joint)]
    for _ in range(3):
        steps += steps[-1].updates(joint)
    bounds = [q.bound(joint) for q in steps]
    assert bounds == pytest.approx([sum(p * (score - math.log(p)) for score, p in states(q)) for q in steps])
    assert np.diff(bounds).min() > -1e-9 and bounds[0] < bounds[-1] <= logsumexp(
        [score for score, _ in states(steps[0])]
    )


def test_missing_labels_are_shared_out_when_switching_is_estimated():
    labels = [
        *[LatentLabels(0, None, (Kind.MATRIX,) * 2)] * 200,
        *[LatentLabels(1, 0, (Kind.MATRIX, Kind.EMBEDDED))] * 200,
        LatentLabels(),
    ]
    switching = np.array(Varieties.estimate(["ny bureau"] * len(labels), labels, 2, 2).switching)[..., Kind.EMBEDDED]
    assert switching.ravel() == pytest.approx([0.02, 0.02, 0.49, 0.25], abs=0.01)


def test_decoding_finds_the_latents_and_strata_add_up(prova, latent_model, varieties, tmp_path):
    run, test = prova("decode", latent_model, varieties / "test", tmp_path), Dataset.load(varieties / "test")
    assert "mean-field bound" in run.err and switch_detection(test, tmp_path).f1 > 0.6
    for field in ("dialect", "register"):
        found = read_table(tmp_path / f"utt2{field}")
        assert np.mean([found[u.id] == u.custom[field] for u in test]) > 0.8
    assert all(
        len(one["bounds"]) == 3 and min(np.diff(one["bounds"])) > -1e-3
        for one in read_json_lines(tmp_path / "latents.jsonl")
    )
    assert all(0 <= one.features["dialect_entropy"] <= math.log(2) + 1e-4 for _, one in Lattices(tmp_path / "lattices"))

    options = ["--by", "dialect", "--by", "embedded", "--also", f"{varieties}/dev={varieties}/dev"]
    record = json.loads(prova("score", test.path, tmp_path, *options, "--json").out)
    rows = [row for row in record["strata"] if row["set"] == str(test.path)]
    for field in ("all", "dialect", "embedded"):
        own = [row for row in rows if row["field"] == field]
        assert sum(row["words"] * row["wer"] / 100 for row in own) == pytest.approx(record["wer"]["errors"])
        assert all(row["interval"][0] <= row["wer"] <= row["interval"][1] for row in own)
    assert rows[3]["value"] == "0%" and record["strata"][-1]["wer"] == 0
    assert "| dialect | southern |" in prova("score", test.path, tmp_path, *options).out
    assert "no field 'town'" in prova.refuses("score", test.path, tmp_path, "--by", "town")


def test_a_model_with_latents_self_trains_and_one_without_labels_has_none(
    prova, latent_model, varieties, few, tiny, tmp_path
):
    for name in ("dev", "test"):
        prova("teach", latent_model, varieties / name, tmp_path / name)
    prova("calibrate", varieties / "dev", tmp_path / "dev", tmp_path / "c")
    prova("route", tmp_path / "c", varieties / "test", tmp_path / "test", tmp_path / "r")
    options = [
        "--train",
        varieties / "train",
        "--dev",
        varieties / "dev",
        "--set=train.speeds=[1.0]",
        "--set=em={rounds: 2, epochs: 1, gold_epochs: 0}",
    ]
    log = prova("em", latent_model, tmp_path / "r", tmp_path / "em", *options).err
    assert (
        "from f2-test" in log
        and Model.open(tmp_path / "em" / "rounds" / "2").config.varieties == Model.open(latent_model).config.varieties
    )
    settings = [
        f"--set=model.backbone={tiny['wav2vec2']}",
        "--set=train={epochs: 1, speeds: [1.0]}",
        "--set=search.greedy=true",
    ]
    for name, more in {"plain": [], "asked": ["--set=model.latents={}"]}.items():
        prova("train", few / "train", tmp_path / name, "--dev", few / "dev", *settings, *more)
    assert Model.open(tmp_path / "plain").fingerprint == Model.open(tmp_path / "asked").fingerprint


def test_a_root_of_the_second_model_keeps_the_first_models_ending():
    assert root_substitutions("mascarilla", "maskariyataka")[0].startswith(
        "mascarilla"
    ) and "mascarillataka" in root_substitutions("mascarilla", "maskarillataka")
    assert root_substitutions("gobierno", "maskarillataka") == root_substitutions("ma", "maskarillataka") == []


def test_the_second_models_word_wins_only_at_a_switch_and_only_if_it_counts(latent_model, varieties):
    model, test = Model.open(latent_model), Dataset.load(varieties / "test")
    lists = list(model.recogniser.transcribe(test.clips, model.config.search))
    clip, own, place = next(
        (clip, one, n)
        for clip, one in zip(test.clips, lists, strict=True)
        for n, q in enumerate(one.notes["latents"]["switches"])
        if q[0] < 0.1
    )
    words = own.text.split()

    class Second:
        def transcribe(self, clips, _):
            return [nbest({" ".join(word + "s" for word in words): 0}) for _ in clips]

    def text(**weights):
        first = FirstPass(model.recogniser, clip, own, model.recogniser.encode([clip])[0])
        rescorer = SecondModelRescorer(Second(), RescoringWeights(**weights), None)
        return rescorer.rescore([first], model.config.search)[0].text.split()

    changed = text(word=100)
    assert text() == words and words[place] + "s" in " ".join(changed)
    native = [q[0] > 0.9 for q in own.notes["latents"]["switches"]]
    assert all(word in changed for n, word in enumerate(words) if all(native[max(0, n - 1) : n + 1]))


@pytest.mark.parametrize(
    ("first", "second", "said", "times"),
    [
        ("ari ca bateriata shuk", "su cafeteria esta", "ari cafeteriata shuk", [(0, 1), (1, 3), (3, 4)]),
        ("ari salpabloka shuk", "san pablo", "ari san pabloka shuk", [(0, 1), (1, 1.5), (1.5, 2), (2, 3)]),
    ],
)
def test_the_second_model_joins_and_parts_words_and_their_times_follow(first, second, said, times):
    count = len(first.split())
    switches = [[0.0, 1.0, 0.0] if n == 1 else [1.0, 0.0, 0.0] for n in range(count)]
    own = NBest(
        (Hypothesis(first, 0.0),),
        tuple(Word(n, n + 1, -1.0) for n in range(count)),
        {},
        {"latents": {"switches": switches}},
    )
    ours = SimpleNamespace(lm_score=lambda *_: 0.0)
    ours.score = lambda _, texts: [{first: 0.0, said: -2.0}.get(text, -9.0) for text in texts]
    theirs = SimpleNamespace(transcribe=lambda *_: [nbest({second: 0})])
    batch = [FirstPass(ours, Clip(Path("a.wav"), 0.0, count, (0,)), own)]
    (found,) = SecondModelRescorer(theirs, RescoringWeights(word=4), None).rescore(batch, SearchSettings())
    assert found.text == said and [(word.start, word.end) for word in found.words] == times
    assert len(found.notes["latents"]["switches"]) == len(times) and found.hypotheses[0].score == pytest.approx(2)


@pytest.mark.slow
def test_a_second_model_never_hurts_dev_and_helps_if_it_knows_the_words(prova, varieties, tmp_path, monkeypatch):
    train, dev, first = varieties / "train", Dataset.load(varieties / "test"), tmp_path / "first"
    switched = [u for u in dev if any(kind for _, kind in u.marked)][:6]
    write_data(tmp_path / "dev", [u.cut for u in switched], dev.profile)
    settings = [
        f"--set=model={{backbone: {WHISPER}, layers: [2, 3], head: {{blocks: 1}}}}",
        "--set=train={epochs: 5, batch_seconds: 8, speeds: [1.0], channel_mask: 0.2, time_mask: 0.1}",
        "--set=search={beam: 8, nbest: 8}",
    ]
    prova("train", train, first, "--dev", tmp_path / "dev", *settings)  # it has no labeller

    def errors(model):
        prova("decode", model, tmp_path / "dev", tmp_path / "out")
        return json.loads(prova("score", tmp_path / "dev", tmp_path / "out", "--json").out)["wer"]["errors"]

    command, alone = (
        ["add-model", first, "--dev", tmp_path / "dev", "--language=fr", "--second", WHISPER],
        errors(first),
    )
    assert "--train" in prova.refuses(*command, tmp_path / "real")
    prova(*command, tmp_path / "real", "--train", train)
    assert errors(tmp_path / "real") <= alone and (tmp_path / "out" / "text.tagged").exists()
    assert "second model" in (tmp_path / "real" / "MODEL_CARD.md").read_text()

    def spoken(span):
        earlier = [u for u in switched if u.clip.path == span.path and u.clip.start <= span.start]
        return max(earlier, key=lambda u: u.clip.start).text

    # Whisper makes little of synthetic French, so here it is told what was said.
    monkeypatch.setattr(WhisperRecogniser, "transcribe", lambda _, spans, __: [nbest({spoken(s): 0}) for s in spans])
    prova(*command, tmp_path / "told", "--train", train)
    assert errors(tmp_path / "told") < alone
