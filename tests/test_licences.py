"""Terms pass from speech and teachers to labels and models, and tier D stays out unless it is let in."""

import gzip
import json
import os
import pickle
import shutil

import numpy as np
import pytest
import torch
from support import write, write_audio

from prova.corpus.audio import write_wav
from prova.corpus.data import Dataset
from prova.corpus.licences import Credit, terms
from prova.io.elan import Annotation, Tier, write_elan
from prova.prep.prepare import load_speech
from prova.recognition.model import Model


def table(path, utterances, tiers):
    rows = [
        f"{u.id}\t{u.clip.path}\t{u.clip.start}\t{u.clip.end}\t{u.text or ''}\t{tier}"
        for u, tier in zip(utterances, tiers, strict=False)
    ]
    return write(path, "id\tpath\tstart\tend\ttext\tTier", *rows)


@pytest.mark.parametrize(
    ("licence", "said"),
    [
        ("cc-by-nc-sa 4.0", ["non-commercial", "Share-alike"]),
        ("Non-Commercial use", ["non-commercial"]),
        ("French licence", []),
    ],
)
def test_what_a_licence_implies(licence, said):
    sentences = terms([Credit("speech", "Archive", licence)])
    assert len(sentences) == len(said) and all(word in sentence for word, sentence in zip(said, sentences, strict=True))


def test_tier_d_stays_out_of_models_lms_and_exports_unless_it_is_let_in(prova, few, tiny, tmp_path):
    utterances, data = Dataset.load(few / "train").utterances, tmp_path / "data"
    listing = table(tmp_path / "t.tsv", utterances, ["d", "B", *[""] * 6])
    prova("prep", "table", listing, data, "--language", "mg", "--source", "<Elders>", "--licence", "CC-BY-4.0")
    assert [u.provenance["tier"] for u in Dataset.load(data).utterances] == list("DBAAAAAA")
    secret, opening = utterances[0].clip.fingerprint(), " ".join(utterances[0].text.split()[:4])
    train = [
        "train",
        data,
        tmp_path / "m",
        "--dev",
        few / "dev",
        f"--set=model.backbone={tiny['w2v-bert']}",
        "--set=train.steps=1",
    ]
    for allowed in (False, True):
        said = prova(*train, f"--set=train.restricted={allowed}").err
        card = (tmp_path / "m" / "MODEL_CARD.md").read_text()
        assert (secret in Model.open(tmp_path / "m").train_clips) == ("needs permission" in card) == allowed
        assert allowed or "1 utterances of tier D" in said
        assert "| speech | \\<Elders\\> | CC-BY-4.0 |" in card
        prova("lm", data, tmp_path / "lm", *["--restricted"] * allowed)
        assert (opening in (tmp_path / "lm" / "lm.arpa").read_text()) == allowed
        prova("export", data, tmp_path / "kaldi", *["--restricted"] * allowed)
        assert (opening in (tmp_path / "kaldi" / "text").read_text()) == allowed
    prova("prep", "lhotse", data, tmp_path / "again", "--tier", "A")
    assert Dataset.load(tmp_path / "again").utterances[0].provenance == Dataset.load(data).utterances[0].provenance
    assert "line 2: the tier is 'gold'" in prova.refuses("prep", "table", table(listing, utterances, ["gold"]), data)


def test_a_model_taught_by_mms_is_non_commercial_and_never_trains_on_tier_d(prova, exp, demo, tiny, tmp_path):
    pool = Dataset.load(demo / "pool").utterances[:12]
    prova("prep", "table", table(tmp_path / "t.tsv", pool, "DDDDCCCCCCCC"), tmp_path / "pool", "--language", "mg")
    prova("teach", exp / "seed", tmp_path / "pool", tmp_path / "seed")
    for name, data in (("dev", demo / "dev"), ("mms", tmp_path / "pool")):
        prova("teach", tiny["mms"], data, tmp_path / name, "--language", "mg", "--beam", 2)
    prova("calibrate", demo / "dev", exp / "seed-dev", tmp_path / "dev", tmp_path / "calibrate")
    prova("route", tmp_path / "calibrate", tmp_path / "pool", tmp_path / "seed", tmp_path / "mms", tmp_path / "route")
    options = ["--train", demo / "train", "--dev", demo / "dev", "--config", exp / "conf.yaml"]
    prova(
        "em",
        exp / "seed",
        tmp_path / "route",
        tmp_path / "em",
        *options,
        "--set=em={rounds: 1, epochs: 1, gold_epochs: 0}",
    )
    student = tmp_path / "em" / "rounds" / "1"
    assert "It is non-commercial, because of mms." in (student / "MODEL_CARD.md").read_text()
    assert "non-commercial, because" not in (exp / "seed" / "MODEL_CARD.md").read_text()
    heard = [u.clip.fingerprint() in Model.open(student).train_clips for u in pool]
    assert not any(heard[:4]) and any(heard[4:])

    prova("review", "export", tmp_path / "route", tmp_path / "queue", "--format", "csv")
    prova("review", "import", tmp_path / "queue" / "review.csv", tmp_path / "reviewed", "--all-checked")
    assert {u.id for u in Dataset.load(tmp_path / "reviewed").utterances} == {u.id for u in pool[4:]}
    quick = [f"--set=model.backbone={tiny['w2v-bert']}", "--set=train.steps=1", "--set=search.beam=2"]
    prova("train", tmp_path / "reviewed", tmp_path / "second", "--dev", demo / "dev", *quick)
    assert Credit("teacher", "mms", "CC-BY-NC-4.0") in Model.open(tmp_path / "second").credits


class Trap:
    """Makes a folder if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_someone_elses_lattices_model_and_backbone_run_no_code(prova, exp, demo, tiny, tmp_path):
    trap, out = Trap(tmp_path / "ran"), tmp_path / "out"
    lattices = shutil.copytree(exp / "seed-dev", tmp_path / "lattices")
    with gzip.open(lattices / "00000.pt.gz", "wb") as file:
        torch.save({"arcs": trap}, file)
    assert "damaged" in prova.refuses("calibrate", demo / "dev", lattices, out)
    model = shutil.copytree(exp / "seed", tmp_path / "model")
    (model / "weights.safetensors").write_bytes(pickle.dumps(trap))
    assert "damaged" in prova.refuses("decode", model, demo / "dev", out)

    backbone = shutil.copytree(tiny["wav2vec2"], tmp_path / "backbone")
    write(backbone / "custom.py", f"import os; os.mkdir({str(trap.path)!r})")
    classes = dict.fromkeys(("AutoConfig", "AutoModel", "AutoModelForCTC"), "custom.Model")
    write(
        backbone / "config.json", json.dumps(json.loads((backbone / "config.json").read_text()) | {"auto_map": classes})
    )
    (backbone / "model.safetensors").unlink()
    torch.save({"weight": trap}, backbone / "pytorch_model.bin")
    assert "cannot load" in prova.refuses("decode", backbone, demo / "dev", out)
    assert not trap.path.exists()


def test_in_a_field_folder_a_recordings_terms_reach_all_of_it(prova, few, tmp_path):
    speech = np.concatenate([clip.load() for clip in Dataset.load(few / "train").clips] * 2)
    for name in ("listed", "partly"):
        write_audio(tmp_path / "f" / f"{name}.wav", speech)
    write_elan(
        tmp_path / "f" / "listed.eaf",
        tmp_path / "f" / "listed.wav",
        [Tier("t", [Annotation(0, 3, "a")])],
        tmp_path / "f",
    )
    write(
        tmp_path / "f" / "t.csv",
        "file,start,end,text,speaker,tier,licence",
        "listed.wav,,,,Ana,D,X",
        "partly.wav,0,3,b,,d,X",
    )
    prova("prep", "field", tmp_path / "f", tmp_path / "out")
    utterances = Dataset.load(tmp_path / "out").utterances
    assert {(u.recording, u.text) for u in utterances} == {
        ("listed", "a"),
        ("listed", None),
        ("partly", "b"),
        ("partly", None),
    }
    assert {(u.provenance["tier"], u.provenance["licence"]) for u in utterances} == {("D", "X")}
    assert {u.speaker for u in utterances if u.recording == "listed"} == {"Ana"}


@pytest.mark.parametrize("table", [("file,tier", "secret.wav,d"), ("speaker;tier", "Rabe;D")])
@pytest.mark.parametrize("named", [".", "audio", "audio/secret.wav"])
def test_a_field_folders_restrictions_hold_for_recordings_that_were_not_imported(few, tmp_path, table, named):
    folder = tmp_path / "field"
    (folder / "audio").mkdir(parents=True)
    for name, clip in zip(("secret", "open"), Dataset.load(few / "dev").clips, strict=False):
        write_wav(folder / "audio" / f"{name}.wav", [clip])
    write(folder / "people.csv", "file,speaker", "audio/secret.wav,Rabe", "audio/open.wav,Soa")
    assert {u.provenance["tier"] for u in load_speech(folder / named)} == {"C"}
    write(folder / "terms.csv", *table)
    tiers = {u.clip.path.stem: u.provenance["tier"] for u in load_speech(folder / named)}
    assert tiers == {"secret": "D"} | ({} if named.endswith(".wav") else {"open": "C"})


def test_a_damaged_table_of_tiers_restricts_all_the_recordings(few, tmp_path):
    write_wav(tmp_path / "secret.wav", Dataset.load(few / "dev").clips[:1])
    write(tmp_path / "terms.csv", "file,tier,licence", "secret.wav,D,CC0\0")
    assert [u.provenance["tier"] for u in load_speech(tmp_path)] == ["D"]
