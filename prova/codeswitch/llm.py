"""Asking a language model, on this machine or at an OpenAI-compatible endpoint, and remembering its replies."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

import torch
import urllib3

from prova.codeswitch.settings import LlmSettings
from prova.errors import InputError
from prova.io.staging import replace_file
from prova.io.steps import digest
from prova.models import hardware
from prova.models.cache import cache_root
from prova.models.checkpoint import find_checkpoint

KEY_VARIABLE = "PROVA_LLM_KEY"
BATCH = 32
REQUESTS_AT_ONCE = 4
TOO_MANY = 429
BUSY = (408, TOO_MANY, 500, 502, 503, 504)
QUOTA_SECONDS = 61.0
CHANGES = {"max_tokens": "max_tokens: null, max_completion_tokens: 2000", "temperature": "temperature: null"}

Chat = list[dict[str, str]]


class Llm:
    def __init__(self, settings: LlmSettings):
        self.settings = settings
        where = settings.endpoint or find_checkpoint(settings.model).revision
        changes = [settings.request] if settings.request else []
        self.folder = cache_root("replies-v1") / digest(where, settings.model, settings.reply_tokens, *changes)
        self.replies: dict[str, str] = {}
        for file in sorted(self.folder.glob("*.json")):
            with suppress(OSError, ValueError, TypeError):  # a damaged file is asked for again
                stored = dict(json.loads(file.read_bytes()))
                self.replies |= {key: reply for key, reply in stored.items() if str.strip(reply)}

    def ask(self, chats: Sequence[Chat]) -> list[str]:
        """The reply to each chat. A malformed one is empty, and an empty one is not remembered."""
        keys = list(map(digest, chats))
        asked = sorted(dict(zip(keys, chats, strict=True)).items(), key=lambda pair: len(str(pair[1])))
        size = REQUESTS_AT_ONCE if self.settings.endpoint else BATCH
        for start in range(0, len(asked), size):
            if due := {key: chat for key, chat in asked[start : start + size] if key not in self.replies}:
                replies = (self._remote if self.settings.endpoint else self._local)(list(due.values()))
                if new := {key: reply for key, reply in zip(due, replies, strict=True) if reply is not None}:
                    replace_file(self.folder / f"{digest(new)}.json", json.dumps(new).encode())
                    self.replies |= new
        return [self.replies.get(key, "") for key in keys]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        checkpoint = find_checkpoint(self.settings.model)
        tokenizer = checkpoint.load(AutoTokenizer, padding_side="left")
        if not tokenizer.chat_template:
            raise InputError(f"{checkpoint.name} is not a chat model; set `near_miss.llm.model` to one that is")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer, checkpoint.load(AutoModelForCausalLM, dtype=hardware.dtype()).to(hardware.device()).eval()

    @torch.no_grad()
    def _local(self, chats: list[Chat]) -> Sequence[str | None]:
        tokenizer, model = self._loaded
        options = {"add_generation_prompt": True, "padding": True, "return_dict": True, "return_tensors": "pt"}
        inputs = tokenizer.apply_chat_template(chats, **options).to(model.device)
        limits = {"max_new_tokens": self.settings.reply_tokens, "pad_token_id": tokenizer.pad_token_id}
        written = model.generate(**inputs, **limits, do_sample=False)[:, inputs["input_ids"].shape[1] :]
        replies = tokenizer.batch_decode(written, skip_special_tokens=True)
        return [self._answer(reply, "<think>" in reply and "</think>" not in reply) for reply in replies]

    def _remote(self, chats: list[Chat]) -> Sequence[str | None]:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return list(pool.map(self._post, chats))

    def _post(self, chat: Chat) -> str | None:
        """No message repeats what the server said, since that can hold the key."""
        settings = self.settings
        fields = {"model": settings.model, "messages": chat, "max_tokens": settings.reply_tokens, "temperature": 0}
        response = self._send({key: value for key, value in (fields | settings.request).items() if value is not None})
        if response.status != 200:
            raise InputError(f"{settings.endpoint} answered with status {response.status}; {_remedy(response)}")
        try:
            choice = response.json()["choices"][0]
            reply, ended = choice["message"].get("content"), choice.get("finish_reason")
        except (ValueError, LookupError, TypeError, AttributeError):
            return None
        return self._answer(reply if isinstance(reply, str) else "", ended == "length")

    def _send(self, body: dict[str, Any]) -> urllib3.BaseHTTPResponse:
        settings, key = self.settings, os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a line break or another odd character; set it to the key alone")
        retries = _Retry(
            settings.retries, allowed_methods=None, status_forcelist=BUSY, backoff_factor=0.5, raise_on_status=False
        )
        try:
            return urllib3.request(
                "POST",
                f"{str(settings.endpoint).rstrip('/')}/chat/completions",
                json=body,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=settings.timeout,
                retries=retries,
                redirect=False,  # the text goes only where the user said
            )
        except urllib3.exceptions.HTTPError:
            raise InputError(
                f"{settings.endpoint} did not answer in {settings.retries + 1} tries of {settings.timeout:g} s; "
                "check it and run this again, which goes on from the replies so far"
            ) from None

    def _answer(self, reply: str, cut_short: bool) -> str | None:
        """A reply without the model's thinking, or None if that leaves nothing."""
        answer = reply.rpartition("</think>")[2].partition("<think>")[0]
        if cut_short and not answer.strip():
            raise InputError(
                f"{self.settings.model} used up its tokens before it answered, as models that think first do; "
                f"raise `near_miss.llm.reply_tokens` from {self.settings.reply_tokens}, "
                "or the limit in `near_miss.llm.request` if that has one"
            )
        return answer if answer.strip() else None


class _Retry(urllib3.Retry):
    """After a 429 that names no time, it waits long enough for a quota by the minute."""

    def get_backoff_time(self) -> float:
        if self.history and self.history[-1].status == TOO_MANY:
            return min(QUOTA_SECONDS, 5.0 * 2 ** (len(self.history) - 1)) if self.total else QUOTA_SECONDS
        return super().get_backoff_time()


def _remedy(response: urllib3.BaseHTTPResponse) -> str:
    if response.status == TOO_MANY:
        return "check the account's quota, or raise `near_miss.llm.retries`; a rerun goes on from the replies so far"
    if response.status in (400, 422):
        named = [field for field in CHANGES if field.encode() in response.data] or list(CHANGES)
        changes = ", ".join(CHANGES[field] for field in named)
        return f"if it does not take {' or '.join(named)}, set `near_miss.llm.request` to {{{changes}}}"
    return f"check that address, `near_miss.llm.model` and the key in {KEY_VARIABLE}"
