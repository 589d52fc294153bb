"""What users would run instead of prova, each at its best settings, and prova's Python interface, as processes.

`peers.py NAME ARGUMENT...` prints a line for each utterance, its id and then its words, or for a scorer the errors.
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Heard = Iterable[tuple[str, str]]


def _audio(folder: str) -> Iterator[tuple[str, Any]]:
    import av
    import numpy as np

    for file in sorted(Path(folder).iterdir()):
        with av.open(str(file), "r") as container:
            frames = map(av.AudioResampler("flt", "mono", 16_000).resample, [*container.decode(audio=0), None])
            yield file.stem, np.concatenate([frame.to_ndarray()[0] for some in frames for frame in some])


def _table(path: str) -> dict[str, str]:
    with Path(path).open(encoding="utf-8") as file:
        return {key: text.strip() for key, _, text in (line.rstrip().partition(" ") for line in file)}


def _dtype() -> Any:
    import torch

    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def pipeline(model: str, folder: str) -> Heard:
    import transformers

    recognise = transformers.pipeline("automatic-speech-recognition", model, dtype=_dtype())
    return ((key, recognise(samples)["text"]) for key, samples in _audio(folder))


def generate(model: str, folder: str) -> Heard:
    from transformers import AutoProcessor, WhisperForConditionalGeneration

    processor, whisper = (
        AutoProcessor.from_pretrained(model),
        WhisperForConditionalGeneration.from_pretrained(model, dtype=_dtype()),
    )
    clips = sorted(_audio(folder), key=lambda pair: len(pair[1]))
    for start in range(0, len(clips), 4):
        keys, samples = zip(*clips[start : start + 4], strict=True)
        features = processor(list(samples), sampling_rate=16_000, return_tensors="pt").input_features.to(_dtype())
        # Asking Whisper's generate for five sequences repeats the search five times, so it is asked for one.
        yield from zip(
            keys,
            processor.batch_decode(whisper.generate(features, num_beams=5, language="en"), skip_special_tokens=True),
            strict=True,
        )


def faster_whisper(converted: str, folder: str) -> Heard:
    """Its batched pipeline gives one hypothesis, so this makes the same calls with five."""
    import os

    sys.modules.update(dict.fromkeys(("torch", "transformers")))  # type: ignore[arg-type] # it would load them unused
    import numpy as np
    from faster_whisper import WhisperModel
    from faster_whisper.audio import pad_or_trim
    from faster_whisper.tokenizer import Tokenizer

    model = WhisperModel(converted, "cpu", compute_type="int8", cpu_threads=len(os.sched_getaffinity(0)))
    tokenizer = Tokenizer(model.hf_tokenizer, True, "transcribe", "en")
    clips, prompt = (
        sorted(_audio(folder), key=lambda pair: len(pair[1])),
        [*tokenizer.sot_sequence, tokenizer.no_timestamps],
    )
    for start in range(0, len(clips), 8):
        keys, samples = zip(*clips[start : start + 8], strict=True)
        encoded = model.encode(np.stack([pad_or_trim(model.feature_extractor(one)[..., :-1]) for one in samples]))
        results = model.model.generate(encoded, [prompt] * len(keys), beam_size=5, num_hypotheses=5)
        yield from zip(keys, (tokenizer.decode(result.sequences_ids[0]) for result in results), strict=True)


def _posteriors(path: str) -> tuple[list[str], dict[str, Any]]:
    import numpy as np

    stored = dict(np.load(path))
    return stored.pop("symbols").tolist(), stored


def vocabulary(arpa: str) -> list[str]:
    unigrams = Path(arpa).read_text(encoding="utf-8").partition("\\1-grams:\n")[2].partition("\n\n")[0]
    return [word for line in unigrams.splitlines() if not (word := line.split("\t")[1]).startswith("<")]


def pyctcdecode(posteriors: str, arpa: str, beam: str, weight: str, bonus: str) -> Heard:
    from pyctcdecode import build_ctcdecoder

    symbols, frames = _posteriors(posteriors)
    decoder = build_ctcdecoder(symbols, arpa, vocabulary(arpa), alpha=float(weight), beta=float(bonus))
    return ((key, decoder.decode(scores, int(beam))) for key, scores in frames.items())


def flashlight(posteriors: str, arpa: str, beam: str, weight: str, bonus: str) -> Heard:
    import tempfile

    import torch
    from torchaudio.models.decoder import ctc_decoder

    symbols, frames = _posteriors(posteriors)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as lexicon:
        lexicon.writelines(f"{word} {' '.join(word)} |\n" for word in vocabulary(arpa) if set(word) <= set(symbols))
        lexicon.flush()
        options = {"beam_size": int(beam), "beam_size_token": 10, "beam_threshold": 16, "word_score": float(bonus)}
        decoder = ctc_decoder(
            lexicon.name, ["_", "|", *symbols[2:]], arpa, lm_weight=2.303 * float(weight), blank_token="_", **options
        )
    return ((key, " ".join(decoder(torch.from_numpy(scores)[None])[0][0].words)) for key, scores in frames.items())


def prova_search(posteriors: str, arpa: str, beam: str, weight: str, bonus: str) -> Heard:
    from prova.lm.fusion import Fusion, Weights
    from prova.lm.query import LanguageModel
    from prova.search.ctc import CtcSearch
    from prova.text.units import Units

    symbols, frames = _posteriors(posteriors)
    search = CtcSearch(Units(symbols[2:]), Fusion([LanguageModel(Path(arpa))]))
    weights = Weights(lms=(float(weight),), letter_bonus=float(weight), word_bonus=float(bonus))
    return ((key, search.search(scores, weights, int(beam), 1)[0]) for key, scores in frames.items())


def prova_load(model: str, folder: str) -> Heard:
    import prova

    files = sorted(Path(folder).iterdir())
    transcripts = prova.load(model, "en").transcribe_all(files)
    return ((file.stem, one.text) for file, one in zip(files, transcripts, strict=True))


def prova_score(references: str, hypotheses: str) -> Heard:
    import prova

    return [("errors", str(prova.score(_table(references), _table(hypotheses)).wer.errors))]


def kaldialign(references: str, hypotheses: str) -> Heard:
    from kaldialign import edit_distance

    heard = _table(hypotheses)
    return [
        (
            "errors",
            str(
                sum(
                    edit_distance(text.split(), heard[key].split())["total"] for key, text in _table(references).items()
                )
            ),
        )
    ]


if __name__ == "__main__":
    for pair in globals()[sys.argv[1]](*sys.argv[2:]):
        print(*pair)
