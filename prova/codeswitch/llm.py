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
from prova.jobs.atomic import write_json
from prova.jobs.steps import digest
from prova.models import hardware
from prova.models.cache import cache_root
from prova.models.checkpoint import find_checkpoint

KEY_VARIABLE = "PROVA_LLM_KEY"
BATCH = 32
REQUESTS_AT_ONCE = 4
BUSY = (408, 429, 500, 502, 503, 504)

Chat = list[dict[str, str]]


class Llm:
    def __init__(self, settings: LlmSettings):
        self.settings = settings
        where = settings.endpoint or find_checkpoint(settings.model).revision
        self.folder = cache_root("replies-v1") / digest(where, settings.model, settings.reply_tokens)
        self.replies: dict[str, str] = {}
        for file in sorted(self.folder.glob("*.json")):
            with suppress(OSError, ValueError, TypeError):  # a damaged file is asked for again
                self.replies |= json.loads(file.read_bytes())

    def ask(self, chats: Sequence[Chat]) -> list[str]:
        """A reply that is malformed is empty, and is not remembered."""
        keys = list(map(digest, chats))
        asked = sorted(dict(zip(keys, chats, strict=True)).items(), key=lambda pair: len(str(pair[1])))
        size = REQUESTS_AT_ONCE if self.settings.endpoint else BATCH
        for start in range(0, len(asked), size):
            if due := {key: chat for key, chat in asked[start : start + size] if key not in self.replies}:
                replies = (self._remote if self.settings.endpoint else self._local)(list(due.values()))
                if new := {key: reply for key, reply in zip(due, replies, strict=True) if reply is not None}:
                    write_json(self.folder / f"{digest(new)}.json", new)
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
        return list(tokenizer.batch_decode(written, skip_special_tokens=True))

    def _remote(self, chats: list[Chat]) -> Sequence[str | None]:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return list(pool.map(self._post, chats))

    def _post(self, chat: Chat) -> str | None:
        """No message repeats what the server said, since that can hold the key."""
        settings, key = self.settings, os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a line break or another odd character; set it to the key alone")
        retries = urllib3.Retry(
            settings.retries, allowed_methods=None, status_forcelist=BUSY, backoff_factor=0.5, raise_on_status=False
        )
        body = {"model": settings.model, "messages": chat, "max_tokens": settings.reply_tokens, "temperature": 0}
        try:
            response = urllib3.request(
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
        if response.status != 200:
            raise InputError(
                f"{settings.endpoint} answered with status {response.status}; "
                f"check that address, `near_miss.llm.model` and the key in {KEY_VARIABLE}"
            )
        with suppress(ValueError, LookupError, TypeError):
            if isinstance(reply := response.json()["choices"][0]["message"]["content"], str):
                return reply
        return None
