"""A recipe's config: the commands' sections, and a section for each experiment that it runs."""

from pydantic import Field

from prova.config import Config, Overrides, Teacher, merged
from prova.recipe.ablations import AblationSettings, Run
from prova.recipe.prior import PriorRecipe
from prova.recipe.switching import SwitchRecipe
from prova.recipe.tone import ToneRecipe
from prova.settings import Settings


class UpdateSettings(Settings):
    """How the last model is trained further after a review."""

    epochs: int = Field(default=8, ge=1)
    rate: float = Field(default=0.25, gt=0)  # as a share of the learning rates


class RecipeConfig(Config):
    curve: bool = True  # whether the report gets a learning curve
    update: UpdateSettings = UpdateSettings()
    ablate: AblationSettings | None = None
    tone: ToneRecipe | None = None
    prior: PriorRecipe | None = None
    latents: Teacher | None = None  # changes that give the model of the stage that tries latents
    switching: SwitchRecipe | None = None

    def variants(self) -> dict[str, Overrides]:
        found = super().variants()
        for experiment in (self.tone, self.switching):
            found |= experiment.variants() if experiment else {}
        if self.latents:
            found["latents"] = merged({"model": {"latents": {}}}, self.latents.overrides())
            found["no_latents"] = merged(self.latents.overrides(), {"model": {"latents": None}})
        return found

    def ablation_runs(self) -> list[Run]:
        return self.ablate.runs(tuple(self.teachers)) if self.ablate else []


load_config = RecipeConfig.load  # what the commands call, since any of them may be given a recipe's file
