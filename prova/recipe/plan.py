"""What a recipe says before it starts: its speech, device, downloads, disk space and time."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

from prova.errors import InputError
from prova.io.progress import duration
from prova.models import cache, hardware
from prova.models.cache_space import limit_bytes
from prova.models.checkpoint import Checkpoint, find_checkpoint
from prova.recipe.config import load_config
from prova.recipe.costs import Amount, Costs
from prova.recipe.final import choose_way

WEIGHTS = ("model.safetensors", "pytorch_model.bin")
WAYS = {
    "em": "train on the transcripts, and then on the untranscribed speech",
    "seed": "train on the transcripts alone, since there is no untranscribed speech",
    "update": "go on from exp/final with the corrections, and keep that model as exp/previous",
}


def plan_lines(recipe: Path, path: Path, afresh: bool = False) -> Iterator[str]:
    """Describe the run that the config at `path` asks for, on the data that stage 0 has imported."""
    config = load_config(path)
    if not Amount.of(recipe, "train").seconds:
        raise InputError(f"{recipe.absolute() / 'data'} has no train set; run stage 0 first")
    costs = Costs(recipe, path, config, choose_way(recipe, config, afresh))
    sets = {"to train on": costs.train, "as dev": costs.dev, "to test on": costs.test, "untranscribed": costs.pool}
    yield "Speech:    " + ", ".join(f"{duration(one.seconds)} {name}" for name, one in sets.items() if one.seconds)
    if not (config.tone or config.switching):
        yield f"Plan:      {WAYS[costs.way]}"
    hardware.warn_of_idle_gpu()
    yield f"Device:    {hardware.description()}"

    names = [*costs.stock, *(one.model.backbone for one in costs.models)]
    names += [
        *(config.tone.zero_shot if config.tone else ()),
        config.switching.second or "" if config.switching else "",
    ]
    missing = [one for name in dict.fromkeys(names) if _is_on_hub(name) and _is_missing(one := find_checkpoint(name))]
    sizes = {checkpoint.name: _download_bytes(checkpoint) for checkpoint in missing}
    listed = (f"{name} ({_size(size) if size else 'its size is unknown'})" for name, size in sizes.items())
    yield f"Downloads: {', '.join(listed) or 'none'}"

    features, free = min(costs.cache_bytes, limit_bytes()), shutil.disk_usage(path).free
    total = costs.model_bytes + features + sum(sizes.values())
    yield f"Disk:      about {_size(costs.model_bytes)} in exp/, and {_size(features)} in {cache.cache_root().parent}"
    if total > free:
        yield f"           That is {_size(total)} in all, but the recipe's disk has only {_size(free)} free."

    times = costs.seconds
    yield f"Time:      about {duration(sum(times.values()))} on this machine" + ", besides the downloads" * bool(sizes)
    yield from (f"           {duration(seconds):>11}  {work}" for work, seconds in times.items())
    if (recipe / "exp" / "log").is_dir():
        yield "           Work that an earlier run has done is skipped, so it may end sooner."
    if config.ablate or config.prior or config.latents or (recipe / "data" / "pool_truth").is_dir():
        yield "           The baselines and the experiments after stage 8 are not counted."


def _is_on_hub(name: str) -> bool:
    return bool(name) and not Path(name).exists()


def _is_missing(checkpoint: Checkpoint) -> bool:
    files = (name + index for name in WEIGHTS for index in ("", ".index.json"))
    return not any(
        isinstance(try_to_load_from_cache(checkpoint.name, f, revision=checkpoint.revision), str) for f in files
    )


def _download_bytes(checkpoint: Checkpoint) -> int:
    """Ask the hub for the size of the weights. It is 0 if they are in several files, or the hub does not answer."""
    for name in WEIGHTS:
        with suppress(Exception):  # the hub client raises HTTP, validation and file errors alike
            return get_hf_file_metadata(hf_hub_url(checkpoint.name, name, revision=checkpoint.revision)).size or 0
    return 0


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
