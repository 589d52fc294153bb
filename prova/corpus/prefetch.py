"""Decoding audio in a thread, while a model runs on the clips before it."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from prova.corpus.audio import Clip

Loading = dict[Clip, Future[np.ndarray]]


def start_loading(clips: Iterable[Clip]) -> Loading:
    """Start to decode a batch of clips, in order, and each only once."""
    pool = ThreadPoolExecutor(1)
    loading = {clip: pool.submit(clip.load) for clip in dict.fromkeys(clips)}
    pool.shutdown(wait=False)
    return loading


def loaded(clips: Sequence[Clip]) -> Iterator[np.ndarray]:
    """Yield the samples of each clip of a batch."""
    loading = start_loading(clips)
    return (loading[clip].result() for clip in clips)
