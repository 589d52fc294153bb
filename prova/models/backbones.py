"""Pretrained speech encoders, seen alike: a front end, then a stack of layers at 50 frames a second."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prova.corpus.audio import SAMPLE_RATE
from prova.errors import InputError
from prova.models.acoustic import lengthened
from prova.models.checkpoint import Checkpoint
from prova.models.conformer import conformer_layer


class Backbone:
    """The first `depth` layers of a checkpoint's encoder, in evaluation mode."""

    model_class: ClassVar[str]
    default_layers: ClassVar[tuple[float, ...]]  # the most phonetic depths, as shares of the whole
    depth_key: ClassVar[str] = "num_hidden_layers"
    width_key: ClassVar[str] = "hidden_size"
    attention_maps: ClassVar[tuple[str, ...]] = ("q_proj", "k_proj", "v_proj", "out_proj")
    feed_forward_maps: ClassVar[tuple[str, ...]] = ("intermediate_dense", "output_dense")
    overrides: ClassVar[dict[str, Any]] = {}

    def __init__(self, checkpoint: Checkpoint, depth: int, dtype: torch.dtype, adapter: str | None = None):
        import transformers

        self.extractor = checkpoint.load(transformers.AutoFeatureExtractor)
        loader = getattr(transformers, self.model_class)
        options = {self.depth_key: depth, **self.overrides}
        if adapter:
            # MMS keeps each language's adapter in one file with its output layer, so only the CTC class loads it.
            loader = transformers.Wav2Vec2ForCTC
            options = {"target_lang": adapter, "ignore_mismatched_sizes": True}
        self.model = checkpoint.load(loader, dtype=dtype, **options).base_model.eval().requires_grad_(False)
        self.layers: nn.ModuleList = self.model.encoder.layers[:depth]

    def front(self, samples: np.ndarray, padded: bool) -> Tensor:
        """One clip's input to the first layer, [frames, width]. Clips go one by one, so padding cannot leak."""
        raise NotImplementedError

    @staticmethod
    def apply(layer: nn.Module, hidden: Tensor, valid: Tensor | None) -> Tensor:
        """Run one layer on [batch, frames, width]; `valid` [batch, frames] is false on padding."""
        return layer(hidden, attention_mask=_additive_mask(valid, hidden))

    def run(self, clips: Sequence[np.ndarray], taps: Sequence[int], padded: bool) -> list[dict[int, Tensor]]:
        """Each clip's output after each of the layer counts in `taps`."""
        fronts = [self.front(lengthened(clip), padded) for clip in clips]
        hidden, valid = pad_batch(fronts)
        outputs: list[dict[int, Tensor]] = [{} for _ in clips]
        for depth in range(max(taps) + 1):
            if depth:
                hidden = self.apply(self.layers[depth - 1], hidden, None if valid.all() else valid)
            if depth in taps:
                for output, row, front in zip(outputs, hidden, fronts, strict=True):
                    output[depth] = row[: len(front)]
        return outputs

    def _extract(self, samples: np.ndarray, **options: Any) -> Tensor:
        features = self.extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt", **options)
        values: Tensor = features[self.extractor.model_input_names[0]]
        return values.to(self.model.device, self.model.dtype)


class W2vBert(Backbone):
    model_class = "Wav2Vec2BertModel"
    default_layers = (10 / 24, 12 / 24, 14 / 24, 16 / 24)
    attention_maps = ("linear_q", "linear_k", "linear_v", "linear_out")

    def __init__(self, checkpoint: Checkpoint, depth: int, dtype: torch.dtype, adapter: str | None = None):
        if checkpoint.config.get("position_embeddings_type", "relative_key") != "relative_key":
            raise InputError(f"{checkpoint.name}: only w2v-BERT with relative_key positions can be trained")
        super().__init__(checkpoint, depth, dtype, adapter)

    def front(self, samples: np.ndarray, padded: bool) -> Tensor:
        return self.model.feature_projection(self._extract(samples))[0][0]

    @staticmethod
    def apply(layer: nn.Module, hidden: Tensor, valid: Tensor | None) -> Tensor:
        return conformer_layer(layer, hidden, valid, _additive_mask(valid, hidden))


class Wav2Vec2(Backbone):
    """wav2vec 2.0, XLS-R and MMS."""

    model_class = "Wav2Vec2Model"
    default_layers = (6 / 12, 7 / 12, 8 / 12, 9 / 12)

    def front(self, samples: np.ndarray, padded: bool) -> Tensor:
        model = self.model
        hidden: Tensor = model.feature_projection(model.feature_extractor(self._extract(samples)).transpose(1, 2))[0]
        hidden = hidden + model.encoder.pos_conv_embed(hidden)
        return (hidden if model.config.do_stable_layer_norm else model.encoder.layer_norm(hidden))[0]


class Whisper(Backbone):
    model_class = "WhisperModel"
    default_layers = (8 / 12, 10 / 12, 12 / 12)
    depth_key = "encoder_layers"
    width_key = "d_model"
    feed_forward_maps = ("fc1", "fc2")
    overrides: ClassVar[dict[str, Any]] = {"decoder_layers": 0}

    def front(self, samples: np.ndarray, padded: bool) -> Tensor:
        encoder = self.model.encoder
        mel = self._extract(samples, padding="max_length" if padded else "longest")
        hidden: Tensor = F.gelu(encoder.conv2(F.gelu(encoder.conv1(mel))))[0].T
        positions: Tensor = encoder.embed_positions.weight[: len(hidden)]
        return hidden + positions


FAMILIES: dict[str, type[Backbone]] = {"wav2vec2-bert": W2vBert, "wav2vec2": Wav2Vec2, "whisper": Whisper}


def family_of(checkpoint: Checkpoint) -> type[Backbone]:
    if checkpoint.model_type not in FAMILIES:
        raise InputError(
            f"{checkpoint.name} is a '{checkpoint.model_type}' model; "
            "choose a w2v-BERT, wav2vec2, MMS or Whisper checkpoint as the backbone"
        )
    return FAMILIES[checkpoint.model_type]


def pad_batch(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Stack [frames, width] rows, with a mask that is false on the padding."""
    batch = nn.utils.rnn.pad_sequence(list(rows), batch_first=True)
    lengths = torch.tensor([len(row) for row in rows], device=batch.device)
    return batch, torch.arange(batch.shape[1], device=batch.device) < lengths[:, None]


def _additive_mask(valid: Tensor | None, hidden: Tensor) -> Tensor | None:
    if valid is None:
        return None
    return hidden.new_zeros(valid.shape).masked_fill(~valid, -1e9)[:, None, None, :]
