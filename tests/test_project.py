"""Promises about the project as a whole."""

import re
import subprocess
import sys

from support import ROOT

from prova.config import Config
from prova.settings import keys_of
from prova.text.profile import Profile

LAYERS = [
    *("errors", "jobs", "text", "settings", "corpus", "scoring", "lm", "models", "search", "confidence"),
    *(
        "recognition",
        "training",
        "selftrain",
        "tone",
        "review",
        "config",
        "recipe",
        "report",
        "api",
        "__init__",
        "cli",
        "__main__",
    ),
]


def test_imports_point_one_way():
    for file in (ROOT / "prova").rglob("*.py"):
        own = file.relative_to(ROOT / "prova").parts[0].removesuffix(".py")
        imported = set(re.findall(r"^\s*from prova\.(\w+)", file.read_text(encoding="utf-8"), re.MULTILINE))
        if own == "text":  # a profile is a kind of settings, and settings are read from text files
            imported.discard("settings")
        assert all(LAYERS.index(name) <= LAYERS.index(own) for name in imported), file


def test_help_and_score_load_no_heavy_library():
    script = "import sys, prova.cli, prova.scoring.summary; print(*{'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


def test_every_setting_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    named = {part for code in re.findall(r"`([\w.]+)`", manual) for part in code.split(".")}
    assert {*keys_of(Config), *keys_of(Profile)} - named == set()
