"""`prova bundle`: a model as one folder that transcribes with no network, no model cache and no torch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from prova.corpus.audio import Clip, is_silent
from prova.corpus.licences import terms
from prova.corpus.segmentation import speech_in
from prova.errors import InputError
from prova.io.progress import say
from prova.io.steps import Step, digest
from prova.jobs.shards import by_seconds
from prova.models.bundled import DENOMINATOR, FILES, NETWORK, Bundle, BundleRecord, run_graph
from prova.models.graphs.ctc import MOST_DISAGREEMENT, disagreement, network_scores
from prova.models.graphs.encoders import has_graph
from prova.models.graphs.graph import Graph, Value
from prova.models.network import Network
from prova.models.pretrained import PretrainedCtc
from prova.prep.prepare import load_speech
from prova.recognition.model import Model
from prova.recognition.recognisers import CtcRecogniser
from prova.runtime import open_session

CHECK_SECONDS = 30.0
UNLIKE = 0.25  # a disagreement that rounding cannot explain
REMEDY = "share its model directory instead, which needs prova's full install"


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
    if not (clips := [clip for clip in clips if not is_silent(clip.load())]):
        if check:
            raise InputError(f"{check} is silent; give --check a recording of speech")
        say("there is no dev set at hand, so the bundle is unchecked and in fp32; --check SPEECH allows a faster one")
    samples = [clip.load() for clip in clips]
    exact, peaks = _exact_outputs(acoustic, samples) if clips else ([], [])
    # The model may itself run in bf16 or int8, so it is the graph in fp32 that int8 is held to.
    if disagreement(exact, [frames.scores for frames in acoustic.frames(clips)]) > UNLIKE:
        raise InputError(f"{model.name} cannot be bundled, as its backbone is not built as prova expects; {REMEDY}")
    with step.outputs() as stage:
        quantised, share = int8 and bool(clips), 0.0
        if quantised:
            _write_network(acoustic, Graph(True, peaks), stage)
            share = disagreement(exact, _scores(stage / NETWORK, samples))
        if share > MOST_DISAGREEMENT:
            say(f"in int8 the bundle would disagree with its model by {share:.1%}, so it stays in fp32")
            quantised, share = False, 0.0
        if not quantised:
            _write_network(acoustic, Graph(False), stage)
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
    checked = f"; checked on {record.checked_seconds:.0f} s of {speech}"
    checked += f", where its disagreement is {share:.1%}" if quantised else ""
    say(f"{out}: {size / 1e6:,.0f} MB, in {record.precision}{checked if clips else ''}")
    say(" ".join([*terms(credited.credits), f"Its terms of use are in {out / 'MODEL_CARD.md'}."]))


def _acoustic_model(model: Model) -> Network | PretrainedCtc:
    recogniser = model.recogniser
    if not isinstance(recogniser, CtcRecogniser):
        raise InputError(f"{model.name} cannot be bundled, as it writes with Whisper's decoder; {REMEDY}")
    acoustic = cast(Network | PretrainedCtc, recogniser.model)
    if recogniser.rescorers or (isinstance(acoustic, Network) and acoustic.conditioners):
        raise InputError(f"{model.name} cannot be bundled, as it has tone input, latents or a second model; {REMEDY}")
    if not (has_graph(acoustic.checkpoint.config) if isinstance(acoustic, Network) else acoustic.has_graph):
        raise InputError(f"{model.name} cannot be bundled, as prova cannot export {acoustic.checkpoint.name}; {REMEDY}")
    return acoustic


def _written(acoustic: Network | PretrainedCtc, graph: Graph) -> Value:
    return network_scores(graph, acoustic) if isinstance(acoustic, Network) else acoustic.write(graph)


def _exact_outputs(
    acoustic: Network | PretrainedCtc, samples: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Run the graph in fp32. Returns each clip's scores, and the graph's `input_peaks` over all the clips."""
    graph = Graph(int8=False)
    session = graph.session([_written(acoustic, graph), *graph.input_peaks()])
    scores, *peaks = zip(*(run_graph(session, one) for one in samples), strict=True)
    return list(scores), [np.max(own, axis=0) for own in peaks]


def _scores(file: Path, samples: Sequence[np.ndarray]) -> list[np.ndarray]:
    session = open_session(file)
    return [run_graph(session, one)[0] for one in samples]


def _write_network(acoustic: Network | PretrainedCtc, graph: Graph, folder: Path) -> None:
    graph.save([_written(acoustic, graph)], folder / NETWORK)
    if acoustic.denominator:
        acoustic.denominator.save(folder / DENOMINATOR)


def _dev_of(model: Model) -> Path | None:
    """Find the speech that a model was tuned on, if its audio is still here."""
    dev = model.located(model.tuned_on)
    return dev if dev and all(clip.path.is_file() for clip in load_speech(dev).clips) else None


def _sample(clips: Sequence[Clip]) -> list[Clip]:
    """Draw about CHECK_SECONDS of speech, in pieces that an encoder takes."""
    drawn = (clips[number] for number in np.random.default_rng(0).permutation(len(clips)))
    pieces = (piece for clip in drawn for piece in speech_in(replace(clip, duration=min(clip.duration, 600.0))))
    return next(by_seconds(pieces, CHECK_SECONDS, lambda piece: piece.duration), [])
