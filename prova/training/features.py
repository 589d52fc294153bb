"""`prova features`: filling the feature cache with what training and decoding will ask of it."""

from collections.abc import Iterable, Iterator

from prova.corpus.data import Utterance
from prova.corpus.segmentation import speech_in
from prova.jobs.shards import Shard
from prova.models.frozen import PerturbedClip
from prova.models.network import frozen_layers
from prova.models.settings import ModelSettings
from prova.training.settings import TrainSettings


def fill_cache(
    utterances: Iterable[Utterance], model: ModelSettings, train: TrainSettings, speeds: bool, shard: Shard | None
) -> None:
    """Encode the utterances as training reads them if `speeds` is set, and otherwise as decoding does."""

    def clips(utterance: Utterance) -> Iterator[PerturbedClip]:
        if not speeds:
            yield from ((piece, 1.0) for piece in speech_in(utterance.clip))
        elif utterance.clip.duration <= train.longest:
            yield from ((utterance.clip, speed) for speed in train.speeds)

    # A shard knows only its own share, so it must not delete recent files, which may be the other shards'.
    frozen_layers(model).fill((clip for one in utterances for clip in clips(one)), shard, reread=speeds and not shard)
