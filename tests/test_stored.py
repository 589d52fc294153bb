"""What each release stored still opens, and gives what it gave then. tests/stored has a folder for each format."""

import json
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from prova.io.files import read_table
from prova.recognition.model import Model
from prova.search.lattices import Lattices

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_data_models_lattices_and_calibrations_of_a_release(prova, stored, tmp_path, monkeypatch, fp32):
    monkeypatch.chdir(stored)  # the manifest's paths count from there
    prova("decode", "model", "data/dev", tmp_path / "decoded")
    then, now = (
        [line.split() for line in (folder / "decoded" / "ctm").read_text().splitlines()]
        for folder in (stored, tmp_path)
    )
    assert [row[:5] for row in now] == [row[:5] for row in then] != []
    assert [float(row[5]) for row in now] == pytest.approx([float(row[5]) for row in then], abs=0.02)
    assert {key: nbest.text for key, nbest in Lattices("lattices")} == read_table(tmp_path / "decoded" / "text")

    # The calibration still knows the model, whether by its old lattices or by new ones.
    assert json.loads(Path("calibration/calibration.json").read_text())["judge"]["teachers"] == [
        Model.open("model").fingerprint
    ]
    for name, lattices in (("old", "lattices"), ("new", tmp_path / "decoded" / "lattices")):
        prova("route", "calibration", "data/dev", lattices, tmp_path / name)
    assert read_table(tmp_path / "old" / "text") == read_table(tmp_path / "new" / "text")


def test_a_model_from_before_ctc_crf_keeps_its_lora_loss_and_fingerprint(prova, few, tmp_path, monkeypatch, fp32):
    monkeypatch.chdir(STORED / "format-1")
    assert Model.open("lora/model").fingerprint == "c4aa61dedfd23455edf3c063"
    prova("decode", "lora/model", "data/dev", tmp_path / "decoded")
    assert read_table(tmp_path / "decoded" / "text") == read_table(Path("lora/decoded/text"))

    # Trained further, it gains no denominator, no LoRA in its feed-forward layers and no trained norms.
    settings = "--set=train={steps: 1, speeds: [1.0]}"
    prova("train", few / "train", tmp_path / "m", "--init", "lora/model", "--dev", few / "dev", settings)
    then, now = (load_file(folder / "weights.safetensors") for folder in (Path("lora/model"), tmp_path / "m"))
    assert now.keys() == then.keys()
    assert {name.split(".")[2] for name in now if name.startswith("upper.")} == {"self_attn"}
