"""Pictures and sound as data URIs, so that a report is one file."""

import base64
import io
from dataclasses import replace

import av

from prova.corpus.audio import SAMPLE_RATE, Clip

LONGEST = 60.0  # seconds of a clip that are embedded


def data_uri(kind: str, contents: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(contents).decode()}"


def playable(clip: Clip) -> str:
    """Encode a clip as a data URI of MP3, which every browser plays."""
    samples, buffer = replace(clip, duration=min(clip.duration, LONGEST)).load(), io.BytesIO()
    with av.open(buffer, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", rate=SAMPLE_RATE, layout="mono", bit_rate=40_000)
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return data_uri("audio/mpeg", buffer.getvalue())
