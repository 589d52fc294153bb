"""What a model directory's `model.json` holds."""

from typing import Any

from pydantic import field_validator

from prova.confidence.calibrators import Calibrator
from prova.models.settings import ModelSettings, Pretrained
from prova.plugins import extensible
from prova.search.hypotheses import SearchSettings
from prova.settings import FORMAT, Settings
from prova.text.profile import Profile


@extensible
class ModelConfig(Settings):
    format: int = FORMAT
    language: Profile
    acoustic: ModelSettings | Pretrained
    letters: tuple[str, ...] = ()
    search: SearchSettings = SearchSettings()
    calibrator: Calibrator | None = None
    origin: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)

    @field_validator("acoustic", mode="before")
    @classmethod
    def _as_stored(cls, values: Any) -> Any:
        return ModelSettings.stored(values) if isinstance(values, dict) and "backbone" in values else values
