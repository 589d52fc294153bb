"""Rescoring: the student and the teachers all score each other's hypotheses, and their log-probabilities are added.

A mixture of lists can only vote on what each model listed. Here every model weighs every rival
spelling, so a word that one model's search lost can still win, and one that only the LM liked can lose.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from prova.corpus.audio import Clip
from prova.errors import InputError
from prova.io.progress import say_once
from prova.models.acoustic import WINDOW_SECONDS
from prova.models.settings import ModelSettings
from prova.recognition.grid_search import minimum_risk, teacher_weights
from prova.recognition.model import Model
from prova.recognition.recognisers import CtcRecogniser, FirstPass
from prova.recognition.teach import identity
from prova.scoring.edits import word_errors
from prova.search.consensus import differences
from prova.search.hypotheses import IMPOSSIBLE, Hypothesis, NBest, SearchSettings
from prova.search.lattices import Lattices
from prova.second_model.settings import SavedFields
from prova.selftrain.teachers import TeacherNBests

LONGEST = 2 * WINDOW_SECONDS  # the cost grows with the cube of the length, and longer clips are not trained on
SHARES = (0.5, 0.33, 0.67, 0.85, 1.0)  # the student's share of the acoustic score
LM_SCALES = (0.85, 0.7, 1.0, 1.2)  # of the student's tuned LM weights
PREFERENCE = 5.0  # with which the rest goes to the teachers with fewer errors
SHARPNESS = 1.5  # of the posteriors under which errors are averaged when tuning

Edit = tuple[int, int, tuple[str, ...]]  # a range of the pivot's words, and what replaces them


def _trains_ctc(model: Model) -> bool:
    acoustic, second = model.config.acoustic, cast(SavedFields, model.config).second
    return isinstance(acoustic, ModelSettings) and acoustic.objective == "ctc" and not second


def open_teacher(lattices: Lattices) -> Model | None:
    """The model behind some lattices, if it can rescore. Others would need a full pass over the pool each round."""
    origin = lattices.origin
    folder = lattices.source("model") if "model" in origin else Path(origin["name"])
    try:
        model = Model.open(folder) if (folder / "model.json").is_file() else None
    except InputError:
        model = None
    if model and identity(model, SearchSettings.parse(origin["search"], lattices.path)) == origin["teacher"]:
        return model if _trains_ctc(model) else None
    if "model" in origin:
        say_once(f"{folder} is no longer the model that made {lattices.path}, so it only lends its lists")
    return None


@dataclass(frozen=True)
class EnsembleRescorer:
    """`members[0]` is the student, whose LMs, word times and list size serve for all."""

    members: tuple[Model, ...]
    weights: tuple[float, ...]
    lm_scale: float

    @classmethod
    def tuned(
        cls, student: Model, teachers: Sequence[Model | None], dev: Sequence[TeacherNBests]
    ) -> "EnsembleRescorer | None":
        """Tune an ensemble on dev, whose first lists are those of `teachers`. None if no teacher can rescore.

        A CTC student learns letters, so it is letter errors that the weights minimise.
        """
        others = {n: model for n, model in enumerate(teachers) if model and model.fingerprint != student.fingerprint}
        if not others or not _trains_ctc(student):
            return None
        members, references = (student, *others.values()), [entry.utterance.text or "" for entry in dev]
        rates = [word_errors(references, (entry.nbests[n].text for entry in dev)).rate or 0.0 for n in others]
        rest = teacher_weights(rates, PREFERENCE)
        grid = [
            cls(members, (share, *((1 - share) * part for part in rest)), scale)
            for share, scale in product(SHARES, LM_SCALES)
        ]
        points, tables = torch.tensor([[*one.weights, one.lm_scale] for one in grid], dtype=torch.float64), []
        for entry in dev:
            if (clip_scores := grid[0]._encode(entry.utterance.clip)) is not None:
                texts = grid[0]._local_search(clip_scores, entry.nbests)
                errors = [Levenshtein.distance(text, entry.utterance.text or "") for text in texts]
                tables.append(np.column_stack([errors, clip_scores.table(texts)]).tolist())
        return grid[minimum_risk(SHARPNESS * points / (1 + points[:, -1:]), tables)]

    def rescore(self, batch: Sequence[FirstPass], settings: SearchSettings) -> list[NBest]:
        """Return the ensemble's lists, or the student's own for a clip that is silent or too long."""
        return [self._rescore(first, settings) for first in batch]

    def _rescore(self, first: FirstPass, settings: SearchSettings) -> NBest:
        if (clip_scores := self._encode(first.clip)) is None:
            return first.nbest
        texts = self._local_search(clip_scores, first.others)
        scored = [
            Hypothesis(text, float(row[:-1] @ self.weights), float(row[-1] * self.lm_scale))
            for text, row in zip(texts, clip_scores.table(texts), strict=True)
        ]
        ranked = sorted(scored, key=lambda h: -h.score)[: settings.nbest]
        timed = first.recogniser.timed(ranked, clip_scores.frames[0])
        return replace(timed, features=first.nbest.features | timed.features)

    def _encode(self, clip: Clip) -> "_ClipScores | None":
        recognisers = [r for model in self.members if isinstance(r := model.recogniser, CtcRecogniser)]
        if clip.duration > LONGEST:
            return None
        frames = [np.concatenate([one.scores for one in r.encode(clip.pieces(WINDOW_SECONDS))]) for r in recognisers]
        return _ClipScores(recognisers, frames, self.members[0].config.search, {}) if len(frames[0]) else None

    def _local_search(self, clip_scores: "_ClipScores", nbests: Sequence[NBest]) -> list[str]:
        """From the best of the lists' tops, take each stretch of the other texts that helps. Also returns rivals."""

        def scores(texts: Sequence[str]) -> np.ndarray:
            return clip_scores.table(texts) @ [*self.weights, self.lm_scale]

        tops = [nbest.text for nbest in nbests]
        pivot = tops[int(scores(tops).argmax())].split()
        others = (text.split() for text in dict.fromkeys(h.text for nbest in nbests for h in nbest.hypotheses))
        edits = list(
            dict.fromkeys((a, b, tuple(words[c:d])) for words in others for a, b, c, d in differences(pivot, words))
        )
        order = np.argsort(-scores([_edited(pivot, [edit]) for edit in edits]), kind="stable")
        chosen: list[Edit] = []
        texts = []
        for edit in (edits[n] for n in order[: clip_scores.search.nbest]):
            trial = [edit, *(other for other in chosen if not _clash(edit, other))]
            old, new = (_edited(pivot, some) for some in (chosen, trial))
            texts += [old, new]
            if np.diff(scores([old, new]))[0] > 0:
                chosen = trial
        undone = [_edited(pivot, [other for other in chosen if other != edit]) for edit in chosen]
        return list(dict.fromkeys([_edited(pivot, chosen), *undone, *texts]))


@dataclass(frozen=True)
class _ClipScores:
    """The members' scores for texts of one clip."""

    recognisers: list[CtcRecogniser]
    frames: list[np.ndarray]
    search: SearchSettings
    known: dict[str, list[float]]

    def table(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, members + 1]: each member's acoustic score, then the student's fusion score."""
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            columns = [
                [max(h.acoustic, IMPOSSIBLE) for h in recogniser.searcher.score(frames, new, None)]
                for recogniser, frames in zip(self.recognisers, self.frames, strict=True)
            ]
            fused = [self.recognisers[0].lm_score(text, self.search) for text in new]
            self.known.update({text: row for text, *row in zip(new, *columns, fused, strict=True)})
        return np.array([self.known[text] for text in texts]).reshape(len(texts), len(self.frames) + 1)


def _clash(a: Edit, b: Edit) -> bool:
    return (a[0] < b[1] and b[0] < a[1]) or a[:2] == b[:2]


def _edited(pivot: Sequence[str], edits: Sequence[Edit]) -> str:
    words = list(pivot)
    for start, stop, phrase in sorted(edits, reverse=True):
        words[start:stop] = phrase
    return " ".join(words)


def with_ensemble(
    entries: Sequence[TeacherNBests], ensemble: EnsembleRescorer | None, teachers: int, student: int
) -> list[TeacherNBests]:
    """Keep each entry's teachers' lists, and put the ensemble's in place of the student's, which is list `student`."""
    if ensemble is None:
        return list(entries)
    model = ensemble.members[0]
    batch = [FirstPass(model.recogniser, e.utterance.clip, e.nbests[student], others=e.nbests) for e in entries]
    rescored = ensemble.rescore(batch, model.config.search)
    return [replace(e, nbests=(*e.nbests[:teachers], nbest)) for e, nbest in zip(entries, rescored, strict=True)]
