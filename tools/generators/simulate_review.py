"""Stand the pool's true transcripts in for a person's corrections, for prova's queue or for a random one.

Usage: simulate_review.py ROUTED TRUTH OUT MINUTES prova|random
"""

import sys
from pathlib import Path

from prova.corpus.data import Dataset, write_data
from prova.prep.split_lists import subset
from prova.review.queue import ORDER
from prova.review.ranking import choose


def main() -> None:
    routed, truth, out = Path(sys.argv[1]), Dataset.load(Path(sys.argv[2])), Path(sys.argv[3])
    minutes, known = float(sys.argv[4]), {utterance.id: utterance.cut for utterance in truth.utterances}
    if sys.argv[5] == "random":
        subset(truth, out, minutes)
        return
    groups = [[u for u in Dataset.load(routed / outcome).utterances if u.id in known] for outcome in ORDER]
    write_data(out, [known[utterance.id] for utterance in choose(groups, 60 * minutes)], truth.profile)


if __name__ == "__main__":
    main()
