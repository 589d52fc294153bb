import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import DEMO, WHISPER, tiny_checkpoints, write

from prova.cli import main
from prova.corpus.data import Dataset
from prova.lm.build import LmOptions, build_lm
from prova.lm.query import LanguageModel
from prova.prep.prepare import prepare
from prova.recipe.config import load_config
from prova.recognition.model import Model
from prova.recognition.teach import teach
from prova.selftrain.calibrate import calibrate
from prova.selftrain.route import route
from prova.training.train import train

SLOW_FIXTURES = {"exp", "latent_model", "real_data"}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """Mark the tests that use a slow fixture. The longest files go first, so that the two processes end together."""
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.name not in ("test_recipes.py", "test_tutorial.py"))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROVA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def fp32(monkeypatch):
    monkeypatch.setenv("PROVA_PRECISION", "fp32")


@dataclass
class Run:
    status: int
    out: str
    err: str


class Prova:
    """The real entry point, run in this process. Any exception but an exit fails the test."""

    def __init__(self, capfd, monkeypatch):
        self.capfd, self.monkeypatch = capfd, monkeypatch

    def run(self, *arguments):
        self.capfd.readouterr()
        self.monkeypatch.setattr(sys, "argv", ["prova", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = self.capfd.readouterr()
        code = stop.value.code
        return Run(1, out, err + code) if isinstance(code, str) else Run(code or 0, out, err)

    def __call__(self, *arguments):
        result = self.run(*arguments)
        assert result.status == 0, result.err
        return result

    def refuses(self, *arguments):
        """The one-line message of a command that must fail."""
        result = self.run(*arguments)
        message = result.err.splitlines()[-1]
        assert result.status == 1 and message.startswith("prova: error: "), result.err
        return message


@pytest.fixture
def prova(capfd, monkeypatch):
    return Prova(capfd, monkeypatch)


@pytest.fixture
def browser(tmp_path):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("Chromium and its driver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = (f"disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync"))
    for flag in [
        "headless",
        "no-first-run",
        *quiet,
        f"user-data-dir={tmp_path / 'browser'}",
        *["no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PROVA_DATA"):
        pytest.skip("PROVA_DATA does not name the real corpora")
    return Path(os.environ["PROVA_DATA"])


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's train, dev, test and pool."""
    out = tmp_path_factory.mktemp("demo")
    prepare("table", DEMO, out, "mg")
    return out


@pytest.fixture(scope="session")
def few(tmp_path_factory):
    """Eight utterances of the demo to train on, and six as dev."""
    out = tmp_path_factory.mktemp("few")
    header, *rows = (
        (DEMO / "utterances.tsv").read_text(encoding="utf-8").replace("audio/", f"{DEMO}/audio/").splitlines()
    )
    chosen = [row for row in rows if "\ttrain\t" in row][:8] + [row for row in rows if "\tdev\t" in row][:6]
    prepare("table", write(out / "few.tsv", header, *chosen), out, "mg")
    return out


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Folders of tiny random checkpoints, by family. They test plumbing, not recognition."""
    return tiny_checkpoints(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="session")
def exp(demo, tmp_path_factory):
    """A weak seed and a second teacher, calibrated and routed."""
    exp = tmp_path_factory.mktemp("exp")
    file = write(
        exp / "conf.yaml",
        f"model: {{backbone: {WHISPER}}}",
        "train: {epochs: 12, batch_seconds: 8, speeds: [1.0], channel_mask: 0.2, time_mask: 0.1}",
        "search: {beam: 8, nbest: 8}",
        "teachers: {other: {model: {layers: [3]}, train: {seed: 1}}}",
        "em: {rounds: 2, epochs: 2}",
    )
    sets = {name: Dataset.load(demo / name) for name in ("train", "dev", "pool")}
    build_lm([DEMO / "text" / "sentences.txt"], exp / "lm", sets["dev"].profile, LmOptions("char", 3))
    for name in ("seed", "other"):
        c = load_config(file, teacher=name)
        train(
            [sets["train"]],
            [sets["dev"]],
            exp / name,
            [LanguageModel(exp / "lm")],
            c.model,
            c.train,
            c.search,
            c.calibrate,
        )
        for kind in ("dev", "pool"):
            teach(Model.open(exp / name), sets[kind], exp / f"{name}-{kind}")
    on_pool = [exp / "seed-pool", exp / "other-pool"]
    calibrate(sets["dev"], [exp / "seed-dev", exp / "other-dev"], exp / "calibrate", c.calibrate, c.route, on_pool)
    route(exp / "calibrate", sets["pool"], on_pool[::-1], exp / "route")
    return exp


@pytest.fixture(scope="session")
def varieties(tmp_path_factory):
    """The demo's speech in two dialects and two registers, with French words."""
    out = tmp_path_factory.mktemp("varieties")
    prepare("table", DEMO / "varieties", out, "mg")
    return out


@pytest.fixture(scope="session")
def latent_model(varieties, tmp_path_factory):
    out = tmp_path_factory.mktemp("latents")
    changes = [
        f"model={{backbone: {WHISPER}, layers: [2, 3], head: {{blocks: 1}}, latents: {{}}}}",
        "train={epochs: 12, batch_seconds: 8, speeds: [1.0], channel_mask: 0.2, time_mask: 0.1}",
        "search={beam: 16, nbest: 10}",
    ]
    c, sets = load_config(None, changes), [Dataset.load(varieties / name) for name in ("train", "dev")]
    build_lm([varieties / "train"], out / "lm", sets[0].profile, LmOptions("char", 4))
    train(sets[:1], sets[1:], out / "model", [LanguageModel(out / "lm")], c.model, c.train, c.search, c.calibrate)
    return out / "model"
