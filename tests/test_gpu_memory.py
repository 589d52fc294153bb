"""The memory that each gpu.yaml needs for its largest batch, computed on fake tensors, which hold no data."""

import random
import weakref
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest
import torch
import transformers as hf
from support import ROOT
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from prova.corpus.audio import Clip
from prova.models import hardware
from prova.models.acoustic import FRAME_SECONDS, WINDOW_SECONDS
from prova.models.checkpoint import Checkpoint
from prova.models.network import Inputs, Network
from prova.models.settings import ModelSettings
from prova.recipe.config import load_config
from prova.text.units import Units
from prova.training.examples import Example
from prova.training.loop import checkpoints_gradients
from prova.training.sampler import shuffled_batches

CARD_GB = 80


def whisper(width, heads, **more):
    sizes = {"attention_heads": heads, "ffn_dim": 4 * width}
    sizes = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sizes.items()}
    return hf.WhisperConfig, {"d_model": width, **sizes, **more}


MMS = {"hidden_size": 1280, "num_attention_heads": 16, "intermediate_size": 5120, "adapter_attn_dim": 16}
# The published depth and sizes of each checkpoint. Turbo's 4 decoder layers are counted as 32.
PUBLISHED = {
    "facebook/w2v-bert-2.0": (24, hf.Wav2Vec2BertConfig, {"hidden_size": 1024, "intermediate_size": 4096}),
    "facebook/mms-1b-all": (48, hf.Wav2Vec2Config, MMS | {"do_stable_layer_norm": True}),
    "openai/whisper-small": (12, *whisper(768, 12)),
    "openai/whisper-large-v3": (32, *whisper(1280, 20, vocab_size=51_866, num_mel_bins=128)),
    "openai/whisper-large-v3-turbo": (32, *whisper(1280, 20, vocab_size=51_866, num_mel_bins=128)),
}


class Step(NamedTuple):
    model: ModelSettings
    clips: int
    seconds: float  # of each
    checkpointing: bool
    texts: int  # scored for each clip


def largest_steps(file):
    """For each backbone that a config trains, its fullest batch of the longest clips, with the most competitors."""
    config, steps = load_config(file), {}
    for name in [*(() if config.tone else ["seed"]), *config.variants()]:
        if not config.teacher(name).checkpoint:
            own = load_config(file, teacher=name)
            model, train, loss = own.model, own.train, own.train.loss
            seconds = WINDOW_SECONDS if model.objective == "attention" else train.longest / min(train.speeds)
            examples = [Example("", Clip(Path(), 0, seconds, (0,)), ("a",))] * train.batch_size
            clips = max(map(len, shuffled_batches(examples, train, random.Random(0))))
            texts = 1 + bool(loss.contrast) * loss.negatives + bool(loss.mwer) * own.near_miss.nbest
            core = model.model_dump(include={"backbone", "objective", "ctc_weight", "head", "lora", "language"})
            step = Step(ModelSettings(**core), clips, seconds, checkpoints_gradients(train), texts)
            steps[step[1:4], model.backbone] = max(
                step, steps.get((step[1:4], model.backbone), step), key=lambda s: s.texts
            )
    return list(steps.values())


class Memory(TorchDispatchMode):
    """Counts the bytes of all the tensors that are alive."""

    def __init__(self):
        super().__init__()
        self.now, self.peak, self.counted = 0, 0, weakref.WeakSet()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.count(leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor))
        return result

    def count(self, tensors):
        for storage in (tensor.untyped_storage() for tensor in tensors):
            if storage not in self.counted:
                self.counted.add(storage)
                self.add(storage.nbytes())
                weakref.finalize(storage, self.add, -storage.nbytes())

    def add(self, size):
        self.now += size
        self.peak = max(self.peak, self.now)


@pytest.fixture
def steps_of(monkeypatch):
    def steps(file):
        with monkeypatch.context() as patch:
            patch.setattr(hardware, "device", lambda: torch.device("cuda"))
            return largest_steps(file)

    return steps


@pytest.fixture
def gigabytes(tmp_path, monkeypatch):
    """Gives a step's peak: that with two layers, and what one more layer holds for each of the rest."""

    def load(checkpoint, loader, dtype=None, **_):
        config = hf.AutoConfig.from_pretrained(checkpoint.name)
        with torch.device("meta"):
            return dtype and loader(config).eval()

    def run(step, depth, backward):
        _, kind, sizes = PUBLISHED[step.model.backbone]
        attends, folder = kind is hf.WhisperConfig, tmp_path / f"{Path(step.model.backbone).name}-{depth}"
        layers = dict.fromkeys(("encoder_layers", "decoder_layers") if attends else ("num_hidden_layers",), depth)
        kind(**sizes, **layers).save_pretrained(folder)
        changes = {"backbone": str(folder), "cut": 0, "layers": None if attends else (depth,)}
        with monkeypatch.context() as patch:
            patch.setattr(Network, "to", lambda self, _: self)
            network = Network(step.model.model_copy(update=changes), Units(list("abcdefghijklmnopqrstuvwxyz")))
        network.checkpointing = step.checkpointing
        with FakeTensorMode(), Memory() as memory:
            for module in network.modules():
                for name, old in list(module.named_parameters(recurse=False)):
                    setattr(
                        module, name, torch.nn.Parameter(torch.empty(old.shape, dtype=old.dtype), old.requires_grad)
                    )
            _optimiser = [torch.empty_like(one) for one in network.trained().values() for _ in range(3)]
            features = torch.empty(round(step.seconds / FRAME_SECONDS), network.frozen.width)
            with hardware.autocast():
                encoded = network.train()([Inputs({0: features}, [])] * step.clips, torch.nn.functional.dropout)
                loss = encoded.ctc.sum() if network.head else 0
                if attends:  # a lone text is at Whisper's limit; competitors are half as long, and share nothing
                    rows = [[n] * (444 if step.texts == 1 else 222) for n in range(step.texts)]
                    audio = network.decoder.remember(encoded.top, encoded.valid)
                    forced = network.decoder.force(audio, [0] * 4, [rows] * step.clips)
                    loss = loss + torch.cat(forced.rows(0.1)).sum()
            held = memory.now
            if backward:
                loss.backward()
        return held, memory.peak

    monkeypatch.setattr(Checkpoint, "load", load)
    monkeypatch.setattr("prova.models.network.WhisperTokens", lambda _: SimpleNamespace(language=lambda codes: "xx"))
    monkeypatch.setattr(hardware, "device", lambda: torch.device("cpu"))
    monkeypatch.setattr("prova.models.conformer.SCORES_AT_ONCE", 1 << 60)  # all heads at once, as on a GPU
    # Where a shape or a branch depends on the data, take the worst case: there is padding, and no token is shared.
    monkeypatch.setattr(torch.Tensor, "all", lambda _: False)
    monkeypatch.setattr(torch.Tensor, "unique", lambda self, return_inverse: (self, self))

    def measure(step):
        (shallow, _), (held, peak) = run(step, 1, False), run(step, 2, True)
        return (peak + (PUBLISHED[step.model.backbone][0] - 2) * (held - shallow)) / 2**30

    return measure


@pytest.mark.slow
def test_every_gpu_config_fits_the_card_even_in_fp32(steps_of, gigabytes, fp32):
    """bf16 needs less, but which operations it covers differs between the CPU and CUDA."""
    files, needed = sorted(ROOT.glob("egs/*/conf/gpu.yaml")), {}
    for file in files:
        for step in steps_of(file):
            key = step._replace(model=step.model.model_copy(update={"language": None}))
            needed[key] = needed.get(key) or gigabytes(step)
            print(file.parents[1].name, step.model.backbone, *step[1:], f"{needed[key]:.1f} GB")
    assert files and max(needed.values()) < 0.9 * CARD_GB  # the rest is for CUDA itself, and for fragmentation


@pytest.mark.slow
def test_without_gradient_checkpointing_it_does_not_fit_even_in_bf16(steps_of, gigabytes, monkeypatch):
    monkeypatch.setenv("PROVA_PRECISION", "bf16")
    seed = steps_of(ROOT / "egs" / "malagasy" / "conf" / "gpu.yaml")[0]
    print(f"without checkpointing: {(needed := gigabytes(seed._replace(checkpointing=False))):.1f} GB")
    assert needed > CARD_GB
