"""The page that goes with each model: what it is, how well it does, and on what terms it was made."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prova import __version__
from prova.corpus.licences import Credit, terms
from prova.io.markdown import cell, table


def model_card(
    language: str, origin: Mapping[str, Any], credits: Sequence[Credit], lms: Sequence[Mapping[str, Any]]
) -> Iterator[str]:
    yield from (f"# A speech recogniser for {cell(language)}", "")
    yield from (f"Made with prova {__version__}. Run it with `prova decode THIS_DIRECTORY AUDIO OUT`.", "")
    calibration = origin.get("calibration") or {}
    confidence = calibration.get("methods", {}).get(calibration.get("chosen"), {})
    facts = {
        "Hours of transcribed speech": origin.get("hours"),
        "Hours of self-labelled speech": origin.get("pool_hours"),
        "Rounds of self-training": origin.get("round"),
        "WER on dev": origin.get("dev_wer"),
        "ECE of word confidences on dev, out of fold": confidence.get("ece") and cell(confidence["ece"], 3),
    }
    yield from table(["Fact", "Value"], [(name, value) for name, value in facts.items() if value is not None])
    yield "Dev also chose the decoding weights, so expect more errors on other speech. Voices, dialects and topics"
    yield from ("that the training data lacks will be recognised worst.", "", "## Terms", "")
    yield from map(
        cell, terms(credits) or ["No licence on record limits it to non-commercial use or asks share-alike."]
    )
    yield from ("This lists the licences that were declared, and is not legal advice.", "")
    yield from table(["Role", "Name", "Licence"], [(c.role, c.name, c.licence) for c in credits])
    if texts := sorted({str(text["path"]).rpartition("/")[2] for lm in lms for text in lm.get("texts", ())}):
        yield f"Its LMs hold word sequences from these texts, whose terms apply too: {cell(', '.join(texts))}."
