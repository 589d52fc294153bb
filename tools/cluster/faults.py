"""Disturb every stage, and check that running it again gives the undisturbed result, byte for byte.

`python tools/cluster/faults.py WORK [KILLS [SEED]]` kills each stage KILLS times: at a random moment, or just before a
random one of the renames that publish its files. Once for each it also runs the stage out of disk space, and cuts
one of its outputs short. If WORK is a small file system of its own, such as a tmpfs, that is really filled;
otherwise a limit on the size of files stands in.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # each command is a fork of this process, which threads would not survive

import hashlib
import itertools
import pkgutil
import random
import resource
import shutil
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import prova
import prova.cli
import prova.corpus.data

CORPUS = Path(__file__).parents[2] / "egs" / "demo" / "corpus" / "varieties"
CONFIG = """
model: {backbone: openai/whisper-tiny, layers: [2], head: {blocks: 1, width: 96}}
train: {epochs: 6, batch_seconds: 4, speeds: [1.0], channel_mask: 0.1, time_mask: 0, head_lr: 0.005}
search: {beam: 4, nbest: 4}
route: {reserve_wer: 9}
em: {rounds: 2, epochs: 1, gold_epochs: 1, c1: false}
near_miss: {embedded: fr, nbest: 4}
"""
SETTINGS = "--config conf.yaml"
STAGES = {  # by the folder that each writes
    "data": "prep table corpus.tsv data --language mg",
    "lm": "lm data/train lm --unit char --order 3",
    "cache": f"features data/train {SETTINGS}",
    "seed": f"train data/train seed --dev data/dev --lm lm {SETTINGS}",
    "tone": "tone-score data/dev tone --model seed",
    "mined": f"near-miss seed data/dev mined {SETTINGS}",
    "on-dev": "teach seed data/dev on-dev",
    "on-pool": "teach seed data/pool on-pool",
    "calibrate": f"calibrate data/dev on-dev calibrate {SETTINGS}",
    "route": "route calibrate data/pool on-pool route",
    "final": f"em seed route final --train data/train --dev data/dev {SETTINGS}",
    "decoded": "decode final data/dev decoded --subtitles",
    "scored": "score data/dev decoded --out scored",
}


def run(command: str, disturb: Callable[[], object] = int) -> tuple[int, str]:
    """Its exit status, and what it said."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(writing, 1)
            os.dup2(writing, 2)
            sys.stdout = sys.stderr = os.fdopen(writing, "w", buffering=1)
            sys.argv = ["prova", *command.split()]
            disturb()
            prova.cli.main()
        except SystemExit as stop:
            print(stop.code or "", flush=True)
            os._exit(bool(stop.code))
        except BaseException:
            traceback.print_exc()
        os._exit(2)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        said = pipe.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said


def kill_after(seconds: float) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # it then ends the process at once, as SIGKILL does
    signal.setitimer(signal.ITIMER_REAL, seconds)


def kill_at_rename(count: int) -> None:
    renames = itertools.count()

    def watch(event: str, _: object) -> None:
        if event == "os.rename" and next(renames) == count:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def leave_room(size: int) -> None:
    if Path.cwd().is_mount():
        with Path("ballast").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, max(1, shutil.disk_usage(".").free - size))
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def contents(folder: str) -> dict[str, str]:
    """Less checkpoints and hidden files, which hold how a run was interrupted. The cache counts by its tensors."""
    files = [file for file in sorted(Path(folder).rglob("[!.]*")) if file.is_file() and file.name != "checkpoint.pt"]
    if folder != "cache":
        return {str(file): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    from safetensors import SafetensorError, deserialize

    tensors: dict[str, str] = {}
    for file in files:
        with suppress(SafetensorError):
            tensors |= {key: hashlib.sha256(one["data"]).hexdigest() for key, one in deserialize(file.read_bytes())}
    return tensors


def disturb(folder: str, kills: int, draw: random.Random, counts: Counter[str]) -> None:
    command, spared = STAGES[folder], set[str]()

    def finish(after: str) -> None:
        status, said = run(command)
        if wrong := said if status else {name for name, _ in contents(folder).items() ^ expected.items()} - spared:
            sys.exit(f"prova {command}, after {after}: {wrong}")

    started = time.perf_counter()
    if (first := run(command))[0]:
        sys.exit(f"prova {command}: {first[1]}")
    seconds, expected = time.perf_counter() - started, contents(folder)
    files = [file for file in sorted(Path(folder).rglob("*")) if file.is_file()]
    largest = max(file.stat().st_size for file in files)

    shutil.rmtree(folder)
    status, said = run(command, partial(leave_room, draw.randrange(largest)))
    Path("ballast").unlink(missing_ok=True)
    if status not in (0, 1) or (status and not said.splitlines()[-1].startswith("prova: error: ")):
        sys.exit(f"prova {command}, out of space: {said}")
    counts["full disks"] += status or "cannot hold all" in said  # a full cache stops nothing
    wanted = counts["kills"] + kills
    while counts["kills"] < wanted:
        timer, renames = (
            partial(kill_after, draw.uniform(0.02, 0.8) * seconds),
            partial(kill_at_rename, draw.randrange(len(files))),
        )
        status, said = run(command, draw.choice((timer, renames)))
        counts["kills"] += status < 0
        if status >= 0:  # it finished first, so it starts again
            finish("earlier faults")
            shutil.rmtree(folder)
    finish("being killed")

    victim = draw.choice(
        [file for file in sorted(Path(folder).rglob("[!.]*")) if file.is_file() and file.stat().st_size]
    )
    os.truncate(victim, draw.randrange(victim.stat().st_size))
    if {"rounds", "parts"} & {*victim.parts}:  # the work behind a finished result is mended only when it is needed
        spared.add(str(victim))
    status, said = run(command)
    if "subtitles" in victim.parts:  # it looks edited, so it is kept, and the whole one is written beside it
        victim.with_stem(f"{victim.stem}.new1").replace(victim)
    elif status and f"{victim} was edited or damaged" in said:  # any other is kept until it is removed
        victim.unlink()
    counts["truncations"] += 1
    finish(f"{victim} was cut short")


def main(work: str, kills: str = "4", seed: str = "0") -> None:
    for module in pkgutil.walk_packages(prova.__path__, "prova."):
        if module.name != "prova.__main__":
            import_module(module.name)
    for library in (
        "lightgbm",
        "scipy.optimize",
        "matplotlib.figure",
        "transformers.models.whisper.modeling_whisper",
        "transformers.models.auto.feature_extraction_auto",
    ):
        import_module(library)
    prova.corpus.data.SHORTEST_PART = 12.0
    Path(work).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    if any(Path().iterdir()):
        sys.exit(f"{work} is not empty; name a new folder")
    os.environ["PROVA_CACHE"] = str(Path("cache").absolute())
    header, *rows = (
        (CORPUS / "utterances.tsv").read_text(encoding="utf-8").replace("audio/", f"{CORPUS}/audio/").splitlines()
    )
    splits = [[row for row in rows if f"\t{split}\t" in row] for split in ("train", "dev", "test")]
    pool = [row.replace("\ttest\t", "\tpool\t").rpartition("\t")[0] + "\t" for row in splits[2][:10]]
    Path("corpus.tsv").write_text("\n".join([header, *splits[0][:24], *splits[1][:8], *pool]), encoding="utf-8")
    Path("conf.yaml").write_text(CONFIG, encoding="utf-8")
    counts, draw = Counter[str](), random.Random(seed)
    for folder in STAGES:
        disturb(folder, int(kills), draw, counts)
    if left := list(Path().rglob(".prova-*")):
        sys.exit(f"left behind: {left}")
    print(
        f"{len(STAGES)} stages gave the undisturbed result after "
        + ", ".join(f"{n} {what}" for what, n in counts.items())
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
