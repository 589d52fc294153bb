"""Hugging Face CTC checkpoints, used as they are: wav2vec2, MMS, w2v-BERT, Omnilingual and their like."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from prova.corpus.audio import SAMPLE_RATE, Clip, is_silent
from prova.corpus.prefetch import loaded
from prova.errors import InputError
from prova.lm.denominator import Denominator
from prova.models import hardware
from prova.models.acoustic import Frames, lengthened
from prova.models.bundled import GraphCtc, run_graph
from prova.models.checkpoint import Checkpoint
from prova.models.graphs.checked import CHECK_SAMPLES, checked_session
from prova.models.graphs.ctc import MOST_DISAGREEMENT, disagreement, stock_scores
from prova.models.graphs.encoders import has_graph
from prova.models.graphs.graph import Graph, Value
from prova.models.quantize import quantize
from prova.text.profile import UNDETERMINED, Profile
from prova.text.units import BLANK, Units


def require_ctc_head(checkpoint: Checkpoint) -> None:
    if not checkpoint.has_ctc_head:
        raise InputError(
            f"{checkpoint.name} has no trained CTC head and is not Whisper, so it cannot transcribe; "
            "train on it first with prova train"
        )


class PretrainedCtc:
    """An acoustic model whose vocabulary is folded by the profile: cases merge, and punctuation ends a word."""

    denominator: Denominator | None = None
    _graph: GraphCtc | None = None  # which takes over where `hardware.graphs` says so

    def __init__(self, checkpoint: Checkpoint, profile: Profile, language: Sequence[str]):
        from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

        require_ctc_head(checkpoint)
        hardware.announce()
        self.extractor, tokenizer = checkpoint.load(AutoFeatureExtractor), checkpoint.load(AutoTokenizer)
        adapter, vocabularies = None, getattr(tokenizer, "vocab", {})
        if checkpoint.config.get("adapter_attn_dim") and isinstance(next(iter(vocabularies.values())), dict):
            only = list(vocabularies) if len(vocabularies) == 1 else []  # as in a fine-tune for one language
            adapter = next((code for code in (*language, *only) if code in vocabularies), None)
            if adapter is None:
                asked = "no language was given" if language[0] == UNDETERMINED else f"none is for '{language[0]}'"
                raise InputError(
                    f"{checkpoint.name} has an adapter for each language, and {asked}; "
                    "pass --language with the ISO 639-3 code of one"
                )
            tokenizer.set_target_lang(adapter)
        self.checkpoint = checkpoint
        self._load = partial(checkpoint.load, AutoModelForCTC, adapter, ignore_mismatched_sizes=bool(adapter))
        self.model = self._load(dtype=hardware.dtype()).to(hardware.device()).eval()
        if hardware.int8() and checkpoint.model_type == "wav2vec2":
            quantize(self.model)

        config = self.model.config
        silent = {getattr(config, "blank_token_id", config.pad_token_id), *tokenizer.all_special_ids}
        delimiters = (getattr(tokenizer, "word_delimiter_token", None), "\u2581", " ")
        symbols = []
        for number, token in enumerate(tokenizer.convert_ids_to_tokens(list(range(config.vocab_size)))):
            if token is not None and token in delimiters:
                symbols.append(" ")
            elif token is None or number in silent or (len(token) > 2 and token[0] in "<["):
                symbols.append("")
            elif token.startswith("\u2581"):
                raise InputError(f"{checkpoint.name} has a word-piece vocabulary; use a CTC model over characters")
            else:
                symbols.append(_inside_word(token, profile))
        self.units = Units(sorted(set(symbols) - {"", " "}))
        self._unit_of = torch.tensor([self.units.index.get(symbol, BLANK) for symbol in symbols])

    @property
    def has_graph(self) -> bool:
        config = self.checkpoint.config
        return self.checkpoint.model_type == "wav2vec2" and has_graph(config) and not config.get("add_adapter")

    def write(self, graph: Graph) -> Value:
        """Add the model to an ONNX graph."""
        folding = np.eye(len(self.units))[self._unit_of.numpy()]
        return stock_scores(graph, self._load(dtype=torch.float32), self.extractor, folding)

    def frames(self, clips: Sequence[Clip]) -> list[Frames]:
        if hardware.graphs() and self.has_graph and not self._graph:
            self._graph = self._checked_graph(clips)
        if self._graph:
            return self._graph.frames(clips)
        pairs = zip(clips, map(self.posteriors, loaded(clips)), strict=True)
        return [Frames(scores, clip.duration / max(1, len(scores))) for clip, scores in pairs]

    def _checked_graph(self, clips: Sequence[Clip]) -> GraphCtc | None:
        """Make the graph, and check it on the first clip that is not silent. None if all are."""
        starts = (clip.load()[:CHECK_SAMPLES] for clip in clips)
        if (samples := next((start for start in starts if not is_silent(start)), None)) is None:
            return None

        def agrees(session: Any) -> bool:
            return disagreement([self.posteriors(samples)], run_graph(session, samples)) <= MOST_DISAGREEMENT

        return GraphCtc(checked_session(lambda graph: [self.write(graph)], agrees), self.units, None, stock=True)

    def posteriors(self, samples: np.ndarray) -> np.ndarray:
        """Compute [frames, units] log-probabilities, for one clip: padding would change a group-norm model's."""
        if is_silent(samples):
            return np.zeros((0, len(self.units)), np.float32)
        inputs = self.extractor(lengthened(samples), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.no_grad():
            logits = self.model(**inputs.to(self.model.device, self.model.dtype)).logits[0]
        probabilities = logits.float().softmax(dim=-1).cpu()
        folded = probabilities.new_zeros(len(logits), len(self.units)).index_add_(1, self._unit_of, probabilities)
        return folded.clamp(min=1e-30).log().numpy()


def _inside_word(token: str, profile: Profile) -> str:
    """What normalisation makes of a token between two letters; digits serve, as marks do not compose with them."""
    return " " if (folded := profile.normalise(f"0{token}0")[1:-1]).isspace() else folded.replace(" ", "")
