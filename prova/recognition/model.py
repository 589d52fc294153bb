"""A model as users hold it: a directory with all that decoding needs, or a stock Hugging Face checkpoint."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save

from prova.confidence.calibrators import Calibrator
from prova.corpus.data import Dataset
from prova.errors import InputError
from prova.jobs.atomic import write_json, write_lines
from prova.jobs.steps import digest
from prova.lm.fusion import Fusion
from prova.lm.query import LanguageModel
from prova.models.checkpoint import find_checkpoint
from prova.models.network import Network
from prova.models.pretrained import PretrainedCtc
from prova.models.settings import ModelSettings
from prova.search.hypotheses import SearchSettings
from prova.search.recogniser import CtcRecogniser, Recogniser, WhisperRecogniser
from prova.settings import FORMAT, Settings, read_record
from prova.text.files import read_lines
from prova.text.profile import UNDETERMINED, Profile, load_profile
from prova.text.units import Units


class Stock(Settings):
    """A checkpoint that is used untrained."""

    name: str
    revision: str
    languages: tuple[str, ...]  # codes to try, in order


class Card(Settings):
    """What `model.json` holds."""

    format: int = FORMAT
    language: Profile
    acoustic: ModelSettings | Stock
    letters: tuple[str, ...] = ()
    search: SearchSettings = SearchSettings()
    calibrator: Calibrator | None = None
    origin: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)


@dataclass(frozen=True)
class Model:
    card: Card
    weights: bytes = b""  # safetensors
    lms: tuple[LanguageModel, ...] = ()
    heard: frozenset[str] = frozenset()  # fingerprints of the clips it was trained on
    name: str = field(default="the model", compare=False)

    @classmethod
    def open(cls, name: str | Path, language: str | None = None, profile: Profile | None = None) -> "Model":
        """A stock checkpoint writes by `profile`, or else by that of `language`."""
        path, asked = Path(name), load_profile(language)
        if not (path / "model.json").is_file():
            checkpoint = find_checkpoint(str(name))
            profile = profile or asked
            stock = Stock(
                name=checkpoint.name, revision=checkpoint.revision, languages=(asked if language else profile).codes
            )
            return cls(Card(language=profile, acoustic=stock), name=str(name))
        card = Card.parse(read_record(path / "model.json", "prova train"), path / "model.json")
        known = {*card.language.codes, *(card.acoustic.languages if isinstance(card.acoustic, Stock) else ())}
        if language and UNDETERMINED not in known and known.isdisjoint(asked.codes):
            raise InputError(f"{name} is a model of '{card.language.code}', not '{language}'; leave out --language")
        lms = tuple(LanguageModel(path / "lm" / str(number)) for number in range(len(card.search.weights.lms)))
        if isinstance(card.acoustic, Stock):
            return cls(card, lms=lms, name=str(name))
        if not (path / "weights.safetensors").is_file():
            raise InputError(f"{path} has no weights.safetensors; copy the whole model directory")
        heard = frozenset(read_lines(path / "heard.txt"))
        return cls(card, (path / "weights.safetensors").read_bytes(), lms, heard, str(name))

    @classmethod
    def of(cls, network: Network, profile: Profile, heard: frozenset[str], **origin: Any) -> "Model":
        card = Card(language=profile, acoustic=network.settings, letters=tuple(network.units.letters), origin=origin)
        return cls(card, save(network.weights()), heard=heard)

    def noting(self, **origin: Any) -> "Model":
        """The model with more on record about where it came from."""
        return replace(self, card=self.card.model_copy(update={"origin": self.card.origin | origin}))

    def save(self, folder: Path) -> None:
        for number, lm in enumerate(self.lms):
            lm.save(folder / "lm" / str(number))
        if not isinstance(self.card.acoustic, Stock):
            (folder / "weights.safetensors").write_bytes(self.weights)
            write_lines(folder / "heard.txt", sorted(self.heard))
        write_json(folder / "model.json", self.card.model_dump(mode="json"))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies what the model would transcribe, wherever it is kept."""
        card = self.card
        parts = (card.language, card.acoustic, card.letters, card.search)
        return digest(*parts, sha256(self.weights).hexdigest(), [lm.file for lm in self.lms])

    def overlap(self, data: Dataset) -> list[str]:
        """The utterances of `data` that the model was trained on."""
        return [u.id for u in data.utterances if self.heard and u.clip.fingerprint() in self.heard]

    def network(self) -> Network:
        if isinstance(self.card.acoustic, Stock):
            raise InputError(f"{self.name} was not trained by prova; train a model on it first with prova train")
        network = Network(self.card.acoustic, Units(self.card.letters))
        try:
            network.load_weights(load(self.weights))
        except (SafetensorError, RuntimeError):
            raise InputError(
                f"{self.name}: weights.safetensors is damaged or another model's; copy the model again"
            ) from None
        return network

    @cached_property
    def recogniser(self) -> Recogniser:
        stock, profile, fusion = self.card.acoustic, self.card.language, Fusion(self.lms)
        if not isinstance(stock, Stock):
            network = self.network()
            return (
                WhisperRecogniser(network, profile, fusion, stock=False)
                if network.decoder
                else CtcRecogniser(network, profile, fusion)
            )
        checkpoint = find_checkpoint(stock.name, stock.revision)
        if checkpoint.model_type != "whisper":
            return CtcRecogniser(PretrainedCtc(checkpoint, profile, stock.languages), profile, fusion)
        settings = ModelSettings(
            backbone=stock.name, revision=stock.revision, objective="attention", lora=None, cache=False
        )
        network = Network(settings, Units([]), stock.languages)
        named = stock.languages[0] != UNDETERMINED
        if network.tokens and network.tokens.languages and not network.settings.language and named:
            raise InputError(
                f"{stock.name} has no language '{stock.languages[0]}'; "
                f"pass --language with a related one of Whisper's codes, or {UNDETERMINED} to let it guess"
            )
        return WhisperRecogniser(network, profile, fusion, stock=True)
