"""The first losses of each kind of training, pinned so that no change to the arithmetic goes unnoticed."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from support import WHISPER, write

from prova.corpus.data import Dataset, write_data
from prova.models import hardware

# One step an epoch. Dropout and channel masks are off, as torch draws them differently on different processors.
MODEL = {"layers": [2, 3], "head": {"width": 32, "blocks": 1, "dropout": 0}, "lora": {"dropout": 0}}
TRAIN = {"epochs": 4, "head_epochs": 0, "batch_seconds": 100, "speeds": [1.0], "channel_mask": 0, "lora_lr": 0.003}
RUNS = {
    "ctc": ({"crf_order": 0}, {}),
    "ctc-crf": ({}, {}),
    "lora": ({"cut": 1}, {"head_epochs": 2}),
    "tone": ({"tone": {"adapters": True, "frames": True}}, {}),
    "latents": ({"latents": {}}, {}),
    "contrast": ({}, {"loss": {"contrast": 1}}),
    "mwer": ({}, {"loss": {"mwer": 10}}),
    "attention": ({"backbone": WHISPER, "objective": "attention", "layers": None, "padded": False, "cut": 3}, {}),
}
# Change these only together with a deliberate change to training.
PINNED = {
    "ctc": [3.29979, 3.20055, 3.14027, 3.11891],
    "ctc-crf": [1.86308, 1.53486, 1.44266, 1.44354],
    "lora": [1.52756, 1.43983, 1.39781, 1.39457],
    "tone": [1.86308, 1.46629, 1.40215, 1.38716],
    "latents": [2.17929, 1.83786, 1.74485, 1.74549],
    "contrast": [3.15784, 2.82747, 2.73254, 2.72927],
    "mwer": [1.83394, 1.48339, 1.37756, 1.36291],
    "attention": [4.38399, 3.54705, 3.27453, 2.75504],
}


@pytest.fixture(scope="module")
def backbone(tiny, tmp_path_factory):
    """The tiny w2v-BERT, with weights that do not depend on how transformers initialises them."""
    folder = shutil.copytree(tiny["w2v-bert"], tmp_path_factory.mktemp("pinned") / "backbone")
    draw, weights = np.random.RandomState(0), load_file(folder / "model.safetensors")
    for name in sorted(weights):
        centre = "norm" in name and name.endswith("weight")
        weights[name] = draw.normal(centre, 0.1, weights[name].shape).astype(np.float32)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


@pytest.fixture(scope="module")
def mined(varieties, tmp_path_factory):
    """Six utterances with labels for the latents, near-misses and n-best lists, and one more as dev."""
    out, data = tmp_path_factory.mktemp("mined"), Dataset.load(varieties / "train")
    cuts = []
    for utterance in data.utterances[:7]:
        rivals = [utterance.text[:-1], utterance.text.replace("a", "o", 1), utterance.text.replace(" ", "", 1)]
        near_misses = [{"text": text, "point": 0, "edit": "substitution"} for text in rivals]
        record = {"near_misses": near_misses, "nbest": [utterance.text, *rivals]}
        cuts.append(utterance.annotated(utterance.text, mined=record))
    write_data(out / "train", cuts[:6], data.profile)
    write_data(out / "dev", cuts[6:], data.profile)
    return out


@pytest.fixture
def losses(prova, backbone, mined, tmp_path_factory, monkeypatch, fp32):
    """Runs `prova train` on the CPU with changes to MODEL and TRAIN, and returns the loss of each step."""
    monkeypatch.setattr(hardware, "device", lambda: torch.device("cpu"))

    def run(model, train):
        out = tmp_path_factory.mktemp("run")
        config = {"model": MODEL | {"backbone": str(backbone)} | model, "train": TRAIN | train}
        file = write(out / "c.yaml", json.dumps(config | {"search": {"greedy": True}}))
        prova("train", mined / "train", out / "model", "--dev", mined / "dev", "--config", file)
        return [row["loss"] for row in json.loads((out / "model" / "model.json").read_bytes())["origin"]["epochs"]]

    return run


@pytest.mark.parametrize("kind", RUNS)
def test_the_first_losses_are_the_pinned_ones(losses, kind):
    assert losses(*RUNS[kind]) == pytest.approx(PINNED[kind], rel=1e-3)


def test_adaptation_starts_from_a_head_that_was_trained_alone(losses):
    unmasked = {"time_mask": 0, "head_lr": 0.01}
    frozen = losses({}, unmasked | {"epochs": 12})
    cold, warm = (losses({"cut": 1}, unmasked | {"epochs": 1, "head_epochs": epochs})[0] for epochs in (0, 12))
    assert warm == pytest.approx(frozen[-1], rel=0.01) and cold > 1.4 * warm
