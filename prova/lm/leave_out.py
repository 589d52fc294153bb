"""Estimating an LM again without some sentences, from the normalised texts that its directory keeps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

from prova.corpus.data import CUTS, Manifest, read_json_lines, write_json_lines
from prova.corpus.licences import is_permitted
from prova.errors import InputError
from prova.io.atomic import staged_directory, write_json
from prova.io.steps import digest
from prova.lm.mixture import Mixture
from prova.lm.query import LanguageModel
from prova.lm.texts import HeldOut, Text, read_sentences
from prova.text.profile import Profile

TEXTS = "texts.jsonl.gz"  # a model's copy of the LM leaves it behind


def keep_texts(folder: Path, texts: Sequence[Text], restricted: bool) -> None:
    """Store the texts. Of a data directory whose tier D was used, only its path and its sentences' digests go in."""

    def record(text: Text) -> dict[str, Any]:
        data = text.transcripts
        where = {"transcripts": data and str(data.absolute())}
        speech = Manifest.open(data) if restricted and data and (data / CUTS).is_file() else ()
        if not all(is_permitted(utterance, False) for utterance in speech):
            return where | {"digests": list(map(digest, text.sentences))}
        return where | {"sentences": text.sentences} | ({"entries": text.entries} if text.entries else {})

    write_json_lines(folder / TEXTS, map(record, texts))


def without_sentences(lm: LanguageModel, sentences: Iterable[str], out: Path, share: float = 1) -> LanguageModel | None:
    """The LM estimated again in `out`, with the same unit, order, subwords and weights, but without these sentences.

    A sentence of three or more words leaves every text, and a shorter one leaves the transcripts once. The result is
    `lm` itself if prova did not estimate it or it holds none of them, and None if its texts are gone or none is left.
    Of the texts besides the transcripts it keeps a fixed `share`, which holds every smaller one.
    """
    if "texts" not in lm.record:
        return lm
    profile = Profile.parse(lm.record["language"], lm.file.parent / "lm.json") if lm.record.get("language") else None
    if (texts := _kept_texts(lm, profile)) is None:
        return None
    unwanted = Counter(profile.normalise(one) if profile else " ".join(one.split()) for one in sentences)
    held_out = HeldOut(unwanted)

    def drawn(line: str) -> bool:
        return share == 1 or crc32(line.encode()) < share * 2**32

    def stays(sentence: str, text: Text) -> bool:
        if text.transcripts and unwanted[sentence] > 0:
            unwanted[sentence] -= 1
            return False
        return (bool(text.transcripts) or drawn(sentence)) and sentence not in held_out

    shorter = [replace(text, sentences=[one for one in text.sentences if stays(one, text)]) for text in texts]
    shorter = [replace(text, entries={w: n for w, n in text.entries.items() if drawn(w)}) for text in shorter]
    if shorter == texts:
        return lm
    left = [number for number, text in enumerate(shorter) if text.has_words(profile)]
    entries = [lm.record["texts"][number] for number in left]
    if not sum(weights := [entry["weight"] for entry in entries]):
        return None
    mixture = Mixture([shorter[number] for number in left], lm.tokeniser, lm.record["order"], profile)
    with staged_directory(out) as stage:
        mixture.write(stage, weights)
        write_json(stage / "lm.json", lm.record | {"texts": entries, "dev_perplexity": None})
    return LanguageModel(out)


def other_words(lm: LanguageModel) -> int:
    """Count the words of the texts that the LM keeps, besides the transcripts."""
    file = lm.file.parent / TEXTS
    texts = (text for text in read_json_lines(file) if not text["transcripts"]) if file.is_file() else ()
    return sum(sentence.count(" ") + 1 for text in texts for sentence in (*text["sentences"], *text.get("entries", ())))


def _kept_texts(lm: LanguageModel, profile: Profile | None) -> list[Text] | None:
    file = lm.file.parent / TEXTS
    if not file.is_file():
        return None
    texts = []
    try:
        for entry, record in zip(lm.record["texts"], read_json_lines(file), strict=True):
            data = record["transcripts"] and Path(record["transcripts"])
            if "digests" in record:
                found = {digest(sentence): sentence for sentence in read_sentences(data, profile)}
                record["sentences"] = [found[key] for key in record["digests"]]
            texts.append(Text(entry["path"], record["sentences"], data, record.get("entries", {})))
    except (InputError, KeyError, ValueError):  # the file is damaged, or the restricted data has moved or changed
        return None
    return texts
