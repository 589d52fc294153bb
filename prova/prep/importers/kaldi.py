"""Kaldi data directories. Only `wav.scp` is needed."""

from pathlib import Path

from prova.errors import InputError
from prova.io.files import read_table
from prova.io.skipped import report_skipped
from prova.prep.importers import Item, as_id, locate


def read_kaldi(source: Path) -> list[Item]:
    scp = source / "wav.scp"
    if not scp.is_file():
        raise InputError(f"{source} has no wav.scp; name a Kaldi data directory")
    audio: dict[str, Path | str] = {}
    for recording, entry in read_table(scp).items():
        if not entry:
            raise InputError(f"{scp}: recording '{recording}' has no path; add one after the id")
        # Kaldi's paths count from where its scripts run, but a directory that was moved may hold its own audio.
        audio[recording] = entry[:-1].strip() if entry.endswith("|") else locate(entry.strip('"'), Path(), source)

    listing = source / "segments" if (source / "segments").is_file() else scp
    spans = dict.fromkeys(audio, "") if listing == scp else read_table(listing)
    texts, speakers, languages = (_optional(source / name, spans, listing) for name in ("text", "utt2spk", "utt2lang"))
    items = []
    for key, span in spans.items():
        where = f"{listing}, id '{key}'"
        recording, start, end = (key, 0.0, None) if listing == scp else _segment(span, where)
        if recording not in audio:
            raise InputError(f"{where}: recording '{recording}' is not in {scp}; add it there")
        custom = {"utt2lang": languages[key]} if languages else {}
        speaker = as_id(speakers.get(key, ""))
        items.append(Item(where, key, recording, audio[recording], texts.get(key), speaker, start, end, custom=custom))
    unused = sorted(audio.keys() - {item.recording for item in items})
    report_skipped(f"recordings that {listing} does not name", unused, "add a segment from 0 to -1 for each")
    return items


def _segment(span: str, where: str) -> tuple[str, float, float | None]:
    try:
        recording, start, end = span.split()
        return recording, float(start), None if float(end) == -1 else float(end)
    except ValueError:
        raise InputError(
            f"{where}: '{span}' should be a recording id, a start and an end, in seconds such as 1.25"
        ) from None


def _optional(path: Path, utterances: dict[str, str], listing: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    table = read_table(path)
    if extra := sorted(table.keys() - utterances.keys()):
        raise InputError(
            f"{path}: {len(extra)} ids are not in {listing} (first: {extra[0]}); add them there or remove them"
        )
    if missing := sorted(utterances.keys() - table.keys()):
        raise InputError(f"{path}: no line for {len(missing)} ids of {listing} (first: {missing[0]}); add one for each")
    return table
