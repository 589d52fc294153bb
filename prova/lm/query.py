"""Querying an n-gram model through KenLM, in natural logs."""

import math
import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, get_args

from prova.errors import InputError, first_line
from prova.io.atomic import write_json
from prova.io.steps import file_digest
from prova.libraries import require_libraries
from prova.lm.tokens import END, Tokeniser, Unit
from prova.settings import FORMAT, read_record

try:
    import kenlm
except ImportError:
    require_libraries("kenlm")
    raise

LN10 = math.log(10)
_LOADED: dict[str, kenlm.Model] = {}


def unload_lms() -> None:
    """Let go of the loaded files that no `LanguageModel` holds any more."""
    _LOADED.clear()


class LanguageModel:
    """A directory made by `prova lm`, or any word-level ARPA or KenLM binary file."""

    def __init__(self, path: Path):
        self.record: dict[str, Any] = (
            {"format": FORMAT, "unit": "word"} if path.is_file() else read_record(path / "lm.json", "prova lm")
        )
        self.file = path if path.is_file() else path / Path(str(self.record.get("file", "lm.arpa"))).name
        if self.record.get("unit") not in get_args(Unit):
            raise InputError(f"{path / 'lm.json'} is damaged; make it again with prova lm")
        self.unit = self.record["unit"]
        subwords = path / "subwords.model" if self.unit == "subword" else None
        for file in filter(None, (self.file, subwords)):
            if not file.is_file():
                raise InputError(f"{file} is missing; copy the whole directory, or make it again with prova lm")
        self.tokeniser = Tokeniser(self.unit, subwords.read_bytes() if subwords else None)

    @cached_property
    def model(self) -> kenlm.Model:
        """A seed, its teachers and its students each hold a copy of one file, which is loaded only once."""
        return _LOADED.get(key := file_digest(self.file)) or _LOADED.setdefault(key, self._load())

    def _load(self) -> kenlm.Model:
        config = kenlm.Config()
        config.show_progress = False
        config.arpa_complain = kenlm.ARPALoadComplain.NONE
        try:
            return kenlm.Model(str(self.file), config)
        except (OSError, UnicodeError) as error:
            reason = first_line(error).split(" threw ")[-1][:200]
            raise InputError(f"KenLM cannot load {self.file} ({reason}); give a whole ARPA or binary model") from None

    @cached_property
    def unigrams(self) -> dict[str, float]:
        """A word model's words and their probabilities. KenLM cannot list them, so only a plain ARPA file has any."""
        with self.file.open("rb") as file:
            head = (line.strip() for line in islice(iter(partial(file.readline, 1000), b""), 100))
            if self.unit != "word" or b"\\1-grams:" not in head or not self.model:
                return {}
            rows = filter(None, map(bytes.split, takewhile(lambda line: not line.startswith(b"\\"), file)))
            found = {row[1].decode(errors="replace"): 10 ** float(row[0]) for row in rows}
        return {word: share for word, share in found.items() if word not in ("<s>", END, "<unk>")}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        shutil.copyfile(self.file, folder / self.file.name)
        if self.tokeniser.subwords:
            (folder / "subwords.model").write_bytes(self.tokeniser.subwords)
        write_json(folder / "lm.json", self.record | {"file": self.file.name})

    def start(self) -> kenlm.State:
        state = kenlm.State()
        self.model.BeginSentenceWrite(state)
        return state

    def advance(self, state: kenlm.State, tokens: Iterable[str]) -> tuple[kenlm.State, float]:
        total = 0.0
        for token in tokens:
            previous, state = state, kenlm.State()
            total += self.model.BaseScore(previous, token, state)
        return state, total * LN10

    def word(self, state: kenlm.State, word: str) -> tuple[kenlm.State, float]:
        """The word's log-probability, or NaN if it is outside a word model's vocabulary."""
        state, score = self.advance(state, self.tokeniser.word(word))
        return state, math.nan if self.unit == "word" and word not in self.model else score

    @property
    def lacks_numbers(self) -> bool:
        """Whether its text was cut at numbers. Raw text is not, nor was any before profiles had versions."""
        return "version" in (self.record.get("language") or {})

    def mean_score(self, words: list[str]) -> float:
        """The log-probability per token; 0 for no words."""
        scores = [score for word in self.token_scores(words) for score in word]
        return sum(scores) / max(1, len(scores))

    def word_perplexity(self, sentences: Sequence[str]) -> float:
        """The perplexity per word and sentence end, which compares across vocabularies of subwords."""
        total = sum(self.model.score(" ".join(self.tokeniser.sentence(sentence))) for sentence in sentences)
        return float(10 ** (-total / sum(len(sentence.split()) + 1 for sentence in sentences)))

    def token_scores(self, words: list[str]) -> list[list[float]]:
        """The log-probability of each token of each word, in a sentence."""
        tokens = [self.tokeniser.word(word) for word in words]
        scores = self.model.full_scores(" ".join(token for word in tokens for token in word), eos=False)
        return [[next(scores)[0] * LN10 for _ in word] for word in tokens]
