"""`prova route`: a consensus and an outcome for each utterance of the pool."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from prova.corpus.data import Dataset, Speech, data_writer
from prova.corpus.licences import RESTRICTED, as_records
from prova.corpus.parts import PARTS, Record, gathered, records_in_parts
from prova.io.atomic import write_json
from prova.io.files import table_writer
from prova.io.progress import say
from prova.io.steps import Step
from prova.jobs.shards import Shard, clear_parts
from prova.selftrain.calibrate import Calibration
from prova.selftrain.confidence_model import Verdict
from prova.selftrain.router import OUTCOMES, TRAIN
from prova.selftrain.teachers import Panel
from prova.settings import FORMAT, read_record


def route(
    calibration: Path, pool: Speech, lattices: Sequence[Path], out: Path, shard: Shard | None = None
) -> dict[str, Any] | None:
    """Writes a data directory for each outcome. Returns what `route.json` holds; a shard only leaves its parts."""
    judge = Calibration.load(calibration).judge
    panel = Panel(pool, lattices, judge.teachers)
    sources = {
        "data": str(pool.path.absolute()),
        "calibration": str(calibration.absolute()),
        "lattices": list(map(str, panel.folders)),
    }
    audio = (str(utterance.clip.path) for utterance in pool)
    step = Step(out, "route", sources, judge, pool.listing, audio, panel.files)
    if step.up_to_date():
        say(f"{out} is up to date")
        return None if shard else read_record(out / "route.json", "prova route")

    def judged(number: int, part: Dataset) -> Iterator[Record]:
        return (_evidence(verdict, panel.names) for verdict in judge.verdicts(panel.batch(number, part)))

    records_in_parts(panel.partition, out / PARTS, lambda *_: [step.key], judged, shard, "routing")
    if shard:
        return None
    shares, credits = {outcome: {"utterances": 0, "hours": 0.0} for outcome in OUTCOMES}, as_records(panel.credits)
    record = {"format": FORMAT, **sources, "outcomes": shares}
    with step.outputs() as stage, ExitStack() as files:
        writers = {
            o: files.enter_context(data_writer(stage / o, pool.profile, kind="route", source=str(pool.path)))
            for o in OUTCOMES
        }
        add_text, add_outcome = (files.enter_context(table_writer(stage / name)) for name in ("text", "utt2outcome"))
        for utterance, evidence in gathered(panel.partition, out / PARTS):
            text, outcome, provenance = evidence["consensus"], evidence["outcome"], utterance.provenance
            add_text(utterance.id, text)
            add_outcome(utterance.id, outcome)
            provenance |= {"tier": RESTRICTED if provenance["tier"] == RESTRICTED else "C", "labelled_by": credits}
            # Only a trusted consensus poses as a transcript.
            writers[outcome](
                utterance.annotated(text if outcome == TRAIN else None, route=evidence, provenance=provenance)
            )
            shares[outcome]["utterances"] += 1
            shares[outcome]["hours"] += utterance.clip.duration / 3600
        write_json(stage / "route.json", record)
    clear_parts(out / PARTS, 0)
    return record


def _evidence(verdict: Verdict, names: Sequence[str]) -> dict[str, Any]:
    return {
        "outcome": verdict.outcome,
        "probabilities": dict(zip(OUTCOMES, verdict.probabilities.round(4).tolist(), strict=True)),
        "consensus": " ".join(verdict.words),
        "confidence": round(verdict.confidence, 4),
        "word_confidences": verdict.word_confidences.round(3).tolist(),
        "teachers": [{"name": name, "text": nbest.text} for name, nbest in zip(names, verdict.case.lists, strict=True)],
        "features": {name: round(value, 4) for name, value in verdict.features.items()},
    }
