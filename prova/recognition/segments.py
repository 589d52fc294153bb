"""The segments of a decode: each stretch of speech that was transcribed as one, with its audio and its words."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prova.corpus.audio import cut_duration
from prova.corpus.audio_links import AudioFinder, with_digest
from prova.corpus.data import Utterance
from prova.corpus.segmentation import speech_in
from prova.errors import InputError
from prova.io.files import json_rows
from prova.io.subtitles import Phrase

SEGMENTS = "segments.jsonl"
Segment = tuple[Utterance, str, list[float]]  # with no transcript; the model's words; their confidences


def segments_record(utterance: Utterance, phrases: Sequence[Phrase], credits: Any) -> dict[str, Any]:
    """An utterance's line of SEGMENTS. `credits` are those of the model."""
    cut = with_digest(utterance.annotated(None, provenance=utterance.provenance | {"labelled_by": credits}))
    segments = [
        {
            "start": clip.start,
            "end": clip.end,
            "text": " ".join(word.text for word in words),
            "confidences": [round(word.confidence, 3) for word in words],
        }
        for clip, words in zip(speech_in(utterance.clip), phrases, strict=True)
    ]
    return {"id": utterance.id, "segments": segments, "cut": cut}


def read_segments(decoded: Path) -> list[Segment]:
    """Read the segments of a folder of decoding output. One that is part of an utterance gets an id of its own."""
    if not (decoded / SEGMENTS).is_file():
        raise InputError(f"{decoded} has no {SEGMENTS}, as it is from an earlier prova; run prova decode on it again")
    followed = AudioFinder(decoded)

    def parsed(record: dict[str, Any]) -> Iterator[Segment]:
        whole = followed(record["cut"])
        for one in record["segments"]:
            cut, start, duration = whole, one["start"], cut_duration(one["start"], one["end"])
            if duration < whole["duration"] - 1e-3:
                own = {"id": f"{whole['id']}-s{round(1000 * start):08d}", "duration": duration}
                cut = whole | own | {"start": start, "supervisions": [whole["supervisions"][0] | own]}
            confidences = [float(value) for _, value in zip(one["text"].split(), one["confidences"], strict=True)]
            yield Utterance.from_cut(cut), one["text"], confidences

    rows = json_rows(
        decoded / SEGMENTS, lambda row: list(parsed(row)), "it is damaged; remove the file and decode again"
    )
    return [segment for _, segments in rows for segment in segments]
