"""`prova bundle`: a model as one folder that transcribes with no network, no model cache and no torch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from prova.corpus.audio import Clip
from prova.corpus.data import CUTS
from prova.corpus.licences import terms
from prova.corpus.segmentation import speech_in
from prova.errors import InputError
from prova.io.progress import say
from prova.io.steps import Step, digest
from prova.jobs.shards import by_seconds
from prova.models.bundled import DENOMINATOR, FILES, NETWORK, Bundle, BundleRecord, GraphCtc, open_network
from prova.models.graphs.ctc import MOST_DISAGREEMENT, disagreement, network_scores
from prova.models.graphs.encoders import has_graph
from prova.models.graphs.graph import Graph
from prova.models.network import Network
from prova.models.pretrained import PretrainedCtc
from prova.prep.prepare import load_speech
from prova.recognition.model import Model
from prova.recognition.recognisers import CtcRecogniser

CHECK_SECONDS = 60.0
UNLIKE = 0.25  # a disagreement that rounding cannot explain


def make_bundle(model: Model, out: Path, check: Path | None = None, int8: bool = True) -> None:
    """Bundle a model. It is in int8 only if that agrees with the model on `check`, which is by default its dev set."""
    if model.bundle:
        raise InputError(f"{model.name} is a bundle already; copy its folder instead")
    speech = check or _dev_of(model)
    clips = _sample(load_speech(speech).clips) if speech else []
    step = Step(out, "bundle", model.fingerprint, model.config, [clip.fingerprint() for clip in clips], int8)
    if step.skipped():
        return
    acoustic = _acoustic_model(model)
    expected = [frames.scores for frames in acoustic.frames(clips)]
    if not (clips := [clip for clip, scores in zip(clips, expected, strict=True) if len(scores)]):
        if check:
            raise InputError(f"{check} is silent; give --check a recording of speech")
        say("there is no dev set at hand, so the bundle is unchecked and in fp32; --check SPEECH allows a faster one")
    expected = [scores for scores in expected if len(scores)]
    with step.outputs() as stage:
        for quantised in (True, False) if int8 and clips else (False,):
            _write_network(acoustic, stage, quantised)
            written = GraphCtc(open_network(stage / NETWORK), acoustic.units, None, stock=False)
            share = disagreement(expected, [frames.scores for frames in written.frames(clips)])
            del written  # it has the weights' file open
            if share <= (MOST_DISAGREEMENT if quantised else UNLIKE):
                break
            if not quantised:
                raise InputError(f"{model.name} cannot be bundled: its backbone is not built as prova expects")
            say(f"in int8 the bundle would disagree with its model by {share:.1%}, so it stays in fp32")
        files = [stage / name for name in FILES if (stage / name).is_file()]
        record = BundleRecord(
            precision="int8" if quantised else "fp32",
            units=len(acoustic.units),
            checked_seconds=round(sum(clip.duration for clip in clips), 1),
            disagreement=round(share, 4),
            digest=digest(files),
            sizes={file.name: file.stat().st_size for file in files},
        )
        # The backbone's licence goes on record, since a bundle cannot look it up.
        credited = model.crediting([]).changed(letters=tuple(acoustic.units.letters))
        replace(credited, weights=b"", folds=(), bundle=Bundle(stage, record)).save(stage)
        size = sum(file.stat().st_size for file in stage.rglob("*") if file.is_file())
    checked = f"; on {record.checked_seconds:.0f} s of {speech} it disagrees with its model by {share:.1%}"
    say(f"{out}: {size / 1e6:,.0f} MB, in {record.precision}{checked if clips else ''}")
    say(" ".join([*terms(credited.credits), f"Its terms of use are in {out / 'MODEL_CARD.md'}."]))


def _acoustic_model(model: Model) -> Network | PretrainedCtc:
    recogniser, remedy = model.recogniser, "share its model directory instead, which needs prova's full install"
    if not isinstance(recogniser, CtcRecogniser):
        raise InputError(f"{model.name} cannot be bundled, as it writes with Whisper's decoder; {remedy}")
    acoustic = cast(Network | PretrainedCtc, recogniser.model)
    if recogniser.rescorers or (isinstance(acoustic, Network) and acoustic.conditioners):
        raise InputError(f"{model.name} cannot be bundled, as it has tone input, latents or a second model; {remedy}")
    if not (has_graph(acoustic.checkpoint.config) if isinstance(acoustic, Network) else acoustic.has_graph):
        raise InputError(f"{model.name} cannot be bundled, as prova cannot export {acoustic.checkpoint.name}; {remedy}")
    return acoustic


def _write_network(acoustic: Network | PretrainedCtc, folder: Path, int8: bool) -> None:
    graph = Graph(int8)
    scores = network_scores(graph, acoustic) if isinstance(acoustic, Network) else acoustic.write(graph)
    graph.save([scores], folder / NETWORK)
    if acoustic.denominator:
        np.savez(folder / DENOMINATOR, **vars(acoustic.denominator))


def _dev_of(model: Model) -> Path | None:
    """Find the speech that a model was tuned on, if its audio is still here. A recipe names it from its own folder."""
    if dev := str(model.config.origin.get("dev") or "").partition(", held out in ")[0]:
        for folder in (home / dev for home in (*Path(model.name).resolve().parents, Path())):
            if (folder / CUTS).is_file() and all(clip.path.is_file() for clip in load_speech(folder).clips):
                return folder
    return None


def _sample(clips: Sequence[Clip]) -> list[Clip]:
    """Draw about CHECK_SECONDS of speech, in pieces that an encoder takes."""
    drawn = (clips[number] for number in np.random.default_rng(0).permutation(len(clips)))
    pieces = (piece for clip in drawn for piece in speech_in(replace(clip, duration=min(clip.duration, 600.0))))
    return next(by_seconds(pieces, CHECK_SECONDS, lambda piece: piece.duration), [])
