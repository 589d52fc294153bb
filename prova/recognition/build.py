"""Building a network and a recogniser from what a model directory holds."""

from collections.abc import Sequence
from typing import cast

from safetensors import SafetensorError
from safetensors.torch import load

from prova.errors import InputError
from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.models import hardware
from prova.models.backbones import Backbone
from prova.models.checkpoint import find_checkpoint
from prova.models.network import Network
from prova.models.pretrained import PretrainedCtc
from prova.models.quantize import quantize
from prova.models.settings import ModelSettings, Pretrained
from prova.plugins import plugins
from prova.recognition.model_config import ModelConfig
from prova.recognition.recognisers import CtcRecogniser, Recogniser
from prova.recognition.whisper_recogniser import WhisperRecogniser
from prova.text.profile import UNDETERMINED, Profile
from prova.text.units import Units


def build_network(settings: ModelSettings, config: ModelConfig, weights: bytes, name: str) -> Network:
    network = Network(settings, Units(config.letters))
    for conditioner in network.conditioners:
        conditioner.restore(config)
    try:
        network.load_weights(load(weights))
    except (SafetensorError, RuntimeError):
        raise InputError(f"{name}: weights.safetensors is damaged or another model's; copy the model again") from None
    return network


def build_recogniser(config: ModelConfig, weights: bytes, lms: Sequence[LanguageModel], name: str) -> Recogniser:
    """Build the first pass, and add the rescorers that the config calls for."""
    profile, fusion = config.language, Fusion(lms)
    if isinstance(config.acoustic, Pretrained):
        recogniser = pretrained_recogniser(config.acoustic, profile, fusion)
    else:
        network = build_network(config.acoustic, config, weights, name).merged()
        recogniser = (WhisperRecogniser if network.decoder else CtcRecogniser)(network, profile, fusion)
    recogniser.rescorers = [rescorer for make in plugins("rescorers") if (rescorer := make(config, recogniser))]
    return recogniser


def pretrained_recogniser(pretrained: Pretrained, profile: Profile, fusion: Fusion) -> Recogniser:
    checkpoint = find_checkpoint(pretrained.name, pretrained.revision)
    if checkpoint.model_type != "whisper":
        return CtcRecogniser(PretrainedCtc(checkpoint, profile, pretrained.languages), profile, fusion)
    settings = ModelSettings(
        backbone=pretrained.name, revision=pretrained.revision, objective="attention", lora=None, cache=False
    )
    network = Network(settings, Units([]), pretrained.languages)
    named = pretrained.languages[0] != UNDETERMINED
    if network.tokens and network.tokens.languages and not network.settings.language and named:
        raise InputError(
            f"{pretrained.name} has no language '{pretrained.languages[0]}'; "
            f"pass --language with a related one of Whisper's codes, or {UNDETERMINED} to let it guess"
        )
    if hardware.int8():
        quantize(network)
        quantize(cast(Backbone, network.frozen.backbone).model)
    return WhisperRecogniser(network, profile, fusion, pretrained=True)
