"""`prova near-miss`: wrong transcripts that differ from the reference at one point of interest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, permutations
from pathlib import Path
from typing import Any

from prova.codeswitch.candidates import Candidate, Reference, from_nbest
from prova.codeswitch.confusions import Generator
from prova.codeswitch.gates import REMOVALS, Gates
from prova.codeswitch.llm import Llm
from prova.codeswitch.phones import Reader
from prova.codeswitch.prompts import chat_about, suggestions
from prova.codeswitch.settings import NearMissSettings
from prova.corpus.data import Dataset, Utterance, write_data
from prova.corpus.licences import RESTRICTED
from prova.corpus.parts import PARTS, Record, gathered, records_in_parts
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.files import read_lines
from prova.io.progress import say
from prova.io.sheets import write_sheet
from prova.io.steps import Step, digest
from prova.jobs.shards import Shard
from prova.lm.identifier import Identifier
from prova.lm.texts import word_counts
from prova.models.acoustic import WINDOW_SECONDS
from prova.recognition.model import Model
from prova.recognition.teach import teach
from prova.search.lattices import Lattices
from prova.settings import FORMAT
from prova.text.profile import load_profile, sounds_of

LEARNT_FROM = 20_000  # utterances whose errors the generator counts
COLUMNS = ("original", "replacement", "point", "edit", "source", "text")


@dataclass(frozen=True)
class Mining:
    model: Model
    data: Dataset
    settings: NearMissSettings
    lattices: Path
    embedded: Sequence[Path] = ()  # text in that language
    spellings: Path | None = None
    restricted: bool = False  # whether tier D may go to an endpoint

    def run(self, out: Path, shard: Shard | None = None, decode: bool = False) -> dict[str, Any] | None:
        """Mine the near-misses, and return what `near_misses.json` holds. A shard only leaves its parts.

        With `decode` it makes the lattices first, without the LMs, which have usually memorised these very sentences.
        """
        self.data.require_apart(out)
        if not (switched := sum(bool(Reference(utterance.marked or []).embedded) for utterance in self.data)):
            raise InputError(f"{self.data.path} has no tagged words; mark its embedded words with prova tag")
        if not self.settings.embedded and (self.settings.phonetic or "confusions" in self.settings.sources):
            raise InputError("phones need the embedded language; name it, as in --set near_miss.embedded=fr")
        if decode:
            size = self.settings.nbest
            teach(self.model, self.data, self.lattices, self.model.config.search.changed(size, size).without_lms())
        texts = [path / "text" if path.is_dir() else path for path in self.embedded]
        tags = [(u.marked, u.provenance["tier"]) for u in self.data]
        inputs = (self.model.fingerprint, self.data.fingerprint, Lattices(self.lattices).files, self._sounds, tags)
        key = digest(*inputs, self.settings, texts, self.spellings, self.restricted)
        records_in_parts(self.data, out / PARTS, key, self._mine, shard, "mining")
        if shard:
            return None
        mined, offered, removed = list(gathered(self.data, out / PARTS)), Counter[str](), Counter[str]()
        for _, record in mined:
            offered.update(record.pop("offered"))
            removed.update(record.pop("removed"))
        found = [(utterance.id, one) for utterance, record in mined for one in record["near_misses"]]
        report = {
            "format": FORMAT,
            "model": self.model.name,
            "settings": self.settings.model_dump(),
            "utterances": switched,
            "offered": {source: offered[source] for source in self.settings.sources},
            "removed": {name: removed[name] for name in REMOVALS},
            "kept": {source: sum(one["source"] == source for _, one in found) for source in self.settings.sources},
            "per_utterance": len(found) / switched,
        }
        with Step(out, "near-miss", key).outputs() as stage:
            cuts = [utterance.annotated(utterance.text, mined=record) for utterance, record in mined]
            write_data(stage, cuts, self.data.profile, kind="near-miss", source=str(self.data.path))
            write_sheet(
                stage / "near_misses.tsv", ["id", *COLUMNS], ([key, *map(one.get, COLUMNS)] for key, one in found)
            )
            write_json(stage / "near_misses.json", report)
        return report

    @cached_property
    def _sounds(self) -> list[Any]:
        return [sounds_of(profile) for profile in (self.data.profile, load_profile(self.settings.embedded))]

    @cached_property
    def _lists(self) -> dict[str, list[str]]:
        size = self.settings.nbest
        lists = {key: [h.text for h in nbest.hypotheses[:size]] for key, nbest in Lattices(self.lattices)}
        if list(lists) != [utterance.id for utterance in self.data]:
            raise InputError(f"{self.lattices} was made for other data than {self.data.path}; run prova teach on that")
        return lists

    @cached_property
    def _gates(self) -> Gates:
        profile = self.data.profile
        identifier = Identifier.from_tags((u.marked or [] for u in self.data), word_counts(self.embedded, profile))
        lines = (re.split(r"[,;\t]", line) for line in read_lines(self.spellings)) if self.spellings else ()
        pairs = {(a, b) for line in lines for a, b in permutations(filter(None, map(profile.normalise, line)), 2)}
        return Gates(self.settings, Reader(self._sounds[0], self._sounds[1], identifier), pairs)

    @cached_property
    def _generator(self) -> Generator:
        lists = ((Reference(u.marked), self._lists[u.id]) for u in self.data if u.marked)
        return Generator(self._gates.reader, islice(lists, LEARNT_FROM))

    @cached_property
    def _llm(self) -> Llm:
        return Llm(self.settings.llm)

    def _mine(self, number: int, part: Dataset) -> Iterator[Record]:
        settings = self.settings
        references = {u.id: Reference(u.marked if u.marked and u.clip.duration <= WINDOW_SECONDS else []) for u in part}
        listed = {
            key: from_nbest(reference, self._lists[key], settings.radius) for key, reference in references.items()
        }
        asked = self._asked(part, references, listed) if "llm" in settings.sources else {}
        for utterance in part:
            key, reference = utterance.id, references[utterance.id]
            candidates = [*(listed[key] if "nbest" in settings.sources else ()), *asked.get(key, ())]
            if "confusions" in settings.sources:
                candidates += self._generator.suggest(reference, settings.suggestions)
            kept, removed = self._gates.sift(reference, candidates, self._lists[key], partial(self._score, utterance))
            yield {
                "near_misses": list(map(reference.describe, kept)),
                "nbest": self._lists[key] if utterance.text else [],
                "offered": Counter(candidate.source for candidate in candidates),
                "removed": removed,
            }

    def _score(self, utterance: Utterance, texts: Sequence[str]) -> list[float]:
        recogniser = self.model.recogniser
        return recogniser.score(recogniser.encode([utterance.clip])[0], texts)

    def _asked(
        self, part: Dataset, references: dict[str, Reference], listed: dict[str, list[Candidate]]
    ) -> dict[str, list[Candidate]]:
        count, found = self.settings.suggestions, defaultdict[str, list[Candidate]](list)
        guarded = self.settings.llm.endpoint and not self.restricted
        barred = {u.id for u in part if guarded and u.provenance["tier"] == RESTRICTED}
        if barred:
            say(f"{len(barred)} utterances of tier D are not sent to the endpoint; with permission, pass --restricted")
        points = [
            (key, span) for key, reference in references.items() if key not in barred for span in reference.embedded
        ]
        replies = self._llm.ask([chat_about(references[key], span, listed[key], count) for key, span in points])
        for (key, span), reply in zip(points, replies, strict=True):
            offers = suggestions(reply, references[key].original(span), self.data.profile.normalise, count)
            found[key] += [Candidate(span, offer, "llm") for offer in offers]
        if points and not any(found.values()):
            say(f"the LLM gave nothing usable for the {len(points)} embedded words from {points[0][0]} on")
        return found


def report_line(report: dict[str, Any]) -> str:
    offered, removed = (", ".join(f"{name} {n}" for name, n in report[key].items()) for key in ("offered", "removed"))
    each = f"{report['per_utterance']:.2f} for each of {report['utterances']} utterances with a switch"
    return f"offered: {offered}; removed: {removed}; kept {sum(report['kept'].values())}, {each}"
