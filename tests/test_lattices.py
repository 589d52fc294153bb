import json
import random
import subprocess

import pytest
from support import nbest, reference

from prova.errors import InputError
from prova.search.lattices import Lattices, write_part

K2_READER = """
import gzip, io, json, sys, k2, torch
fsas = k2.Fsa.from_dict(torch.load(io.BytesIO(gzip.open(sys.argv[1] + ".pt.gz").read())))
symbols = k2.SymbolTable.from_file(sys.argv[1] + ".words")
paths = k2.shortest_path(fsas, use_double_scores=True)
print(json.dumps({
    "texts": [" ".join(symbols[label] for label in paths[n].labels.tolist()[:-1]) for n in range(fsas.shape[0])],
    "best": paths.get_tot_scores(log_semiring=False, use_double_scores=True).tolist(),
    "total": fsas.get_tot_scores(log_semiring=True, use_double_scores=True).tolist(),
}))
"""


def random_lists(seed):
    draw, lists = random.Random(seed), {}
    for number in range(40):
        texts = dict.fromkeys(
            " ".join(draw.choices(["a", "ọ̀", "amin'ny"], k=draw.randrange(5))) for _ in range(draw.randint(1, 9))
        )
        lists[f"u{number}"] = nbest(
            dict(zip(texts, sorted((-draw.random() * 30 for _ in texts), reverse=True), strict=True))
        )
    return lists


@pytest.fixture
def stored(tmp_path):
    write_part(tmp_path, 0, random_lists(0), parts=1, run="r")
    return tmp_path


def test_lists_come_back_as_they_were_written(stored):
    for (key, got), (name, put) in zip(Lattices(stored), random_lists(0).items(), strict=True):
        assert key == name and [h.text for h in got.hypotheses] == [h.text for h in put.hypotheses]
        assert [h.score for h in got.hypotheses] == pytest.approx([h.score for h in put.hypotheses], rel=1e-6)
        assert [w.end for w in got.words] == pytest.approx([w.end for w in put.words])


def test_real_k2_finds_the_same_best_paths_and_scores(stored):
    from scipy.special import logsumexp

    command = [reference("k2") / "bin" / "python", "-c", K2_READER, stored / "00000"]
    found, lists = json.loads(subprocess.run(command, capture_output=True, check=True).stdout), random_lists(0).values()
    assert found["texts"] == [one.text for one in lists]
    assert found["best"] == pytest.approx([one.hypotheses[0].score for one in lists], abs=1e-5)
    assert found["total"] == pytest.approx([logsumexp([h.score for h in one.hypotheses]) for one in lists], abs=1e-5)


@pytest.mark.parametrize("name", ["00000.pt.gz", "00000.ids", "00000.words", "00000.json"])
def test_a_truncated_file_is_reported(stored, name):
    (stored / name).write_bytes((stored / name).read_bytes()[:8])
    with pytest.raises(InputError, match="damaged"):
        list(Lattices(stored))


def test_a_missing_part_is_reported(tmp_path):
    write_part(tmp_path, 0, random_lists(0), parts=2, run="r")
    with pytest.raises(InputError, match="part 00001 is missing"):
        Lattices(tmp_path)
