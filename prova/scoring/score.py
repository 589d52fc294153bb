"""Scoring one system's transcripts against the references."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import chain, filterfalse
from operator import ne
from pathlib import Path
from typing import Any, Literal

from prova.errors import InputError
from prova.grouping import grouped
from prova.io.files import read_table
from prova.scoring.edits import ErrorCounts, Pair, align, count_edits, total_edits, word_errors
from prova.scoring.interest import Interest, interest_errors
from prova.scoring.overlap import Overlap, find_overlap
from prova.text.letters import without_marks
from prova.text.tags import OPENING, TAG, TAGGED, UNSPACED, mixed_tokens, untagged

nfc = partial(unicodedata.normalize, "NFC")
Mode = Literal["strict", "all", "present"]
DECODED_LANGUAGE = "language.json"  # beside a decode's text: the profile that its model writes by
_DIGIT = re.compile(r"\d")


class Words(Mapping[str, list[str]]):
    """Texts by id, which are split into words only when asked for: as lists they would take ten times the memory."""

    def __init__(self, texts: Mapping[str, str]):
        self.texts = texts  # with single spaces

    def __getitem__(self, key: str) -> list[str]:
        return self.texts[key].split()

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Score:
    references: Words
    hypotheses: Words  # with the same keys, in the same order
    speakers: Mapping[str, str]  # may be empty
    missing: int = 0
    tones: ErrorCounts | None = None  # where the language's profile says how tone is written
    interest: Mapping[str, Interest] | None = None  # where the references have tags; of the utterances that PIER counts
    overlap: Overlap = Overlap()  # noqa: RUF009 (it is frozen)
    letters: str = ""  # the profile's, among which digits are spelling

    def of(self, keys: Sequence[str]) -> "Score":
        """The score of some of the utterances, without the tone error rate."""
        interest = None if self.interest is None else {key: self.interest[key] for key in keys if key in self.interest}
        refs, hyps = (Words({key: side.texts[key] for key in keys}) for side in (self.references, self.hypotheses))
        return Score(refs, hyps, self.speakers, interest=interest, overlap=self.overlap, letters=self.letters)

    @cached_property
    def words(self) -> dict[str, ErrorCounts]:
        return {key: count_edits(words, self.hypotheses[key]) for key, words in self.references.items()}

    @cached_property
    def wer(self) -> ErrorCounts:
        return word_errors(self.references.texts.values(), self.hypotheses.texts.values())

    @cached_property
    def cer(self) -> ErrorCounts:
        """The character errors, over code points, with one space between words."""
        return total_edits(self.references.texts.values(), self.hypotheses.texts.values())

    @cached_property
    def mer(self) -> ErrorCounts | None:
        """The mixed error rate, where the references have a script without spaces."""
        if not any(not text.isascii() and UNSPACED.search(text) for text in self.references.texts.values()):
            return None
        return self.by_character().wer

    def by_character(self) -> "Score":
        """The score with each character of a script without spaces as a word."""
        refs, hyps = (
            Words({key: " ".join(mixed_tokens(words)) for key, words in side.items()})
            for side in (self.references, self.hypotheses)
        )
        return replace(self, references=refs, hypotheses=hyps)

    @cached_property
    def pier(self) -> ErrorCounts | None:
        return None if self.interest is None else ErrorCounts.total(one.inside for one in self.interest.values())

    @property
    def rates(self) -> dict[str, ErrorCounts]:
        """The error rates that apply, besides WER and CER."""
        rest = None if self.interest is None else ErrorCounts.total(one.rest for one in self.interest.values())
        found = {"TER": self.tones, "MER": self.mer, "PIER": self.pier, "REST": rest}
        return {name: counts for name, counts in found.items() if counts}

    @property
    def excluded(self) -> int:
        return len(self.references) - len(self.interest or ())

    @cached_property
    def alignments(self) -> dict[str, list[Pair]]:
        return {key: align(words, self.hypotheses[key]) for key, words in self.references.items()}

    @property
    def by_speaker(self) -> dict[str, ErrorCounts]:
        groups = grouped(self.words if self.speakers else (), self.speakers.__getitem__)
        return {speaker: ErrorCounts.total(self.words[key] for key in groups[speaker]) for speaker in sorted(groups)}

    @property
    def wrong_sentences(self) -> int:
        return sum(map(ne, self.references.texts.values(), self.hypotheses.texts.values()))

    @cached_property
    def unspelled(self) -> int:
        """How many references hold a wildcard: `xxx` or a number."""
        texts = [
            text
            for text in self.references.texts.values()
            if "xxx" in text or (not text.replace(" ", "").isalpha() and _DIGIT.search(text))  # the search is slower
        ]
        if not texts:
            return 0
        from prova.text.wildcards import is_wildcard

        words = set(chain.from_iterable(map(str.split, texts)))
        wildcards = {word for word in words if is_wildcard(word, self.letters)}
        return sum(not wildcards.isdisjoint(text.split()) for text in texts)

    def cautions(self) -> list[str]:
        """What a reader of the rates should know."""
        unspelled = f"{self.unspelled} references hold xxx or a number, which are scored as written."
        return list(filter(None, [self.overlap.line(self.references.texts), unspelled * bool(self.unspelled)]))

    def lines(self) -> list[str]:
        wrong, total = self.wrong_sentences, len(self.references)
        return [
            self.wer.line() + (" [PARTIAL]" if self.missing else ""),
            f"%SER {100 * wrong / total:.2f} [ {wrong} / {total} ]",
            f"Scored {total} sentences, {self.missing} not present in hyp.",
            self.cer.line("CER"),
            *(counts.line(name) for name, counts in self.rates.items()),
            *[f"PIER at radius 0 leaves out {self.excluded} sentences with no tagged word or no other."]
            * bool(self.pier),
            *self.cautions(),
        ]

    def speaker_lines(self) -> list[str]:
        return [f"speaker {speaker}: {counts.line().lstrip('%')}" for speaker, counts in self.by_speaker.items()]

    def record(self) -> dict[str, Any]:
        def plain(counts: ErrorCounts) -> dict[str, Any]:
            return {"rate": counts.rate, "errors": counts.errors, **asdict(counts)}

        return {
            "wer": plain(self.wer),
            "cer": plain(self.cer),
            **{name.lower(): plain(counts) for name, counts in self.rates.items()},
            **({"pier_excluded": self.excluded} if self.pier else {}),
            "sentences": len(self.references),
            "wrong_sentences": self.wrong_sentences,
            "missing": self.missing,
            **({"with_wildcards": self.unspelled} if self.unspelled else {}),
            **({"overlap": shared} if (shared := self.overlap.counts(self.references.texts)) else {}),
            "speakers": {speaker: plain(counts) for speaker, counts in self.by_speaker.items()},
        }


def score_files(
    ref: Path,
    hyp: Path,
    mode: Mode = "strict",
    language: str | None = None,
    utt2spk: Path | None = None,
    drop_marks: bool = False,
) -> Score:
    """Score two Kaldi text files, or directories that hold one called `text`.

    Words are compared as written, unless `language` names a profile to normalise both sides with.
    """
    if utt2spk is None and (ref / "utt2spk").is_file():
        utt2spk = ref / "utt2spk"
    if (ref / TAGGED).is_file():
        if {key: TAG.sub(r"\1", text) for key, text in read_table(ref / TAGGED).items()} != read_table(ref / "text"):
            raise InputError(f"{ref / 'text'} and {ref / TAGGED} have different words; name the file to score against")
        ref /= TAGGED
    ref, hyp = (path / "text" if path.is_dir() else path for path in (ref, hyp))
    references, hypotheses = read_table(ref), read_table(hyp)
    missing = sorted(filterfalse(hypotheses.__contains__, references))
    if not references:
        raise InputError(f"{ref} is empty; give one line for each utterance: its id, then its words")
    if len(missing) == len(references):
        raise InputError(
            f"{hyp} has none of the ids in {ref} (first: {missing[0]}); check that they are for the same data"
        )
    if mode == "strict" and missing:
        raise InputError(
            f"{hyp} has no line for {len(missing)} of {len(references)} utterances (first: {missing[0]}); "
            "check that decoding finished, or pass --mode all or --mode present"
        )
    if mode == "strict" and len(hypotheses) > len(references):
        extra = sorted(hypotheses.keys() - references.keys())
        raise InputError(
            f"{ref} has no line for {len(extra)} ids in {hyp} (first: {extra[0]}); add them, or pass --mode present"
        )
    keys = sorted(references.keys() - missing if mode == "present" else references)
    speakers = read_table(utt2spk) if utt2spk else {}
    if utt2spk and (unknown := [key for key in keys if not speakers.get(key)]):
        raise InputError(f"{utt2spk} gives no speaker for {len(unknown)} utterances (first: {unknown[0]}); add them")
    refs = references if keys == list(references) else {key: references[key] for key in keys}
    hypotheses |= dict.fromkeys(missing, "")
    score = score_texts(refs, hypotheses, speakers, language, drop_marks, f"{ref}, id ")
    return replace(score, missing=len(missing), overlap=find_overlap(ref, hyp, refs, speakers))


def decoded_language(hyps: Sequence[Path]) -> str | None:
    """The first of these that is a decode's folder, or its `text`, as a `language` that names the model's profile."""
    folders = (hyp.parent if hyp.name == "text" and hyp.is_file() else hyp for hyp in hyps)
    return next((str(folder) for folder in folders if (folder / DECODED_LANGUAGE).is_file()), None)


def normalisation_notices(ref: Path, language: str, asked: bool) -> list[str]:
    """What the profile does to the references: that it changes them, unless it was `asked` for, and what it removes."""
    from prova.text.profile import load_profile
    from prova.text.removed import removed_notice, removed_symbols

    profile = load_profile(language)
    texts = [TAG.sub(r"\1", text) for text in read_table(ref / "text" if ref.is_dir() else ref).values()]
    changed = not asked and any(profile.normalise(text) != _spaced(text) for text in texts)
    applied = f"{ref} is normalised as the model of {language} writes; pass --raw to compare the words as written"
    return list(filter(None, [applied * changed, removed_notice(removed_symbols(texts, profile), ref)]))


def score_texts(
    references: Mapping[str, str],
    hypotheses: Mapping[str, str],
    speakers: Mapping[str, str],
    language: str | None,
    drop_marks: bool,
    where: str = "utterance ",
) -> Score:
    profile = None
    if language:  # imported only now, which keeps plain scoring quick to start
        from prova.text.profile import load_profile

        profile = load_profile(language)
    normalise = profile.normalise if profile else str
    plain = without_marks if drop_marks else str
    tagged = {
        key: untagged(nfc(text), f"{where}'{key}'", normalise)
        for key, text in references.items()
        if "<" in text and OPENING.search(text)
    }
    # Whole columns go through `map`: a Python call for each text would take longer than the alignments.
    sides = references.values(), map(hypotheses.__getitem__, references)
    refs, hyps = (dict(zip(references, map(normalise, map(nfc, side)), strict=True)) for side in sides)
    refs |= {key: " ".join(word for word, _ in own) for key, own in tagged.items()}
    tones = None
    if profile and profile.tones and profile.marks == "keep":
        tones = ErrorCounts.total(count_edits(profile.tones_of(refs[key]), profile.tones_of(hyps[key])) for key in refs)
    words, guesses = (
        _words_of({k: plain(v) for k, v in side.items()} if drop_marks else side) for side in (refs, hyps)
    )
    found = {key: interest_errors([(plain(w), flag) for w, flag in own], guesses[key]) for key, own in tagged.items()}
    interest = {key: errors for key, errors in found.items() if errors} if tagged else None
    return Score(words, guesses, speakers, 0, tones, interest, letters=profile.letters if profile else "")


def _words_of(texts: Mapping[str, str]) -> Words:
    """Give the texts single spaces. Most sets have them already, which a look at them all together shows."""
    joined = " ".join(filter(None, texts.values()))
    tidy = joined.isprintable() and "  " not in joined and joined == joined.strip()  # other white space is unprintable
    return Words(texts if tidy else {key: _spaced(text) for key, text in texts.items()})


def _spaced(text: str) -> str:
    return " ".join(text.split())
