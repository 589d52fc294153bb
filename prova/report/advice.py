"""The report's opening, in plain words: how good the model is, and what would help most."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from prova.corpus.data import Dataset
from prova.io.progress import duration
from prova.scoring.score import Score
from prova.scoring.statistics import compare, interval

# A rule of thumb for what a model is good for, by the CER that it stays under. Long words would inflate the WER.
USES = {
    3: "Its transcripts should need only light correction.",
    15: "Correcting its drafts should be quicker than typing from nothing.",
    30: "Its drafts are rough, but they should help in finding passages and in aligning transcripts.",
    float("inf"): "That is too many for its drafts to be worth correcting yet.",
}
RIVALS = {
    "previous": "The model of the earlier transcripts",
    "seed": "The model without self-training",
}
FEW_UNKNOWN = 0.1  # of the words: with fewer, text is not the first thing to look for
NO_GAIN = 0.01  # of the WER


class Advice(NamedTuple):
    title: str
    reason: str
    gain: float = 0.0  # the share of the errors that twice as much is expected to remove


def verdict(scores: Mapping[str, Score], main: str, data: Dataset) -> Iterator[str]:
    """Say how good the main system is on one set, and how it compares with the one before it."""
    score = scores[main]
    if (wer := score.wer.rate) is None:
        return
    low, high = interval(score)
    yield (
        f"On {duration(3600 * data.hours)} of {data.path.name} speech, the model makes {wer:.0f} errors for every 100 "
        f"words (probably between {low:.0f} and {high:.0f}), and {score.cer.rate:.0f} for every 100 letters."
    )
    yield next(use for limit, use in USES.items() if (score.cer.rate or 0) < limit)
    if rival := next((name for name in RIVALS if name in scores and name != main), None):
        low, high = compare(scores[rival], score).interval
        finding = "better" if high < 0 else "worse" if low > 0 else "within chance of that, on this much speech"
        yield f"{RIVALS[rival]} (exp/{rival}) made {scores[rival].wer.rate:.1f} word errors in 100."
        yield f"This one makes {wer:.1f}, which is {finding}."
    if "dev" in data.path.name:
        yield "Its settings were chosen on that speech, so expect more errors on other speech."
    if score.cautions():
        yield "The test has limits, which the cautions under the report's table of systems give."


def advice(wer: float, curve: Mapping[str, Any] | None, has_pool: bool, doubtful: int) -> list[Advice]:
    """List what would help, the best first. The curve's relative gains are applied to the model's own `wer`."""
    found = []
    if curve:
        speech, text = curve["transcripts"], curve["text"]
        have = 60 * speech["expected"][0]["size"]
        amounts = (f"Transcribing {duration(have)} more", f"{duration(3 * have)} more")
        found.append(_more("More transcripts", wer, speech, *amounts))
        whole = speech["points"][0]
        unknown = ""
        if "unknown" in whole:
            unknown = (
                f" Of the words spoken, {whole['unknown']:.0%} are in none of the transcripts or text, "
                f"and those are {whole['errors_unknown']:.0%} of the words that it gets wrong."
            )
        if text:
            words = text["expected"][0]["size"]
            more = _more(
                "More text", wer, text, f"Adding {words:,.0f} more words of such text", f"{3 * words:,.0f} more"
            )
            found.append(more._replace(reason=more.reason + unknown))
        else:
            reason = f"The model has none besides the transcripts.{unknown} Any text helps, even a word list."
            reason += " prova add-text gives it to the model with no training."
            found.append(Advice("Written text", reason, 1.0 if whole.get("unknown", 1) >= FEW_UNKNOWN else 0.0))
    if doubtful:
        reason = f"Some do not seem to fit their audio. exp/align/train/doubtful.tsv lists them ({doubtful} in all)."
        found.append(Advice("Checking transcripts", reason))
    if curve and not has_pool:
        found.append(Advice("Untranscribed recordings", "The model can learn from those too, and it has had none."))
    return sorted(found, key=lambda one: -one.gain)


def _more(title: str, wer: float, curve: Mapping[str, Any], twice: str, four_times: str) -> Advice:
    now, double, quadruple = (point["wer"] for point in curve["expected"])
    if (gain := 1 - double / now if now else 0.0) < NO_GAIN:
        return Advice(title, f"{twice} is not expected to change much, since using less made little difference.")
    rates = f"from {wer:.0f} to about {wer * double / now:.0f} in 100"
    further = f"{four_times} to about {wer * quadruple / now:.0f}"
    return Advice(title, f"{twice} should bring the word errors {rates}, and {further}.", gain)
