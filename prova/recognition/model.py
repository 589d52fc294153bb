"""A model as users hold it: a directory with all that decoding needs, or a stock Hugging Face checkpoint."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import field_validator
from safetensors import SafetensorError
from safetensors.torch import load, save

from prova.confidence.calibrators import Calibrator
from prova.corpus.audio import Clip
from prova.corpus.data import UNKNOWN, UNNAMED, Dataset
from prova.corpus.licences import Credit, as_records, from_records
from prova.errors import InputError
from prova.io.atomic import write_json, write_lines
from prova.io.files import read_lines
from prova.io.steps import digest
from prova.latents.decoding import LatentRecogniser
from prova.latents.varieties import Varieties
from prova.lm.fusion import Fusion
from prova.lm.identifier import Identifier
from prova.lm.query import LanguageModel
from prova.models import hardware
from prova.models.checkpoint import find_checkpoint, licence_of
from prova.models.network import Network
from prova.models.pretrained import PretrainedCtc
from prova.models.quantize import quantize
from prova.models.settings import LatentSettings, ModelSettings
from prova.recognition.model_card import model_card
from prova.recognition.recognisers import CtcRecogniser, Recogniser, WhisperRecogniser
from prova.search.hypotheses import NBest, SearchSettings
from prova.second_model.rescoring import RescoringWeights, TwoModelRecogniser
from prova.settings import FORMAT, Settings, optional, read_record
from prova.text.profile import UNDETERMINED, Profile, load_profile
from prova.text.units import Units
from prova.tone.prosody import ToneStatistics

LANGUAGES, FOLDS = "languages.json", "folds"


class OtherLanguageError(InputError):
    """The model is not for the language asked."""


class Pretrained(Settings):
    """A checkpoint that is used untrained."""

    name: str
    revision: str
    languages: tuple[str, ...]  # codes to try, in order


class Second(Settings):
    """An acoustic model for the embedded language."""

    acoustic: Pretrained
    rivalry: RescoringWeights = RescoringWeights()
    identifier: Identifier | None = None  # if the first model has no labeller


class ModelConfig(Settings):
    """What `model.json` holds."""

    format: int = FORMAT
    language: Profile
    acoustic: ModelSettings | Pretrained
    letters: tuple[str, ...] = ()
    search: SearchSettings = SearchSettings()
    calibrator: Calibrator | None = None
    tone: ToneStatistics | None = optional(None)  # of its language's training speech
    varieties: Varieties | None = optional(None)
    second: Second | None = optional(None)
    origin: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)

    @field_validator("acoustic", mode="before")
    @classmethod
    def _as_stored(cls, values: Any) -> Any:
        return ModelSettings.stored(values) if isinstance(values, dict) and "backbone" in values else values


@dataclass(frozen=True)
class Model:
    config: ModelConfig
    weights: bytes = b""  # safetensors
    lms: tuple[LanguageModel, ...] = ()
    train_clips: frozenset[str] = frozenset()  # fingerprints of the clips it was trained on
    name: str = field(default="the model", compare=False)
    folds: tuple["Model", ...] = ()  # if it was cross-validated, the models that each left a fold out
    held_out: bool = False  # whether those transcribe the speech that it was trained on

    @classmethod
    def open(cls, name: str | Path, language: str | None = None, profile: Profile | None = None) -> "Model":
        """A stock checkpoint writes by `profile`, or else by that of `language`.

        Of a directory with several languages, this opens the model for `language`, or else for `profile`.
        """
        path, asked = Path(name), load_profile(language)
        if (path / LANGUAGES).is_file():
            members = read_record(path / LANGUAGES, "prova train or prova select")["languages"]
            wanted = asked if language else profile or asked
            folders = [folder for folder, codes in members.items() if any(map(wanted.is_language, codes))]
            if not folders:
                known_codes = ", ".join(codes[0] for codes in members.values())
                raise OtherLanguageError(f"{name} is a model of {known_codes}; choose one of them with --language")
            return cls.open(path / Path(folders[0]).name)
        if not (path / "model.json").is_file():
            checkpoint = find_checkpoint(str(name))
            profile = profile or asked
            pretrained = Pretrained(
                name=checkpoint.name, revision=checkpoint.revision, languages=(asked if language else profile).codes
            )
            return cls(ModelConfig(language=profile, acoustic=pretrained), name=str(name))
        config = ModelConfig.parse(read_record(path / "model.json", "prova train"), path / "model.json")
        known = {
            *config.language.codes,
            *(config.acoustic.languages if isinstance(config.acoustic, Pretrained) else ()),
        }
        if language and UNDETERMINED not in known and known.isdisjoint(asked.codes):
            raise OtherLanguageError(
                f"{name} is a model of '{config.language.code}', not '{language}'; leave out --language"
            )
        lms = tuple(LanguageModel(path / "lm" / str(number)) for number in range(len(config.search.weights.lms)))
        if isinstance(config.acoustic, Pretrained):
            return cls(config, lms=lms, name=str(name))
        if not (path / "weights.safetensors").is_file():
            raise InputError(f"{path} has no weights.safetensors; copy the whole model directory")
        train_clips = frozenset(read_lines(path / "heard.txt"))
        folds = tuple(cls.open(file.parent) for file in sorted(path.glob(f"{FOLDS}/*/model.json")))
        return cls(config, (path / "weights.safetensors").read_bytes(), lms, train_clips, str(name), folds)

    @classmethod
    def of(cls, network: Network, profile: Profile, train_clips: frozenset[str], **origin: Any) -> "Model":
        letters, tone = tuple(network.units.letters), network.statistics.get(profile.code)
        config = ModelConfig(
            language=profile,
            acoustic=network.settings,
            letters=letters,
            tone=tone,
            varieties=network.varieties,
            origin=origin,
        )
        return cls(config, save(network.weights()), train_clips=train_clips)

    def changed(self, **fields: Any) -> "Model":
        """The model with other values on its card."""
        return replace(self, config=self.config.model_copy(update=fields))

    def noting(self, **origin: Any) -> "Model":
        """The model with more on record about where it came from."""
        return self.changed(origin=self.config.origin | origin)

    @property
    def credits(self) -> list[Credit]:
        """All that it was made from, with the licences."""
        acoustic = self.config.acoustic
        name = acoustic.name if isinstance(acoustic, Pretrained) else acoustic.backbone
        recorded = from_records(self.config.origin.get("credits", ()))
        if any(credit.role == "backbone" for credit in recorded):
            return recorded
        return [*recorded, Credit("backbone", *licence_of(find_checkpoint(name, acoustic.revision)))]

    def crediting(self, credits: Iterable[Credit]) -> "Model":
        return self.noting(credits=as_records([*self.credits, *credits]))

    def save(self, folder: Path) -> None:
        credits = self.credits
        if self.train_clips and not any(credit.role.endswith("speech") for credit in credits):
            credits.append(Credit("speech", UNNAMED, UNKNOWN))
        page = model_card(self.config.language.code, self.config.origin, credits, [lm.record for lm in self.lms])
        write_lines(folder / "MODEL_CARD.md", page)
        for number, lm in enumerate(self.lms):
            lm.save(folder / "lm" / str(number))
        if not isinstance(self.config.acoustic, Pretrained):
            (folder / "weights.safetensors").write_bytes(self.weights)
            write_lines(folder / "heard.txt", sorted(self.train_clips))
        for number, fold in enumerate(self.folds, 1):
            fold.save(folder / FOLDS / f"{number:02}")
        write_json(folder / "model.json", self.config.model_dump(mode="json"))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies what the model would transcribe, wherever it is kept."""
        config = self.config
        parts = (
            config.language,
            config.acoustic,
            config.letters,
            config.search,
            *filter(None, [config.tone, config.varieties, config.second]),
        )
        return digest(*parts, sha256(self.weights).hexdigest(), [lm.file for lm in self.lms])

    def overlap(self, data: Dataset) -> list[str]:
        """The utterances of `data` that the model was trained on."""
        models = ((u, self.fold_for(u.clip) if self.held_out else self) for u in data.utterances)
        return [u.id for u, model in models if model.train_clips and u.clip.fingerprint_if_there() in model.train_clips]

    def fold_for(self, clip: Clip) -> "Model":
        """The fold's model that left out a clip of the training speech. For any other clip, this model."""
        key = clip.fingerprint_if_there()
        return next((fold for fold in self.folds if key in self.train_clips and key not in fold.train_clips), self)

    def out_of_fold(self) -> "Model":
        """The model, with its folds transcribing the speech that it was trained on."""
        if self.train_clips and not self.folds:
            raise InputError(f"{self.name} has no folds, so nothing is held out; train it without --dev")
        return replace(self, held_out=True)

    def transcribe(self, clips: Sequence[Clip], search: SearchSettings) -> Iterator[NBest]:
        """One list a clip."""
        for model, own in groupby(clips, self.fold_for) if self.held_out else [(self, iter(clips))]:
            yield from model.recogniser.transcribe(list(own), search)

    def network(self) -> Network:
        if isinstance(self.config.acoustic, Pretrained):
            raise InputError(f"{self.name} was not trained by prova; train a model on it first with prova train")
        network = Network(self.config.acoustic, Units(self.config.letters))
        network.statistics = {self.config.language.code: self.config.tone} if self.config.tone else {}
        network.varieties = self.config.varieties
        try:
            network.load_weights(load(self.weights))
        except (SafetensorError, RuntimeError):
            raise InputError(
                f"{self.name}: weights.safetensors is damaged or another model's; copy the model again"
            ) from None
        return network

    @property
    def latents(self) -> LatentSettings | None:
        return None if isinstance(self.config.acoustic, Pretrained) else self.config.acoustic.latents

    @cached_property
    def recogniser(self) -> Recogniser:
        if not (second := self.config.second):
            return self._own_recogniser()
        other = _pretrained_recogniser(second.acoustic, self.config.language, Fusion())
        return TwoModelRecogniser(self._own_recogniser(), other, second.rivalry, second.identifier)

    def _own_recogniser(self) -> Recogniser:
        profile, fusion = self.config.language, Fusion(self.lms)
        if isinstance(self.config.acoustic, Pretrained):
            return _pretrained_recogniser(self.config.acoustic, profile, fusion)
        network = self.network().merged()
        if network.decoder:
            return WhisperRecogniser(network, profile, fusion, pretrained=False)
        return (LatentRecogniser if network.latents else CtcRecogniser)(network, profile, fusion)


def _pretrained_recogniser(pretrained: Pretrained, profile: Profile, fusion: Fusion) -> Recogniser:
    checkpoint = find_checkpoint(pretrained.name, pretrained.revision)
    if checkpoint.model_type != "whisper":
        return CtcRecogniser(PretrainedCtc(checkpoint, profile, pretrained.languages), profile, fusion)
    settings = ModelSettings(
        backbone=pretrained.name, revision=pretrained.revision, objective="attention", lora=None, cache=False
    )
    network = Network(settings, Units([]), pretrained.languages)
    named = pretrained.languages[0] != UNDETERMINED
    if network.tokens and network.tokens.languages and not network.settings.language and named:
        raise InputError(
            f"{pretrained.name} has no language '{pretrained.languages[0]}'; "
            f"pass --language with a related one of Whisper's codes, or {UNDETERMINED} to let it guess"
        )
    if hardware.int8():
        quantize(network)
        quantize(network.frozen.backbone.model)
    return WhisperRecogniser(network, profile, fusion, pretrained=True)


def save_models(models: Sequence[Model], folder: Path) -> None:
    """One model directory for all their languages."""
    if len(models) == 1:
        models[0].save(folder)
        return
    members = {f"language-{number}": model for number, model in enumerate(models, 1)}
    for name, model in members.items():
        model.save(folder / name)
    codes = {name: model.config.language.codes for name, model in members.items()}
    write_json(folder / LANGUAGES, {"format": FORMAT, "languages": codes})
