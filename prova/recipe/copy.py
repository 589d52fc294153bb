"""Copying a recipe out of the installed package."""

import shlex
import shutil
import sysconfig
from pathlib import Path

from prova.errors import InputError
from prova.io.atomic import staged_directory, write_lines


def recipes_home() -> Path:
    """Find where `recipes/` and `egs/` are: inside the package when it is installed, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "share" if (package / "share").is_dir() else package.parent


def copy_recipe(name: str, out: Path) -> None:
    """Copy `egs/<name>` without its results, with a path.sh that points to this installation."""
    home = recipes_home()
    names = sorted(script.parent.name for script in home.glob("egs/*/run.sh"))
    if name not in names:
        raise InputError(f"there is no recipe '{name}'; choose from: {', '.join(names)}")
    if taken := [path.name for path in (home / "egs" / name).iterdir() if (out / path.name).exists()]:
        raise InputError(f"{out} already holds {taken[0]}, which copying would overwrite; choose another directory")
    with staged_directory(out, "recipe") as stage:
        left_out = shutil.ignore_patterns("data", "exp", "downloads", "RESULTS.md", "*.png", ".*.stamp", ".*.old")
        shutil.copytree(home / "egs" / name, stage, ignore=left_out, dirs_exist_ok=True)
        programs, recipes = shlex.quote(sysconfig.get_path("scripts")), shlex.quote(str(home / "recipes"))
        write_lines(stage / "path.sh", [f'export PATH={programs}:"$PATH"', f"export PROVA_RECIPES={recipes}"])
        for script in [stage / "run.sh", *stage.glob("local/*.sh")]:
            script.chmod(0o755)
