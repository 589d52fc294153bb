"""Whisper's decoder and tokens.

The layers are transformers' own, but prova steps through them itself, so that all the hypotheses
of an utterance attend to one copy of its audio, of any length.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from prova.models.checkpoint import Checkpoint

ENGLISH_ONLY_VOCABULARY = 51_864

KeysValues = tuple[Tensor, Tensor]


class WhisperTokens:
    def __init__(self, checkpoint: Checkpoint):
        from transformers import AutoTokenizer, GenerationConfig

        self.tokenizer = checkpoint.load(AutoTokenizer)
        self.generation = generation = checkpoint.load(GenerationConfig)
        self.start, self.end = checkpoint.config["decoder_start_token_id"], self.tokenizer.eos_token_id
        self.limit: int = checkpoint.config["max_target_positions"]
        self.no_timestamps: int = self.tokenizer.convert_tokens_to_ids("<|notimestamps|>")
        self.no_speech = self.no_timestamps - 1
        # Fine-tunes often lose their generation config's languages, so those come from the tokenizer.
        multilingual = getattr(
            generation, "is_multilingual", checkpoint.config["vocab_size"] != ENGLISH_ONLY_VOCABULARY
        )
        added = self.tokenizer.get_added_vocab() if multilingual else {}
        self.languages = {name[2:-2]: token for name, token in added.items() if re.fullmatch(r"<\|[a-z]{2,3}\|>", name)}

    def language(self, codes: Sequence[str]) -> str | None:
        return next((code for code in codes if code in self.languages), None)

    def prompt(self, language: str | None) -> list[int]:
        if not self.languages:  # an English-only checkpoint
            return [self.start, self.no_timestamps]
        chosen = [self.languages[language]] if language else []
        return [self.start, *chosen, self.tokenizer.convert_tokens_to_ids("<|transcribe|>"), self.no_timestamps]

    def _pieces(self, text: str) -> Any:
        return self.tokenizer.backend_tokenizer.encode(f" {text}" if text else "", add_special_tokens=False)

    def encode(self, text: str) -> list[int]:
        """The tokens of `text`, and the end token."""
        return [*self._pieces(text).ids, self.end]

    def within(self, text: str, spans: Sequence[tuple[int, int]]) -> list[bool]:
        """Whether each of those tokens spells part of one of these ranges of characters."""
        return [
            *(any(a <= end - 2 and start - 1 < b for a, b in spans) for start, end in self._pieces(text).offsets),
            False,
        ]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.backend_tokenizer.decode(list(tokens), skip_special_tokens=True))


@dataclass
class Memory:
    """What the decoder attends to: each layer's keys and values of the audio, and of the tokens so far."""

    audio: list[KeysValues]  # [utterances, heads, frames, size]
    valid: Tensor  # [utterances, frames]
    past: list[KeysValues] = field(default_factory=list)  # [utterances * hypotheses, heads, tokens, size]

    def keep(self, rows: Tensor, utterances: Tensor | None = None) -> None:
        """Continue from these hypotheses, which belong to these utterances (by default, all)."""
        self.past = [(keys[rows], values[rows]) for keys, values in self.past]
        if utterances is not None:
            self.audio = [(keys[utterances], values[utterances]) for keys, values in self.audio]
            self.valid = self.valid[utterances]


@dataclass(frozen=True)
class Forced:
    """Rows of tokens, end to end, with the decoder's prediction before each token."""

    table: Tensor  # [predictions, vocabulary] log-probabilities
    places: Tensor  # each token's prediction
    targets: Tensor
    lengths: list[int]

    def rows(self, smoothing: float = 0.0) -> tuple[Tensor, ...]:
        """Each row's log-probabilities, token by token."""
        scores = self.table[self.places, self.targets]
        if smoothing:
            scores = (1 - smoothing) * scores + smoothing * self.table.mean(dim=1)[self.places]
        return scores.split(self.lengths)


class WhisperDecoder(nn.Module):
    def __init__(self, checkpoint: Checkpoint):
        from transformers import WhisperModel

        super().__init__()
        model = checkpoint.load(WhisperModel, dtype=torch.float32, encoder_layers=0).requires_grad_(False)
        self.audio_norm = model.encoder.layer_norm
        self.embed, self.positions = model.decoder.embed_tokens, model.decoder.embed_positions
        self.layers: Any = model.decoder.layers
        self.norm = model.decoder.layer_norm
        self.heads: int = checkpoint.config["decoder_attention_heads"]
        self.output = nn.Linear(self.embed.embedding_dim, self.embed.num_embeddings, bias=False, device="meta")
        self.output.weight = nn.Parameter(self.embed.weight.detach(), requires_grad=False)
        self.attend: Callable[..., Tensor] = F.scaled_dot_product_attention  # to the audio

    def _split(self, hidden: Tensor) -> Tensor:
        return hidden.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def remember(self, encoded: Tensor, valid: Tensor) -> Memory:
        audio = self.audio_norm(encoded)
        attentions = [layer.encoder_attn for layer in self.layers]
        pairs = [
            (self._split(a.k_proj(audio)).contiguous(), self._split(a.v_proj(audio)).contiguous()) for a in attentions
        ]
        return Memory(pairs, valid)

    def forward(
        self, tokens: Tensor, memory: Memory, queries: list[Tensor] | None = None, tree: Tensor | None = None
    ) -> Tensor:
        """Hidden states for [utterances * hypotheses, length] tokens: whole prefixes at first, then one at a time.

        Run under `hardware.autocast`. `queries` collects each layer's queries of the audio. With `tree`, of
        [utterances, length, length], a token follows not all those before it but only those that its row marks.
        """
        past, memory.past = memory.past, []
        done = past[0][0].shape[2] if past else 0
        places = slice(done, done + tokens.shape[1]) if tree is None else tree.sum(dim=-1) - 1
        hidden, order = self.embed(tokens) + self.positions.weight[places], None if tree is None else tree[:, None]
        mask = None if memory.valid.all() else memory.valid[:, None, None, :]
        for number, layer in enumerate(self.layers):
            own, normed = layer.self_attn, layer.self_attn_layer_norm(hidden)
            query, keys, values = (self._split(project(normed)) for project in (own.q_proj, own.k_proj, own.v_proj))
            if past:
                keys, values = torch.cat([past[number][0], keys], 2), torch.cat([past[number][1], values], 2)
            memory.past.append((keys, values))
            attended = F.scaled_dot_product_attention(query, keys, values, order, is_causal=not past and tree is None)
            hidden = hidden + own.out_proj(attended.transpose(1, 2).flatten(2))

            query = layer.encoder_attn.q_proj(layer.encoder_attn_layer_norm(hidden))
            query = self._split(query.reshape(len(memory.valid), -1, query.shape[-1]))
            if queries is not None:
                queries.append(query)
            attended = self.attend(query, *memory.audio[number], attn_mask=mask)
            hidden = hidden + layer.encoder_attn.out_proj(attended.transpose(1, 2).reshape(hidden.shape))

            hidden = hidden + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
        return self.norm(hidden)

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        return F.log_softmax(self.output(hidden), dim=-1, dtype=torch.float32)

    def force(self, memory: Memory, prompt: Sequence[int], groups: Sequence[Sequence[Sequence[int]]]) -> Forced:
        """Score each utterance's group of token rows. They go through as a tree, so a shared start is run once."""
        trees = [_Tree(prompt, rows) for rows in groups]
        width, device = max(len(tree.tokens) for tree in trees), memory.valid.device
        tokens = torch.tensor([tree.tokens + [0] * (width - len(tree.tokens)) for tree in trees], device=device)
        follows = torch.from_numpy(np.stack([tree.follows(width) for tree in trees])).to(device)
        nodes = [width * n + node for n, tree in enumerate(trees) for path in tree.paths for node in path]
        used, places = torch.tensor(nodes, device=device).unique(return_inverse=True)
        table = self.log_probabilities(self(tokens, memory, tree=follows).flatten(0, 1)[used])
        rows = [row for group in groups for row in group]
        targets = torch.tensor([token for row in rows for token in row], device=device)
        return Forced(table, places, targets, list(map(len, rows)))


class _Tree:
    def __init__(self, prompt: Sequence[int], rows: Sequence[Sequence[int]]):
        self.tokens, self.parents = list(prompt), list(range(-1, len(prompt) - 1))
        self.paths = [[len(prompt) - 1] for _ in rows]  # the node from which each token of a row is predicted
        children: dict[tuple[int, int], int] = {}
        for path, row in zip(self.paths, rows, strict=True):
            for token in row[:-1]:
                if (node := children.setdefault((path[-1], token), len(self.tokens))) == len(self.tokens):
                    self.tokens.append(token)
                    self.parents.append(path[-1])
                path.append(node)

    def follows(self, width: int) -> np.ndarray:
        marks = np.eye(width, dtype=bool)
        for node, parent in enumerate(self.parents[1:], 1):
            marks[node] |= marks[parent]
        return marks
