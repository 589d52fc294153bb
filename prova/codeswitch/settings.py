"""How near-misses are made, and what their losses add to the config and to training examples."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from prova.settings import Settings, optional

Source = Literal["nbest", "llm", "confusions"]


class LlmSettings(Settings):
    model: str = "Qwen/Qwen2.5-7B-Instruct"  # a transformers name or folder, or the endpoint's name for a model
    endpoint: str | None = None  # only if this is set does any text leave the machine
    timeout: float = Field(default=60, gt=0)  # seconds
    retries: int = Field(default=4, ge=0, le=20)
    reply_tokens: int = Field(default=64, ge=1, le=32_768)
    request: dict[str, JsonValue] = optional({})  # changes to the request's fields; null removes one

    @field_validator("request")
    @classmethod
    def _one_whole_reply(cls, request: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if fixed := sorted(request.keys() & {"model", "messages", "stream"}):
            raise ValueError(f"prova sets `{fixed[0]}` itself; remove it")
        return request

    @field_validator("endpoint")
    @classmethod
    def _plain_url(cls, endpoint: str | None) -> str | None:
        url = urlsplit(endpoint or "")
        if endpoint and (url.scheme not in ("http", "https") or not url.hostname or "@" in url.netloc or url.query):
            raise ValueError("write it as https://HOST/v1, and put the key in the variable PROVA_LLM_KEY")
        return endpoint


class NearMissSettings(Settings):
    embedded: str | None = None  # that language's code or profile, for its phones
    sources: tuple[Source, ...] = Field(default=("nbest", "confusions"), min_length=1)
    nbest: int = Field(default=10, ge=2, le=64)
    radius: int = Field(default=1, ge=0, le=10)
    suggestions: int = Field(default=6, ge=1, le=100)  # for each embedded word, from the LLM and from the confusions
    textual: bool = True
    text_distance: float = Field(default=0.4, ge=0, le=1)  # the least
    phonetic: bool = True
    phone_distance: float = Field(default=0.6, ge=0, le=1)  # the most
    acoustic: bool = True
    margin: float = Field(default=4.0, ge=0)  # nats behind the best of the n-best
    keep: int = Field(default=20, ge=1, le=1000)  # an utterance; if they were scored, the likeliest
    llm: LlmSettings = LlmSettings()


class LossFields(Settings):
    interest_weight: float = Field(default=1.0, gt=0)  # of the tokens at points of interest
    radius: int = Field(default=1, ge=0, le=10)  # words on each side of an embedded one that are of interest too
    contrast: float = Field(default=0.0, ge=0)  # the weight of InfoNCE against near-misses
    sharpness: float = Field(default=1.0, gt=0)
    negatives: int = Field(default=5, ge=1, le=100)
    summed: bool = False  # whether a text's score there is the sum over its tokens, not their mean
    mwer: float = Field(default=0.0, ge=0)  # the weight of the expected word errors over the n-best list


@dataclass(frozen=True)
class NearMiss:
    text: str
    kind: str  # of its point of interest and its edit; a sample's negatives are spread over these


@dataclass(frozen=True)
class ExampleFields:
    interest: tuple[tuple[int, int], ...] = ()  # the characters at the points of interest of a lone text
    near_misses: tuple[NearMiss, ...] = ()
    listed: tuple[str, ...] = ()  # a model's n-best list, for MWER
