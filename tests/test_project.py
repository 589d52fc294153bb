"""Promises about the project as a whole."""

import re
import subprocess
import sys
from typing import get_args

import typer
from support import ROOT

from prova.cli import app
from prova.recipe.config import RecipeConfig
from prova.settings import Settings
from prova.text.profile import Profile


def test_help_and_score_load_no_heavy_library():
    script = "import sys, prova.cli, prova.scoring.summary; print(*{'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


def settings_of(kind):
    """The dotted paths of a settings class's keys. A key that holds further keys counts as those."""
    if not (isinstance(kind, type) and issubclass(kind, Settings)):
        return {path for argument in get_args(kind) for path in settings_of(argument)}
    inner = {name: settings_of(field.annotation) for name, field in kind.model_fields.items()}
    return {path for name, own in inner.items() for path in [f"{name}.{key}" for key in own] or [name]}


def documented(page):
    """For each section of a page, the keys in the first column of its tables."""
    sections = re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    return {
        title: set(re.findall(r"`([\w.]+)`", " ".join(re.findall(r"(?m)^\|(.*?)\|", text)))) for title, text in sections
    }


def test_each_setting_has_a_row_in_its_own_section_and_each_row_a_setting():
    sections, expected = documented("settings.md"), settings_of(RecipeConfig)
    assert sections.keys() == RecipeConfig.model_fields.keys()
    # These are written as a teacher is, and are documented by saying so.
    like_teachers = ("latents.", "tone.backbones.", "switching.ctc.")
    expected = {next((one[:-1] for one in like_teachers if path.startswith(one)), path) for path in expected}
    rows = {f"{title}.{key}" for title, keys in sections.items() for key in keys}
    assert rows == (expected | {"model.latents"}) - sections.keys()


def test_each_key_of_a_profile_has_a_row_and_each_row_a_key():
    sections = documented("text.md")
    assert sections["Language profiles"] == Profile.model_fields.keys()
    assert sections["Sounds"] == settings_of(Profile.model_fields["sounds"].annotation)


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


def test_help_lists_each_command_once_under_a_task(prova):
    _, *groups = re.findall(r"(?m)^(\S.*):\n((?:  .*\n)+)", prova("--help").out)  # after the options
    listed = [name for _, rows in groups for name in re.findall(r"(?m)^  (\S+)", rows)]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    assert groups[0][0] == "Build a recogniser" and "Commands" not in dict(groups)


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [title.lower().replace(" ", "-") for title in headings], (page, anchor)
