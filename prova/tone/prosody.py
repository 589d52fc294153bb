"""What a model is told of pitch: five statistics of an utterance, and its contour frame by frame."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from prova.corpus.audio import Clip
from prova.models.acoustic import WINDOW_SECONDS
from prova.settings import Settings, optional

FEATURES = ("transition_rate", "unique_tones", "tone_clusters", "f0_deviation", "f0_range")
CUTS = (-6, -2, 2, 6)  # between the five levels, in semitones from the utterance's mean
CONTOUR = 6  # height, slope and voicing, for each of the two pitch frames in an encoder's frame
OUTLIER = 5.0  # z-scores are clipped here, so that odd audio cannot push the gates where training never was


def f0_of(clip: Clip, speed: float = 1.0) -> np.ndarray:
    """F0 every 10 ms, of the clip played at `speed`."""
    f0 = _tracked(clip, clip.fingerprint())
    return speed * f0[(np.arange(int(len(f0) / speed)) * speed).astype(int)]


@lru_cache(maxsize=50_000)  # 4 kB for ten seconds; decoding the audio costs far more than tracking it
def _tracked(clip: Clip, fingerprint: str) -> np.ndarray:
    from prova.tone.pitch import track_pitch

    return np.concatenate([track_pitch(piece.load()) for piece in clip.pieces(10 * WINDOW_SECONDS)])


def levels(f0: np.ndarray) -> np.ndarray:
    """The level, from 0 to 4, of each voiced frame."""
    voiced = f0[f0 > 0].astype(float)
    return np.digitize((12 * np.log2(voiced / voiced.mean())).round(9), CUTS)


def tonal_features(f0: np.ndarray) -> np.ndarray | None:
    """Compute the FEATURES of an F0 track. None with fewer than two voiced frames."""
    voiced = f0[f0 > 0].astype(float)
    if len(voiced) < 2:
        return None
    heights = levels(f0)
    runs = np.diff([-1, *np.flatnonzero(np.diff(heights)), len(heights) - 1])
    rate = (len(runs) - 1) / (len(voiced) - 1)
    return np.array([rate, len(set(heights.tolist())), (runs >= 2).sum(), voiced.std(), np.ptp(voiced)])


class ToneStatistics(Settings):
    """The mean and spread of each feature in one language's training speech."""

    mean: tuple[float, float, float, float, float]
    spread: tuple[float, float, float, float, float]

    @classmethod
    def fit(cls, features: Sequence[np.ndarray | None]) -> "ToneStatistics":
        table = np.array([row for row in features if row is not None] or [np.zeros(len(FEATURES))])
        return cls(mean=table.mean(axis=0).tolist(), spread=table.std(axis=0).round(9).tolist())

    def z_scores(self, features: np.ndarray | None) -> np.ndarray:
        """Standardise features. They are zero for speech without pitch and for a feature that never varied."""
        if features is None:
            return np.zeros(len(FEATURES))
        spread = np.array(self.spread)
        return np.clip((features - self.mean) / np.where(spread > 0, spread, np.inf), -OUTLIER, OUTLIER)


class SavedFields(Settings):
    tone: ToneStatistics | None = optional(None)  # of the model's own language


def contour(f0: np.ndarray, frames: int) -> np.ndarray:
    """Describe the pitch as [frames, CONTOUR]. Height is from the utterance's median, which needs no speaker labels."""
    rows, voiced = np.zeros((2 * frames, CONTOUR // 2), np.float32), np.flatnonzero(f0 > 0)
    if len(voiced) >= 2:
        semitones = 12 * np.log2(f0[voiced] / np.median(f0[voiced]))
        height = np.interp(np.arange(len(f0)), voiced, semitones)
        columns = [np.clip(height / 3, -4, 4), np.clip(np.gradient(height) * 3, -3, 3), f0 > 0]
        rows[: len(f0)] = np.column_stack(columns)[: len(rows)]
    return rows.reshape(frames, CONTOUR)
