"""Join utterances into one long recording, OUT/long.wav, with its transcript in OUT/text.

Usage: join_clips.py OUT MINUTES DATA...
"""

import sys
from pathlib import Path

from prova.corpus.audio import write_wav
from prova.corpus.data import Dataset
from prova.io.files import write_table
from prova.jobs.shards import by_seconds

GAP = 0.3  # seconds, besides the silence at the clips' own ends


def main() -> None:
    out, minutes = Path(sys.argv[1]), float(sys.argv[2])
    utterances = (utterance for name in sys.argv[3:] for utterance in Dataset.load(Path(name)).utterances)
    chosen = next(by_seconds(utterances, 60 * minutes, lambda utterance: utterance.clip.duration + GAP))
    times = write_wav(out / "long.wav", [utterance.clip for utterance in chosen], GAP)
    write_table(out / "text", {"long": " ".join(utterance.text or "" for utterance in chosen)})
    print(f"{out / 'long.wav'}: {len(chosen)} utterances, {times[-1][1] / 60:.1f} minutes")


if __name__ == "__main__":
    main()
