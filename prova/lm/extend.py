"""Adding texts to an LM that prova estimated. Its ARPA file stands for its own texts, which a model does not keep."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from prova.io.atomic import staged_directory, write_json
from prova.lm.arpa import Arpa
from prova.lm.build import DEFAULT_ORDERS
from prova.lm.mixture import Mixture, weights_for
from prova.lm.query import LanguageModel
from prova.lm.texts import Text
from prova.lm.tokens import Tokeniser, Unit
from prova.settings import FORMAT
from prova.text.profile import Profile


class Extension:
    """An LM mixed with new texts. Given only a unit in place of the LM, it is a new LM of those texts."""

    record: dict[str, Any]

    def __init__(self, lm: LanguageModel | Unit, texts: Sequence[Text], profile: Profile):
        if isinstance(lm, str):
            self.record = {"format": FORMAT, "unit": lm, "order": DEFAULT_ORDERS[lm], "language": profile.model_dump()}
            self.mixture = Mixture(texts, Tokeniser(lm), DEFAULT_ORDERS[lm], profile)
        else:
            lm.model  # noqa: B018 (KenLM refuses a damaged file)
            self.record = lm.record
            self.mixture = Mixture(texts, lm.tokeniser, lm.record["order"], profile, Arpa.read(lm.file))

    def fit(self, held_out: Sequence[str]) -> np.ndarray:
        """The weight of each new text, and lastly of the earlier LM, that best fit sentences which none of them has."""
        return weights_for(self.mixture.probabilities(held_out))

    def write(self, out: Path, weights: np.ndarray, excluded: Sequence[Path]) -> LanguageModel:
        earlier = self.record.get("texts", [])
        texts = [entry | {"weight": entry["weight"] * weights[-1]} for entry in earlier]
        added = [{"path": text.name, "weight": weights[n]} for n, text in enumerate(self.mixture.texts)]
        changes = {"texts": [*texts, *added], "excluded": list(map(str, excluded)), "dev_perplexity": None}
        with staged_directory(out) as stage:
            self.mixture.write(stage, weights.tolist())
            write_json(stage / "lm.json", self.record | changes | {"file": "lm.arpa"})
        return LanguageModel(out)
