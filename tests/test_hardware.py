"""The fast paths against fp32 on the CPU: bf16 and int8 where the processor has them, and a GPU where there is one."""

import os
import subprocess
import sys

import pytest
import torch
from support import WHISPER, write

import prova as library
from prova.io.files import read_lines, read_table
from prova.models import hardware
from prova.models.quantize import QUERIES, attend, quantize
from prova.search.lattices import Lattices

needs_gpu = pytest.mark.skipif(hardware.device().type == "cpu", reason="there is no GPU")


def plainly(*arguments):
    environment = os.environ | {"PROVA_DEVICE": "cpu", "PROVA_PRECISION": "fp32"}
    subprocess.run([sys.executable, "-m", "prova", *map(str, arguments)], env=environment, check=True)


@pytest.mark.skipif(hardware.precision() == "fp32" and hardware.device().type == "cpu", reason="this is the plain path")
@pytest.mark.parametrize("model", [WHISPER, "facebook/wav2vec2-base-960h"])
def test_a_stock_teacher_hears_the_same_words_with_nearly_the_same_scores(prova, real_data, tmp_path, model):
    header, *rows = read_lines(real_data / "english" / "utterances.tsv")
    chosen = [f"{real_data}/english/{row}" for row in rows if "\tdev\t" in row][::15]
    prova("prep", "table", write(tmp_path / "some.tsv", header, *chosen), tmp_path, "--language", "en")
    prova("teach", model, tmp_path / "dev", tmp_path / "fast")
    plainly("teach", model, tmp_path / "dev", tmp_path / "plain")
    fast, plain = (dict(Lattices(tmp_path / name)) for name in ("fast", "plain"))
    assert library.score([n.text for n in plain.values()], [n.text for n in fast.values()]).wer.rate <= 2
    assert [n.hypotheses[0].score for n in fast.values()] == pytest.approx(
        [n.hypotheses[0].score for n in plain.values()], abs=1.0
    )


@pytest.mark.skipif(not hardware.int8(), reason="this processor has no int8 path")
@pytest.mark.parametrize("frames", [3, QUERIES + 7])
def test_the_quick_layers_are_within_two_percent_of_the_plain_ones(frames):
    torch.manual_seed(frames)
    hidden = torch.randn(2, 4, frames, 64) * torch.logspace(-1, 0, frames)[:, None]
    linear, conv = (torch.nn.Sequential(one) for one in (torch.nn.Linear(64, 24), torch.nn.Conv1d(frames, 8, 3, 2, 1)))

    def outputs(attention, hidden):
        with torch.no_grad():
            return linear(hidden), conv(hidden[0]), attention(hidden, hidden.flip(2), hidden.flip(3))

    plain = outputs(torch.nn.functional.scaled_dot_product_attention, hidden)
    quantize(linear)
    quantize(conv.bfloat16())
    for quick, expected in zip(outputs(attend, hidden.bfloat16()), plain, strict=True):
        assert (quick - expected).norm() < 0.02 * expected.norm()


@needs_gpu
@pytest.mark.parametrize(
    "model",
    ["head: {blocks: 1}", "cut: 2, layers: [4], tone: {adapters: true}", "objective: attention, cut: 2, padded: false"],
)
def test_a_model_trained_on_the_gpu_decodes_alike_on_the_cpu(prova, demo, tmp_path, model):
    changes = ["--set", f"model={{backbone: {WHISPER}, {model}}}", "--set", "train={epochs: 20, batch_seconds: 12}"]
    prova("train", demo / "train", tmp_path / "model", "--dev", demo / "dev", *changes)
    assert torch.cuda.max_memory_allocated() if torch.cuda.is_available() else torch.mps.driver_allocated_memory()
    prova("decode", tmp_path / "model", demo / "dev", tmp_path / "fast")
    plainly("decode", tmp_path / "model", demo / "dev", tmp_path / "plain")
    fast, plain = (read_table(tmp_path / name / "text") for name in ("fast", "plain"))
    assert library.score(read_table(demo / "dev" / "text"), fast).cer.rate < 50
    assert library.score(plain, fast).cer.rate < 3
