"""Time the commands that have no peer, on a usual input and on ten times as much.

`python growth.py WORK` prints a table, from $PROVA_DATA/killkan. The inputs are a tenth and all of its train
split, and the model, a small head on whisper-tiny, is trained on its test split.
"""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import PROVA, timed

from prova.corpus.data import Dataset
from prova.prep.split_lists import subset

SPLITS = Path(__file__).absolute().parents[2] / "egs" / "killkan" / "conf" / "splits.tsv"
CONFIG = """
model: {backbone: openai/whisper-tiny, layers: [3], head: {blocks: 1}}
train: {epochs: 1, speeds: [1.0], channel_mask: 0.2, time_mask: 0.1}
search: {beam: 16, nbest: 8}
em: {rounds: 1, epochs: 1, gold_epochs: 0}
near_miss: {embedded: es}
"""
SETUP = """
prep killkan {corpus} all --splits {splits}
lm all/test lm --unit char
train all/test model --dev all/dev --lm lm --config conf.yaml --set train.epochs=8
teach model all/dev dev-lists
calibrate all/dev dev-lists calibration
"""
# In order, since some read what others wrote. Each size has its own directory, with the speech in `speech`.
COMMANDS = """
export speech kaldi
new new --language qu --corpus table
split named split
tag speech tagged --embedded {spanish}
features speech --config ../conf.yaml
train speech trained --dev ../all/dev --config ../conf.yaml
tune ../model tuned --dev speech --config ../conf.yaml
teach ../model speech lists
decode ../model speech exp/seed/decode/test
tone-score speech tone --model ../model
near-miss ../model speech mined --lattices lists --config ../conf.yaml
select ../model ../model selected --dev speech
cross-corpus ../model cross --matched ../all/dev --transfer speech
add-model ../model two --dev speech --language es --second facebook/wav2vec2-base-960h --train ../all/test
calibrate speech lists calibration
route ../calibration speech lists routed
em ../model routed em --train ../all/test --dev ../all/dev --config ../conf.yaml
review export routed queue --minutes {tenth} --format csv
review import queue/review.csv reviewed --all-checked
report . report.html
recipe sample ../conf.yaml speech sample --minutes {tenth}
launch JOB=1:{jobs} log/JOB true
"""


def run(line: str, **names: object) -> float:
    quoted = {name: shlex.quote(str(value)) for name, value in names.items()}
    return timed([*PROVA, *shlex.split(line.format(**quoted))]).processor_seconds


def lay_out(train: Dataset, minutes: float) -> None:
    """The speech, the same with speakers for `split`, and as a table for `new` and a test set for `report`."""
    subset(train, Path("speech"), minutes)
    rows = [
        f"{u.id}\t{u.clip.path}\t{u.clip.start}\t{u.clip.start + u.clip.duration}\ts{n % 20}\t{u.text}\n"
        for n, u in enumerate(Dataset.load(Path("speech")))
    ]
    for folder in ("table", "data"):
        Path(folder).mkdir()
    Path("table/utterances.tsv").write_text("id\tpath\tstart\tend\tspeaker\ttext\n" + "".join(rows), encoding="utf-8")
    Path("data/test").symlink_to("../speech")
    run("prep table table named --language qu")


def measure(work: Path, data: Path) -> Iterator[str]:
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    os.environ["PROVA_CACHE"] = str(work / "cache")
    Path("conf.yaml").write_text(CONFIG, encoding="utf-8")
    for line in SETUP.strip().splitlines():
        run(line, corpus=data / "killkan", splits=SPLITS)
    train, lines, columns = Dataset.load(work / "all" / "train"), COMMANDS.strip().splitlines(), []
    for minutes in (6 * train.hours, 60 * train.hours):
        (folder := work / f"{minutes:.0f}").mkdir()
        os.chdir(folder)
        os.environ["PROVA_CACHE"] = str(folder / "cache")
        lay_out(train, minutes)
        names = {"spanish": data / "text" / "spa" / "flores200.txt.xz", "tenth": minutes / 10, "jobs": round(minutes)}
        columns.append([run(line, **names) for line in lines])
    yield f"| Command | Processor seconds for {6 * train.hours:.0f} minutes | For {60 * train.hours:.0f} | Ratio |"
    yield "|---" * 4 + "|"
    for line, usual, large in zip(lines, *columns, strict=True):
        name = " ".join(line.split()[: 2 if line.startswith(("review", "recipe")) else 1])
        yield f"| {name} | {usual:.1f} | {large:.1f} | {large / usual:.1f} |"


if __name__ == "__main__":
    print(*measure(Path(sys.argv[1]).absolute(), Path(os.environ["PROVA_DATA"]).absolute()), sep="\n")
