"""The recogniser for models that write with Whisper's decoder. Unlike the CTC one, it needs torch."""

import math
from collections.abc import Sequence

from prova.corpus.audio import Clip
from prova.lm.fusion import Fusion
from prova.lm.number_skipping import NumberSkippingFusion
from prova.models import hardware
from prova.models.network import Network
from prova.recognition.recognisers import Recogniser
from prova.search.attention import AttentionSearch, EncodedClip
from prova.search.hypotheses import NBest, SearchSettings
from prova.text.profile import Profile

WHISPER_BATCH = 8


class WhisperRecogniser(Recogniser):
    usual_lm_weight = 0.2  # its decoder is a language model already

    def __init__(self, network: Network, profile: Profile, fusion: Fusion, pretrained: bool = False):
        if any(lm.lacks_numbers for lm in fusion.lms):
            fusion = NumberSkippingFusion(fusion.lms, profile)
        super().__init__(profile, fusion)
        assert network.decoder and network.tokens
        self.network = network
        language = network.settings.language
        self.searcher = AttentionSearch(
            network.decoder, network.tokens, fusion, profile.normalise, language, pretrained
        )

    def encode(self, clips: Sequence[Clip]) -> list[EncodedClip | None]:
        pairs = zip(self.network.run(clips), clips, strict=True)
        return [EncodedClip(encoded.top[0].cpu(), clip.duration) if encoded else None for encoded, clip in pairs]

    def first_pass(self, encoded: Sequence[EncodedClip | None], settings: SearchSettings) -> list[NBest]:
        weights = settings.without_lms().weights if settings.greedy else settings.weights
        beam = 1 if settings.greedy else settings.attention_beam
        nbests = [NBest()] * len(encoded)
        audible = sorted(((n, audio) for n, audio in enumerate(encoded) if audio), key=lambda pair: pair[1].duration)
        for start in range(0, len(audible), WHISPER_BATCH):
            numbers, batch = zip(*audible[start : start + WHISPER_BATCH], strict=True)
            with hardware.autocast():
                for number, audio, paths in zip(numbers, batch, self.searcher.paths(batch, weights, beam), strict=True):
                    nbests[number] = self.searcher.nbest(audio, paths, 1 if settings.greedy else settings.nbest)
        return list(map(self._with_lm_scores, nbests))

    def score(self, encoded: EncodedClip | None, texts: Sequence[str]) -> list[float]:
        with hardware.autocast():
            return self.searcher.score(encoded, texts) if encoded else [-math.inf] * len(texts)
