"""Self-training as a transformers script does it, with the weights, batches and epochs of `prova em`.

`peer_trainer.py SEED DATA OUT` labels the pool greedily and trains, four times, and prints its transcripts of dev.
SEED is a prova model on wav2vec2 with one LoRA layer, under its head. DATA has train/, pool/ and dev/.
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import load
from transformers import AutoFeatureExtractor, Trainer, TrainingArguments, Wav2Vec2Model

from prova.corpus.data import Dataset
from prova.models import hardware
from prova.models.backbones import Wav2Vec2
from prova.models.head import CtcHead
from prova.models.settings import ModelSettings
from prova.recognition.model import Model
from prova.selftrain.settings import EmSettings
from prova.text.units import Units
from prova.training.masking import mask_features
from prova.training.settings import TrainSettings

EM, TRAIN = EmSettings(), TrainSettings(time_mask=0.2, channel_mask=0.2)
BATCH = 8  # about prova's 25 s of the demo's speech

Row = dict[str, Any]


class Student(torch.nn.Module):
    def __init__(self, seed: Model):
        super().__init__()
        settings, self.units = seed.config.acoustic, Units(seed.config.letters)
        assert isinstance(settings, ModelSettings) and settings.lora and settings.cut
        self.extractor = AutoFeatureExtractor.from_pretrained(settings.backbone)
        self.encoder: Any = Wav2Vec2Model.from_pretrained(settings.backbone, num_hidden_layers=settings.cut + 1)
        self.encoder.requires_grad_(False).freeze_feature_encoder()
        lora = LoraConfig(
            r=settings.lora.rank, lora_alpha=settings.lora.alpha, target_modules=list(Wav2Vec2.attention_maps)
        )
        inject_adapter_in_model(lora, self.encoder.encoder.layers[-1])
        self.head = CtcHead(self.encoder.config.hidden_size, len(self.units), settings.head)
        top = f"encoder.encoder.layers.{settings.cut}."
        weights = {name.replace("upper.0.", top): tensor for name, tensor in load(seed.weights).items()}
        assert weights.keys() == {name for name, p in self.named_parameters() if p.requires_grad}
        self.load_state_dict(weights, strict=False)
        for parameter in self.parameters():
            parameter.data = parameter.data if parameter.requires_grad else parameter.data.to(hardware.dtype())

    def scores(self, input_values: torch.Tensor) -> torch.Tensor:
        hidden = self.encoder.eval()(input_values.to(hardware.dtype())).last_hidden_state
        hidden = F.layer_norm(hidden, hidden.shape[-1:])
        hidden = mask_features(hidden, TRAIN) if self.training else hidden
        scores: torch.Tensor = self.head(hidden, torch.ones(hidden.shape[:2]))
        return scores

    def forward(self, input_values: torch.Tensor, labels: torch.Tensor) -> Row:
        scores, lengths = self.scores(input_values).transpose(0, 1), (labels > 0).sum(dim=1)
        return {"loss": F.ctc_loss(scores, labels, torch.full_like(lengths, len(scores)), lengths, zero_infinity=True)}

    def rows(self, folder: Path) -> list[Row]:
        return [
            {"id": u.id, "text": u.text, **self.extractor(u.clip.load(), sampling_rate=16_000, return_tensors="pt")}
            for u in Dataset.load(folder)
        ]

    @torch.no_grad()
    def labelled(self, rows: list[Row]) -> list[Row]:
        with hardware.autocast():
            best = [self.eval().scores(row["input_values"])[0].argmax(dim=-1).unique_consecutive() for row in rows]
        return [row | {"text": self.units.decode(units.tolist())} for row, units in zip(rows, best, strict=True)]


def collate(rows: list[Row]) -> Row:
    pad = torch.nn.utils.rnn.pad_sequence
    return {name: pad([row[name] for row in rows], batch_first=True) for name in ("input_values", "labels")}


def fit(student: Student, rows: list[Row], epochs: int, rate: float, out: str) -> None:
    examples = [
        {"input_values": row["input_values"][0], "labels": torch.tensor(student.units.encode(row["text"]))}
        for row in rows
        if row["text"]
    ]
    arguments = TrainingArguments(
        out, BATCH, num_train_epochs=epochs, learning_rate=rate, lr_scheduler_type="cosine", warmup_steps=TRAIN.warmup,
        bf16=hardware.precision() == "bf16", use_cpu=True, save_strategy="no",
        train_sampling_strategy="group_by_length", disable_tqdm=True,
    )  # fmt: skip
    named = [(name, p) for name, p in student.named_parameters() if p.requires_grad]
    groups = [
        {"params": [p for name, p in named if "lora_" not in name], "lr": rate},
        {"params": [p for name, p in named if "lora_" in name], "lr": rate * TRAIN.lora_lr / TRAIN.head_lr},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=TRAIN.weight_decay, fused=True)
    with redirect_stdout(sys.stderr):
        Trainer(
            student, arguments, collate, examples, optimizers=(optimiser, None), processing_class=student.extractor
        ).train()


if __name__ == "__main__":
    model = Student(Model.open(sys.argv[1]))
    gold, pool, dev = (model.rows(Path(sys.argv[2]) / name) for name in ("train", "pool", "dev"))
    for _ in range(EM.rounds):
        fit(model, gold + model.labelled(pool), EM.epochs, TRAIN.head_lr, sys.argv[3])
        fit(model, gold, EM.gold_epochs, EM.gold_rate * TRAIN.head_lr, sys.argv[3])
    for row in model.labelled(dev):
        print(row["id"], row["text"])
