"""What a test set shares with training, which flatters a score."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from prova.io.files import read_lines, read_table
from prova.text.tags import TAG

TRAINED_ON = "trained_on"  # beside a decode's text: the utterances whose audio the model was trained on
TRAINING_SETS = ("train", "reviewed")  # the data directories beside a test set that a model learns from
SHORTEST_SHARED = 3  # in words: anything shorter is a common phrase, not a leak


@dataclass(frozen=True)
class Overlap:
    """The ids of the test utterances that share each thing with training."""

    audio: frozenset[str] = frozenset()
    sentence: frozenset[str] = frozenset()
    speaker: frozenset[str] = frozenset()

    def counts(self, scored: Collection[str]) -> dict[str, int]:
        """Count the overlap among the utterances that were scored, listing only the kinds that occur."""
        found = {name: sum(key in scored for key in keys) for name, keys in vars(self).items()}
        return {name: count for name, count in found.items() if count}

    def line(self, scored: Collection[str]) -> str | None:
        shares = [f"{count} share their {name}" for name, count in self.counts(scored).items()]
        return f"Overlap with training: of {len(scored)} utterances, {', '.join(shares)}." if shares else None


def find_overlap(ref: Path, hyp: Path, references: Mapping[str, str], speakers: Mapping[str, str]) -> Overlap:
    """Find the overlap of two text files with training. Sentences and speakers need `ref` to be a corpus's split."""
    listed, home = hyp.with_name(TRAINED_ON), ref.absolute().parent
    audio = frozenset(read_lines(listed) if hyp.name == "text" and listed.is_file() else ())
    folders = [home.parent / name for name in TRAINING_SETS if (home / "utt2spk").is_file()]
    if home in folders:
        return Overlap(audio)
    sentences, voices = (
        {value for folder in folders if (folder / name).is_file() for value in read_table(folder / name).values()}
        for name in ("text", "utt2spk")
    )
    sentences = {sentence for sentence in sentences if len(sentence.split()) >= SHORTEST_SHARED}
    said = frozenset(key for key, text in references.items() if sentences and TAG.sub(r"\1", text) in sentences)
    return Overlap(audio, said, frozenset(key for key, name in speakers.items() if name != key and name in voices))
