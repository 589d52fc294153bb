"""The systems that a tone recipe compares: each backbone under each strategy."""

from typing import Any, Literal, get_args

Strategy = Literal["plain", "tone", "curriculum", "both", "pitch", "control"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)

ABOUT: dict[str, str] = {
    "plain": "no tone",
    "tone": "gated adapters",
    "curriculum": "WER-only curriculum",
    "both": "gated adapters, hybrid curriculum",
    "pitch": "frame-level pitch",
    "control": "the adapters with constant gates",
}


def changes_for(strategy: Strategy) -> dict[str, Any]:
    """To the `model` and `train` sections. Each sets every switch, so none leaks in from the config."""
    tone = {
        "adapters": strategy in ("tone", "both", "control"),
        "constant_gate": strategy == "control",
        "frames": strategy == "pitch",
    }
    return {"model": {"tone": tone}, "train": {"curriculum": {"curriculum": "wer", "both": "hybrid"}.get(strategy)}}
