"""`prova teach`: a model's n-best lists for a dataset, in parts that jobs can share out and resume."""

import re
from dataclasses import dataclass
from pathlib import Path

from prova.corpus.data import Dataset, audio_fingerprint
from prova.corpus.licences import as_records
from prova.corpus.prep import load_speech
from prova.errors import InputError
from prova.jobs.progress import say, track
from prova.jobs.steps import Step, digest
from prova.models.features import by_seconds
from prova.recognition.model import Model
from prova.search.hypotheses import SearchSettings
from prova.search.lattices import part_name, write_part
from prova.text.profile import load_profile

PART_SECONDS = 300.0  # parts do not depend on the number of jobs, so neither do results


@dataclass(frozen=True)
class Shard:
    index: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d+)/(\d+)", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"--shard is '{text}'; write JOB/JOBS, from 1/4 to 4/4 for four jobs")
        return cls(int(match[1]), int(match[2]))


def open_for(name: str | Path, speech: Path, language: str | None = None) -> tuple[Model, Dataset]:
    """A model and the speech for it. A stock model writes by the rules that the data was prepared with."""
    data = load_speech(speech, load_profile(language))
    return Model.open(name, language, data.profile), data


def identity(model: Model, search: SearchSettings) -> str:
    """What a teacher is known by."""
    return digest(model.fingerprint, search) if search != model.card.search else model.fingerprint


def teach(
    model: Model, data: Dataset, out: Path, search: SearchSettings | None = None, shard: Shard | None = None
) -> None:
    search, shard = search or model.card.search, shard or Shard()
    if not data.utterances:
        raise InputError(f"{data.path} holds no utterances; choose another data directory")
    parts = list(by_seconds(data.utterances, PART_SECONDS, lambda utterance: utterance.clip.duration))
    teacher = identity(model, search)
    run = digest(teacher, [(utterance.id, utterance.clip.duration) for utterance in data.utterances])
    mine = range(shard.index - 1, len(parts), shard.count)
    steps = {number: Step(out, part_name(number), run, audio_fingerprint(parts[number])) for number in mine}
    due = [number for number, step in steps.items() if not step.up_to_date()]
    for number in track(due, len(due), f"transcribing {data.path}"):
        part = Dataset(data.path, data.profile, parts[number])
        ids = [utterance.id for utterance in part.utterances]
        lists = dict(zip(ids, model.recogniser.transcribe(part.clips, search), strict=True))
        origin = {
            "name": model.name,
            "teacher": teacher,
            "run": run,
            "parts": len(parts),
            "data": str(data.path.absolute()),
            "credits": as_records(model.credits),
        }
        if (Path(model.name) / "model.json").is_file():
            origin["model"] = str(Path(model.name).absolute())
        with steps[number].outputs() as stage:
            write_part(stage, number, lists, **origin, search=search.model_dump(), heard=model.overlap(part))
    for stamp in out.glob(".[0-9]*.stamp") if shard.index == 1 else ():
        if (name := stamp.stem[1:]).isdigit() and int(name) >= len(parts):  # from a run on more data
            Step(out, name).clear()
    say(f"{out}: {len(due)} parts written, {len(steps) - len(due)} up to date")
