"""The feature cache: what it stores, what it deletes, and how often the encoder runs."""

import os
import shutil
import time
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from support import write, write_audio

from prova.corpus.audio import Clip
from prova.corpus.data import Dataset
from prova.models import cache_space
from prova.models.backbones import Backbone
from prova.models.cache import cache_root
from prova.models.checkpoint import find_checkpoint
from prova.models.frozen import FrozenEncoder
from prova.models.network import Network
from prova.models.settings import ModelSettings
from prova.recipe.check import shared_sums
from prova.recognition.model import Model
from prova.text.units import Units
from prova.training import loop
from prova.training.examples import gold_examples
from prova.training.settings import TrainSettings
from prova.training.train import new_network

LAYERS = (3, 0, 1, 2)


@pytest.fixture(autouse=True)
def encoded(tmp_path, monkeypatch):
    """An empty cache, and the seconds of each clip that has gone through an encoder."""
    seconds, run = [], Backbone.run

    def counted(self, clips, *rest):
        seconds.extend(len(clip) / 16_000 for clip in clips)
        return run(self, clips, *rest)

    monkeypatch.setattr(Backbone, "run", counted)
    monkeypatch.setattr("prova.models.network._MEMORY", SimpleNamespace(items={}, put=lambda *_: None))
    monkeypatch.setenv("PROVA_CACHE", str(tmp_path / "cache"))
    return seconds


@pytest.fixture
def items(few):
    return [(clip, 1.0) for clip in Dataset.load(few / "train").clips]


@pytest.fixture
def encoder(tiny):
    def make(taps=LAYERS, summed=True, cached=True):
        return FrozenEncoder(find_checkpoint(str(tiny["wav2vec2"])), taps, cached=cached, summed=summed)

    return make


def entries():
    return sorted(cache_root().parent.rglob("*.safetensors"))


def size():
    return sum(file.stat().st_size for file in entries())


def later(monkeypatch, hours):
    """Stand in for a new process that starts so many hours after the cache was last used."""
    for file in entries():
        os.utime(file, (file.stat().st_mtime - 3600 * hours,) * 2)
    monkeypatch.setattr(cache_space, "STARTED", time.time() - 1)
    cache_space.space_of.cache_clear()


def test_a_head_gets_the_sum_of_the_layers_exactly_from_a_quarter_of_the_space(tiny, encoder, items, monkeypatch):
    monkeypatch.setenv("PROVA_PRECISION", "bf16")
    layers, whole = encoder(summed=False).get(items[:2]), size()
    shutil.rmtree(cache_root())
    sums = [F.layer_norm(reduce(torch.add, (F.layer_norm(own[n], (32,)) for n in LAYERS)), (32,)) for own in layers]
    for cache in (True, True, False):
        network = Network(ModelSettings(backbone=str(tiny["wav2vec2"]), layers=LAYERS, cache=cache), Units(["a"]))
        assert all(map(torch.equal, (one.layers[3] for one in network.inputs(items[:2])), sums))
    assert 4 * size() == whole


def test_layers_stored_in_the_first_format_stand_in_for_the_encoder(encoder, items, encoded):
    plain = encoder(summed=False, cached=False)
    layers, sums = plain.get(items), encoder(cached=False).get(items)
    for tap in LAYERS:
        (folder := cache_root("features-v1") / f"{plain.name}-layer{tap}").mkdir(parents=True)
        tensors = {f"{clip.fingerprint()}-x1": own[tap] for (clip, _), own in zip(items, layers, strict=True)}
        save_file(tensors, folder / "0123abcd.safetensors")
    encoded.clear()
    encoder().fill(items)
    assert encoder().frames(items[0]) == len(sums[0][3])
    assert all(torch.equal(a[3], b[3]) for a, b in zip(encoder().get(items), sums, strict=True))
    assert all(torch.equal(a[1], b[1]) for a, b in zip(encoder([1, 2], False).get(items), layers, strict=True))
    shutil.rmtree(cache_root("features-v1"))  # the sums have been stored on the way
    encoder().get(items)
    assert not encoded


def test_it_resumes_and_mends_itself(encoder, items, encoded):
    encoder().fill(items[:4])
    encoder().fill(items)
    expected = (warm := encoder()).get(items)
    assert len(encoded) == len(items) and "backbone" not in vars(warm)
    os.truncate(entries()[0], 100)
    (cache_root() / ".size").write_text("damaged")
    encoder().fill(items)
    assert all(torch.equal(a[3], b[3]) for a, b in zip(encoder().get(items), expected, strict=True))
    assert len(encoded) == len(items) + 1


def test_reading_and_writing_list_no_files(encoder, items, monkeypatch):
    encoder().fill(items[:4])
    listed, glob = [], Path.glob
    monkeypatch.setattr(Path, "glob", lambda *args: listed.extend(found := list(glob(*args))) or found)
    encoder().get(items)
    assert not [file for file in listed if cache_root() in file.parents]
    assert int((cache_root() / ".size").read_text()) == size()


@pytest.mark.parametrize("short_of", ["limit", "disk"])
def test_a_set_that_is_too_large_keeps_what_fits_and_says_so_once(
    encoder, items, encoded, monkeypatch, capsys, short_of
):
    room = 40_000
    if short_of == "limit":
        monkeypatch.setenv("PROVA_CACHE_GB", str(room / 1e9))
    else:
        free = cache_space.SPARE_BYTES + room
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1e12, free=free - size()))
    encoder().fill(items, reread=True)
    kept = entries()
    assert 0 < len(kept) == len(encoded) < len(items) and room / 2 < size() <= room
    encoder().get(items)
    assert capsys.readouterr().err.count("cannot hold all") == 1
    kept = entries()
    for order in (items[::-1], items):  # as in the next rounds of EM
        later(monkeypatch, 1)
        encoded.clear()
        encoder().get(order)
        encoder().fill(order, reread=True)
        assert entries() == kept and len(encoded) == len(items) - len(kept)
        assert short_of in capsys.readouterr().err


def test_old_files_give_way_and_recent_ones_only_to_training(encoder, items, monkeypatch):
    encoder([1]).fill(items)
    monkeypatch.setenv("PROVA_CACHE_GB", str((limit := size() * 1.05) / 1e9))

    def stored(layer):
        return sum(f"-sum{layer}" in str(file) for file in entries())

    later(monkeypatch, 1)
    encoder([2]).get(items)
    assert (stored(1), stored(2)) == (len(items), 0)
    encoder([2]).fill(items, reread=True)
    assert stored(2) == len(items) and size() <= limit
    later(monkeypatch, 25)
    encoder([3]).get(items)
    assert stored(3) == len(items) and size() <= limit
    monkeypatch.setenv("PROVA_CACHE_GB", "0.00005")
    encoder([1]).get(items[:1])
    assert size() <= 50_000


def test_training_with_no_room_encodes_each_clip_once_an_epoch_and_learns_the_same(
    tiny, few, encoded, tmp_path, monkeypatch
):
    data, losses = Dataset.load(few / "train"), []
    for limit, cache, passes in (("0", True, 2), ("1", True, 1), ("2", False, 2)):
        monkeypatch.setenv("PROVA_CACHE_GB", limit)
        encoded.clear()
        network = new_network(ModelSettings(backbone=str(tiny["wav2vec2"]), crf_order=0, cache=cache), [data], 0)
        settings, checkpoint = TrainSettings(epochs=2), tmp_path / limit / "checkpoint.pt"
        losses.append(loop.train_network(network, gold_examples(data), [], settings, checkpoint).losses)
        assert len(encoded) == passes * len(data.clips)
    assert losses[0] == losses[1] == losses[2]


def test_a_recipes_teachers_share_one_pass_through_their_backbone(tiny, encoder, items, encoded, tmp_path, monkeypatch):
    seed = f"model: {{backbone: {tiny['wav2vec2']}, layers: [2, 3]}}"
    assert not shared_sums(write(tmp_path / "same.yaml", seed, "teachers: {other: {train: {seed: 1}}}"))
    sums = shared_sums(write(tmp_path / "conf.yaml", seed, "teachers: {lower: {model: {layers: [1, 2]}}}"))
    monkeypatch.setenv("PROVA_CACHE_ALSO", " ".join(sums))
    encoder([2, 3]).get(items)
    shared = encoder([1, 2]).get(items)
    assert len(encoded) == len(items)
    assert torch.equal(shared[0][2], encoder([1, 2], cached=False).get(items[:1])[0][2])


def test_audio_is_decoded_once_for_all_its_speeds(encoder, items, monkeypatch):
    loads, load = [], Clip.load
    monkeypatch.setattr(Clip, "load", lambda clip: loads.append(clip) or load(clip))
    encoder().fill([(clip, speed) for clip, _ in items[:2] for speed in (0.9, 1.0, 1.1)])
    assert len(loads) == 2 and len(entries()) == 6


def test_a_long_recordings_silence_is_not_encoded(prova, tiny, few, items, encoded, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.002, 16 * 16_000)
    first, second = (clip.load() for clip, _ in items[:2])
    write_audio(tmp_path / "in" / "long.wav", np.concatenate([noise, first, noise, second]))
    prova("prep", "kaldi", write(tmp_path / "k" / "wav.scp", f"long {tmp_path}/in/long.wav").parent, tmp_path / "data")
    prova("features", tmp_path / "data", f"--set=model.backbone={tiny['wav2vec2']}")
    speech, passes = (len(first) + len(second)) / 16_000, len(encoded)
    assert 0.7 * speech < sum(encoded) < speech + 2
    data = Dataset.load(few / "train")
    model = Model.of(new_network(ModelSettings(backbone=str(tiny["wav2vec2"])), [data], 0), data.profile, frozenset())
    list(model.recogniser.encode_batches(Dataset.load(tmp_path / "data").clips))
    assert len(encoded) == passes  # decoding wants those very pieces
