"""The experiment on the typological prior: the config's `prior` section, and the systems that it compares."""

from pathlib import Path

from pydantic import Field, PositiveInt

from prova.config import Name
from prova.settings import Settings

TEXTS = {"transcripts": "the training transcripts alone", "all": "all its text"}  # of the language itself


class PriorRecipe(Settings):
    family: str
    relatives: tuple[Name, ...] = Field(min_length=1)  # the text of each is in data/relatives/CODE/text
    order: int = Field(default=4, ge=2, le=10)
    subwords: PositiveInt = 8000
    own_subwords: PositiveInt = 1000  # of the language's own subword LM, which goes with its character LM
    beam: PositiveInt = 64

    @property
    def systems(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """Each system's directory, with which of `TEXTS` and which relatives it has."""
        variants = {
            "none": (),
            "unmapped": self.relatives,
            **{code: (code,) for code in self.relatives},
            "mapped": self.relatives,
        }
        names = {("transcripts", "none"): "no_prior", ("transcripts", "mapped"): "prior"}
        return {
            names.get((text, name), f"priors/{text}-{name}"): (text, codes)
            for text in TEXTS
            for name, codes in variants.items()
        }

    def job(self, name: str) -> dict[str, object]:
        """Return one system's settings, with the name of its prior and the options of `prova lm` that make that."""
        text, codes = self.systems[name]
        options = ["--order", self.order, "--subwords", self.subwords]
        options += [word for code in codes for word in ("--relative", f"{code}=data/relatives/{code}/text")]
        options += [] if name.endswith("unmapped") else ["--family", self.family]
        return {"text": text, "beam": self.beam, "prior": Path(name).name if codes else "", "prior_options": options}
