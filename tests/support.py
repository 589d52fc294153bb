"""Builders of test data, and the outside references."""

import json
import shutil
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest

from prova.search.hypotheses import Hypothesis, NBest, Word

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "egs" / "demo" / "corpus"
WHISPER = "openai/whisper-tiny"
LETTERS = "abdefghijklmnoprstvyz'-"


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def chirp(seconds, rate=16_000):
    """A rising tone, so that no two stretches of it are alike."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.4 * np.sin(2 * np.pi * (200 * time + 40 * time**2))).astype(np.float32)


def write_audio(path, samples, rate=16_000, codec=None):
    """`samples` is [samples] or [channels, samples]."""
    codecs = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".opus": "libopus", ".m4a": "aac"}
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.atleast_2d(samples).astype(np.float32)
    layout = "mono" if len(samples) == 1 else "stereo"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec or codecs[path.suffix.lower()], rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_parquet(path, rows):
    """As the Hub stores audio: each row's `audio` file becomes its bytes and name."""
    import pyarrow.parquet

    path.parent.mkdir(parents=True, exist_ok=True)
    packed = [row | {"audio": {"bytes": row["audio"].read_bytes(), "path": row["audio"].name}} for row in rows]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(packed), path, row_group_size=2)
    return path


def write_nchlt(home, code, splits):
    for number, (split, utterances) in enumerate(splits.items()):
        speaker, recordings = f"00{number}", []
        for n, utterance in enumerate(utterances):
            name = f"audio/{speaker}/nchlt_{code}_{speaker}f_{n:04d}.wav"
            write_audio(home / name, utterance.clip.load())
            recordings.append(f'<recording audio="nchlt_{code}/{name}"><orth>[s] {utterance.text}</orth></recording>')
        lines = [f'<corpus name="nchlt_{code}"><speaker id="{speaker}" gender="female">', *recordings]
        write(home / "transcriptions" / f"nchlt_{code}.{split}.xml", *lines, "</speaker></corpus>")


def nbest(scores):
    """A list from {text: score}, best first."""
    words = tuple(Word(0.3 * n, 0.3 * n + 0.25, -0.5) for n in range(len(next(iter(scores)).split())))
    return NBest(tuple(Hypothesis(text, float(score)) for text, score in scores.items()), words)


def reference(name):
    """The path of a program that tools/references.sh builds."""
    path = ROOT / "tools" / "ref" / name
    if not path.exists():
        pytest.skip(f"tools/references.sh has not made {name}")
    return path


def sctk(*arguments, cwd=None, feed=None):
    if not shutil.which("sctk"):
        pytest.skip("SCTK is not installed")
    command = ["sctk", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, input=feed, capture_output=True, errors="replace", check=True).stdout


def tiny_checkpoints(folder):
    import torch
    import transformers as hf
    from safetensors.torch import save_file

    def vocabulary(letters):
        return {symbol: number for number, symbol in enumerate(["<pad>", "<s>", "</s>", "<unk>", "|", *letters])}

    def save(name, model, extractor, vocab=None, **options):
        model.save_pretrained(folder / name)
        extractor.save_pretrained(folder / name)
        if vocab:
            file = write(folder / name / "vocab.json", json.dumps(vocab))
            hf.Wav2Vec2CTCTokenizer(str(file), **options).save_pretrained(folder / name)

    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}
    waves = size | {"conv_dim": (16,) * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
    save("w2v-bert", hf.Wav2Vec2BertModel(hf.Wav2Vec2BertConfig(**size)), hf.SeamlessM4TFeatureExtractor())
    upper = vocabulary(LETTERS.upper())
    save(
        "wav2vec2",
        hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**waves, vocab_size=len(upper))),
        hf.Wav2Vec2FeatureExtractor(),
        upper,
    )

    vocabularies = {"eng": vocabulary("abcquwx"), "mlg": vocabulary(LETTERS)}
    stable = waves | {"adapter_attn_dim": 8, "do_stable_layer_norm": True, "feat_extract_norm": "layer"}
    models = {
        code: hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**stable, vocab_size=len(v))) for code, v in vocabularies.items()
    }
    save("mms", models["eng"], hf.Wav2Vec2FeatureExtractor(return_attention_mask=True), vocabularies, target_lang="eng")
    for code, model in models.items():
        own = {
            name: value for name, value in model.state_dict().items() if "adapter_layer" in name or "lm_head" in name
        }
        save_file(own, folder / "mms" / f"adapter.{code}.safetensors")

    if hasattr(hf, "OmniASRForCTC"):
        from tokenizers import Tokenizer, models

        symbols = {symbol: number for number, symbol in enumerate(["<s>", "<pad>", "</s>", "<unk>", " ", *LETTERS])}
        config = hf.OmniASRCTCConfig(audio_config=waves | {"model_type": "omniasr_audio"}, vocab_size=len(symbols))
        save("omnilingual", hf.OmniASRForCTC(config), hf.OmniASRFeatureExtractor())
        backend = Tokenizer(models.BPE(symbols, [], unk_token="<unk>"))
        tokenizer = hf.ParakeetTokenizer(
            tokenizer_object=backend, pad_token="<pad>", unk_token="<unk>", eos_token="</s>"
        )
        tokenizer.save_pretrained(folder / "omnilingual")
    return {path.name: path for path in folder.iterdir()}
