"""`prova decode`: transcripts, n-best lists, word times with confidences, and subtitles."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from prova.corpus.audio import SAMPLE_RATE, Clip
from prova.corpus.data import Dataset, Utterance
from prova.grouping import grouped
from prova.io.atomic import write_json, write_lines
from prova.io.files import write_table
from prova.io.progress import say
from prova.io.staging import locked
from prova.io.steps import Step
from prova.io.subtitles import TimedWord, file_stem, write_subtitles
from prova.jobs.shards import Shard
from prova.recognition.decode_folder import TRAINED_ON, DecodeFolder
from prova.recognition.fill import AnnotationFile, filled_notice, link_media, write_copies
from prova.recognition.model import Model
from prova.recognition.segments import SEGMENTS, segments_record
from prova.recognition.teach import teach
from prova.recognition.transcripts import in_pieces, transcripts
from prova.search.hypotheses import SearchSettings, note_kinds
from prova.search.lattices import Lattices
from prova.settings import FORMAT

FINGERPRINT = re.compile(r"(\w+)-(\d+)-(\d+)-(\d+(?:\+\d+)*)")  # of a clip: file, first sample, samples, channels
Phrases = dict[str, list[list[TimedWord]]]  # by utterance, the words of each of its pieces


def decode(
    model: Model,
    data: Dataset,
    out: Path,
    search: SearchSettings | None = None,
    shard: Shard | None = None,
    subtitles: bool = False,
    filling: Sequence[AnnotationFile] = (),
) -> None:
    """Transcribe `data` into `out`. A shard only leaves its lattices; a last call without one gathers them.

    The results of loose recordings are added to those that `out` holds of other recordings. `filling` are the
    annotation files from which utterances of `data` come, and of which copies are written with the transcripts in.
    """
    search = search or model.config.search
    if shard:
        teach(model, in_pieces(data), DecodeFolder(out, data, filling).lattices, search, shard)
        return
    with locked(out):
        earlier, trained_on = DecodeFolder(out, data, filling), _trained_on(model, data)
        # A copy decodes, so that its networks and LM states are freed before the results are gathered.
        teach(replace(model), in_pieces(data), earlier.lattices, search)
        _write_results(model, data, earlier, search, subtitles, trained_on)
        link_media(filling, out)
    if trained_on:
        say(
            f"{model.name} was trained on the audio of {len(trained_on)} of the {len(data.utterances)} utterances "
            f"(first: {trained_on[0]}), which flatters its scores; {out / TRAINED_ON} lists them"
        )


def _trained_on(model: Model, data: Dataset) -> list[str]:
    """The utterances that overlap a clip that the model was trained on, however they are cut."""
    spans = defaultdict(list)
    for match in filter(None, map(FINGERPRINT.fullmatch, model.train_clips)):
        channels = tuple(map(int, match[4].split("+")))
        spans[match[1]].append(Clip(Path(), int(match[2]) / SAMPLE_RATE, int(match[3]) / SAMPLE_RATE, channels))
    return [u.id for u in data if spans and any(map(u.clip.shares_audio, spans[u.clip.file_digest()]))]


def _write_results(
    model: Model, data: Dataset, earlier: DecodeFolder, search: SearchSettings, subtitles: bool, trained_on: list[str]
) -> None:
    lattices = Lattices(earlier.lattices)
    # The calibrator reads the shape of the list, so it holds only for the search that it was fitted to.
    calibrator = model.config.calibrator if search == model.config.search else None
    if not calibrator:
        say("the ctm's confidences are raw posteriors; prova tune calibrates a model for the search it is given")
    places = [(str(u.clip.path), u.cut) for u in data.utterances]
    profile = model.config.language
    copied = [(file.name, file.source) for file in earlier.filling]
    step = Step(earlier.out, "decode", lattices.files, calibrator, places, subtitles, trained_on, profile, copied)
    if step.up_to_date():
        return
    texts, ranked = {}, []
    phrases: Phrases = {}
    notes: dict[str, dict[str, Any]] = defaultdict(dict)  # by kind, then by utterance
    for utterance, (nbest, words) in zip(data, transcripts(data, lattices.parts(), calibrator, search), strict=True):
        texts[utterance.id], phrases[utterance.id] = nbest.text, words
        for key, note in nbest.notes.items():
            notes[key][utterance.id] = note
        for rank, h in enumerate(nbest.hypotheses, 1):
            ranked.append(f"{utterance.id} {rank} {h.score:.4f} {h.acoustic:.4f} {h.lm:.4f} {h.text}".rstrip())
    with step.outputs(sparing="subtitles", keep="subtitles" if earlier.loose else "") as stage:
        write_table(stage / "text", texts)
        write_lines(stage / "nbest", ranked)
        write_lines(stage / "ctm", ctm_lines(data, phrases))
        write_json(stage / "language.json", {"format": FORMAT, "language": profile.model_dump()})
        records = (segments_record(u, phrases[u.id], lattices.origin.get("credits", [])) for u in data)
        write_lines(stage / SEGMENTS, (json.dumps(record, ensure_ascii=False) for record in records))
        for kind in note_kinds():
            if kind.KEY in notes:
                kind.write(stage, texts, notes[kind.KEY])
        if subtitles:
            _subtitles(data, phrases, stage, earlier.out)
        write_copies(earlier.filling, texts, stage)
        if trained_on:
            write_lines(stage / TRAINED_ON, sorted(trained_on))
        earlier.add_to(stage)
    if earlier.filling:
        say(filled_notice(earlier.filling, texts, earlier.out))


def ctm_lines(utterances: Iterable[Utterance], phrases: Phrases) -> Iterator[str]:
    """The lines of a ctm file, in order of recording, channel and time."""
    rows = []
    for utterance in utterances:
        number = utterance.cut["channel"]
        channel = chr(ord("A") + (number % 26 if isinstance(number, int) else 0))
        rows += [(utterance.recording, channel, word) for phrase in phrases[utterance.id] for word in phrase]
    for recording, channel, word in sorted(rows, key=lambda row: (*row[:2], row[2].start)):
        yield f"{recording} {channel} {word.start:.3f} {word.end - word.start:.3f} {word.text} {word.confidence:.4f}"


def _subtitles(data: Dataset, phrases: Phrases, stage: Path, out: Path) -> None:
    for recording, utterances in grouped(data, lambda utterance: utterance.recording).items():
        speakers: Phrases = defaultdict(list)
        for utterance in utterances:
            speakers["" if utterance.speaker == utterance.id else utterance.speaker] += phrases[utterance.id]
        write_subtitles(
            stage / "subtitles" / file_stem(recording), utterances[0].clip.path, speakers, out / "subtitles"
        )
