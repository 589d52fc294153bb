"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from prova.jobs.shards import Shard

if TYPE_CHECKING:
    from prova.recipe.config import RecipeConfig

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A prova model, or a Hugging Face name or folder.")]
Speech = Annotated[Path, typer.Argument(help="A data directory, an audio file or a folder of audio.")]
Out = Annotated[Path, typer.Argument(help="The directory to write to. Other files in it are left alone.")]
Dev = Annotated[Path, typer.Option(help="Transcribed speech that is held out from training.", show_default=False)]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A YAML file of settings.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="Change a setting, as in train.epochs=10. Repeatable.")
]
TeacherName = Annotated[str | None, typer.Option("--teacher", "--system", help="Apply this entry of the config.")]
Lms = Annotated[
    list[Path] | None, typer.Option("--lm", help="From prova lm, or a word ARPA or KenLM file. Repeatable.")
]
Language = Annotated[str | None, typer.Option(help="A language code or a profile's YAML file.")]
SHARD: dict[str, Any] = {"parser": Shard.parse, "metavar": "JOB/JOBS"}
ShardOption = Annotated[Shard | None, typer.Option(**SHARD, help="Do only this job's share, as in 2/8.")]
Beam = Annotated[int | None, typer.Option(min=1, help="The beam's width, instead of the model's own.")]
NBestSize = Annotated[int | None, typer.Option(min=1, help="The most hypotheses to keep, instead of the model's own.")]
Greedy = Annotated[
    bool, typer.Option("--greedy", help="Take the likeliest unit at each step, without the model's LMs.")
]
Data = Annotated[Path, typer.Argument(help="A data directory.")]
Recipe = Annotated[Path, typer.Argument(help="The directory with data/ and exp/.")]
Devs = Annotated[list[Path], typer.Option(help="Held-out transcribed speech, for each language.", show_default=False)]
DropMarks = Annotated[bool, typer.Option("--drop-marks", help="Score without accents and tone marks.")]
Restricted = Annotated[bool, typer.Option("--restricted", help="Use speech of tier D too; you have permission.")]
TextTiers = Annotated[
    list[str] | None, typer.Option(help="An ELAN or TextGrid tier with the transcript; * matches anything. Repeatable.")
]
SpeakerFrom = Annotated[
    str | None,
    typer.Option(
        metavar="RULE",
        help="Name each recording's speaker by its folder, by how its file name starts, or by a pattern: "
        "folder, file, or one like *_{speaker}_*.",
    ),
]
Source = Annotated[str | None, typer.Option(help="Who or what to credit for the speech; by default its folder.")]
Licence = Annotated[str | None, typer.Option("--licence", "--license", help="The speech's licence, as in CC-BY-4.0.")]
Tier = Annotated[
    Literal["A", "B", "C", "D"] | None,
    typer.Option(case_sensitive=False, help="A: transcribed; B: a checked machine transcript; D: restricted."),
]
EmbeddedText = Annotated[list[Path] | None, typer.Option(help="Text in the embedded language. Repeatable.")]


def read_config(path: Path | None, changes: list[str] | None = None, teacher: str | None = None) -> "RecipeConfig":
    """Load the settings that `--config`, `--set` and `--teacher` name."""
    from prova.recipe.config import load_config

    return load_config(path, changes, teacher)
