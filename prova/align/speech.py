"""Aligning utterances of any length with a model, and making cuts of what fits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from prova.align.frames import FrameCosts
from prova.align.stretches import Stretch, stretches_of, usual_fit
from prova.align.transcript import Alphabet, joined, tokenise
from prova.align.words import Alignment, align_tokens, fit_of
from prova.corpus.audio import Clip
from prova.corpus.audio_links import Cut
from prova.corpus.data import OF_THE_TEXT, Dataset, Utterance
from prova.corpus.licences import RESTRICTED
from prova.corpus.segmentation import speech_in, speech_probabilities
from prova.errors import InputError
from prova.grouping import grouped
from prova.io.progress import track
from prova.recognition.frame_scores import acoustic_model, frame_scores
from prova.text.profile import Profile
from prova.text.tags import OPENING, as_record, untagged

if TYPE_CHECKING:
    from prova.recognition.model import Model

ENOUGH_WORDS = 200  # for a recording to have a usual fit of its own
LONGEST_TEXT = 10_000_000  # characters, or about two Bibles


@dataclass(frozen=True)
class Aligned:
    utterance: Utterance
    alignment: Alignment
    usual: float  # the fit that is usual for this model on such speech
    stretches: list[Stretch]

    def cuts(self) -> Iterator[Cut]:
        """The stretches, each with the recording, speaker and terms of the whole."""
        profile = self.alignment.alphabet.profile
        for stretch in self.stretches:
            text = joined(self.alignment.tokens[word.number] for word in stretch.words)
            custom: dict[str, object] = {"alignment_fit": round(fit_of(stretch.words), 3)}
            if OPENING.search(text):
                marked = untagged(text, self.utterance.id, profile.normalise)
                text, custom["switches"] = " ".join(word for word, _ in marked), as_record(marked)
            yield _part(self.utterance, stretch.clip, profile.normalise(text), custom)

    def untranscribed_cuts(self) -> Iterator[Cut]:
        """The pieces of speech that no stretch is in, for the pool."""
        frames, terms = self.alignment.frames, self.utterance.provenance
        used = {frames.piece.item(stretch.words[0].first) for stretch in self.stretches}
        custom = {"provenance": terms if terms["tier"] == RESTRICTED else terms | {"tier": "C"}}
        for number in sorted(set(frames.piece.tolist()) - used):
            yield _part(self.utterance, frames.pieces[number], None, custom)


def _part(whole: Utterance, clip: Clip, text: str | None, custom: Mapping[str, object]) -> Cut:
    if clip == whole.clip:
        return whole.annotated(text, **custom)
    key = f"{whole.id}-s{round(1000 * clip.start):08d}"
    kept = {name: value for name, value in whole.custom.items() if name not in OF_THE_TEXT}
    if "vad" in kept:
        kept["vad"] = round(float(speech_probabilities(clip).mean()), 4)
    cut = whole.annotated(text)
    speaker = key if whole.speaker == whole.id else whole.speaker
    own = {"id": key, "duration": clip.duration}
    supervision = cut["supervisions"][0] | own | {"speaker": speaker, "custom": kept | dict(custom)}
    return cut | own | {"start": clip.start, "supervisions": [supervision]}


def alignments(model: "Model", clips: Sequence[Clip], texts: Sequence[str], profile: Profile) -> Iterator[Alignment]:
    """Align each clip with its text."""
    for clip, text in zip(clips, texts, strict=True):
        if len(text) > LONGEST_TEXT:
            raise InputError(
                f"the transcript of {clip.path} has over {LONGEST_TEXT:,} characters; give only the part that it covers"
            )
    acoustic, counts = acoustic_model(model), [len(speech_in(clip)) for clip in clips]
    alphabet = Alphabet(acoustic.units, profile)
    pieces = track(frame_scores(acoustic, clips), sum(counts), f"aligning {clips[0].path.name}")
    for count, text in zip(counts, texts, strict=True):
        frames = FrameCosts.of(islice(pieces, count), alphabet)
        yield align_tokens(tokenise(text, profile), frames, alphabet)
    next(pieces, None)  # which ends the progress bar


def align_speech(model: "Model", data: Dataset, texts: Mapping[str, str]) -> Iterator[Aligned]:
    """Align each utterance with its text as typed, in order of recording and a few minutes at a time.

    Speech that the model was trained on goes to the fold that left it out, if the model has folds.
    """
    ordered = replace(data, utterances=sorted(data, key=lambda u: (u.recording, u.clip.start)))
    for part in ordered.parts():
        found: dict[str, Alignment] = {}
        for own in grouped(part, lambda u: id(model.fold_for(u.clip))).values():
            clips, written = [u.clip for u in own], [texts[u.id] for u in own]
            aligned = alignments(model.fold_for(clips[0]), clips, written, data.profile)
            found |= zip((u.id for u in own), aligned, strict=True)
        overall = usual_fit([word for alignment in found.values() for word in alignment.words])
        for utterance in part:
            words = found[utterance.id].words
            usual = usual_fit(words) if len(words) >= ENOUGH_WORDS else overall
            yield Aligned(utterance, found[utterance.id], usual, stretches_of(found[utterance.id], usual))
