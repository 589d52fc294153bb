"""Finding a Hugging Face checkpoint, by name or folder, and loading parts of it."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from prova.errors import InputError, first_line

MAKERS = ("facebook", "openai", "hf-audio")
# By how a checkpoint's name starts.
LICENCES = {
    "mms-": "CC-BY-NC-4.0",
    "w2v-bert-2.0": "MIT",
    "whisper-": "MIT",
    **dict.fromkeys(("wav2vec2-base", "wav2vec2-large", "wav2vec2-xls-r", "omniasr"), "Apache-2.0"),
}


@dataclass(frozen=True)
class Checkpoint:
    name: str  # a hub name, or an absolute path
    revision: str  # the hub's commit, or a digest of the folder's weights
    config: dict[str, Any]

    @property
    def model_type(self) -> str:
        return str(self.config.get("model_type"))

    @property
    def has_ctc_head(self) -> bool:
        return any(name.endswith("ForCTC") for name in self.config.get("architectures") or ())

    def load(self, loader: Any, target_lang: str | None = None, **options: Any) -> Any:
        """Call `loader.from_pretrained`, pinned to this revision, with MMS's adapter for `target_lang`.

        It never runs code from the checkpoint, and asks the hub only if the files are not in the cache.
        """
        import transformers
        from huggingface_hub import try_to_load_from_cache

        # Loading only the lower layers makes transformers list every weight it left out.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()

        def read(source: str, **pin: str) -> Any:
            with patch("transformers.modeling_utils.safe_open", _open_unmapped, create=True):
                loaded = loader.from_pretrained(source, trust_remote_code=False, **options, **pin)
            if target_lang:  # as an option of from_pretrained, it would be fetched from the main branch
                loaded.load_adapter(target_lang, force_load=True, **pin)
            return loaded

        try:
            if Path(self.name).is_absolute():
                return read(self.name)
            # By its name, even a downloaded model makes the hub's client send requests; as a folder it does not.
            config = try_to_load_from_cache(self.name, "config.json", revision=self.revision)
            folder = Path(config).parent if isinstance(config, str) else None
            if folder and (loader is not transformers.AutoTokenizer or self._has_vocabulary(folder)):
                with suppress(OSError):
                    return read(str(folder))
            return read(self.name, revision=self.revision)
        except Exception as error:  # each file format fails with an exception of its own
            raise InputError(f"cannot load {self.name} ({first_line(error)}); check the model's files") from None

    def _has_vocabulary(self, folder: Path) -> bool:
        """Whether a tokenizer's files are there. Without them transformers makes an empty one, and no error."""
        listed = ["vocab.json"] if self.has_ctc_head else ["vocab.json", "merges.txt", "added_tokens.json"]
        choices = (["tokenizer.json"], ["tokenizer.model"], listed)
        return any(all((folder / name).is_file() for name in names) for names in choices)


@cache
def find_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    folder = Path(name).absolute()
    if (folder / "config.json").is_file():
        found = Checkpoint(str(folder), _weights_digest(folder), _read_config(folder / "config.json"))
        if revision not in (None, found.revision):
            raise InputError(f"the weights in {folder} are not those this model was trained on; restore them")
        return found
    if folder.exists() or name.startswith((".", "/")):
        raise InputError(
            f"{name} is not a model: it holds neither prova's model.json nor a config.json; check the path"
        )
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        cached = try_to_load_from_cache(name, "config.json", revision=revision)
        file = Path(cached if isinstance(cached, str) else hf_hub_download(name, "config.json", revision=revision))
    except Exception as error:  # the hub client raises HTTP, validation and file errors alike
        raise InputError(
            f"unknown model '{name}': it is not a folder here, and Hugging Face did not serve it "
            f"({first_line(error)}); check the name and the network"
        ) from None
    return Checkpoint(name, file.parent.name, _read_config(file))


def licence_of(checkpoint: Checkpoint) -> tuple[str, str]:
    """Its name, without a folder's place on this machine, and its licence."""
    local = Path(checkpoint.name).is_absolute()
    name = Path(checkpoint.name).name if local else checkpoint.name
    if checkpoint.config.get("adapter_attn_dim"):  # MMS, whose terms pass to its fine-tunes under any name
        return name, LICENCES["mms-"]
    # Anyone may publish a fine-tune under such a name, on terms that are stricter but no looser.
    makers = name.partition("/")[0] in MAKERS
    known = (
        licence
        for start, licence in LICENCES.items()
        if Path(name).name.lower().startswith(start) and (makers or start == "mms-")
    )
    return name, next(known, "unknown")


def _read_config(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is not a model configuration ({first_line(error)}); download it again") from None


def _weights_digest(folder: Path) -> str:
    """Samples each weight file throughout, since hashing gigabytes would slow every command."""
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*.bin")]):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(1, size // 512)):
                file.seek(offset)
                digest.update(file.read(4096))
    return digest.hexdigest()[:40]


def _open_unmapped(file: str, **options: Any) -> Any:
    """Open weights to be read and not mapped, for which transformers has no option.

    A mapped file counts as memory until the last tensor is converted, which for w2v-BERT is 1.4 GB more.
    """
    from safetensors import safe_open

    return safe_open(file, **options | ({"backend": "pread"} if "backend" in options else {}))
