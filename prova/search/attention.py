"""Beam search over Whisper's decoder, with LM fusion, for several utterances at once."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numba import njit
from torch import Tensor

from prova.lm.fusion import Fusion, Weights
from prova.models.acoustic import FRAME_SECONDS
from prova.models.backbones import pad_batch
from prova.models.whisper import Memory, WhisperDecoder, WhisperTokens
from prova.search.hypotheses import Hypothesis, NBest, Word, merge

TOKENS_PER_SECOND = 30  # more than byte-level spelling of fast speech needs
LOOP_REPEATS, LOOP_TOKENS = 4, 16  # a stretch repeated this often, over this many tokens, is a loop
VARIANT_MARGIN = 1.5  # how far behind a path another that spells the same text may be
HOPELESS = 20.0  # the search ends when every open path is this far behind a finished one
FORCED_ROWS = 16  # texts scored in one pass
NO_SPEECH, UNSURE = 0.6, -1.0  # Whisper's rule for silence: that token is likely, and the mean log-probability low


@dataclass(frozen=True)
class EncodedClip:
    encoded: Tensor  # [frames, width]
    duration: float


@dataclass(frozen=True)
class Path:
    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()  # each token's log-probability, as forcing the tokens would give
    text: str = ""
    lm: float = 0.0

    @cached_property
    def score(self) -> float:
        return sum(self.scores) + self.lm


class AttentionSearch:
    def __init__(
        self,
        decoder: WhisperDecoder,
        tokens: WhisperTokens,
        fusion: Fusion,
        normalise: Callable[[str], str],
        language: str | None,
        pretrained: bool,
    ):
        """Set up the search. Only a `pretrained` model detects languages and silence, which fine-tuning spoils."""
        self.decoder, self.tokens, self.fusion, self.normalise = decoder, tokens, fusion, normalise
        self.language, self.pretrained = language, pretrained
        self.device = decoder.embed.weight.device
        banned = [token for token in tokens.generation.suppress_tokens or () if token < tokens.end]
        self._banned = torch.tensor(banned, dtype=torch.long, device=self.device)  # and all those after the end token

    def _forward(self, tokens: Sequence[Sequence[int]], memory: Memory, queries: list[Tensor] | None = None) -> Tensor:
        return self.decoder(torch.tensor(tokens, device=self.device), memory, queries)

    def _begin(self, batch: Sequence[EncodedClip]) -> tuple[Memory, list[list[int]], list[float]]:
        """The audio's memory, and each utterance's prompt and probability of holding no speech."""
        memory = self.decoder.remember(*pad_batch([audio.encoded.to(self.device, torch.float32) for audio in batch]))
        first = self.decoder.log_probabilities(self._forward([[self.tokens.start]] * len(batch), memory)[:, 0])
        memory.past = []
        languages = [self.language] * len(batch)
        if self.pretrained and self.tokens.languages and not self.language:
            names, numbers = zip(*self.tokens.languages.items(), strict=True)
            languages = [names[best] for best in first[:, list(numbers)].argmax(dim=1).tolist()]
        return memory, list(map(self.tokens.prompt, languages)), first[:, self.tokens.no_speech].exp().tolist()

    @torch.no_grad()
    def paths(self, batch: Sequence[EncodedClip], weights: Weights, beam: int) -> list[list[Path]]:
        """Each utterance's finished paths, best first. Those judged silent have none."""
        memory, prompts, no_speech = self._begin(batch)
        room = self.tokens.limit - len(prompts[0])
        limits = [min(room, 8 + int(TOKENS_PER_SECOND * audio.duration)) for audio in batch]
        finished: list[list[Path]] = [[] for _ in batch]
        beams = {utterance: [Path()] for utterance in range(len(batch))}
        inputs = prompts
        while beams:
            scores = self.decoder.log_probabilities(self._forward(inputs, memory)[:, -1])
            best = scores.index_fill_(1, self._banned, -torch.inf)[:, : self.tokens.end + 1].topk(2 * beam)
            options = [
                dict(zip(*row, strict=True)) for row in zip(best.indices.tolist(), best.values.tolist(), strict=True)
            ]
            ends, width = scores[:, self.tokens.end].tolist(), len(inputs) // len(beams)
            rows, staying, inputs = [], [], []
            for position, (utterance, paths) in enumerate(list(beams.items())):
                first = position * width
                last_step = len(paths[0].tokens) + 1 >= limits[utterance]
                offered = [
                    ({} if last_step else options[row]) | {self.tokens.end: ends[row]}
                    for row in range(first, first + len(paths))
                ]
                grown = self._grow(paths, offered, finished[utterance], weights, beam)
                if not grown:
                    del beams[utterance]
                    continue
                beams[utterance] = [path for _, path in grown]
                grown += grown[:1] * (beam - len(grown))  # every utterance fills the same number of rows
                staying.append(position)
                rows += [first + parent for parent, _ in grown]
                inputs += [[path.tokens[-1]] for _, path in grown]
            kept = None if len(staying) == len(memory.valid) else torch.tensor(staying, dtype=torch.long)
            memory.keep(torch.tensor(rows, dtype=torch.long), kept)
        ranked = [sorted(paths, key=lambda path: -path.score) for paths in finished]
        return [
            [] if self.pretrained and silence > NO_SPEECH and np.mean(paths[0].scores) < UNSURE else paths
            for paths, silence in zip(ranked, no_speech, strict=True)
        ]

    def _grow(
        self,
        paths: list[Path],
        options: list[dict[int, float]],
        finished: list[Path],
        weights: Weights,
        beam: int,
    ) -> list[tuple[int, Path]]:
        """One utterance's next beam, as (parent, path); none when its search is over."""
        offers = [
            (path.score + score, parent, token, score)
            for parent, path in enumerate(paths)
            for token, score in options[parent].items()
        ]
        fused = any(weights.vector)

        def extended() -> Iterator[tuple[int, Path]]:
            for _, parent, token, score in sorted(offers, reverse=True):
                if not _loops(tokens := (*paths[parent].tokens, token)):
                    text = self.normalise(self.tokens.decode(tokens))
                    lm = self.fusion.score(text, weights, token == self.tokens.end) if fused else 0.0
                    yield parent, Path(tokens, (*paths[parent].scores, score), text, lm)

        candidates = itertools.islice(extended(), 4 * beam)
        # Variants in case and punctuation would otherwise fill the beam, and leave an n-best of one.
        grown: dict[tuple[str, int], tuple[int, Path]] = {}
        leaders: dict[str, float] = {}
        for parent, path in sorted(candidates, key=lambda candidate: -candidate[1].score) if fused else candidates:
            if path.tokens[-1] == self.tokens.end:
                finished.append(path)
            elif path.score >= leaders.setdefault(path.text, path.score) - VARIANT_MARGIN:
                grown.setdefault((path.text, path.tokens[-1]), (parent, path))
            if len(grown) == beam:
                break
        if not grown:
            return []
        leader = next(iter(grown.values()))[1].score
        done = {path.text for path in finished if path.score > leader}
        hopeless = any(path.score > leader + HOPELESS for path in finished)
        return [] if len(done) >= beam or hopeless else list(grown.values())

    @torch.no_grad()
    def score(self, audio: EncodedClip, texts: Sequence[str]) -> list[float]:
        """Each text's log-probability when its tokens are forced."""
        memory, (prompt,), _ = self._begin([audio])
        rows = [self.tokens.encode(text)[: self.tokens.limit - len(prompt)] for text in texts]
        groups = [rows[start : start + FORCED_ROWS] for start in range(0, len(rows), FORCED_ROWS)]
        forced = (self.decoder.force(replace(memory, past=[]), prompt, [group]) for group in groups)
        return [float(row.sum()) for group in forced for row in group.rows()]

    def nbest(self, audio: EncodedClip, paths: list[Path], size: int) -> NBest:
        hypotheses = merge([Hypothesis(path.text, sum(path.scores), path.lm) for path in paths], str)[:size]
        if not hypotheses[0].text:
            return NBest(tuple(hypotheses))
        return NBest(tuple(hypotheses), self._align(audio, next(p for p in paths if p.text == hypotheses[0].text)))

    @torch.no_grad()
    def _align(self, audio: EncodedClip, path: Path) -> tuple[Word, ...]:
        """Word times from the decoder's attention to the audio, warped to be monotonic."""
        memory, (prompt,), _ = self._begin([audio])
        queries: list[Tensor] = []
        self._forward([[*prompt, *path.tokens[:-1]]], memory, queries)
        layers = len(queries)
        heads = getattr(self.tokens.generation, "alignment_heads", None) or [
            (layer, head) for layer in range(layers // 2, layers) for head in range(self.decoder.heads)
        ]
        frames = max(1, int(audio.duration / FRAME_SECONDS))
        logits = torch.stack(
            [queries[n][0, h, len(prompt) - 1 :] @ memory.audio[n][0][0, h, :frames].T for n, h in heads]
        )
        attention = (logits.float() / queries[0].shape[-1] ** 0.5).softmax(dim=-1)
        attention = (attention - attention.mean(1, keepdim=True)) / (attention.std(1, keepdim=True) + 1e-8)
        times = _first_frames(attention.mean(0).cpu().double().numpy()) * FRAME_SECONDS

        spelled = [self.normalise(self.tokens.decode(path.tokens[:n])) for n in range(len(path.tokens))]
        owners = np.array([len(text.split()) - 1 for text in spelled[1:]])
        spells = np.array([before != after for before, after in itertools.pairwise(spelled)])
        words = []
        for word in range(len(path.text.split())):
            own = np.flatnonzero((owners == word) & spells)
            if not len(own):  # one token held two words
                own = np.flatnonzero(owners >= word)[:1]
            words.append(Word(float(times[own[0]]), float(times[own[-1] + 1]), min(path.scores[n] for n in own)))
        return tuple(words)


def _loops(tokens: tuple[int, ...]) -> bool:
    """Whether the tokens end in a run of repeats. Once in one, Whisper finds going on likelier than anything."""
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        length = max(LOOP_REPEATS * period, LOOP_TOKENS)
        if tokens[-1] == tokens[-1 - period] and length <= len(tokens):
            tail = tokens[-length:]
            if tail[period:] == tail[:-period]:
                return True
    return False


@njit(cache=True)
def _first_frames(affinity: np.ndarray) -> np.ndarray:
    """Where each token starts on the monotonic path of greatest affinity through [tokens, frames]."""
    tokens, frames = affinity.shape
    best = np.full((tokens + 1, frames + 1), -np.inf)
    best[0, 0] = 0.0
    for token in range(tokens):
        for frame in range(frames):
            before = max(best[token, frame], best[token, frame + 1], best[token + 1, frame])
            best[token + 1, frame + 1] = before + affinity[token, frame]
    starts, token, frame = np.zeros(tokens), tokens, frames
    while token and frame:
        starts[token - 1] = frame - 1
        diagonal, up, left = best[token - 1, frame - 1], best[token - 1, frame], best[token, frame - 1]
        if diagonal >= max(up, left):
            token, frame = token - 1, frame - 1
        elif up > left:
            token -= 1
        else:
            frame -= 1
    return starts
