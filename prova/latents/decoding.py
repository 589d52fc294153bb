"""Decoding with dialect, register and switches as latents. The frozen layers run once, and only the head again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from scipy.special import entr

from prova.latents import posteriors
from prova.latents.adapters import word_logits
from prova.latents.conditioning import LatentConditioner
from prova.latents.mean_field import Joint, Posterior
from prova.latents.settings import LatentSettings, latents_of
from prova.models import hardware
from prova.models.acoustic import Frames
from prova.models.conditioning import Encoded
from prova.models.network import Network
from prova.recognition.model_config import ModelConfig
from prova.recognition.recognisers import CtcRecogniser, FirstPass
from prova.search.alignment import align_words
from prova.search.hypotheses import IMPOSSIBLE, Hypothesis, NBest, SearchSettings
from prova.text.tags import Kind

SUPPORT = 1e-3  # values that their head finds less likely than this, beside its favourite, are left out
HYPOTHESES = 8  # that take part in the passes; the rest keep their distance behind the last of them
MOVED = 0.5  # a posterior that moves this far from its head's calls for a new search


def latent_rescorer(config: ModelConfig, recogniser: Any) -> "LatentRescorer | None":
    settings = latents_of(config.acoustic)
    return LatentRescorer(recogniser.model, settings) if settings else None


class LatentRescorer:
    def __init__(self, network: Network, settings: LatentSettings):
        (own,) = (one for one in network.conditioners if isinstance(one, LatentConditioner))
        self.network, self.settings, self.adapters, self.varieties = network, settings, own.adapters, own.varieties

    def rescore(self, batch: Sequence[FirstPass], settings: SearchSettings) -> list[NBest]:
        return [self._rescore(one.recogniser, one.encoded, one.nbest, settings) for one in batch]

    def _rescore(self, first: CtcRecogniser, frames: Frames, nbest: NBest, settings: SearchSettings) -> NBest:
        if (encoded := frames.encoded) is None:
            even = [np.full(size, 1 / size) for size in np.shape(self.varieties.switching)[:2]]
            return self._noted(nbest, even[0], even[1], np.zeros((0, len(Kind))), [])
        found = encoded.outputs[LatentConditioner][0]
        heads = [scores[0].cpu().double().numpy() for scores in (found.dialect, found.register)]
        support = [np.flatnonzero(scores >= scores.max() + np.log(SUPPORT)) for scores in heads]
        certain = (np.eye(len(scores))[own] for scores, own in zip(heads, support, strict=True))
        pairs = self._adapted(encoded, list(product(*certain)))
        ranked = nbest.hypotheses
        listed, rest = ranked[:HYPOTHESES], ranked[HYPOTHESES:]
        joint = self._joint(first, listed, frames, pairs, heads, support)
        q = Posterior.start(joint)
        bounds, searched = [q.bound(joint)], [np.exp(scores) for scores in heads]
        for _ in range(self.settings.passes):
            *_, q = q.updates(joint)
            shares = list(map(np.bincount, support, (q.dialect, q.register), map(len, heads)))
            if max(np.abs(now - then).max() for now, then in zip(shares, searched, strict=True)) > MOVED:
                # A longer list can only raise the bound.
                known, searched = {h.text for h in listed}, shares
                more = first.ranked(self._adapted(encoded, [shares])[0], settings)[:HYPOTHESES]
                listed = (*listed, *(h for h in more if h.text not in known))
                joint = self._joint(first, listed, frames, pairs, heads, support)
                q = q.over(joint)
            bounds.append(q.bound(joint))
        scores = q.text_scores(joint)
        rescored = [replace(h, acoustic=float(score) - h.lm) for h, score in zip(listed, scores, strict=True)]
        shift = min(scores) - ranked[:HYPOTHESES][-1].score
        rescored += [replace(h, acoustic=h.acoustic + shift) for h in rest if h.text not in {x.text for x in listed}]
        best = sorted(rescored, key=lambda h: -h.score)[: 1 if settings.greedy else settings.nbest]
        words = q.words[joint.owners == int(scores.argmax())]
        return self._noted(first.timed(best, frames.scores), shares[0], shares[1], words, bounds)

    @torch.no_grad()
    def _adapted(self, encoded: Encoded, mixtures: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
        """The frames' log-probabilities under each pair of shares of the dialects and the registers."""
        assert self.network.head and encoded.ctc is not None
        if not len(self.adapters.factors):
            return [encoded.ctc[0].cpu().numpy()]
        shares = (
            torch.tensor(np.array(side, np.float32), device=encoded.top.device) for side in zip(*mixtures, strict=True)
        )
        with hardware.autocast():
            features = self.adapters(encoded.outputs[LatentConditioner][1].expand(len(mixtures), -1, -1), *shares)
            return list(self.network.head(features, encoded.valid).cpu().numpy())

    def _joint(
        self,
        first: CtcRecogniser,
        listed: Sequence[Hypothesis],
        frames: Frames,
        pairs: Sequence[np.ndarray],
        heads: Sequence[np.ndarray],
        support: Sequence[np.ndarray],
    ) -> Joint:
        varieties, (ds, rs), texts = self.varieties, support, [h.text for h in listed]
        words = [word for text in texts for word in text.split()]
        owners = np.repeat(np.arange(len(texts)), [len(text.split()) for text in texts])
        acoustic = np.array([[h.acoustic for h in first.searcher.score(scores, texts, None)] for scores in pairs])
        table = (np.maximum(acoustic, IMPOSSIBLE) + [h.lm for h in listed]).T.reshape(len(texts), len(ds), len(rs))
        distinct, places = np.unique(np.array(words, str), return_inverse=True)
        by_dialect = varieties.dialects.log_ratios(distinct.tolist())[places]
        by_register = varieties.registers.log_ratios(distinct.tolist())[places]
        np.add.at(table, owners, self.settings.lm_weight * (by_dialect[:, ds, None] + by_register[:, None, rs]))
        switching = np.log(varieties.switching)[np.ix_(ds, rs)]
        return Joint(heads[0][ds], heads[1][rs], table, switching, self._evidence(texts, words, frames), owners)

    def _evidence(self, texts: Sequence[str], words: Sequence[str], frames: Frames) -> np.ndarray:
        """Scaled to favour no word at the usual rate of switching: it is for the LMs to say how likely a word is."""
        identifier, found = self.varieties.identifier, frames.encoded and frames.encoded.outputs[LatentConditioner][0]
        if not (identifier and found and found.switches is not None and words):
            return np.zeros((len(words), len(Kind)))
        aligned = (word for text in texts for word in align_words(self.network.units, frames.scores, text, 1.0))
        logits = word_logits(found.switches[0], [(round(word.start), round(word.end)) for word in aligned])
        usual = np.log(identifier.shares)
        sound = logits.log_softmax(dim=1).cpu().double().numpy() - usual
        evidence = identifier.log_likelihoods(words) + self.settings.sound_weight * sound
        return evidence - np.logaddexp.reduce(evidence + usual, axis=1, keepdims=True)

    def _noted(
        self, nbest: NBest, dialect: np.ndarray, register: np.ndarray, words: np.ndarray, bounds: list[float]
    ) -> NBest:
        named = {"dialect": (self.settings.dialects, dialect), "register": (self.settings.registers, register)}
        latents: dict[str, Any] = {
            name: dict(zip(values, shares.round(4).tolist(), strict=True))
            for name, (values, shares) in named.items()
            if values
        }
        latents |= {"switches": words.round(4).tolist()} if self.settings.switches else {}
        entropy = {"dialect_entropy": round(float(entr(dialect).sum()), 4)} if self.settings.dialects else {}
        latents["bounds"] = np.round(bounds, 4).tolist()
        return replace(nbest, features=nbest.features | entropy, notes={posteriors.KEY: latents})
