"""Promises about the project as a whole."""

import re
import subprocess
import sys

import typer
from support import ROOT

from prova.cli import app
from prova.recipe.config import RecipeConfig
from prova.settings import keys_of
from prova.text.profile import Profile


def test_help_and_score_load_no_heavy_library():
    script = "import sys, prova.cli, prova.scoring.summary; print(*{'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


def test_every_setting_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    named = {part for code in re.findall(r"`([\w.]+)`", manual) for part in code.split(".")}
    assert {*keys_of(RecipeConfig), *keys_of(Profile)} - named == set()


def test_the_command_reference_has_every_command_and_option():
    """If this fails, run tools/generators/make_reference.sh."""
    sections = dict(
        re.findall(
            r"^#+ `(prova [\w -]+)`\n(.*?)(?=^#|\Z)",
            (ROOT / "docs" / "commands.md").read_text(encoding="utf-8"),
            re.MULTILINE | re.DOTALL,
        )
    )
    waiting = [("prova", typer.main.get_command(app))]
    for name, command in waiting:
        waiting += [(f"{name} {child}", one) for child, one in getattr(command, "commands", {}).items()]
    for name, command in waiting[1:]:
        assert all(option in sections[name] for p in command.params for option in p.opts if option[0] == "-"), name


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [title.lower().replace(" ", "-") for title in headings], (page, anchor)
