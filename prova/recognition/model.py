"""The model directory, which holds all that decoding needs: opening it, saving it and knowing what it is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prova.corpus.audio import Clip
from prova.corpus.data import UNKNOWN, UNNAMED, Dataset
from prova.corpus.licences import Credit, as_records, from_records
from prova.errors import InputError
from prova.io.atomic import write_json, write_lines
from prova.io.files import read_lines
from prova.io.steps import digest
from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.models.bundled import RECORD, Bundle
from prova.models.checkpoint import find_checkpoint, licence_of
from prova.models.settings import ModelSettings, Pretrained
from prova.recognition.model_card import model_card
from prova.recognition.model_config import ModelConfig
from prova.recognition.recognisers import CtcRecogniser, Recogniser
from prova.search.hypotheses import NBest, SearchSettings
from prova.settings import FORMAT, read_record
from prova.text.profile import UNDETERMINED, Profile, load_profile
from prova.text.units import Units

if TYPE_CHECKING:  # a bundle runs without torch, so all that imports it is imported where it is used
    from prova.models.network import Network

LANGUAGES, FOLDS = "languages.json", "folds"


class OtherLanguageError(InputError):
    """The model is not for the language asked."""


@dataclass(frozen=True)
class Model:
    config: ModelConfig
    weights: bytes = b""  # safetensors
    lms: tuple[LanguageModel, ...] = ()
    train_clips: frozenset[str] = frozenset()  # fingerprints of the clips it was trained on
    name: str = field(default="the model", compare=False)
    folds: tuple["Model", ...] = ()  # if it was cross-validated, the models that each left a fold out
    held_out: bool = False  # whether those transcribe the speech that it was trained on
    bundle: Bundle | None = None  # which takes the place of the weights and the backbone

    @classmethod
    def open(cls, name: str | Path, language: str | None = None, profile: Profile | None = None) -> "Model":
        """Open a model directory, or a Hugging Face checkpoint, which writes by `profile` or else by `language`.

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
        known = {*config.language.codes, *getattr(config.acoustic, "languages", ())}  # a stock checkpoint has its own
        if language and UNDETERMINED not in known and known.isdisjoint(asked.codes):
            raise OtherLanguageError(
                f"{name} is a model of '{config.language.code}', not '{language}'; leave out --language"
            )
        lms = tuple(LanguageModel(path / "lm" / str(number)) for number in range(len(config.search.weights.lms)))
        if (path / RECORD).is_file():
            train_clips = frozenset(read_lines(path / "heard.txt"))
            return cls(config, lms=lms, train_clips=train_clips, name=str(name), bundle=Bundle.open(path))
        if isinstance(config.acoustic, Pretrained):
            return cls(config, lms=lms, name=str(name))
        if not (path / "weights.safetensors").is_file():
            raise InputError(f"{path} has no weights.safetensors; copy the whole model directory")
        train_clips = frozenset(read_lines(path / "heard.txt"))
        folds = tuple(cls.open(file.parent) for file in sorted(path.glob(f"{FOLDS}/*/model.json")))
        return cls(config, (path / "weights.safetensors").read_bytes(), lms, train_clips, str(name), folds)

    @classmethod
    def of(cls, network: "Network", profile: Profile, train_clips: frozenset[str], **origin: Any) -> "Model":
        """Make a model of a trained network, for one of its languages."""
        from safetensors.torch import save

        state = {key: value for one in network.conditioners for key, value in one.state(profile.code).items()}
        letters = tuple(network.units.letters)
        config = ModelConfig(language=profile, acoustic=network.settings, letters=letters, origin=origin, **state)
        return cls(config, save(network.weights()), train_clips=train_clips)

    def changed(self, **fields: Any) -> "Model":
        """The model with other values in its config."""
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
        if self.bundle:
            self.bundle.save(folder)
        elif self.weights:
            (folder / "weights.safetensors").write_bytes(self.weights)
        if self.bundle or self.weights:
            write_lines(folder / "heard.txt", sorted(self.train_clips))
        for number, fold in enumerate(self.folds, 1):
            fold.save(folder / FOLDS / f"{number:02}")
        write_json(folder / "model.json", self.config.model_dump(mode="json"))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies what the model would transcribe, wherever it is kept."""
        parts = (v for key, v in self.config if v is not None and key not in ("format", "calibrator", "origin"))
        weights = self.bundle.record.digest if self.bundle else sha256(self.weights).hexdigest()
        return digest(*parts, weights, [lm.file for lm in self.lms])

    def located(self, stored: object) -> Path | None:
        """Find a data directory or file that the model names, by a path from the folder in which it was trained."""
        places = (folder / str(stored) for folder in (*Path(self.name).resolve().parents, Path()) if stored)
        return next((place for place in places if place.is_file() or (place / "text").is_file()), None)

    @property
    def tuned_on(self) -> str:
        """The path, as it is stored, of the speech that the model was tuned on. It is empty if there was none."""
        return str(self.config.origin.get("dev", "")).partition(", held out in ")[0]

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

    @property
    def settings(self) -> ModelSettings:
        """The architecture of a model that prova trained."""
        if self.bundle:
            raise InputError(f"{self.name} is a bundle, which cannot be trained; use the model that it was made from")
        if isinstance(self.config.acoustic, Pretrained):
            raise InputError(f"{self.name} was not trained by prova; train a model on it first with prova train")
        return self.config.acoustic

    def network(self) -> "Network":
        """Build its network afresh, for training."""
        from prova.recognition.build import build_network

        return build_network(self.settings, self.config, self.weights, self.name)

    @cached_property
    def recogniser(self) -> Recogniser:
        if self.bundle:
            acoustic = self.bundle.load(Units(self.config.letters), isinstance(self.config.acoustic, Pretrained))
            return CtcRecogniser(acoustic, self.config.language, Fusion(self.lms))
        from prova.recognition.build import build_recogniser

        return build_recogniser(self.config, self.weights, self.lms, self.name)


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
