import re

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from support import WHISPER, chirp, write, write_audio

from prova.corpus.data import Dataset
from prova.io.files import read_table
from prova.lm.fusion import Weights
from prova.recognition.model import Model
from prova.search.lattices import Lattices


@pytest.fixture
def audio(tmp_path, few):
    """A short clip, a long one, one too short for any front end, and silence."""
    first, *others = (clip.load() for clip in Dataset.load(few / "train").clips)
    clips = {
        "short": first[:20_000],
        "long": np.concatenate(others[:3]),
        "tiny": chirp(0.03),
        "silent": np.zeros(32_000),
    }
    for name, samples in clips.items():
        write_audio(tmp_path / "audio" / f"{name}.wav", samples)
    return tmp_path / "audio"


@pytest.fixture
def no_silence(monkeypatch):
    """Whisper-tiny takes some of the synthetic speech for no speech at all."""
    monkeypatch.setattr("prova.search.attention.NO_SPEECH", 1.0)


@pytest.mark.parametrize("family", ["wav2vec2", "mms", "omnilingual", "whisper"])
def test_each_family_lists_distinct_texts_whatever_it_is_batched_with(prova, tiny, audio, tmp_path, no_silence, family):
    if family not in (*tiny, "whisper"):
        pytest.skip(f"this transformers has no {family}")
    model = tiny.get(family, WHISPER)
    prova("teach", model, audio, tmp_path / "all", "--language", "mg")
    prova("teach", model, audio / "short.wav", tmp_path / "one", "--language", "mg")
    nbests, ((_, alone),) = dict(Lattices(tmp_path / "all")), Lattices(tmp_path / "one")
    assert sorted(nbests) == ["long", "short", "silent", "tiny"]
    assert [h.text for h in nbests["silent"].hypotheses] == [""]
    texts, scores = zip(*((h.text, h.score) for h in nbests["short"].hypotheses), strict=True)
    assert len(set(texts)) == len(texts) > 2 and list(scores) == sorted(scores, reverse=True)
    assert (alone.text, alone.hypotheses[0].score) == (texts[0], pytest.approx(scores[0], abs=1e-2))


def test_mms_uses_its_languages_adapter_output_layer_and_letters(tiny, fp32):
    teacher = Model.open(tiny["mms"], "mg").recogniser.model
    weights = teacher.model.state_dict()
    wanted = load_file(tiny["mms"] / "adapter.mlg.safetensors")
    assert "lm_head.weight" in wanted and all(torch.equal(weights[name], value) for name, value in wanted.items())
    assert "z" in teacher.units.letters and "q" not in teacher.units.letters


def test_omnilinguals_blank_is_not_its_padding(tiny, few):
    if "omnilingual" not in tiny:
        pytest.skip("this transformers has no Omnilingual")
    teacher = Model.open(tiny["omnilingual"]).recogniser.model
    teacher.model.ctc_head.bias.data[0] = 50
    assert (teacher.posteriors(Dataset.load(few / "dev").clips[0].load()).argmax(axis=1) == 0).all()


def test_whispers_token_scores_are_those_of_forcing_the_tokens(few, fp32, no_silence):
    clips, recogniser = Dataset.load(few / "train").clips[:3], Model.open(WHISPER, "id").recogniser
    found = recogniser.searcher.paths(recogniser.encode(clips), Weights(), 3)
    theirs = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    extractor, prompt = (
        transformers.AutoFeatureExtractor.from_pretrained(WHISPER),
        recogniser.searcher.tokens.prompt("id"),
    )
    for clip, paths in zip(clips, found, strict=True):
        with torch.no_grad():
            encoded = theirs.model.encoder(**extractor(clip.load(), sampling_rate=16_000, return_tensors="pt"))
            assert len(paths) >= 3
            for path in paths[:3]:
                logits = theirs(
                    encoder_outputs=encoded, decoder_input_ids=torch.tensor([[*prompt, *path.tokens[:-1]]])
                ).logits
                forced = logits[0, len(prompt) - 1 :].log_softmax(-1)[range(len(path.tokens)), path.tokens]
                assert path.scores == pytest.approx(forced.tolist(), abs=0.02)


def test_more_shards_than_utterances_give_the_unsharded_lattices(prova, tiny, audio, tmp_path, monkeypatch):
    monkeypatch.setattr("prova.corpus.data.SHORTEST_PART", 1.0)
    prova("teach", tiny["wav2vec2"], audio, tmp_path / "whole")
    for job in range(1, 9):
        prova("teach", tiny["wav2vec2"], audio, tmp_path / "shards", "--shard", f"{job}/8")
    assert list(Lattices(tmp_path / "shards")) == list(Lattices(tmp_path / "whole"))
    assert "0 parts written, 4 up to date" in prova("teach", tiny["wav2vec2"], audio, tmp_path / "shards").err
    for file in {*audio.iterdir()} - {audio / "short.wav"}:
        file.unlink()
    prova("teach", tiny["wav2vec2"], audio, tmp_path / "shards")
    assert [path.name for path in (tmp_path / "shards").glob("*.pt.gz")] == ["00000.pt.gz"]


def test_decode_gives_a_line_an_input_and_times_within_the_recording(prova, tiny, few, audio, tmp_path):
    speech = np.concatenate([clip.load() for clip in Dataset.load(few / "train").clips])
    write_audio(audio / "minute.wav", np.resize(speech, 70 * 16_000))
    write(tmp_path / "out" / "notes", "mine")
    prova("decode", tiny["wav2vec2"], audio, tmp_path / "out", "--beam", 4, "--nbest", 2)
    texts = read_table(tmp_path / "out" / "text")
    assert list(texts) == ["long", "minute", "short", "silent", "tiny"] and texts["silent"] == ""
    rows = [line.split() for line in (tmp_path / "out" / "ctm").read_text().splitlines() if line.startswith("minute ")]
    assert [word for _, _, _, _, word, _ in rows] == texts["minute"].split()
    assert 50 < float(rows[-1][2]) + float(rows[-1][3]) <= 70.001 and all(0 < float(row[5]) <= 1 for row in rows)
    assert (tmp_path / "out" / "notes").exists()


def test_bad_models_and_audio_are_named_and_leave_nothing(prova, tiny, audio, tmp_path):
    out = tmp_path / "out"
    assert "is not a model" in prova.refuses("teach", tmp_path, audio, out)
    assert "unknown model 'not a model'" in prova.refuses("decode", "not a model", audio, out)
    assert "no trained CTC head" in prova.refuses("teach", tiny["w2v-bert"], audio, out)
    assert "--language" in prova.refuses("teach", tiny["mms"], audio, out)
    assert "none is for 'zu'" in prova.refuses("teach", tiny["mms"], audio, out, "--language", "zu")
    assert "no language 'zu'" in prova.refuses("teach", WHISPER, audio, out, "--language", "zu")
    write(audio / "broken.mp3", "no audio")
    assert "broken.mp3" in prova.refuses("decode", tiny["wav2vec2"], audio, out)
    assert not out.exists()


def test_whisper_does_not_loop_even_when_every_letter_is_rewarded(few, fp32, no_silence):
    recogniser = Model.open(WHISPER, "id").recogniser
    encoded = recogniser.encode(Dataset.load(few / "train").clips[:2])
    for paths in recogniser.searcher.paths(encoded, Weights(letter_bonus=1.0), 2):
        text = " ".join(map(str, paths[0].tokens))
        assert not re.search(r"( \d+)\1{15}|(( \d+){2,3})\2{7}|(( \d+){4,})\4{3}", text)
