"""prova's own pass through a w2v-BERT layer, against transformers'."""

import pytest
import torch
from transformers import Wav2Vec2BertConfig, Wav2Vec2BertModel

from prova.models import conformer
from prova.models.backbones import W2vBert, pad_batch


@pytest.mark.parametrize("lengths", [(1,), (7,), (150,), (90, 33, 2)])
@pytest.mark.parametrize("scores", [1, 1 << 20])
def test_outputs_and_gradients_are_those_of_transformers(lengths, scores, monkeypatch):
    monkeypatch.setattr(conformer, "SCORES_AT_ONCE", scores)
    torch.manual_seed(sum(lengths))
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 48}
    layer = Wav2Vec2BertModel(Wav2Vec2BertConfig(**size, initializer_range=0.3)).encoder.layers[0].double().eval()
    clips = [torch.randn(length, 32, dtype=torch.double, requires_grad=True) for length in lengths]
    hidden, valid = pad_batch(clips)

    ours = W2vBert.apply(layer, hidden, None if valid.all() else valid)[valid]
    theirs = torch.cat([layer(clip[None])[0] for clip in clips])

    torch.testing.assert_close(ours, theirs)
    direction = torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(one, clips, direction) for one in (ours, theirs)))
