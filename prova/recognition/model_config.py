"""What a model directory's `model.json` holds."""

from typing import Any

from pydantic import field_validator

from prova.confidence.calibrators import Calibrator
from prova.models.settings import LoraSettings, ModelSettings, Pretrained
from prova.plugins import extensible
from prova.search.hypotheses import SearchSettings
from prova.settings import FORMAT, Settings, as_stored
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
        """Add the values that a saved model leaves unsaid."""
        if not (isinstance(values, dict) and "backbone" in values):
            return values
        lora = {"lora": as_stored(LoraSettings, values["lora"])} if isinstance(values.get("lora"), dict) else {}
        return as_stored(ModelSettings, values) | lora
