"""`prova teach`: a model's n-best lists for a dataset, in parts that jobs can share out and resume."""

from pathlib import Path

from prova.corpus.audio import AudioError
from prova.corpus.data import Dataset, Speech, audio_fingerprint
from prova.corpus.licences import as_records
from prova.corpus.parts import in_parts
from prova.io.progress import say
from prova.io.steps import digest, revision
from prova.jobs.shards import Shard
from prova.prep.prepare import open_speech
from prova.recognition.model import Model
from prova.search.hypotheses import NBest, SearchSettings, note_kinds
from prova.search.lattices import Lattices, require_few_skipped, write_part
from prova.text.profile import load_profile


def open_for(name: str | Path, speech: Path, language: str | None = None) -> tuple[Model, Speech]:
    """A model and the speech for it. A stock model writes by the rules that the data was prepared with."""
    data = open_speech(speech, load_profile(language))
    return Model.open(name, language, data.profile), data


def identity(model: Model, search: SearchSettings) -> str:
    """What a teacher is known by."""
    return digest(model.fingerprint, search) if search != model.config.search else model.fingerprint


def teach(
    model: Model,
    data: Speech,
    out: Path,
    search: SearchSettings | None = None,
    shard: Shard | None = None,
    skipping: bool = False,
) -> None:
    """Write a model's lattices. With `skipping`, a few untranscribed utterances with damaged audio count as silent."""
    search = search or model.config.search
    teacher = identity(model, search)
    run = digest(
        teacher, ((utterance.id, utterance.clip.duration) for utterance in data), *["held out"] * model.held_out
    )

    damaged: list[str] = []

    def write(number: int, part: Dataset, stage: Path) -> None:
        nbests, skipped = nbests_of(model, part, search, skipping)
        damaged.extend(skipped.values())
        require_few_skipped(damaged, data.extent.utterances)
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
        origin |= {"skipped": skipped} if skipped else {}
        write_part(stage, number, nbests, **origin, search=search.model_dump(), heard=model.overlap(part))

    in_parts(
        data, out, lambda _, part: (run, audio_fingerprint(part), *revision("teach")), write, shard, "transcribing"
    )
    if not shard:
        Lattices(out)  # it counts what all the parts skipped


def nbests_of(
    model: Model, part: Dataset, search: SearchSettings, skipping: bool
) -> tuple[dict[str, NBest], dict[str, str]]:
    """Each utterance's list, and what was wrong with those that were skipped."""
    skipped = {}
    try:
        nbests = list(model.transcribe(part.clips, search))
    except AudioError:
        for utterance in part:
            try:
                utterance.clip.load()
            except AudioError as error:
                if not skipping or utterance.text is not None:
                    raise
                skipped[utterance.id] = str(error)
                say(f"skipped {utterance.id}: {error}")
        rest = model.transcribe([u.clip for u in part if u.id not in skipped], search)
        own = model.recogniser
        nbests = [own.search([u.clip], [own.silent], search)[0] if u.id in skipped else next(rest) for u in part]
    for kind in note_kinds():
        if line := kind.summary([nbest.notes[kind.KEY] for nbest in nbests if kind.KEY in nbest.notes]):
            say(f"from {part.utterances[0].id} on, {line}")
    return dict(zip((utterance.id for utterance in part), nbests, strict=True)), skipped
