"""The conditioning module that infers dialect and register, and adapts the features to them."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from prova.corpus.data import Dataset
from prova.latents.adapters import Latents, shares_of, word_logits
from prova.latents.settings import latents_of
from prova.latents.varieties import Varieties
from prova.models.conditioning import Conditioner, Encoded
from prova.models.settings import ModelSettings
from prova.search.alignment import align_words
from prova.text.units import Units

HEAD_WEIGHT = 0.1  # of each head's loss, for every letter of the transcript
SWITCH_WEIGHT = 1.0  # of the labeller's loss for a word


class LatentConditioner(Conditioner):
    """Its output is the heads' LatentScores, and the features before they were adapted."""

    def __init__(self, settings: ModelSettings, width: int):
        self.layers = {}
        if latents := latents_of(settings):
            self.sizes = len(latents.dialects), len(latents.registers)
            self.layers["latents"] = self.adapters = Latents(width, latents)

    def fit(self, sets: Sequence[Dataset], examples: Sequence[Any]) -> None:
        self.varieties = Varieties.estimate([e.texts[0] for e in examples], [e.labels for e in examples], *self.sizes)

    def state(self, language: str) -> dict[str, Any]:
        return {"varieties": self.varieties}

    def restore(self, config: Any) -> None:
        self.varieties = config.varieties

    def __call__(self, hidden: Tensor, valid: Tensor, inputs: list[Any], examples: Sequence[Any]) -> tuple[Tensor, Any]:
        heads = self.adapters.classify(hidden, valid)
        return self.adapters(hidden, *shares_of(heads, [example.labels for example in examples])), (heads, hidden)

    def loss(self, encoded: Encoded, samples: Sequence[Any], units: Units) -> Tensor:
        """Return the heads' losses. A missing label costs nothing. Words are placed by the model's own alignment."""
        assert encoded.ctc is not None
        heads, losses = encoded.outputs[LatentConditioner][0], []
        for row, sample in enumerate(samples):
            known, loss = sample.example.labels, heads.dialect.new_zeros(())
            for scores, value in ((heads.dialect, known.dialect), (heads.register, known.register)):
                loss = loss if value is None else loss - HEAD_WEIGHT * len(sample.text) * scores[row, value]
            if known.kinds and heads.switches is not None:
                frames = encoded.ctc[row, encoded.valid[row]].detach().cpu().numpy()
                spans = [(round(w.start), round(w.end)) for w in align_words(units, frames, sample.text, 1.0)]
                logits, kinds = word_logits(heads.switches[row], spans), torch.tensor(known.kinds, device=loss.device)
                loss = loss + SWITCH_WEIGHT * F.cross_entropy(logits, kinds, reduction="sum")
            losses.append(loss)
        return torch.stack(losses)
