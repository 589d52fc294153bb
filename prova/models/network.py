"""The part of a model above the cut: LoRA layers, conditioners, then a CTC head, Whisper's decoder, or both."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint as recomputed

from prova.corpus.audio import Clip
from prova.errors import InputError
from prova.lm.denominator import Denominator
from prova.models import hardware
from prova.models.acoustic import Frames
from prova.models.backbones import Whisper, family_of, pad_batch
from prova.models.cache import MemoryCache
from prova.models.checkpoint import find_checkpoint
from prova.models.conditioning import Conditioner, Encoded
from prova.models.frozen import Features, FrozenEncoder, PerturbedClip, layer_sum
from prova.models.head import CtcHead
from prova.models.settings import ModelSettings
from prova.models.whisper import WhisperDecoder, WhisperTokens
from prova.plugins import plugins
from prova.text.units import Units

DENOMINATOR = ("denominator.successors", "denominator.scores")

_MEMORY = MemoryCache()


@dataclass(frozen=True)
class Inputs:
    layers: Features
    extras: list[Any]  # one for each conditioner


class Network(nn.Module):
    def __init__(self, settings: ModelSettings, units: Units, languages: Sequence[str] = ()):
        """Build an untrained network. `languages` are tried for Whisper's token, where the settings name none."""
        super().__init__()
        self.checkpoint = checkpoint = find_checkpoint(settings.backbone, settings.revision)
        self.family, self.units = family_of(checkpoint), units
        self.settings = settings = resolved(settings)
        attends = settings.objective == "attention"
        self.layers = settings.layers or (checkpoint.config[self.family.depth_key],)
        self.cut, depth = settings.cut or 0, max(self.layers)
        self.frozen = frozen_layers(settings)
        self.checkpointing = False  # whether the backward pass computes the upper layers' activations again
        hardware.announce()

        self.upper = nn.ModuleList()
        if self.cut < depth:
            self.upper.extend(self.family(checkpoint, depth, torch.float32, self.frozen.adapter).layers[self.cut :])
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
            targets = [*self.family.attention_maps, *(self.family.feed_forward_maps if lora.feed_forward else ())]
            config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=targets)
            inject_adapter_in_model(config, self)
            for module in self.upper.modules() if lora.norms else ():
                if isinstance(module, nn.LayerNorm):
                    module.requires_grad_(True)
        for module in self.modules():  # or autocast would convert the frozen weights again at every call
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                module.to(hardware.dtype())
            if hasattr(module, "cast_input_dtype_enabled"):
                module.cast_input_dtype_enabled = False  # type: ignore[assignment]
        self.head, width = None, checkpoint.config[self.family.width_key]
        if not attends or settings.ctc_weight:
            self.head = CtcHead(width, len(units), settings.head)
        built = (conditioner(settings, width) for conditioner in plugins("conditioners"))
        self.conditioners: list[Conditioner] = [conditioner for conditioner in built if conditioner.layers]
        for conditioner in self.conditioners:
            for name, layer in conditioner.layers.items():
                self.add_module(name, layer)
        self.denominator: Denominator | None = None  # training estimates it, and it is saved with the weights
        self.to(hardware.device()).eval()

    def train(self, mode: bool = True) -> "Network":
        """Turn LoRA's and the head's dropout on or off. The backbone's own stays off."""
        super().train(False)
        self.training = mode
        for name, module in self.named_modules():
            if name == "head" or name.endswith("lora_dropout"):
                module.train(mode)
        return self

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def weights(self) -> dict[str, Tensor]:
        weights = {name: parameter.detach().cpu().clone() for name, parameter in self.trained().items()}
        tables = astuple(self.denominator) if self.denominator else ()
        return weights | dict(zip(DENOMINATOR, map(torch.from_numpy, tables), strict=False))

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        if weights.keys() - DENOMINATOR != self.trained().keys():
            raise RuntimeError("the weights are those of another architecture")
        self.load_state_dict(weights, strict=False)
        tables = [weights[name].numpy() for name in DENOMINATOR if name in weights]
        self.denominator = Denominator(*tables) if tables else None

    def merged(self) -> "Network":
        """Add LoRA's updates into the weights, so that they cost nothing. It cannot be trained afterwards."""
        for name, module in list(self.named_modules()):
            if hasattr(module, "lora_A"):
                layer: Any = module
                layer.merge()
                self.set_submodule(name, layer.base_layer)
        return self

    def inputs(
        self, items: Sequence[PerturbedClip], languages: Sequence[str | None] = (), keep: bool = False
    ) -> list[Inputs]:
        """Compute all that is fixed in advance of training. With `keep` it stays in memory, while there is room."""
        keys = [self.frozen.identity(item) for item in items]
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in _MEMORY.items}
        found = dict(zip(missing, self.frozen.get(list(missing.values())), strict=True))
        for key, layers in found.items() if keep and self.frozen.cached else ():
            _MEMORY.put(key, layers)
        features = [found.get(key) or _MEMORY.items[key] for key in keys]
        return [
            Inputs(layers, [one.input(item, language, len(layers[self.cut])) for one in self.conditioners])
            for item, layers, language in zip(items, features, languages or [None] * len(items), strict=True)
        ]

    def run(self, clips: Sequence[Clip]) -> list[Encoded | None]:
        """Encode each clip alone, so that it cannot depend on its neighbours. None if it is silent."""
        features = self.inputs([(clip, 1.0) for clip in clips])
        self.eval()
        with torch.no_grad(), hardware.autocast():
            return [self([one]) if len(one.layers[self.cut]) else None for one in features]

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        return [
            Frames(one.ctc[0].cpu().numpy(), encoded=one if one.outputs else None)
            if one and one.ctc is not None
            else Frames(np.zeros((0, len(self.units)), np.float32))
            for one in self.run(clips)
        ]

    def _placed(self, layers: Features) -> Features:
        return {tap: tensor.to(hardware.device(), hardware.dtype()) for tap, tensor in layers.items()}

    def forward(
        self, batch: Sequence[Inputs], mask: Callable[[Tensor], Tensor] | None = None, examples: Sequence[Any] = ()
    ) -> Encoded:
        """Encode a batch, under `hardware.autocast`. Training gives the `examples`, for the conditioners.

        `mask` augments [batch, frames, width] features: a head's input, or with a decoder that of the trained layers.
        """
        outputs, placed = {}, [self._placed(one.layers) for one in batch]
        for tap in placed[0]:
            outputs[tap], valid = pad_batch([layers[tap] for layers in placed])
        hidden = outputs[self.cut]
        if mask and len(self.upper) and self.decoder:
            hidden, mask = mask(hidden), None
        apply: Callable[..., Tensor] = self.family.apply
        if self.checkpointing and self.training:
            apply = partial(recomputed, apply, use_reentrant=False)
        for depth, layer in enumerate(self.upper, self.cut + 1):
            hidden = outputs[depth] = apply(layer, hidden, None if valid.all() else valid)
        if len(self.upper) and not self.decoder:
            hidden = layer_sum(outputs, self.layers)
        hidden = mask(hidden) if mask else hidden
        extras: dict[type, Any] = {}
        for number, conditioner in enumerate(self.conditioners):
            hidden, output = conditioner(hidden, valid, [one.extras[number] for one in batch], examples)
            extras |= {} if output is None else {type(conditioner): output}
        if self.head is None:
            return Encoded(valid, hidden, None, extras)
        features = F.layer_norm(hidden, hidden.shape[-1:]) if self.decoder else hidden
        return Encoded(valid, hidden, self.head(features, valid), extras)


def frozen_layers(settings: ModelSettings) -> FrozenEncoder:
    settings = resolved(settings)
    checkpoint, cut = find_checkpoint(settings.backbone, settings.revision), settings.cut or 0
    adapter = settings.language if checkpoint.config.get("adapter_attn_dim") else None
    if settings.layers and cut == max(settings.layers):  # nothing below the head trains, so it needs only the sum
        return FrozenEncoder(checkpoint, settings.layers, bool(settings.padded), adapter, settings.cache, summed=True)
    taps = {layer for layer in settings.layers or () if layer <= cut} | {cut}
    return FrozenEncoder(checkpoint, taps, bool(settings.padded), adapter, settings.cache)


def resolved(settings: ModelSettings) -> ModelSettings:
    """The settings with nothing left to a default, so that a saved model outlives changes to those."""
    checkpoint = find_checkpoint(settings.backbone, settings.revision)
    family, attends = family_of(checkpoint), settings.objective == "attention"
    total = checkpoint.config[family.depth_key]
    if family is not Whisper and (attends or settings.padded):
        raise InputError(f"the attention objective and `padded` need a Whisper backbone, not {checkpoint.name}")
    if checkpoint.config.get("adapter_attn_dim") and not settings.language:
        raise InputError(f"{checkpoint.name} has an adapter for each language; choose one with `model.language`")
    layers = settings.layers or tuple(sorted({round(share * total) for share in family.default_layers}))
    depth = total if attends else max(layers)
    cut = depth if settings.cut is None else settings.cut
    if depth > total:
        raise InputError(f"{checkpoint.name} has {total} layers, so there is no layer {depth}; lower `model.layers`")
    if cut > depth:
        raise InputError(f"`model.cut` is {cut}, above the last layer in use; lower it to {depth} or less")
    found = {"backbone": checkpoint.name, "revision": checkpoint.revision, "layers": None if attends else layers}
    padded = attends if settings.padded is None else settings.padded
    return settings.model_copy(update=found | {"cut": cut, "padded": padded} | ({"crf_order": 0} if attends else {}))
