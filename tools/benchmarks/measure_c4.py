"""What C4 keeps and rejects: `python tools/benchmarks/measure_c4.py $PROVA_DATA [LATTICES]`.

Its LMs are estimated on the Malagasy text less NTREX, which is the news that it is then tried on. Its floors come
from dev, as in EM. LATTICES are a model's for Malagasy's test set, whose wrong hypotheses are tried too.
"""

import csv
import random
import sys
import tempfile
from pathlib import Path

from prova.corpus.data import Dataset
from prova.io.files import read_lines
from prova.lm.build import LmOptions, build_lm
from prova.lm.query import LanguageModel
from prova.lm.texts import read_sentences, word_counts
from prova.prep.prepare import prepare
from prova.scoring.edits import matches
from prova.search.lattices import Lattices
from prova.selftrain.constraints import Plausibility
from prova.selftrain.settings import EmSettings


def shares_kept(data: Path, work: Path, lattices: Path | None = None) -> dict[str, tuple[float, int]]:
    """By kind of text: the share that passes, and how many there are."""
    prepare("malagasy", data / "malagasy", work)
    dev, text = Dataset.load(work / "dev"), data / "text"
    profile, news = dev.profile, text / "mlg" / "ntrex.txt.xz"
    sources = [work / "train", *(file for file in sorted(text.glob("mlg/*.txt.xz")) if file != news)]
    for unit in ("char", "word"):
        build_lm(sources, work / unit, profile, LmOptions(unit, dev=dev.path, exclude=[dev.path, work / "test", news]))
    lms, french = (
        [LanguageModel(work / unit) for unit in ("char", "word")],
        word_counts([text / "fra"], profile),
    )
    c4, draw = Plausibility.fit(lms, dev, EmSettings().percentile, french), random.Random(0)

    def column(file: Path, name: str) -> list[str]:
        rows = csv.DictReader(read_lines(file), delimiter="\t", quoting=csv.QUOTE_NONE)
        return [text for row in rows if (text := profile.normalise(row[name]))]

    sentences = read_sentences(news, profile)
    texts = {
        "news sentences": sentences,
        "dialect forms": column(text / "mlg" / "dialect-wordlists.tsv", "form"),
        "shuffled sentences": [" ".join("".join(draw.sample(w, len(w))) for w in one.split()) for one in sentences],
        "English sentences": sorted({*column(data / "english" / "utterances.tsv", "sentence")}),
    }
    verdicts = {name: [c4.passes([], one) for one in some] for name, some in texts.items()}
    if lattices:
        said = {utterance.id: (utterance.text or "").split() for utterance in Dataset.load(work / "test")}
        heard = [
            (said[key], h.text.split()) for key, nbest in Lattices(lattices) if key in said for h in nbest.hypotheses
        ]
        verdicts["wrong hypotheses"] = [c4.passes([], " ".join(words)) for right, words in heard if words != right]
        for name, wrong in (("their wrong words", True), ("their right words", False)):
            places = (
                (words, n) for right, words in heard for n, at in enumerate(matches(words, right)) if (at < 0) == wrong
            )
            verdicts[name] = [c4.passes(words[:n], words[n]) for words, n in places]
    return {name: (sum(some) / len(some), len(some)) for name, some in verdicts.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for kind, (share, count) in shares_kept(Path(sys.argv[1]), Path(folder), *map(Path, sys.argv[2:])).items():
            print(f"{kind}: keeps {share:.2%} of {count}")
