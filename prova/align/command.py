"""`prova align`: word and letter times, subtitles and training data from recordings and their untimed transcripts."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from prova.align.outputs import AlignmentWriter
from prova.align.speech import align_speech
from prova.corpus.data import CUTS, Dataset, audio_fingerprint, write_data
from prova.io.progress import say
from prova.io.steps import Step
from prova.prep.importers.recordings import ALIGNMENT_FILES

if TYPE_CHECKING:
    from prova.recognition.model import Model


def align(model: "Model", data: Dataset, texts: Mapping[str, str], out: Path) -> None:
    """Align each utterance of `data` with its text, and write the results in `out`."""
    data.require_apart(out)
    models = [one.fingerprint for one in (model, *model.folds)]
    speech = (audio_fingerprint(data), (u.cut for u in data), (texts[u.id] for u in data))
    step = Step(out, "align", models, *speech, data.profile, str(out.absolute()))
    if step.skipped():
        return
    step.check((*ALIGNMENT_FILES, CUTS, "data.json", "text", "utt2spk"))
    if not model.folds and (seen := model.overlap(data)):
        say(
            f"{model.name} was trained on {len(seen)} of these transcripts, so it may overlook their mistakes; "
            "a model that was trained without --dev checks each with a fold that left it out"
        )
    with step.outputs(sparing="subtitles") as stage:
        writer = AlignmentWriter(stage, out, subtitles=not (data.path / CUTS).is_file())
        cuts = (cut for one in writer.written(align_speech(model, data, texts)) for cut in one.cuts())
        write_data(stage, cuts, data.profile, kind="align", source=str(data.path))
    writer.report()
