"""Candidates without an LLM: words that sound alike, and words respelled by the phone errors that the model makes."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from rapidfuzz import process
from rapidfuzz.distance.Levenshtein import editops, normalized_distance

from prova.codeswitch.candidates import Candidate, Reference, rivals
from prova.codeswitch.phones import Reader
from prova.text.sounds import Graphone
from prova.text.tags import UNSPACED, Kind

Phones = tuple[str, ...]
MISHEARD = 0.5  # words further apart than this in phones are not each other's confusion
MOST_EDITS = 3
FARTHEST = 0.5  # of a word that sounds alike
ATTEMPTS = 4  # draws for each respelling that is wanted


class Generator:
    def __init__(self, reader: Reader, lists: Iterable[tuple[Reference, Sequence[str]]]):
        """Learn the model's confusions from `lists`, which pair references with its n-best texts."""
        self.reader, self.codes = reader, dict[str, str]()
        self.seen = Counter[Phones]()
        self.confusions = defaultdict[Phones, Counter[Graphone]](Counter)  # what was written for some phones
        for reference, texts in lists:
            self._learn(reference, texts)
        matrix, embedded, _ = reader.identifier.words
        self.native = defaultdict[Phones, Counter[str]](Counter)  # how the matrix language spells them
        for word in matrix:
            for letters, phones in reader.matrix.graphones(word):
                self.native[phones][letters] += 1
        foreign = sorted({*embedded, *reader.identifier.roots})
        self.foreign = {word: self._coded(reader.embedded.pronounce(word)) for word in foreign}
        pieces = {piece for word in matrix for piece in self._pieces(word)}
        self.domestic = {piece: self._coded(reader.matrix.pronounce(piece)) for piece in sorted(pieces)}

    @staticmethod
    def _pieces(word: str) -> list[str]:
        """A script without spaces has no words to draw on, so its runs of one and two characters serve."""
        return [word[n : n + size] for n in range(len(word)) for size in (1, 2)] if UNSPACED.match(word) else [word]

    def _coded(self, phones: Iterable[str]) -> str:
        return "".join([self.codes.setdefault(phone, chr(len(self.codes))) for phone in phones])

    def _learn(self, reference: Reference, texts: Sequence[str]) -> None:
        self.seen.update(phones for word, kind in reference.marked for _, phones in self.reader.graphones(word, kind))
        for candidate in dict.fromkeys(rivals(reference, texts)):
            if len(candidate.span) > 1 or " " in candidate.replacement or UNSPACED.search(candidate.replacement):
                continue
            kind = reference.tokens[candidate.span[0]].kind
            ref, hyp = (
                self.reader.graphones(word, min(kind, Kind.EMBEDDED))
                for word in (reference.original(candidate.span), candidate.replacement)
            )
            if normalized_distance(ref, hyp) <= MISHEARD:
                for edit, a, b, *_ in editops(ref, hyp).as_list():
                    if edit != "insert":
                        self.confusions[ref[a][1]][hyp[b] if edit == "replace" else ("", ())] += 1
                    elif a:
                        self.confusions[ref[a - 1][1]][ref[a - 1][0] + hyp[b][0], hyp[b][1]] += 1

    def suggest(self, reference: Reference, count: int) -> list[Candidate]:
        found = []
        for span in reference.embedded:
            word, kind = reference.original(span), reference.tokens[span[0]].kind
            root, ending = self.reader.parts(word, kind)
            sound, graphones = self._coded(self.reader.embedded.pronounce(root)), self.reader.graphones(word, kind)
            respelled = self._respelled(graphones, random.Random(f"{reference.text} {span[0]}"), ATTEMPTS * count)
            kinds = (
                respelled,
                (f"{other}{ending}" for other in self._alike(sound, self.foreign, count)),
                [
                    self._nativised(graphones),
                    *self._alike(self._coded(self.reader.phones([(word, kind)])), self.domestic, count),
                ],
                [f"{root} {ending}"] * bool(ending),
            )
            offers = (one for one in chain.from_iterable(zip_longest(*kinds)) if one and one != word)
            found += [Candidate(span, one, "confusions") for one in islice(dict.fromkeys(offers), count)]
        return found

    @staticmethod
    def _alike(sound: str, lexicon: dict[str, str], count: int) -> list[str]:
        found = process.extract(sound, lexicon, scorer=normalized_distance, limit=count + 1, score_cutoff=FARTHEST)
        return [word for _, _, word in found]

    def _nativised(self, graphones: Sequence[Graphone]) -> str:
        return "".join(
            self.native[p].most_common(1)[0][0] if self.native.get(p) else letters for letters, p in graphones
        )

    def _respelled(self, graphones: Sequence[Graphone], draw: random.Random, times: int) -> Iterator[str]:
        options = [
            (place, letters, count / (1 + self.seen[phones]))
            for place, (_, phones) in enumerate(graphones)
            for (letters, _), count in self.confusions.get(phones, {}).items()
        ]
        for _ in range(times if options else 0):
            drawn = draw.choices(options, [weight for *_, weight in options], k=draw.randint(1, MOST_EDITS))
            edits = {place: letters for place, letters, _ in drawn}
            yield "".join(edits.get(place, letters) for place, (letters, _) in enumerate(graphones))
