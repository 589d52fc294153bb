"""`prova route`: a consensus and an outcome for each utterance of the pool."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from prova.corpus.data import Dataset, Speech, data_writer
from prova.corpus.licences import RESTRICTED, as_records
from prova.corpus.parts import PARTS, Record, clear_parts, gathered, records_in_parts
from prova.io.atomic import write_json
from prova.io.files import table_writer
from prova.io.steps import Step
from prova.jobs.shards import Shard
from prova.selftrain.calibrate import Calibration
from prova.selftrain.confidence_model import RoutingResult
from prova.selftrain.router import OUTCOMES, TRAIN
from prova.selftrain.teachers import TeacherLattices
from prova.settings import FORMAT, read_record


def route(
    calibration: Path, pool: Speech, lattices: Sequence[Path], out: Path, shard: Shard | None = None
) -> dict[str, Any] | None:
    """Writes a data directory for each outcome. Returns what `route.json` holds; a shard only leaves its parts."""
    estimator = Calibration.load(calibration).judge
    outputs = TeacherLattices(pool, lattices, estimator.teachers)
    sources = {
        "data": str(pool.path.absolute()),
        "calibration": str(calibration.absolute()),
        "lattices": list(map(str, outputs.folders)),
    }
    audio = (str(utterance.clip.path) for utterance in pool)
    step = Step(out, "route", sources, estimator, pool.listing, audio, outputs.files)
    if step.skipped():
        return None if shard else read_record(out / "route.json", "prova route")

    def routed_records(number: int, part: Dataset) -> Iterator[Record]:
        return (_evidence(result, outputs.names) for result in estimator.route(outputs.batch(number, part)))

    records_in_parts(outputs.partition, out / PARTS, step.key, routed_records, shard, "routing")
    if shard:
        return None
    shares, credits = {outcome: {"utterances": 0, "hours": 0.0} for outcome in OUTCOMES}, as_records(outputs.credits)
    record = {"format": FORMAT, **sources, "outcomes": shares}
    with step.outputs() as stage, ExitStack() as files:
        writers = {
            o: files.enter_context(data_writer(stage / o, pool.profile, kind="route", source=str(pool.path)))
            for o in OUTCOMES
        }
        add_text, add_outcome = (files.enter_context(table_writer(stage / name)) for name in ("text", "utt2outcome"))
        for utterance, evidence in gathered(outputs.partition, out / PARTS):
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


def _evidence(result: RoutingResult, names: Sequence[str]) -> dict[str, Any]:
    return {
        "outcome": result.outcome,
        "probabilities": dict(zip(OUTCOMES, result.probabilities.round(4).tolist(), strict=True)),
        "consensus": " ".join(result.words),
        "confidence": round(result.confidence, 4),
        "word_confidences": result.word_confidences.round(3).tolist(),
        "teachers": [
            {"name": name, "text": nbest.text} for name, nbest in zip(names, result.entry.nbests, strict=True)
        ],
        "features": {name: round(value, 4) for name, value in result.features.items()},
    }
