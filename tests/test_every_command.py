"""Every command that writes, run over a user's files and with its inputs as its output."""

import shutil
from pathlib import Path

import pytest
import typer
from support import DEMO, ROOT, WHISPER, write

from prova.cli import app
from prova.recipe.config import load_config

CONFIG = f"""
model: {{backbone: {WHISPER}, layers: [1], head: {{blocks: 1, width: 16}}, lora: null}}
train: {{epochs: 1, speeds: [1.0]}}
search: {{beam: 4, nbest: 4}}
calibrate: {{method: isotonic}}
em: {{rounds: 1, epochs: 1, gold_epochs: 0, labels: own}}
near_miss: {{embedded: fr, nbest: 2}}
prior: {{family: austronesian, relatives: [ind]}}
"""
SETTINGS = "--dev data/dev --config conf.yaml"
# By command: the folder that it writes in, and its arguments. Later ones read what earlier ones wrote.
WRITERS = {
    "prep": ("data", "table corpus/all.tsv OUT --language mg"),
    "new": ("mine", "OUT --language mg --corpus corpus"),
    "recipe copy": ("copied", "demo OUT"),
    "split": ("split", "data/train OUT"),
    "export": ("kaldi", "data/dev OUT"),
    "recipe sample": ("sample", "conf.yaml data/pool OUT --minutes 0.1"),
    "lm": ("lm", "data/train OUT --unit char --order 2"),
    "tag": ("tagged", "data/train OUT --terms terms.txt"),
    "train": ("trained", f"data/train OUT {SETTINGS}"),
    "tune": ("tuned", f"exp/seed OUT {SETTINGS}"),
    "add-text": ("richer", f"trained terms.txt OUT {SETTINGS}"),
    "add-model": ("two", f"exp/seed OUT --train tagged --language en --second second {SETTINGS}"),
    "curve": ("curve", "trained data/train OUT --dev data/dev"),
    "select": ("selected", "exp/seed OUT --dev data/dev"),
    "bundle": ("bundled", "exp/seed OUT --check data/dev --no-int8"),
    "tone-score": ("tone", "data/dev OUT --model exp/seed"),
    "near-miss": ("mined", "exp/seed tagged OUT --config conf.yaml"),
    "teach": ("exp/teach/seed/dev", "exp/seed data/dev OUT"),
    "calibrate": ("exp/calibrate", "data/dev exp/teach/seed/dev OUT --config conf.yaml"),
    "route": ("exp/route", "exp/calibrate data/dev exp/teach/seed/dev OUT"),
    "em": ("exp/final", f"exp/seed data/pool OUT --train data/train {SETTINGS}"),
    "decode": ("decoded", "exp/seed data/dev OUT --subtitles"),
    "align": ("aligned", "exp/seed data/dev data/dev/text OUT"),
    "search": ("found", "exp/seed data/dev OUT --words terms.txt --clips 1"),
    "score": ("scored", "data/dev decoded --out OUT"),
    "cross-corpus": ("crossed", "exp/seed OUT --matched data/dev --transfer data/test"),
    "review export": ("queue", "exp/route OUT --format csv"),
    "review import": ("reviewed", "queue/review.csv OUT --all-checked"),
    "relink": ("reviewed", "OUT corpus"),
    "recipe combine": ("exp/ablation/combined", "conf.yaml ."),
    "recipe final": ("exp/history", "conf.yaml ."),
    "recipe results": ("results", ". OUT/RESULTS.md"),
    "recipe section": ("section", ". OUT/RESULTS.md prior --config conf.yaml"),
    "report": ("page", ". OUT/report.html"),
    "launch": ("log", "OUT/job.log cat terms.txt"),
}
OVER_THEIR_OWN = [  # the input is what the same step wrote, so no file in it is another's
    f"tune trained trained {SETTINGS}",
    f"add-model tuned tuned --train tagged --language en --second second {SETTINGS}",
    f"em exp/final data/pool exp/final --train data/train {SETTINGS}",
    "recipe sample conf.yaml sample sample --minutes 0.01",
    "split split/train split",
    "lm lm/lm.arpa lm",
]
WITHOUT_OUTPUT = {
    "features",
    "recipe check",
    "recipe list",
    "recipe settings",
    "recipe jobs",
    "recipe best",
    "recipe plan",
    "recipe way",
}  # the first fills only prova's cache


def commands():
    waiting = [("", typer.main.get_command(app))]
    for name, command in waiting:
        waiting += [(f"{name} {child}".strip(), one) for child, one in getattr(command, "commands", {}).items()]
    return {name: command for name, command in waiting if not hasattr(command, "commands")}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def finish_recipe():
    """The folders of a finished recipe, each standing on the one decode."""
    shutil.copytree("exp/teach/seed/dev", "exp/teach/seed/test")
    for system in ("seed", "final", *load_config(Path("conf.yaml")).prior.systems):
        if not Path("exp", system).exists():
            shutil.copytree("exp/seed", f"exp/{system}")
        for name in ("dev", "test"):
            shutil.copytree("decoded", f"exp/{system}/decode/{name}", dirs_exist_ok=True)


@pytest.fixture
def _project(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header, *rows = (
        (DEMO / "utterances.tsv").read_text(encoding="utf-8").replace("audio/", f"{DEMO}/audio/").split("\n")
    )
    sizes = {"train": 4, "dev": 6, "pool": 2}
    chosen = [row for split, size in sizes.items() for row in [r for r in rows if f"\t{split}\t" in r][:size]]
    write(tmp_path / "corpus" / "all.tsv", header, *chosen)
    write(tmp_path / "conf.yaml", CONFIG)
    write(tmp_path / "terms.txt", "tantely", "akondro")
    shutil.copytree(ROOT / "tests" / "stored" / "format-1" / "model", "exp/seed")
    shutil.copytree(tiny["wav2vec2"], "second")


@pytest.mark.usefixtures("_project")
def test_no_command_changes_a_users_files_or_its_own_inputs(prova):
    found = commands()
    assert found.keys() == WRITERS.keys() | WITHOUT_OUTPUT, "add the new command to this test"
    assert not [name for name in WITHOUT_OUTPUT if "out" in [parameter.name for parameter in found[name].params]]

    def changed_by(words):
        """The files that the command changes or removes, stamps aside. All that it does is then undone."""
        before = contents(".")
        assert prova.run(*words).status in (0, 1), words
        after = contents(".")
        for path in after.keys() - before.keys():
            path.unlink()
        changed = [path for path in before if after.get(path) != before[path]]
        for path in changed:
            path.write_bytes(before[path])
        return [str(path) for path in changed if path.suffix != ".stamp"]

    for name, (folder, arguments) in WRITERS.items():
        if name == "cross-corpus":
            shutil.copytree("data/dev", "data/test")
            finish_recipe()
        words = [*name.split(), *arguments.replace("OUT", folder).split()]
        prova(*words)
        own = Path(shutil.copytree(folder, Path.cwd().with_name(f"{Path.cwd().name} {name}")))
        outputs = [path for path in contents(folder) if not path.name.startswith(".")]
        assert outputs, name

        for path in outputs:
            with path.open("ab") as file:
                file.write(b"\nmy note\n")
        assert changed_by(words) == [], f"{name}, over outputs that were edited"
        shutil.rmtree(folder)
        for path in outputs:
            write(path, f"my only copy of {path.name}")
        assert changed_by(words) == [], f"{name}, over a user's files"
        shutil.rmtree(folder)
        shutil.move(own, folder)

        for given in filter(lambda word: Path(word).exists(), arguments.split() if "OUT" in arguments else ()):
            into = [given if word.startswith("OUT") else word for word in arguments.split()]
            assert changed_by([*name.split(), *into]) == [], f"{name}, into its input {given}"

    for command in OVER_THEIR_OWN:
        assert changed_by(command.split()) == [], command
