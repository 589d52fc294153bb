"""The one training loop."""

import io
import math
import pickle
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from prova.errors import InputError
from prova.io.atomic import write_bytes
from prova.io.outputs import Output
from prova.io.progress import say, say_once, track
from prova.io.steps import digest
from prova.lm.denominator import Denominator
from prova.models import hardware, processes
from prova.models.batch_limit import BatchLimit
from prova.models.network import Network
from prova.settings import FORMAT
from prova.training.examples import Example, Sample
from prova.training.hooks import hooks
from prova.training.masking import mask_features
from prova.training.objectives import BatchLoss, batch_loss, unfit_reason
from prova.training.sampler import Update, plan_epoch, shuffled_batches
from prova.training.settings import TrainSettings

CHECKPOINT_SECONDS = 120.0


@dataclass
class Progress:
    epoch: int = 0
    step: int = 0  # within the epoch
    losses: list[float] = field(default_factory=list)  # of every step so far
    history: list[dict[str, float]] = field(default_factory=list)  # one row an epoch
    best_epoch: int = 0
    best: dict[str, Tensor] = field(default_factory=dict)


def train_network(
    network: Network,
    examples: Sequence[Example],
    dev: Sequence[Example],
    settings: TrainSettings,
    checkpoint: Path,
) -> Progress:
    """Train, and leave the network with the weights of its best epoch on dev (the last, with no dev).

    A `checkpoint` left by the same run is continued exactly; that of another run is replaced.
    """
    if settings.accumulate < (count := processes.place().count):
        say_once(f"`train.accumulate` is raised to {count}, so that each of the {count} processes has a batch")
        settings = settings.model_copy(update={"accumulate": count})
    examples = usable(network, examples, settings.longest, "training")
    dev = usable_dev(network, dev, settings) if dev else []
    network.checkpointing = checkpoints_gradients(settings)
    network.denominator = _denominator(network, examples)
    trained = network.trained()
    if not trained:
        raise InputError("the model has nothing to train; remove `lora: null` from its settings")
    layers = {"upper", "decoder", *(name for conditioner in network.conditioners for name in conditioner.wide_layers)}
    wide = {name for name in trained if name.partition(".")[0] in layers}
    groups = [
        {"params": [p for name, p in trained.items() if name not in wide], "peak": settings.head_lr},
        {"params": [p for name, p in trained.items() if name in wide], "peak": settings.lora_lr},
    ]
    optimiser = torch.optim.AdamW(
        [group for group in groups if group["params"]],
        betas=(0.9, 0.98),
        weight_decay=settings.weight_decay,
        fused=True,
    )
    start = [float(parameter.detach().cpu().double().sum()) for parameter in trained.values()]
    identities = [{**vars(example), "clip": example.clip.fingerprint()} for example in (*examples, *dev)]
    run = digest(network.settings, settings, start, len(dev), identities, hardware.precision_asked())
    progress = _resume(checkpoint, run, network, optimiser)
    processes.wait_for_all()  # or the first could replace the checkpoint before another has read it

    saved, limit = time.monotonic(), BatchLimit()
    while steps := plan_epoch(examples, settings, progress.epoch, len(progress.losses) - progress.step):
        label = f"epoch {progress.epoch + 1}" + ("" if settings.steps else f"/{settings.epochs}")
        for step in track(_prefetching(network, steps[progress.step :]), len(steps) - progress.step, label):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate_share(step.done, settings.warmup)
            seed = int(digest(settings.seed, len(progress.losses))[:15], 16)
            progress.losses.append(_step(network, optimiser, step.batches, settings, seed, limit))
            progress.step += 1
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                _save(checkpoint, run, network, optimiser, progress)
                saved = time.monotonic()
        row = {"epoch": progress.epoch + 1, "loss": sum(progress.losses[-len(steps) :]) / len(steps)}
        row |= evaluate(network, dev) if dev else {}
        say(f"{label}: " + ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in list(row.items())[1:]))
        if not dev or all(row["dev_error"] <= earlier["dev_error"] for earlier in progress.history):
            progress.best_epoch, progress.best = progress.epoch + 1, network.weights()
        progress.history.append(row)
        progress.epoch, progress.step = progress.epoch + 1, 0
        _save(checkpoint, run, network, optimiser, progress)
    network.load_weights(progress.best)
    network.eval()
    return progress


def checkpoints_gradients(settings: TrainSettings) -> bool:
    """Tell whether to trade time for memory, which by default is done on a GPU and not on a CPU."""
    chosen = settings.gradient_checkpointing
    return hardware.device().type != "cpu" if chosen is None else chosen


def _prefetching(network: Network, steps: Sequence[Update]) -> Iterator[Update]:
    """Yield the steps. Where there is no cache to read, each one's audio is decoded during the step before."""
    for number, step in enumerate(steps):
        if not network.frozen.cached:
            batches = (batch for one in steps[number + 1 : number + 2] for batch in _own(one.batches).values())
            network.frozen.prefetch((sample.example.clip, sample.speed) for batch in batches for sample in batch)
        yield step


def _own(batches: list[list[Sample]]) -> dict[int, list[Sample]]:
    """This process's share of a step's batches, by their numbers."""
    return {number: batch for number, batch in enumerate(batches) if processes.place().owns(number)}


def _denominator(network: Network, examples: Sequence[Example]) -> Denominator | None:
    """The n-gram of the labels that this run trains on, if the model is trained with CTC-CRF."""
    units, order = network.units, network.settings.crf_order
    if not order:
        return None
    labels = (run for e in examples for run in units.stretches(units.target(e.texts[0], e.wildcards)))
    if not (denominator := Denominator.estimate(labels, len(units), order)):
        say_once(f"{len(units.letters)} letters are too many for CTC-CRF, so the model is trained with plain CTC")
    return denominator


def rate_share(done: float, warmup: float) -> float:
    """The learning rate as a share of its peak, with `done` of the run behind."""
    return done / warmup if done < warmup else (1 + math.cos(math.pi * (done - warmup) / (1 - warmup))) / 2


def _forward(network: Network, batch: Sequence[Sample], settings: TrainSettings | None) -> BatchLoss:
    items = [(sample.example.clip, sample.speed) for sample in batch]
    features = network.inputs(items, [sample.example.language for sample in batch], keep=True)
    network.train(settings is not None)
    with hardware.autocast():
        encoded = network(features, settings and partial(mask_features, settings=settings), [s.example for s in batch])
        return batch_loss(network, encoded, batch, settings)


def _step(
    network: Network,
    optimiser: torch.optim.Optimizer,
    batches: list[list[Sample]],
    settings: TrainSettings,
    seed: int,
    limit: BatchLimit,
) -> float:
    """One update, whose batches the processes share out. Returns the weighted loss per character."""
    characters = sum(len(sample.text) + 1 for batch in batches for sample in batch)

    def accumulate() -> float:
        optimiser.zero_grad()  # a try that ran out of memory leaves some
        total = 0.0
        for number, batch in _own(batches).items():
            torch.manual_seed(seed + number)
            for part in limit.parts(batch, lambda sample: sample.seconds):
                losses = _forward(network, part, settings).losses
                loss = (losses * losses.new_tensor([sample.example.weight for sample in part])).sum() / characters
                loss.backward()
                total += loss.item()
        return total

    total = limit.retrying(accumulate)
    parameters = [p for group in optimiser.param_groups for p in group["params"]]
    if not math.isfinite(total := processes.add_up(parameters, total)):
        raise InputError(f"the loss became {total} at utterance {batches[0][0].example.id}; lower the learning rates")
    torch.nn.utils.clip_grad_norm_(parameters, settings.clip)
    optimiser.step()
    optimiser.zero_grad()
    return total


@torch.no_grad()
def evaluate(network: Network, examples: Sequence[Example]) -> dict[str, float]:
    """Measure the held-out loss and error, per token."""
    batches = shuffled_batches(examples, TrainSettings(balance=0), random.Random("0-0"))
    results = [_forward(network, batch, None) for batch in batches]
    tokens = sum(one.tokens for one in results)
    return {
        "dev_loss": sum(float(one.losses.sum()) for one in results) / tokens,
        "dev_error": sum(one.errors for one in results) / tokens,
    }


def usable_dev(network: Network, examples: Sequence[Example], settings: TrainSettings) -> list[Example]:
    """Choose the dev utterances. Adapted layers attend to a whole clip, so for them it has training's limit."""
    return usable(network, examples, settings.longest if len(network.upper) else math.inf, "dev")


def usable(network: Network, examples: Sequence[Example], longest: float, role: str) -> list[Example]:
    """Fill the cache, then leave out the speeds, texts and utterances that cannot be trained on."""
    skipped = defaultdict(list)
    skipped[f"longer than {longest:g} s"] = [example.id for example in examples if example.clip.duration > longest]
    examples = [example for example in examples if example.clip.duration <= longest]
    clips = ((example.clip, speed) for example in examples for speed in example.speeds)
    network.frozen.fill(clips, processes.place(), reread=True)
    processes.wait_for_all()
    kept = []
    for example in examples:
        # A lower bound on the frames settles most examples, so one that is not cached is seldom encoded here.
        if (fitted := _fitted(network, example, exact=False)) != example:
            fitted = _fitted(network, example, exact=True)
        if isinstance(fitted, str):
            skipped[fitted].append(example.id)
        else:
            kept.append(fitted)
    notes = [f"{len(set(ids))} {reason} ({', '.join(sorted(set(ids))[:5])})" for reason, ids in skipped.items() if ids]
    if not kept:
        remedy = "check the audio against the transcripts" if examples else "cut them, or raise `train.longest`"
        raise InputError(f"no {role} utterance can be used: {'; '.join(notes)}; {remedy}")
    for note in notes:
        say_once(f"skipped {role} utterances: {note}")
    return kept


def _fitted(network: Network, example: Example, exact: bool) -> Example | str:
    """Return the example with only the speeds and texts that can be trained on, or else the reason that none can."""
    sizes: dict[float, dict[str, Any]] = {
        s: {"frames": network.frozen.frames((example.clip, s), exact), "seconds": example.clip.duration / s}
        for s in example.speeds
    }
    unfit = partial(unfit_reason, network, wildcards=example.wildcards)
    reasons = {s: [unfit(text, **size) for text in example.texts] for s, size in sizes.items()}
    speeds = tuple(speed for speed in reasons if not all(reasons[speed]))
    fitting = [n for n in range(len(example.texts)) if speeds and not any(reasons[speed][n] for speed in speeds)]
    if not fitting:
        return str(reasons[example.speeds[0]][0])
    texts, probabilities = zip(*((example.texts[n], example.probabilities[n]) for n in fitting), strict=True)
    example = replace(example, texts=texts, probabilities=probabilities, speeds=speeds)
    for hook in hooks():
        example = hook.pruned(example, partial(unfit, **sizes[max(speeds)]))
    return example


def _save(path: Path, run: str, network: Network, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
    state = {"format": FORMAT, "run": run, "weights": network.weights(), "optimiser": optimiser.state_dict()}
    if processes.is_first():
        torch.save(state | {"progress": asdict(progress)}, buffer := io.BytesIO())
        write_bytes(path, buffer.getvalue())


def _resume(path: Path, run: str, network: Network, optimiser: torch.optim.Optimizer) -> Progress:
    Output(path.parent, path.name).check([path.name])
    state: dict[str, Any] = {}
    try:
        state = torch.load(path, weights_only=True, map_location="cpu") if path.is_file() else {}
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        say(f"{path} is damaged, so training starts again")
    if state.get("run") != run:
        return Progress()
    network.load_weights(state["weights"])
    optimiser.load_state_dict(state["optimiser"])
    progress = Progress(**state["progress"])
    say(f"resuming from {path}, after {progress.epoch} epochs and {progress.step} steps")
    return progress
