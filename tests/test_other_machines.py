"""Set-up, missing libraries, no network, and configs that are checked before the work."""

import json
import os
import shutil
import socket
import subprocess
import sys

import huggingface_hub
import pytest
import torch
import transformers
from safetensors.torch import load_file
from support import ROOT, write

from prova.errors import InputError
from prova.libraries import require_libraries
from prova.models.checkpoint import Checkpoint
from prova.recipe.check import check_config
from prova.recipe.config import load_config

PYTHON = r"""#!/bin/bash
case "$*" in
  *"-m venv"*) mkdir -p .venv/bin && cp "$0" .venv/bin/python && cp "$0" .venv/bin/prova ;;
  *sysconfig*) pwd ;;
  *"import kenlm"*) exit 1 ;;
  *"$FAILING"*) echo "No space left on device" && exit 1 ;;
esac
"""


@pytest.fixture
def setup(tmp_path):
    """Runs tools/setup.sh with a stand-in for Python, which fails at the command that holds `failing`."""
    (tmp_path / "tools").mkdir()
    script = shutil.copy(ROOT / "tools" / "setup.sh", tmp_path / "tools")
    write(tmp_path / "pyproject.toml", "")
    write(tmp_path / "Python.h", "")
    write(tmp_path / "python", PYTHON).chmod(0o755)

    def run(failing, compiler="true"):
        environment = os.environ | {"PYTHON": str(tmp_path / "python"), "FAILING": failing, "CXX": compiler}
        return subprocess.run([script], env=environment, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize(("failing", "named"), [("pip install", "libraries"), ("prova.lm.install", "KenLM")])
def test_a_failed_install_names_its_step_and_leaves_no_venv(setup, tmp_path, failing, named):
    done = setup(failing)
    assert done.returncode == 1 and f"{named} failed" in done.stderr and "No space left" in done.stderr
    assert "compiler" not in done.stderr and not (tmp_path / ".venv").exists()


def test_a_missing_compiler_is_found_first(setup, tmp_path):
    assert "needs a C++ compiler" in setup("pip install", "false").stderr and not (tmp_path / ".venv").exists()


def test_a_failed_upgrade_keeps_the_venv_and_is_tried_again(setup, tmp_path):
    assert setup("nothing").returncode == 0 and setup("pip install").returncode == 0
    write(tmp_path / "pyproject.toml", "changed")
    assert [setup("pip install").returncode for _ in range(2)] == [1, 1] and (tmp_path / ".venv").exists()


@pytest.mark.parametrize(("name", "remedy"), [("kenlm", "-m prova.lm.install"), ("lightgbm", "brew install libomp")])
def test_a_library_that_does_not_load_is_named_with_its_remedy(tmp_path, monkeypatch, name, remedy):
    write(tmp_path / f"{name}.py", "raise OSError('Library not loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, name, raising=False)
    with pytest.raises(InputError, match=f"cannot load {name} .Library not loaded.*{remedy}"):
        require_libraries()


def test_on_windows_the_launcher_says_where_to_run(prova, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "WSL" in prova.refuses("launch", tmp_path / "log", "true")


@pytest.fixture
def downloaded(tiny, tmp_path, monkeypatch):
    """Puts a tiny checkpoint into an empty hub cache, under a commit that is not main's. No connection can be made."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    huggingface_hub.close_session()  # or a connection that an earlier test left open would be used
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("it asked the network"))

    def download(family, *left_out):
        snapshot = tmp_path / f"models--maker--{family}" / "snapshots" / ("a" * 40)
        shutil.copytree(tiny[family], snapshot, ignore=shutil.ignore_patterns(*left_out))
        return Checkpoint(f"maker/{family}", "a" * 40, json.loads((snapshot / "config.json").read_text()))

    return download


def test_a_downloaded_model_loads_without_the_network_and_with_its_own_revisions_adapter(downloaded, tiny):
    checkpoint = downloaded("mms")
    tokenizer = checkpoint.load(transformers.AutoTokenizer)
    assert checkpoint.load(transformers.AutoFeatureExtractor).sampling_rate == 16_000
    code = next(code for code in tokenizer.vocab if code != "eng")
    model = checkpoint.load(transformers.AutoModelForCTC, target_lang=code)
    adapter = load_file(tiny["mms"] / f"adapter.{code}.safetensors")
    assert all(torch.equal(model.state_dict()[name], weight) for name, weight in adapter.items())


def test_a_tokenizer_that_is_not_in_the_cache_is_asked_for(downloaded):
    with pytest.raises(pytest.fail.Exception, match="asked the network"):
        downloaded("wav2vec2", "vocab.json", "tokenizer*").load(transformers.AutoTokenizer)


def test_an_adapter_that_is_not_in_the_cache_is_asked_for_at_the_pinned_revision(downloaded):
    asked = []

    class Mms:
        @classmethod
        def from_pretrained(cls, source, **_):
            model = cls()
            model.source = source
            return model

        def load_adapter(self, language, force_load, revision=None):
            if self.source != "maker/mms":
                raise FileNotFoundError(language)
            asked.append((language, revision))

    downloaded("mms", "adapter.*").load(Mms, target_lang="mlg")
    assert asked == [("mlg", "a" * 40)]


def backbone(folder, **config):
    folder.mkdir()
    write(folder / "config.json", json.dumps(config))
    return folder


@pytest.mark.parametrize("name", ["quick", "cpu"])
@pytest.mark.parametrize(
    ("config", "layers"),
    [
        ({"model_type": "wav2vec2-bert", "num_hidden_layers": 24}, (10, 12)),
        ({"model_type": "whisper", "encoder_layers": 6}, (2, 3)),
        ({"model_type": "whisper", "encoder_layers": 1}, (1,)),
    ],
)
def test_the_fieldwork_teachers_suit_any_backbone(tmp_path, name, config, layers):
    change = f"model.backbone={backbone(tmp_path / 'backbone', **config)}"
    assert load_config(ROOT / "egs" / "fieldwork" / "conf" / f"{name}.yaml", [change], "lower").model.layers == layers


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("teachers: {low: {model: {layers: [10]}}}", "teacher low: .* has 6 layers"),
        ("teachers: {low: {model: {cut: 7}, depths: [0.5]}}", "teacher low: `model.cut` is 7"),
        ("teachers: {low: {model: {layers: [1]}, depths: [0.5]}}", "remove one"),
        ("teachers: {low: {model: {backbone: ./nowhere}}}", "teacher low: ./nowhere is not a model"),
        ("teachers: {stock: {checkpoint: ./bare}}", "teacher stock: .* no trained CTC head"),
        ("latents: {model: {layers: [9]}}", "system latents: .* no layer 9"),
        ("prior: {family: elvish, relatives: [ind]}", "prior.family: "),
        ("switching: {second: ./nowhere}", "switching.second: "),
    ],
)
def test_a_config_that_would_fail_later_is_refused_at_once(tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    backbone(tmp_path / "bare", model_type="wav2vec2", num_hidden_layers=2)
    seed = f"model: {{backbone: {backbone(tmp_path / 'small', model_type='whisper', encoder_layers=6, d_model=8)}}}"
    check_config(write(tmp_path / "good.yaml", seed, "teachers: {low: {depths: [0.5]}}"))
    with pytest.raises(InputError, match=message):
        check_config(write(tmp_path / "bad.yaml", seed, line))


def test_the_other_processes_outlast_the_first_ones_tuning(tmp_path):
    script = write(
        tmp_path / "job.py",
        "import pathlib, time",
        "from prova.models import processes",
        "processes.wait_for_all()",
        "if processes.is_first(): time.sleep(1); pathlib.Path('tuned').touch()",
        "processes.finish()",
        "assert pathlib.Path('tuned').exists()",
    )
    command = [sys.executable, "-m", "prova", "launch", "--processes", "2", "log", sys.executable, script]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 0
