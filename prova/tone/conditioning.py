"""The conditioning module that tells a network of pitch."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor

from prova.corpus.data import Dataset
from prova.io.progress import say
from prova.models.backbones import pad_batch
from prova.models.conditioning import Conditioner
from prova.models.frozen import PerturbedClip
from prova.models.settings import ModelSettings
from prova.tone.adapters import ContourAdapter, GatedAdapters
from prova.tone.prosody import FEATURES, ToneStatistics, contour, f0_of, tonal_features
from prova.tone.settings import ModelFields


class ToneConditioner(Conditioner):
    wide_layers = ("tone_adapters",)

    def __init__(self, settings: ModelSettings, width: int):
        self.settings = tone = cast(ModelFields, settings).tone
        self.layers = {"contour_adapter": ContourAdapter(width)} if tone.frames else {}
        self.layers |= {"tone_adapters": GatedAdapters(width)} if tone.adapters else {}
        self.uses_pitch = tone.frames or not tone.constant_gate
        self.statistics: dict[str, ToneStatistics] = {}  # by language

    def fit(self, sets: Sequence[Dataset], examples: Sequence[Any]) -> None:
        for data in sets if self.uses_pitch else ():
            features = [tonal_features(f0_of(utterance.clip)) for utterance in data.utterances if utterance.text]
            if neutral := sum(row is None for row in features):
                say(f"{data.path}: {neutral} utterances have no pitch, and get neutral tonal features")
            self.statistics |= dict.fromkeys(data.profile.codes, ToneStatistics.fit(features))

    def state(self, language: str) -> dict[str, Any]:
        return {"tone": self.statistics.get(language)}

    def restore(self, config: Any) -> None:
        self.statistics = {config.language.code: config.tone} if config.tone else {}

    def input(self, clip: PerturbedClip, language: str | None, frames: int) -> tuple[Tensor, Tensor]:
        """Compute the clip's five z-scores and its contour."""
        if not self.uses_pitch:
            return torch.zeros(len(FEATURES)), torch.zeros(0)
        f0, statistics = f0_of(*clip), self.statistics.get(language or "") or next(iter(self.statistics.values()))
        z_scores = statistics.z_scores(tonal_features(f0))
        return torch.tensor(z_scores, dtype=torch.float32), torch.from_numpy(contour(f0, frames))

    def __call__(self, hidden: Tensor, valid: Tensor, inputs: list[Any], examples: Sequence[Any]) -> tuple[Tensor, Any]:
        z_scores, contours = zip(*inputs, strict=True)
        if self.settings.frames:
            hidden = self.layers["contour_adapter"](hidden, pad_batch(contours)[0].to(hidden.device))
        if self.settings.adapters:
            gates = torch.stack(z_scores).to(hidden.device) * (not self.settings.constant_gate)
            hidden = self.layers["tone_adapters"](hidden, gates)
        return hidden, None
