"""Damaged input to each parser gives a result or one clear error; and what is written reads back.

PROVA_FUZZ sets how many mutations each file gets.
"""

import gzip
import json
import os
import random
import re
import shutil
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import lhotse
import parselmouth
import pytest
from support import ROOT, chirp, nbest, write, write_audio, write_nchlt, write_parquet

from prova.codeswitch.prompts import suggestions
from prova.corpus.data import Dataset, read_json_lines, write_data, write_json_lines
from prova.errors import InputError
from prova.io.elan import Annotation, Tier, read_elan, write_elan
from prova.io.files import read_table, table_writer
from prova.io.sheets import unguarded, write_sheet
from prova.io.tables import read_rows
from prova.jobs.launch import Launch
from prova.jobs.slurm import sbatch_options
from prova.lm.build import LmOptions, build_lm
from prova.prep.prepare import PrepOptions, prepare
from prova.prior.family import load_family
from prova.recipe.config import load_config
from prova.recognition.model import Model
from prova.scoring.score import score_files
from prova.search.lattices import Lattices, write_part
from prova.selftrain.calibrate import Calibration
from prova.text.profile import Profile, load_profile, sounds_of
from prova.text.tags import Kind, as_record, from_record, tagged, untagged

MUTATIONS = int(os.environ.get("PROVA_FUZZ", 25))
STORED = ROOT / "tests" / "stored" / "format-1"
PIECES = [*b"0 -1 1e999 nan inf 99999999999999999999 null true [] {} <tag < > & ' \" , ; : = | # * ( \\ / ..".split()]
PIECES += [b"", b" ", b"\t", b"\n", b"\r\n", b"\x00", b"\xff", "\ufeff".encode(), "²".encode(), "\u0301".encode()]
VALUES = [None, -1, 0, 1.5, 1e300, True, "", "x", [], [[]], [7], {}, {"x": 1}]
LETTERS = "aébŋ'-=+@\"<>&,;|\\日ọ\u0300"


def changed_value(value, draw):
    if not isinstance(value, dict | list) or not value or draw.random() < 0.15:
        return draw.choice(VALUES)
    key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if draw.random() < 0.15:
        del value[key]
    else:
        value[key] = changed_value(value[key], draw)
    return value


def mutated(data, name, draw):
    if name.endswith("jsonl.gz") and draw.random() < 0.9:
        return gzip.compress(mutated(gzip.decompress(data), name[:-3], draw))
    if name.endswith((".json", ".jsonl")) and draw.random() < 0.8:
        first, *rest = [data] if name.endswith(".json") else data.splitlines()
        with suppress(ValueError):
            return b"\n".join([json.dumps(changed_value(json.loads(first), draw)).encode(), *rest])
    for _ in range(draw.randint(1, 2)):
        tokens = re.findall(rb"[\w.]+|.", data, re.DOTALL) or [b""]
        at, other = draw.randrange(len(tokens)), draw.randrange(len(tokens))
        edits = (
            [draw.choice(PIECES)],
            [tokens[at], draw.choice(PIECES)],
            [tokens[other]],
            tokens[min(at, other) : max(at, other)],
        )
        tokens[at : at + 1 if draw.random() < 0.9 else None] = draw.choice(edits)
        data = b"".join(tokens)
    return data


def corpora(home):
    """A small corpus of each kind, by kind."""
    audio = write_audio(home / "a.wav", chirp(1))
    files = {
        "kaldi/wav.scp": [f"r {audio}"],
        "kaldi/segments": ["u r 0.0 0.5", "v r 0.5 -1"],
        "kaldi/text": ["u ny <tag bureau>", "v eny"],
        "kaldi/utt2spk": ["u s", "v s"],
        "table/t.csv": [
            "id,path,start,end,split,tier,text",
            'u,../a.wav,0,0:00.5,train,A,"ny, eny"',
            "v,../a.wav,0.5,1,dev,B,eny",
        ],
        "hf/train/metadata.jsonl": [json.dumps({"file_name": "../../a.wav", "text": "eny", "speaker": 1, "id": "u"})],
        "commonvoice/train.tsv": ["client_id\tpath\tsentence", "s\ta.wav\teny"],
        "fleurs/train.tsv": ["1\ta.wav\tEny\teny\te n y\t16000\tMALE"],
        "killkan/splits.tsv": ["chapter\tsplit", "1\ttrain"],
        "killkan/kc_killkan-ud-test.conllu": [
            "# sent_id = 1_0",
            *(
                "\t".join([*row[:2], *"_" * 7, row[2]])
                for row in (
                    ("1-2", "riyyari", "CSID=KC"),
                    ("1", "riy", "_"),
                    ("3", "marcawan", "CSID=MIXED|CSPoint=marca§wan"),
                )
            ),
        ],
        "malagasy/splits.tsv": ["recording_batch\tspeaker\tsplit", "a.wav\ts\ttrain"],
        "malagasy/mlg_data/transcriptions.txt": ["a.wav, ENY"],
        "kinyarwanda/chars.txt": ["a 1 2 1"],
        "kinyarwanda/charset.json": ["{'a': 1, 'b': 2}"],
        "yoruba/data/raw_text_file.txt": ["a:ọ̀rọ̀"],
    }
    for name, lines in files.items():
        write(home / name, *lines)
    copies = [
        "commonvoice/clips/a",
        "fleurs/audio/train/a",
        "killkan/data/Chapter1/1/1",
        "malagasy/mlg_data/mlg_audios/a",
    ]
    for name in (*copies, "kinyarwanda/train/a", "yoruba/data/records/train/a", "elan/a", "textgrid/a"):
        write_audio(home / f"{name}.wav", chirp(1))
    write_elan(
        home / "elan" / "a.eaf",
        home / "elan" / "a.wav",
        [Tier("said", [Annotation(0.1, 0.6, "eny")], "s")],
        home / "elan",
    )
    grid = parselmouth.TextGrid(0, 1, ["said"], [])
    parselmouth.praat.call(grid, "Set interval text", 1, 1, "eny")
    grid.save(str(home / "textgrid" / "a.TextGrid"))
    prepare("kaldi", home / "kaldi", home / "data")
    (home / "lhotse").mkdir()
    shutil.copy(home / "data" / "cuts.jsonl.gz", home / "lhotse")
    write_nchlt(home / "nchlt", "zul", {"trn": Dataset.load(home / "data").utterances})
    write_parquet(home / "vimedcss" / "train.parquet", [{"audio": audio, "segment_text": "a b", "cs_terms_list": "a"}])
    (home / "sheet").mkdir()
    write_sheet(home / "sheet" / "t.xlsx", ["path", "text"], [["../a.wav", "eny"]])


def importer(kind):
    return lambda path: prepare(kind, path, path.parent / "out", "mg", PrepOptions())


def use_data(path):
    data = Dataset.load(path)
    return [(u.marked, u.provenance["tier"], u.annotated(None), u.clip.load()) for u in data], data.fingerprint


def use_profile(path):
    profile = load_profile(str(path / "p.yaml"))
    return sounds_of(profile).pronounce(word := profile.normalise("Amin'ny")), sounds_of(profile).is_native(word)


KINDS = "kaldi table hf commonvoice fleurs killkan malagasy kinyarwanda yoruba elan textgrid lhotse nchlt vimedcss"
READERS = {kind: importer(kind) for kind in KINDS.split()} | {
    "sheet": importer("table"),
    "data": use_data,
    "scores": lambda path: score_files(path / "ref", path / "hyp", utt2spk=path / "utt2spk").lines(),
    "lm-text": lambda path: build_lm([path / "text"], path.parent / "out", None, LmOptions()),
    "config": lambda path: load_config(path / "c.yaml"),
    "profile": use_profile,
    "family": lambda path: load_family(str(path / "f.yaml")).mapping("ind")("berbatu putih"),
    "lattices": lambda path: list(Lattices(path)),
    "model": lambda path: Model.open(path).fingerprint,
    "calibration": Calibration.load,
    "launch": lambda path: sbatch_options(Launch.parse((path / "line").read_text(errors="replace").split())),
    "reply": lambda path: suggestions((path / "text").read_text(errors="replace"), "a", Profile().normalise, 5),
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    corpora(home := tmp_path_factory.mktemp("samples"))
    for name in ("lattices", "model", "calibration"):
        shutil.copytree(STORED / name, home / name)
    copied = {
        "config/c.yaml": "egs/killkan/conf/cpu.yaml",
        "profile/p.yaml": "prova/text/profiles/mg.yaml",
        "family/f.yaml": "prova/prior/families/austronesian.yaml",
    }
    for name, source in copied.items():
        write(home / name, re.sub(r"#.*", "", (ROOT / source).read_text(encoding="utf-8")))
    texts = {
        "scores/ref": "a ny <tag bureau> 日本\nb eny",
        "scores/hyp": "a ny birao\nb",
        "scores/utt2spk": "a s\nb t",
        "lm-text/text": "a bé c\nbé ŋ",
    }
    texts |= {
        "launch/line": "--slurm --gpu 1 --sbatch -p --processes 2 JOB=1:4 x.JOB.log echo",
        "reply/text": '1. ["b", "c"]',
    }
    for name, text in texts.items():
        write(home / name, text)
    return home


@pytest.mark.parametrize("name", READERS)
def test_damaged_input_gives_a_result_or_one_clear_error(samples, name):
    READERS[name](samples / name)
    files = [
        file
        for file in sorted((samples / name).rglob("*"))
        if file.is_file() and file.suffix not in (".wav", ".safetensors", ".arpa", ".stamp")
    ]
    crashes, refused = {}, 0
    for file in files:
        original = file.read_bytes()
        for seed in range(MUTATIONS):
            file.write_bytes(damaged := mutated(original, file.name, random.Random(f"{file.name} {seed}")))
            try:
                READERS[name](samples / name)
            except (InputError, OSError) as error:  # the command prints either as one line
                refused += 1
                assert "\n" not in str(error), damaged
            except Exception as error:
                crashes[f"{file.name}: {error!r:.100}"] = seed
        file.write_bytes(original)
    assert not crashes
    assert refused or name in ("reply", "yoruba")


def words(draw, most=4):
    return unicodedata.normalize(
        "NFC", " ".join("".join(draw.choices(LETTERS, k=draw.randint(1, 5))) for _ in range(draw.randint(1, most)))
    )


@pytest.mark.parametrize("seed", range(10))
def test_tables_records_sheets_and_elan_files_read_back(tmp_path, seed):
    draw = random.Random(seed)
    table = {words(draw, 1): words(draw) for _ in range(8)}
    with table_writer(tmp_path / "table") as add:
        for key in sorted(table) if seed % 2 else table:
            add(key, table[key])
    assert list(read_table(tmp_path / "table").items()) == sorted(table.items())
    write_json_lines(tmp_path / "records.gz", [table] * 2)
    assert list(read_json_lines(tmp_path / "records.gz")) == [table] * 2
    for suffix in (".csv", ".tsv", ".xlsx"):
        write_sheet(
            file := tmp_path / f"sheet{suffix}",
            ["id", "text"],
            [(n, f"{text}.") for n, text in enumerate(table.values())],
        )
        assert [
            unguarded(row["text"])[:-1] for _, row in read_rows(file, {"id": ["id"], "text": ["text"]}, ["id"])
        ] == list(table.values())
    tier = Tier(words(draw), [Annotation(n, n + 0.25, text) for n, text in enumerate(table.values())], words(draw))
    write_elan(tmp_path / "a.eaf", Path("a.wav").absolute(), [tier], tmp_path)
    assert [(one.name, one.annotations, one.speaker) for one in read_elan(tmp_path / "a.eaf").tiers] == [
        (tier.name, tier.annotations, tier.speaker)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_tags_lattices_and_manifests_read_back_and_lhotse_agrees(tmp_path, seed):
    draw = random.Random(seed)
    marked = [("".join(draw.choices("abŋé", k=3)), draw.choice(list(Kind))) for _ in range(6)]
    assert from_record(" ".join(word for word, _ in marked), as_record(marked)) == marked
    assert untagged(tagged(marked), "", str) == [(word, min(kind, Kind.EMBEDDED)) for word, kind in marked]

    lists = {
        f"u{n}": replace(nbest({words(draw): -rank / 4 for rank in range(3)}), features={"prior": -n / 8})
        for n in range(4)
    }
    write_part(tmp_path, 0, lists, run="", parts=1)
    assert [(k, x.hypotheses, x.features) for k, x in Lattices(tmp_path)] == [
        (k, x.hypotheses, x.features) for k, x in lists.items()
    ]

    write_audio(tmp_path / "in" / "a.wav", [chirp(0.5)] * draw.randint(1, 2), draw.choice((8000, 16_000, 44_100)))
    write(tmp_path / "in" / "a.txt", tagged(marked))
    prepare("folder", tmp_path / "in", tmp_path / "data")
    data = Dataset.load(tmp_path / "data")
    assert [cut.to_dict() for cut in lhotse.load_manifest(tmp_path / "data" / "cuts.jsonl.gz")] == [u.cut for u in data]
    write_data(tmp_path / "copy", [u.cut for u in data], data.profile)
    assert Dataset.load(tmp_path / "copy").utterances == data.utterances
