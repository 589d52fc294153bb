"""F0 tracking: peaks of the normalised autocorrelation (Boersma, 1993), joined by a Viterbi search.

Speech is cut down to 4 kHz, which keeps the harmonics that carry pitch. All the frames of a clip go
through one FFT, and one matrix product then reads their autocorrelation at lags finer than the samples.
"""

from functools import cache

import numpy as np
from numba import njit
from scipy import fft, signal

from prova.corpus.audio import SAMPLE_RATE, is_silent

STEP_SECONDS = 0.01
LOWEST, HIGHEST = 75.0, 500.0
RATE = 4000
WINDOW, HOP, FFT_SIZE = round(3 * RATE / LOWEST), round(RATE * STEP_SECONDS), 256
LAGS = 96  # evenly spaced in octaves, and refined between
CANDIDATES = 6  # a frame, the first being "unvoiced"

VOICING, SILENCE = 0.45, 0.03  # least autocorrelation of a voiced frame, and least share of the clip's peak
OCTAVE_BONUS = 0.01  # for each octave up, since every multiple of a period is a period too
JUMP_COST, VOICING_COST = 0.35, 0.14  # between frames: for each octave moved, and for a change of voicing


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The low-pass filter, the window, the frequencies tried, and the map from power to their autocorrelations."""
    window = signal.windows.hann(WINDOW + 2)[1:-1]
    frequencies = np.geomspace(LOWEST / 1.03, HIGHEST * 1.03, LAGS)
    bins = np.arange(FFT_SIZE // 2 + 1)
    cosines = np.cos(2 * np.pi * np.outer(bins / FFT_SIZE, np.append(0, RATE / frequencies)))
    cosines[1:-1] *= 2
    cosines /= np.abs(fft.rfft(window, FFT_SIZE)) ** 2 @ cosines  # undoes the window's own decay with lag
    low_pass = signal.firwin(25, 0.7 * RATE / SAMPLE_RATE)
    return low_pass.astype(np.float32), window.astype(np.float32), frequencies, cosines.astype(np.float32)


def track_pitch(samples: np.ndarray) -> np.ndarray:
    """F0 in Hz, or 0 where there is none. Frame n is centred on (n + 0.5) * STEP_SECONDS."""
    count = int(len(samples) / SAMPLE_RATE / STEP_SECONDS)
    if count * HOP < WINDOW or is_silent(samples):
        return np.zeros(count, np.float32)
    low_pass, window, frequencies, cosines = _tables()
    frames, loudness = _frames(samples.astype(np.float32, copy=False), low_pass, window, count)
    spectra = fft.rfft(frames)
    correlations = (spectra.real**2 + spectra.imag**2) @ cosines
    return _best_path(*_candidates(correlations, loudness / loudness.max(), frequencies))


@njit(cache=True, fastmath=True, nogil=True)
def _frames(samples: np.ndarray, low_pass: np.ndarray, window: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each frame at RATE, without its mean and windowed, and the peak near its centre."""
    factor, lead = SAMPLE_RATE // RATE, (WINDOW - HOP) // 2
    padded = np.zeros((count * HOP + WINDOW) * factor + len(low_pass), np.float32)
    first, length = lead * factor + len(low_pass) // 2, count * HOP * factor
    padded[first : first + length] = samples[:length] - samples.mean()
    phases = padded[: len(padded) // factor * factor].reshape(-1, factor).T.copy()
    low = np.zeros(count * HOP + WINDOW - 1, np.float32)
    for tap, weight in enumerate(low_pass):
        source = phases[tap % factor, tap // factor :]
        for n in range(len(low)):
            low[n] += weight * source[n]
    frames, loudness = np.zeros((count, FFT_SIZE), np.float32), np.zeros(count, np.float32)
    for t in range(count):
        part, frame = low[t * HOP : t * HOP + WINDOW], frames[t]
        mean = np.float32(part.mean())
        for n in range(WINDOW):
            frame[n] = (part[n] - mean) * window[n]
        for n in range(WINDOW // 3, WINDOW - WINDOW // 3):
            loudness[t] = max(loudness[t], abs(frame[n]))
    return frames, loudness


@njit(cache=True, fastmath=True, nogil=True)
def _candidates(
    correlations: np.ndarray, loudness: np.ndarray, frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's strongest peaks: their octaves above 1 Hz (0 for none), and their strengths."""
    octaves, strengths = np.zeros((len(loudness), CANDIDATES)), np.full((len(loudness), CANDIDATES), -9.0)
    bottom, spacing = np.log2(frequencies[0]), np.log2(frequencies[1] / frequencies[0])
    for t, row in enumerate(correlations):
        strengths[t, 0] = VOICING + max(0.0, 2 - loudness[t] * (1 + VOICING) / SILENCE)
        for n in range(2, LAGS):  # column 0 is the frame's power
            before, peak, after = row[n - 1], row[n], row[n + 1]
            if peak > row[0] * VOICING / 2 and peak > before and peak >= after:
                shift = (after - before) / (2 * (2 * peak - before - after))
                height, octave = (peak + shift * (after - before) / 4) / row[0], bottom + (n - 1 + shift) * spacing
                strength = min(height, 1 / height) + OCTAVE_BONUS * (octave - np.log2(HIGHEST))
                weakest = 1 + strengths[t, 1:].argmin()
                if strength > strengths[t, weakest]:
                    octaves[t, weakest], strengths[t, weakest] = octave, strength
    return octaves, strengths


@njit(cache=True, fastmath=True, nogil=True)
def _best_path(octaves: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    totals, came_from = strengths.copy(), np.zeros(octaves.shape, np.int8)
    for t in range(1, len(totals)):
        for new in range(CANDIDATES):
            best = -1e30
            for old in range(CANDIDATES):
                move = abs(octaves[t, new] - octaves[t - 1, old])
                total = totals[t - 1, old] - (JUMP_COST * move if new and old else VOICING_COST * (new != old))
                if total > best:
                    best, came_from[t, new] = total, old
            totals[t, new] += best
    f0, chosen = np.zeros(len(totals), np.float32), totals[-1].argmax()
    for t in range(len(totals) - 1, -1, -1):
        f0[t] = 2 ** octaves[t, chosen] if octaves[t, chosen] else 0
        chosen = came_from[t, chosen]
    return f0
