"""The part of a model above the cut: LoRA layers, then a CTC head, Whisper's decoder, or both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prova.errors import InputError
from prova.models import hardware
from prova.models.backbones import Whisper, family_of, pad_batch
from prova.models.checkpoint import find_checkpoint
from prova.models.features import Features, FrozenEncoder
from prova.models.head import CtcHead
from prova.models.settings import ModelSettings
from prova.models.whisper import WhisperDecoder, WhisperTokens
from prova.text.units import Units

# The depths, as shares of the whole, where each family's layers are most phonetic.
DEFAULT_LAYERS = {
    "wav2vec2-bert": (10 / 24, 12 / 24, 14 / 24, 16 / 24),
    "wav2vec2": (6 / 12, 7 / 12, 8 / 12, 9 / 12),
    "whisper": (8 / 12, 10 / 12, 12 / 12),
}


@dataclass(frozen=True)
class Encoded:
    valid: Tensor  # [batch, frames]
    top: Tensor  # [batch, frames, width], the last layer's output
    ctc: Tensor | None  # [batch, frames, units] log-probabilities


class Network(nn.Module):
    def __init__(self, settings: ModelSettings, units: Units, languages: Sequence[str] = ()):
        """`languages` are codes to try for Whisper's language token, where the settings name none."""
        super().__init__()
        self.checkpoint = checkpoint = find_checkpoint(settings.backbone, settings.revision)
        self.family, self.units = family_of(checkpoint), units
        self.settings = settings = _resolved(settings)
        attends = settings.objective == "attention"
        self.layers = settings.layers or (checkpoint.config[self.family.depth_key],)
        self.cut, depth = settings.cut or 0, max(self.layers)
        adapter = settings.language if checkpoint.config.get("adapter_attn_dim") else None
        taps = {layer for layer in self.layers if layer <= self.cut} | {self.cut}
        self.frozen = FrozenEncoder(checkpoint, taps, bool(settings.padded), adapter, settings.cache)

        self.upper = nn.ModuleList()
        if self.cut < depth:
            self.upper.extend(self.family(checkpoint, depth, torch.float32, adapter).layers[self.cut :])
        self.decoder = WhisperDecoder(checkpoint) if attends else None
        self.tokens = WhisperTokens(checkpoint) if attends else None
        if self.tokens:
            language = self.tokens.language([settings.language] if settings.language else languages)
            if settings.language and not language:
                raise InputError(
                    f"{checkpoint.name} has no language '{settings.language}'; set `model.language` to one it has"
                )
            self.settings = settings.model_copy(update={"language": language})
        if settings.lora and (attends or len(self.upper)):
            from peft import LoraConfig, inject_adapter_in_model

            lora = settings.lora
            targets = list(self.family.lora_targets)
            config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=targets)
            inject_adapter_in_model(config, self)
        self.head = None
        if not attends or settings.ctc_weight:
            self.head = CtcHead(checkpoint.config[self.family.width_key], len(units), settings.head)
        self.to(hardware.device()).eval()

    def train(self, mode: bool = True) -> "Network":
        """The backbone keeps its own dropout off; only LoRA's and the head's act."""
        super().train(False)
        self.training = mode
        for name, module in self.named_modules():
            if name == "head" or name.endswith("lora_dropout"):
                module.train(mode)
        return self

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def weights(self) -> dict[str, Tensor]:
        return {name: parameter.detach().cpu().clone() for name, parameter in self.trained().items()}

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        if weights.keys() != self.trained().keys():
            raise RuntimeError("the weights are those of another architecture")
        self.load_state_dict(weights, strict=False)

    def forward(self, batch: Sequence[Features], mask: Callable[[Tensor], Tensor] | None = None) -> Encoded:
        """Run under `hardware.autocast`. `mask` augments [batch, frames, channels] features."""
        outputs = {}
        for tap in self.frozen.taps:
            outputs[tap], valid = pad_batch(
                [features[tap].to(hardware.device(), hardware.dtype()) for features in batch]
            )
        hidden = outputs[self.cut]
        if mask and len(self.upper):
            hidden, mask = mask(hidden), None
        for depth, layer in enumerate(self.upper, self.cut + 1):
            hidden = outputs[depth] = self.family.apply(layer, hidden, None if valid.all() else valid)
        if self.head is None:
            return Encoded(valid, mask(hidden) if mask else hidden, None)
        # Summing the layers leaves the head less to memorise with than setting them side by side.
        width = hidden.shape[-1:]
        features = F.layer_norm(
            reduce(torch.add, (F.layer_norm(outputs[layer], width) for layer in self.layers)), width
        )
        return Encoded(valid, hidden, self.head(mask(features) if mask else features, valid))


def _resolved(settings: ModelSettings) -> ModelSettings:
    """The settings with nothing left to a default, so that a saved model outlives changes to those."""
    checkpoint = find_checkpoint(settings.backbone, settings.revision)
    family, attends = family_of(checkpoint), settings.objective == "attention"
    total = checkpoint.config[family.depth_key]
    if family is not Whisper and (attends or settings.padded):
        raise InputError(f"the attention objective and `padded` need a Whisper backbone, not {checkpoint.name}")
    if checkpoint.config.get("adapter_attn_dim") and not settings.language:
        raise InputError(f"{checkpoint.name} has an adapter for each language; choose one with `model.language`")
    layers = settings.layers or tuple(sorted({round(share * total) for share in DEFAULT_LAYERS[checkpoint.model_type]}))
    depth = total if attends else max(layers)
    cut = depth if settings.cut is None else settings.cut
    if depth > total:
        raise InputError(f"{checkpoint.name} has {total} layers, so there is no layer {depth}; lower `model.layers`")
    if cut > depth:
        raise InputError(f"`model.cut` is {cut}, above the last layer in use; lower it to {depth} or less")
    found = {"backbone": checkpoint.name, "revision": checkpoint.revision, "layers": None if attends else layers}
    padded = attends if settings.padded is None else settings.padded
    return settings.model_copy(update=found | {"cut": cut, "padded": padded})
