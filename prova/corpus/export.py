"""`prova export`: a data directory as Kaldi and ESPnet take it."""

from pathlib import Path

from prova.corpus.audio import write_wav
from prova.corpus.data import Dataset
from prova.grouping import grouped
from prova.io.files import write_table
from prova.io.progress import track
from prova.io.steps import Step

GAP = 0.5  # seconds of silence between the utterances of a recording
TABLES = ("wav.scp", "segments", "text", "utt2spk", "spk2utt", "reco2dur")


def export_kaldi(data: Dataset, out: Path) -> None:
    """Write a Kaldi data directory, with the utterances' audio as 16 kHz WAV so that `wav.scp` needs no commands."""
    step = Step(out, "export", data.fingerprint, [u.recording for u in data.utterances], str(out.absolute()))
    if step.skipped():
        return
    recordings = grouped(data, lambda u: (u.recording, u.clip.path, u.clip.channels))
    tables: dict[str, dict[str, str]] = {name: {} for name in TABLES}
    with step.outputs() as stage:
        for number, utterances in track(enumerate(recordings.values(), 1), len(recordings), "writing audio"):
            name, file = f"{utterances[0].recording}-{number}", Path("wav") / f"{number:06d}.wav"
            times = write_wav(stage / file, [utterance.clip for utterance in utterances], GAP)
            tables["wav.scp"][name], tables["reco2dur"][name] = str(out.absolute() / file), f"{times[-1][1]:.3f}"
            for u, (start, end) in zip(utterances, times, strict=True):
                # Kaldi needs utterances to sort as their speakers do, and no id has a character below this one.
                key = u.id if u.speaker == u.id else f"{u.speaker}!{u.id}"
                tables["segments"][key], tables["utt2spk"][key] = f"{name} {start:.3f} {end:.3f}", u.speaker
                tables["text"] |= {} if u.text is None else {key: u.text}
        speakers = grouped(sorted(tables["utt2spk"]), tables["utt2spk"].__getitem__)
        tables["spk2utt"] = {speaker: " ".join(keys) for speaker, keys in speakers.items()}
        tables["text"] = tables["text"] and dict.fromkeys(tables["utt2spk"], "") | tables["text"]
        for name, table in tables.items():
            if table:
                write_table(stage / name, table)
        step.check(name for name in TABLES if not tables[name])  # another's table would pass for this export's
