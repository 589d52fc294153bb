"""Time prova's F0 tracker beside Praat's, and compare what they find. Usage: benchmark_pitch.py FOLDER_OF_AUDIO..."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import parselmouth

from prova.corpus.audio import SAMPLE_RATE
from prova.prep.prepare import load_speech
from prova.tone.pitch import HIGHEST, LOWEST, STEP_SECONDS, track_pitch

CLIPS, REPEATS = 100, 3


def praat(samples: np.ndarray) -> Any:
    return parselmouth.Sound(samples.astype(float), SAMPLE_RATE).to_pitch(STEP_SECONDS, LOWEST, HIGHEST)


def timed(track: Callable[[np.ndarray], Any], clips: list[np.ndarray]) -> tuple[float, list[Any]]:
    """The best of several passes over audio that is already decoded."""
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        found = list(map(track, clips))
        seconds.append(time.perf_counter() - start)
    return min(seconds), found


def main() -> None:
    for folder in sys.argv[1:]:
        every = load_speech(Path(folder)).clips
        clips = [clip.load() for clip in every[:: max(1, len(every) // CLIPS)]]
        (our_time, contours), (their_time, pitches) = timed(track_pitch, clips), timed(praat, clips)
        ours = np.concatenate(
            [f0[(p.xs() / STEP_SECONDS).astype(int)] for f0, p in zip(contours, pitches, strict=True)]
        )
        theirs = np.concatenate([pitch.selected_array["frequency"] for pitch in pitches])
        both, seconds = (ours > 0) & (theirs > 0), sum(map(len, clips)) / SAMPLE_RATE
        close = (np.abs(1200 * np.log2(ours[both] / theirs[both])) < 50).mean()
        print(
            f"{folder}: {seconds / 60:.0f} minutes; prova {seconds / our_time:.0f}x real time, "
            f"Praat {seconds / their_time:.0f}x; within 50 cents on {close:.1%} of frames that both call voiced; "
            f"voicing agrees on {((ours > 0) == (theirs > 0)).mean():.1%}"
        )


if __name__ == "__main__":
    main()
