"""`prova teach`: a model's n-best lists for a dataset, in parts that jobs can share out and resume."""

from pathlib import Path

from prova.corpus.data import Dataset, Speech, audio_fingerprint
from prova.corpus.licences import as_records
from prova.corpus.parts import in_parts
from prova.corpus.prep import load_speech
from prova.jobs.progress import say
from prova.jobs.shards import Shard
from prova.jobs.steps import digest
from prova.recognition.model import Model
from prova.recognition.posteriors import bound_line
from prova.search.hypotheses import SearchSettings
from prova.search.lattices import write_part
from prova.text.profile import load_profile


def open_for(name: str | Path, speech: Path, language: str | None = None) -> tuple[Model, Dataset]:
    """A model and the speech for it. A stock model writes by the rules that the data was prepared with."""
    data = load_speech(speech, load_profile(language))
    return Model.open(name, language, data.profile), data


def identity(model: Model, search: SearchSettings) -> str:
    """What a teacher is known by."""
    return digest(model.fingerprint, search) if search != model.card.search else model.fingerprint


def teach(
    model: Model, data: Speech, out: Path, search: SearchSettings | None = None, shard: Shard | None = None
) -> None:
    search = search or model.card.search
    teacher = identity(model, search)
    run = digest(teacher, ((utterance.id, utterance.clip.duration) for utterance in data))

    def write(number: int, part: Dataset, stage: Path) -> None:
        ids = [utterance.id for utterance in part.utterances]
        lists = dict(zip(ids, model.recogniser.transcribe(part.clips, search), strict=True))
        if latents := [nbest.latents for nbest in lists.values() if nbest.latents]:
            say(f"part {number}: {bound_line(latents)}")
        origin = {
            "name": model.name,
            "teacher": teacher,
            "run": run,
            "parts": data.extent.parts,
            "data": str(data.path.absolute()),
            "credits": as_records(model.credits),
        }
        if (Path(model.name) / "model.json").is_file():
            origin["model"] = str(Path(model.name).absolute())
        write_part(stage, number, lists, **origin, search=search.model_dump(), heard=model.overlap(part))

    in_parts(data, out, lambda _, part: (run, audio_fingerprint(part)), write, shard, "transcribing")
