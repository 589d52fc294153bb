"""What a user would do without prova: fine-tune a whole CTC model with transformers, and decode it with pyctcdecode.

Usage: peer_finetune.py BACKBONE EPOCHS TRAIN DEV TEST ARPA OUT. The settings are those of Hugging Face's guide to
w2v-BERT, with smaller batches so that minutes of speech give enough steps. The epoch and the LM's weights are chosen on
dev. Writes OUT/text for TEST. prova only reads the data.
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from peers import vocabulary
from pyctcdecode import build_ctcdecoder

from prova.corpus.audio import SAMPLE_RATE
from prova.corpus.data import Dataset
from prova.io.files import write_table
from prova.models import hardware
from prova.scoring.edits import word_errors
from prova.text.units import BLANK, Units

LM_WEIGHTS, WORD_BONUSES, BEAM = (0.3, 0.5, 0.8, 1.1), (0.0, 1.0, 2.5), 100
QUIET = dict.fromkeys(("attention_dropout", "hidden_dropout", "feat_proj_dropout", "mask_time_prob", "layerdrop"), 0.0)

Row = dict[str, Any]


def main(backbone: str, epochs: str, *paths: str) -> None:
    train, dev, test = (Dataset.load(Path(path)) for path in paths[:3])
    arpa, out, units = paths[3], Path(paths[4]), Units.from_texts(train.texts)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(backbone)
    model = transformers.AutoModelForCTC.from_pretrained(
        backbone,
        vocab_size=len(units),
        pad_token_id=BLANK,
        ctc_loss_reduction="mean",
        ctc_zero_infinity=True,
        ignore_mismatched_sizes=True,
        **QUIET,
    )

    def rows(data: Dataset) -> list[Row]:
        return [{"audio": u.clip.load(), "labels": units.encode(u.text or "")} for u in data]

    def collated(batch: list[Row]) -> Row:
        audio, labels = [row["audio"] for row in batch], [torch.tensor(row["labels"]) for row in batch]
        inputs = extractor(audio, sampling_rate=SAMPLE_RATE, padding=True, return_tensors="pt")
        return {**inputs, "labels": torch.nn.utils.rnn.pad_sequence(labels, batch_first=True, padding_value=-100)}

    arguments = transformers.TrainingArguments(
        str(out / "checkpoints"),
        num_train_epochs=float(epochs),
        per_device_train_batch_size=4,
        learning_rate=5e-5,
        warmup_steps=0.1,
        bf16=hardware.precision() == "bf16",
        use_cpu=not torch.cuda.is_available(),
        eval_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=1,
        save_only_model=True,
        load_best_model_at_end=True,
        remove_unused_columns=False,
        report_to="none",
    )
    transformers.Trainer(model, arguments, collated, train_dataset=rows(train), eval_dataset=rows(dev)).train()

    @torch.no_grad()
    def posteriors(data: Dataset) -> list[np.ndarray]:
        model.eval()
        inputs = (extractor(clip.load(), sampling_rate=SAMPLE_RATE, return_tensors="pt") for clip in data.clips)
        with hardware.autocast():
            return [model(**one.to(model.device)).logits[0].float().log_softmax(dim=-1).cpu().numpy() for one in inputs]

    decoder = build_ctcdecoder(units.symbols, arpa, vocabulary(arpa))

    def decoded(frames: list[np.ndarray], weights: tuple[float, float]) -> list[str]:
        decoder.reset_params(alpha=weights[0], beta=weights[1])
        return [decoder.decode(scores, BEAM) for scores in frames]

    on_dev = posteriors(dev)
    best = min(product(LM_WEIGHTS, WORD_BONUSES), key=lambda w: word_errors(dev.texts, decoded(on_dev, w)).errors)
    write_table(out / "text", dict(zip((u.id for u in test), decoded(posteriors(test), best), strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
