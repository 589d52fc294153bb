"""The Python interface: load a model, transcribe, align or search with it, and score transcripts."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prova.errors import InputError
from prova.io.progress import say
from prova.libraries import explaining_small_install
from prova.scoring.score import Score, score_texts

if TYPE_CHECKING:
    from prova.align.result import AlignedTranscript
    from prova.corpus.audio import Clip
    from prova.kws.candidates import Spotter
    from prova.kws.hits import Hit
    from prova.kws.index import IndexPart
    from prova.kws.queries import Marks
    from prova.recognition.model import Model
    from prova.recognition.transcripts import Transcript

Texts = str | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class Transcriber:
    model: "Model"

    def transcribe(self, audio: str | os.PathLike[str], start: float = 0.0, end: float | None = None) -> "Transcript":
        """An audio or video file of any length, or the part of it between two times in seconds."""
        return self._transcripts([_clip(audio, start, end)])[0]

    def transcribe_all(self, files: Iterable[str | os.PathLike[str]]) -> list["Transcript"]:
        """One transcript a file. They share batches, which is faster than a call for each."""
        if isinstance(files, str | os.PathLike):
            raise InputError(f"{files} is one path; give a list of files, or call transcribe")
        return self._transcripts([_clip(file, 0.0, None) for file in files])

    @explaining_small_install()
    def align(
        self, audio: str | os.PathLike[str], text: str | os.PathLike[str], start: float = 0.0, end: float | None = None
    ) -> "AlignedTranscript":
        """Time the words and letters of a transcript, which is a string or the `Path` of a text file."""
        from prova.align.result import AlignedTranscript
        from prova.align.speech import alignments
        from prova.prep.importers.sidecars import read_transcript

        if isinstance(text, str) and text.lower().endswith((".txt", ".docx")) and "\n" not in text:
            raise InputError(f"'{text}' would be aligned as words; give the text itself, or a pathlib.Path")
        clip, typed = _clip(audio, start, end), text if isinstance(text, str) else read_transcript(Path(text))
        (alignment,) = alignments(self.model.fold_for(clip), [clip], [typed], self.model.config.language)
        return AlignedTranscript.of(alignment)

    @explaining_small_install()
    def index(self, speech: str | os.PathLike[str]) -> "Index":
        """Prepare an audio file, a folder of audio or a data directory for searching. The index is kept in memory."""
        from prova.kws.candidates import Spotter
        from prova.kws.index import index_part, pieces_by_part
        from prova.prep.prepare import load_speech
        from prova.recognition.frame_scores import acoustic_model

        spotter, parts = Spotter(self.model, acoustic_model(self.model)), pieces_by_part(load_speech(Path(speech)))
        return Index(spotter, [index_part(self.model, pieces) for pieces in parts])

    @explaining_small_install()
    def _transcripts(self, clips: Sequence["Clip"]) -> list["Transcript"]:
        """As `prova decode` does, but for keeping the lattices in memory."""
        from prova.corpus.data import Dataset, Utterance
        from prova.recognition.transcripts import Transcript, in_pieces, transcripts
        from prova.search.lattices import to_part

        config, decode = self.model.config, self.model.transcribe
        data = Dataset(Path(), config.language, [Utterance(str(n), "", c, None, "", {}) for n, c in enumerate(clips)])
        parts = (
            to_part(dict(zip((u.id for u in part), decode(part.clips, config.search), strict=True)))
            for part in in_pieces(data).parts()
        )
        found = transcripts(data, parts, config.calibrator, config.search)
        return [Transcript(tuple(word for phrase in phrases for word in phrase)) for _, phrases in found]


@dataclass(frozen=True, repr=False)
class Index:
    spotter: "Spotter"
    parts: Sequence["IndexPart"]

    def search(self, words: str | Iterable[str], marks: "Marks" = "typed", min_score: float = 0.1) -> list["Hit"]:
        """Find a word or a phrase, or each of several, as `prova search` does."""
        from prova.kws.hits import find_hits
        from prova.kws.queries import parse_queries

        spotter, lines = self.spotter, [words] if isinstance(words, str) else words
        return find_hits(spotter, self.parts, parse_queries(lines, spotter.profile, spotter.units, marks), min_score)


def _clip(audio: str | os.PathLike[str], start: float, end: float | None) -> "Clip":
    from prova.corpus.audio import Clip, cut_duration, probe

    info = probe(Path(audio))
    if info.notice:
        say(info.notice)
    length = info.seconds
    end = length if end is None else min(end, length)
    if not 0 <= start < end:
        raise InputError(f"{audio} lasts {length:.2f} s; choose a start from 0, before the end")
    return Clip(Path(audio), start, cut_duration(start, end), tuple(range(info.channels)))


@explaining_small_install()
def load(model: str | os.PathLike[str], language: str | None = None) -> Transcriber:
    """Open a prova model directory, a bundle, or a Hugging Face name or folder."""
    from prova.recognition.model import Model

    return Transcriber(Model.open(os.fspath(model), language))


def score(references: Texts, hypotheses: Texts, language: str | None = None, drop_marks: bool = False) -> Score:
    """One text, a list of them or a dictionary by id, on each side. `language` names a profile to normalise with."""
    refs, hyps = (_by_id(side) for side in (references, hypotheses))
    if not refs or refs.keys() != hyps.keys():
        raise InputError(f"{len(refs)} references and {len(hyps)} hypotheses do not pair up; give one for each")
    return score_texts(refs, hyps, {}, language, drop_marks)


def _by_id(texts: Texts) -> dict[str, str]:
    listed = [texts] if isinstance(texts, str) else texts
    return dict(listed) if isinstance(listed, Mapping) else {str(number): text for number, text in enumerate(listed)}
