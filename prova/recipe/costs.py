"""The time and disk space that a recipe will take, from a probe of this machine and the amount of speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from prova.config import Config
from prova.corpus.audio import Clip
from prova.corpus.data import CUTS, Manifest
from prova.models.acoustic import FRAME_SECONDS, WINDOW_SECONDS
from prova.models.backbones import FAMILIES
from prova.models.checkpoint import find_checkpoint
from prova.models.frozen import FrozenEncoder
from prova.models.network import frozen_layers, resolved
from prova.recipe import probe
from prova.recipe.config import RecipeConfig
from prova.recipe.final import Way
from prova.training.curve import HELD_OUT_SECONDS, SPEECH_SHARES, TEXT_SHARES

# Seconds of work besides the networks', on a machine on which `probe.python_speed` gives PYTHON.
PYTHON = 0.003
LIGHT_JOB, JOB, LOADING = 1.0, 4.0, 4.0  # starting a job without torch, one with it, and loading a backbone
READING = 0.002  # decoding a second of audio
CRF = 0.001  # the denominator of CTC-CRF, for a second of speech
SEARCH, SEARCH_A_BEAM = 0.009, 0.00007  # a second of speech
LM = 1e-6  # estimating an LM, for each byte of its text
CONSENSUS = 0.02  # pooling, rescoring and filtering the teachers' lists for a second of speech
CALIBRATION = 1.0
DECODES = 3  # that tuning usually takes
MODEL_BYTES, LM_BYTES = 7e6, 12  # a head with its share of the checkpoints, and the LMs for each byte of text
SPOKEN_BYTES, COMPRESSION = 15, 4  # the transcript of a second of speech, and how much smaller text is when compressed
SAMPLE = 200  # clips of a set that are looked for in the cache


@dataclass(frozen=True)
class Amount:
    """How much speech some sets hold."""

    seconds: float
    sample: Sequence[Clip]

    @classmethod
    def of(cls, recipe: Path, *names: str) -> "Amount":
        """Measure the sets of these names, in every corpus of the recipe."""
        files = [file for name in names for depth in ("", "*/") for file in recipe.glob(f"data/{depth}{name}/{CUTS}")]
        alone = [file for file in files if file.parents[1] == recipe / "data"]
        lone = (recipe / "data" / "train" / CUTS).is_file()
        sets = [Manifest.open(file.parent) for file in (alone if lone else files)]
        stride = 1 + sum(one.extent.utterances for one in sets) // SAMPLE
        sample = [utterance.clip for one in sets for n, utterance in enumerate(one) if n % stride == 0]
        return cls(3600 * sum(one.hours for one in sets), sample)

    def uncached(self, encoder: FrozenEncoder, speeds: Sequence[float] = (1.0,)) -> float:
        """Estimate the seconds of speech, at all the speeds, that the cache lacks."""
        lacking = [clip.duration / s for clip in self.sample for s in speeds if not encoder.is_cached((clip, s))]
        return self.seconds * sum(lacking) / (sum(clip.duration for clip in self.sample) or 1)


class Costs:
    """Adds up the work of a recipe's main stages, as if none of it had been done but for what the cache holds."""

    def __init__(self, recipe: Path, path: Path, config: RecipeConfig, way: Way):
        self.config, self.way = config, way
        self.train = Amount.of(recipe, "train", "reviewed")
        self.dev, self.test, self.pool = (Amount.of(recipe, name) for name in ("dev", "test", "pool"))
        texts = (file for depth in ("", "*/") for file in recipe.glob(f"data/{depth}text/*"))
        self.text_bytes = sum(map(_text_bytes, texts)) + SPOKEN_BYTES * self.train.seconds
        self.self_trains = way == "em" and not (config.tone or config.switching)
        names = [] if config.tone or config.switching else ["seed"]
        names += [name for name in config.variants() if way == "em" or not names if not name.endswith("latents")]
        self.stock = [checkpoint for name in names if (checkpoint := config.teacher(name).checkpoint)]
        self.models = [type(config).load(path, teacher=name) for name in names if not config.teacher(name).checkpoint]
        self.slowness = probe.python_speed() / PYTHON
        self._encoder_speed, self._head_speed = cache(probe.encoder_speed), cache(probe.head_speed)

    @property
    def seconds(self) -> dict[str, float]:
        """The time of each kind of work."""
        first, times = self.models[0], dict[str, float]()
        if self.passes:
            times["reading the speech"] = sum(self._encoding(*one) + self.slowness * LOADING for one in self.passes)
        times["language models"] = self._lms() + self.slowness * LIGHT_JOB * len(self.config.lms)
        if self.way == "update":
            times["training"] = self._training(first, self.config.update.epochs * self.train.seconds, 1)
            times["training"] += self._decoding(first, self.dev.seconds) + self.slowness * JOB
        else:
            times["training"] = sum(map(self._model, self.models)) + sum(map(self._stock, self.stock))
        if self.way != "update" and not self.dev.seconds:  # the seed's folds check the transcripts
            times["training"] += self.slowness * (JOB + LIGHT_JOB) + self._decoding(first, self.train.seconds) / 2
        if self.self_trains:
            times["self-training"] = self._self_training()
        systems = len(self.models) if self.config.tone or self.config.switching else 1 + (self.way != "seed")
        scored = [one.seconds for one in (self.dev, self.test) if one.seconds]
        times["scoring"] = systems * sum(
            self._decoding(first, one) + self.slowness * (JOB + LIGHT_JOB) for one in scored
        )
        times["scoring"] += 2 * self.slowness * JOB
        if self.config.curve and self.way != "update" and not (self.config.tone or self.config.switching):
            times["the learning curve"] = self._curve()
        return times

    @property
    def cache_bytes(self) -> float:
        return sum(speech / FRAME_SECONDS * 2 * encoder.width * len(encoder.outputs) for encoder, speech in self.passes)

    @property
    def model_bytes(self) -> float:
        """What the models take, each with its copy of the LMs."""
        folds = 1 if self.dev.seconds else 1 + self.config.train.folds
        built = len(self.models) * folds + (self.config.em.rounds + 1 if self.self_trains else folds)
        return (MODEL_BYTES + LM_BYTES * self.text_bytes) * (1 + (1 if self.way == "update" else built))

    @cached_property
    def passes(self) -> list[tuple[FrozenEncoder, float]]:
        """Each backbone's deepest encoder, whose pass serves the others too, with the speech that is not cached."""
        deepest = {}
        for config in sorted(self.models, key=lambda one: frozen_layers(one.model).taps[-1]):
            encoder = frozen_layers(config.model)
            rest = (self.dev, self.test, *[self.pool] * self.self_trains)
            speech = self.train.uncached(encoder, config.train.speeds) + sum(one.uncached(encoder) for one in rest)
            deepest[encoder.name] = encoder, speech
        return [(encoder, speech) for encoder, speech in deepest.values() if speech and encoder.cached]

    @cached_property
    def _clip_seconds(self) -> float:
        """The length of the clip that a typical second of the speech is in."""
        lengths = [min(clip.duration, WINDOW_SECONDS) for clip in self.train.sample]
        return max(1.0, sum(length**2 for length in lengths) / sum(lengths))

    def _encoding(self, encoder: FrozenEncoder, seconds: float) -> float:
        speed = self._encoder_speed(encoder.checkpoint.name, self._clip_seconds, encoder.padded)
        return seconds * (speed.front + encoder.taps[-1] * speed.layer + self.slowness * READING)

    def _forward(self, config: Config) -> float:
        """The time of a network's forward pass over a second of speech, above the cache."""
        model, encoder = resolved(config.model), frozen_layers(config.model)
        seconds = self._head_speed(encoder.width, model.head, self.config.train, self._clip_seconds) / 3
        decoder = encoder.checkpoint.config["encoder_layers"] if model.objective == "attention" else 0
        if layers := (max(model.layers or [decoder]) - (model.cut or 0)) + decoder / 4:
            seconds += layers * self._encoder_speed(model.backbone, self._clip_seconds, encoder.padded).layer
        return seconds + (0 if encoder.cached else self._encoding(encoder, 1))

    def _training(self, config: Config, speech: float, evaluations: float = 0) -> float:
        """The time to train on that many seconds, and to go through dev that many times."""
        forward, crf = self._forward(config), self.slowness * CRF * bool(config.model.crf_order)
        return speech * (3 * forward + crf) + evaluations * self.dev.seconds * (forward + crf)

    def _decoding(self, config: Config, speech: float) -> float:
        beam = 0 if config.search.greedy else config.search.beam
        return speech * (self._forward(config) + self.slowness * (SEARCH + SEARCH_A_BEAM * beam))

    def _lms(self) -> float:
        return self.slowness * LM * self.text_bytes * len(self.config.lms)

    def _epochs(self, config: Config) -> float:
        train = config.train
        return (
            train.steps * train.accumulate * train.batch_seconds / self.train.seconds if train.steps else train.epochs
        )

    def _model(self, config: Config) -> float:
        """The time of `prova train`. The folds together train on as much as that many models less one."""
        folds, epochs = 0 if self.dev.seconds else config.train.folds, self._epochs(config)
        training = self._training(config, max(1, folds) * epochs * self.train.seconds, epochs)
        tuning = DECODES * self._decoding(config, self.dev.seconds or self.train.seconds) + folds * self._lms()
        return training + tuning + self.slowness * (JOB + LIGHT_JOB + CALIBRATION)

    def _stock(self, name: str) -> float:
        """The time of a stock teacher, which goes through all the speech. A decoder doubles that of its encoder."""
        if not (family := FAMILIES.get((checkpoint := find_checkpoint(name)).model_type)):
            return 0.0
        whisper, speech = checkpoint.model_type == "whisper", self.dev.seconds or self.train.seconds
        encoder = FrozenEncoder(checkpoint, [checkpoint.config[family.depth_key]], whisper, cached=False)
        return (1 + whisper) * self._encoding(encoder, DECODES * speech + self.pool.seconds)

    def _self_training(self) -> float:
        em, first, pool = self.config.em, self.models[0], self.pool.seconds
        calibration = self.dev.seconds or self.train.seconds
        held_out = self.dev.seconds or self.train.seconds / first.train.folds
        teaching = sum(
            self._decoding(one, calibration + pool) + 2 * self.slowness * (JOB + LIGHT_JOB) for one in self.models
        )
        routing = self.slowness * (2 * JOB + CALIBRATION + CONSENSUS / 4 * (calibration + pool))
        labelling = self._decoding(first, calibration + pool) + self.slowness * (
            CALIBRATION + CONSENSUS * (held_out + pool)
        )
        mixed = pool + max(self.train.seconds, pool * em.gold_share / (1 - em.gold_share))
        training = self._training(
            first, em.epochs * mixed + em.gold_epochs * self.train.seconds, em.epochs + em.gold_epochs
        )
        tuning = DECODES * self._decoding(first, held_out) + self.slowness * CALIBRATION
        return teaching + routing + self.slowness * JOB + em.rounds * (labelling + training + tuning)

    def _curve(self) -> float:
        first, folds = self.models[0], self.config.train.folds
        held_out = min(HELD_OUT_SECONDS, self.dev.seconds or self.train.seconds / folds)
        speech = self.train.seconds * (1 if self.dev.seconds else 1 - 1 / folds) * sum(SPEECH_SHARES[1:])
        texts = TEXT_SHARES[1:] if self.text_bytes > SPOKEN_BYTES * self.train.seconds else ()
        points = (len(SPEECH_SHARES) + len(texts)) * self._decoding(first, held_out)
        lms = (len(SPEECH_SHARES) + sum(texts)) * self._lms()
        return self._training(first, self._epochs(first) * speech) + points + lms + self.slowness * JOB


def _text_bytes(file: Path) -> int:
    if not file.is_file():
        return sum(_text_bytes(one) for one in file.rglob("*") if one.is_file())
    return file.stat().st_size * (COMPRESSION if file.suffix.lower() in (".gz", ".xz", ".bz2") else 1)
