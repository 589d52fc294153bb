"""`prova route`: a consensus and an outcome for each utterance of the pool."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from prova.corpus.data import Dataset, write_data
from prova.corpus.licences import RESTRICTED, as_records
from prova.jobs.atomic import write_json
from prova.jobs.progress import say, track
from prova.jobs.steps import Step
from prova.selftrain.calibrate import Calibration
from prova.selftrain.judge import Verdict
from prova.selftrain.panel import Panel
from prova.selftrain.router import OUTCOMES, TRAIN, Outcome
from prova.settings import FORMAT, read_record
from prova.text.files import write_table


def route(calibration: Path, pool: Dataset, lattices: Sequence[Path], out: Path) -> dict[str, Any]:
    """Writes a data directory for each outcome. Returns what `route.json` holds."""
    judge = Calibration.load(calibration).judge
    panel = Panel(pool, lattices, judge.teachers)
    sources = {
        "data": str(pool.path.absolute()),
        "calibration": str(calibration.absolute()),
        "lattices": list(map(str, panel.folders)),
    }
    step = Step(out, "route", sources, judge, pool.fingerprint, [u.custom for u in pool.utterances], panel.files)
    if step.up_to_date():
        say(f"{out} is up to date")
        return read_record(out / "route.json", "prova route")
    cuts: dict[Outcome, list[dict[str, Any]]] = {outcome: [] for outcome in OUTCOMES}
    texts, outcomes, credits = {}, {}, as_records(panel.credits)
    for batch in track(panel.batches(), len(panel.lattices[0].stems), "routing"):
        for verdict in judge.verdicts(batch):
            utterance, text = verdict.case.utterance, " ".join(verdict.words)
            texts[utterance.id], outcomes[utterance.id] = text, verdict.outcome
            # Only a trusted consensus poses as a transcript.
            tier = RESTRICTED if utterance.provenance["tier"] == RESTRICTED else "C"
            provenance = utterance.provenance | {"tier": tier, "labelled_by": credits}
            cut = utterance.annotated(
                text if verdict.outcome == TRAIN else None, route=_evidence(verdict, panel.names), provenance=provenance
            )
            cuts[verdict.outcome].append(cut)
    shares = {
        o: {"utterances": len(cuts[o]), "hours": sum(cut["duration"] for cut in cuts[o]) / 3600} for o in OUTCOMES
    }
    record = {"format": FORMAT, **sources, "outcomes": shares}
    with step.outputs() as stage:
        for outcome in OUTCOMES:
            write_data(stage / outcome, cuts[outcome], pool.profile, kind="route", source=str(pool.path))
        write_table(stage / "text", texts)
        write_table(stage / "utt2outcome", outcomes)
        write_json(stage / "route.json", record)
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
