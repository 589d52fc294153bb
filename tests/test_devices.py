"""Choosing the device and fitting its memory, with stand-ins for what torch says of GPUs."""

from dataclasses import replace

import pytest
import torch

from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.io.progress import say_once
from prova.models import hardware
from prova.models.network import Network
from prova.models.settings import ModelSettings
from prova.training import loop
from prova.training.examples import gold_examples
from prova.training.settings import TrainSettings
from prova.training.train import new_network

FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


@pytest.fixture
def machine(monkeypatch):
    def make(cuda=False, mps=False, **environment):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
        monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_: True)
        monkeypatch.setattr(hardware, "device", uncached)
        for name in ("PROVA_DEVICE", "PROVA_PRECISION", "CUDA_VISIBLE_DEVICES", "LOCAL_WORLD_SIZE"):
            monkeypatch.setenv(name, environment.get(name, "1" if name == "LOCAL_WORLD_SIZE" else ""))
        say_once.cache_clear()
        return hardware.device().type

    uncached = hardware.device.__wrapped__
    return make


def test_the_best_device_is_chosen_unless_one_is_named(machine):
    assert [machine(cuda=True), machine(mps=True), machine()] == ["cuda", "mps", "cpu"]
    assert machine(cuda=True, PROVA_DEVICE="cpu") == machine(mps=True, LOCAL_WORLD_SIZE="2") == "cpu"
    with pytest.raises(InputError, match=r"PROVA_DEVICE is 'cuda'.*set it to mps or cpu"):
        machine(mps=True, PROVA_DEVICE="cuda")
    with pytest.raises(InputError, match="2 processes cannot share 1 GPUs"):
        machine(cuda=True, LOCAL_WORLD_SIZE="2")


@pytest.mark.parametrize(
    ("found", "lines"),
    [
        ({"mps": True}, ["running on Apple's GPU, in fp32"]),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, ["running on the CPU"]),
        ({"CUDA_VISIBLE_DEVICES": "0"}, ["warning: this machine has a GPU", "running on the CPU"]),
        ({"CUDA_VISIBLE_DEVICES": "0", "PROVA_DEVICE": "cpu"}, ["running on the CPU"]),
    ],
)
def test_the_device_is_named_once_and_an_idle_gpu_too(machine, capsys, found, lines):
    machine(**found)
    hardware.announce()
    hardware.announce()
    assert all(said.startswith(line) for said, line in zip(capsys.readouterr().err.splitlines(), lines, strict=True))


@pytest.fixture
def losses(tiny, few, tmp_path, fp32):
    """Trains LoRA for three steps of all eight utterances."""

    def run(name, dropout=0.0, **train):
        data, parts = Dataset.load(few / "train"), {"head": {"dropout": 0}, "lora": {"dropout": dropout}}
        model = ModelSettings(backbone=str(tiny["w2v-bert"]), layers=(3,), cut=2, crf_order=0, **parts)
        settings = TrainSettings(epochs=3, batch_seconds=100, time_mask=0, channel_mask=0, lora_lr=0.01, **train)
        network = new_network(model, [data], 0)
        return loop.train_network(network, gold_examples(data), [], settings, tmp_path / name / "checkpoint.pt").losses

    return run


def test_gradient_checkpointing_changes_no_loss(losses):
    assert losses("on", 0.3, gradient_checkpointing=True) == losses("off", 0.3, gradient_checkpointing=False)


def test_a_batch_that_does_not_fit_goes_in_parts_with_the_same_losses(losses, monkeypatch):
    whole, forward, sizes, most = losses("whole"), Network.forward, [], 2

    def limited(self, batch, *rest):
        sizes.append(len(batch))
        if len(batch) > most or len(sizes) == 4:  # that once, with a part's gradient added already
            raise FULL
        return forward(self, batch, *rest)

    monkeypatch.setattr(Network, "forward", limited)
    assert losses("parts") == pytest.approx(whole, rel=1e-4)
    assert sizes == [8, 4, 2, 2] + [1] * 24
    most = 0
    with pytest.raises(InputError, match=r"the GPU's memory ran out on a single clip.*train\.longest"):
        losses("none")


def test_running_out_of_memory_anywhere_is_one_message(prova, few, monkeypatch):
    def failing(error):
        def fill(*_):
            raise error

        monkeypatch.setattr("prova.training.features.fill_cache", fill)

    for error in (FULL, RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)"), MemoryError()):
        failing(error)
        assert "memory ran out; stop other programs" in prova.refuses("features", few / "train")
    failing(RuntimeError("another fault"))
    with pytest.raises(RuntimeError, match="another fault"):
        prova.run("features", few / "train")


def test_adapted_layers_get_no_dev_clip_longer_than_in_training(tiny, few):
    data = Dataset.load(few / "train")
    long, other = gold_examples(data)[:2]
    dev = [long, replace(other, clip=replace(other.clip, duration=1.0), texts=("a",))]
    for cut, kept in ((None, dev), (1, dev[1:])):
        network = new_network(ModelSettings(backbone=str(tiny["w2v-bert"]), layers=(2,), cut=cut), [data], 0)
        assert loop.usable_dev(network, dev, TrainSettings(longest=1.0)) == kept


def test_a_job_gets_all_the_gpus_that_it_asks_for_or_does_not_start(prova, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert "lower --gpu" in prova.refuses("launch", "--gpu", 2, tmp_path / "log", "true")
