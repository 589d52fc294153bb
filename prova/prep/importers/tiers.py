"""Which tiers of ELAN files and TextGrids hold the transcript, and whose speech they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import combinations
from pathlib import Path

from prova.corpus.speakers import speaker_key
from prova.errors import InputError
from prova.io.elan import Tier
from prova.io.progress import say
from prova.io.skipped import report_skipped
from prova.io.textgrid import POINTS
from prova.prep.importers.links import folded

# The words in tiers' names that say what a tier holds.
TRANSCRIPT = re.compile(
    r"tx|txt|text[eo]?|transcri\w+|trs|orth\w*|ort|words?|sentences?|utterances?|utt|phrases?|speech|default|ipa", re.I
)
OTHER = re.compile(
    r"transl\w*|tradu\w+|übersetzung|ft[a-z]?|free|gloss\w*|gls|notes?|comment\w*|ref|segnum|silences|gestures?"
    r"|english|eng|french|français|spanish|español|portuguese|português",
    re.I,
)
WORD = re.compile(r"[^\W\d_]+")


def choose_tiers(files: Mapping[Path, Sequence[Tier]], wanted: Sequence[str]) -> dict[Path, list[Tier]]:
    """Each file's tiers of transcripts: the `wanted` ones, or else those that the files leave no doubt about."""
    spans = {file: [tier for tier in tiers if tier.kind != POINTS] for file, tiers in files.items()}
    if wanted:
        chosen = {file: _named(file, tiers, wanted) for file, tiers in spans.items()}
    else:
        evident = {file: _evident(file, tiers) for file, tiers in spans.items()}
        usual = {_role(tier) for tiers in evident.values() for tier in tiers}
        chosen = {file: _agreed(file, tiers, evident[file], usual) for file, tiers in spans.items()}
    _report(files, chosen)
    return chosen


def tiers_to_fill(file: Path, tiers: Sequence[Tier], wanted: Sequence[str]) -> list[Tier]:
    """One file's tiers of transcripts, written or not: the `wanted` ones, or else one for each speaker."""
    tiers = [tier for tier in tiers if tier.kind != POINTS and (tier.annotations or tier.blanks)]
    if wanted:
        if not (chosen := _matching(tiers, wanted)) and tiers:
            raise _no_tier(file, tiers, wanted)
        return chosen
    possible = [tier for tier in tiers if not _says(tier, OTHER)]
    chosen = [tier for tier in possible if _says(tier, TRANSCRIPT)] or possible
    if not any(tier.blanks for tier in chosen or tiers):
        return []
    # A second tier is another speaker's only if it has a name, the same type, and times of its own.
    speakers = {speaker_key(tier.speaker or speaker_in(tier)) for tier in chosen} - {""}
    parallel = any(_share_times(*pair) for pair in combinations(chosen, 2))
    if len(chosen) != 1 and (len(speakers) < len(chosen) or len({tier.kind for tier in chosen}) != 1 or parallel):
        raise _doubt(file, chosen or tiers)
    return chosen


def other_speakers(tiers: Sequence[Tier], chosen: Sequence[Tier]) -> list[Tier]:
    """The tiers that seem to hold the speech of other people than the `chosen` ones do."""
    speakers = {speaker_key(speaker_in(tier)) for tier in chosen}
    named = (tier for tier in tiers if "" not in speakers and speaker_key(speaker_in(tier)) not in {"", *speakers})
    return [tier for tier in named if not _says(tier, OTHER) and not any(_share_times(tier, one) for one in chosen)]


def _share_times(*pair: Tier) -> bool:
    one, other = ({(a.start, a.end) for a in t.annotations} | {(b.start, b.end) for b in t.blanks} for t in pair)
    return 2 * len(one & other) > min(len(one), len(other))


def speaker_in(tier: Tier) -> str:
    """The part of a tier's name that may be a speaker's, as in `Rabe`, `tx@Rabe` or `Rabe - words`."""
    if "@" in tier.name:
        return tier.name.rpartition("@")[2]
    rest = WORD.sub(lambda word: "" if TRANSCRIPT.fullmatch(word[0]) else word[0], tier.name)
    return re.sub(r"^[\s_\-:.()\[\]]+|[\s_\-:.()\[\]]+$", "", rest)


def _written(tiers: Sequence[Tier]) -> list[Tier]:
    return [tier for tier in tiers if any(one.text for one in tier.annotations)]


def _role(tier: Tier) -> str:
    return folded(tier.name.partition("@")[0])


def _says(tier: Tier, words: re.Pattern[str]) -> bool:
    return any(map(words.fullmatch, WORD.findall(_role(tier))))


def _matching(tiers: Sequence[Tier], wanted: Sequence[str]) -> list[Tier]:
    patterns = [folded(pattern).replace("[", "[[]") for pattern in wanted]
    return [tier for tier in tiers if any(fnmatchcase(folded(tier.name), pattern) for pattern in patterns)]


def _no_tier(file: Path, tiers: Sequence[Tier], wanted: Sequence[str]) -> InputError:
    names = ", ".join(f"'{tier.name}'" for tier in tiers)
    return InputError(f"{file} has no tier called '{wanted[0]}'; add a --text-tier for one of {names}")


def _named(file: Path, tiers: Sequence[Tier], wanted: Sequence[str]) -> list[Tier]:
    if not (chosen := _matching(tiers, wanted)) and _written(tiers):
        raise _no_tier(file, _written(tiers), wanted)
    return chosen


def _evident(file: Path, tiers: Sequence[Tier]) -> list[Tier]:
    """Tiers of one type, each with its own speaker, are a conversation. Any other second tier may be a translation."""
    written = _written(tiers)
    speakers = {tier.speaker for tier in written if tier.speaker and not tier.parent}
    if len(written) > 1 and (len(speakers) < len(written) or len({tier.kind for tier in written}) > 1):
        raise _doubt(file, written)
    return [tier for tier in written if not _says(tier, OTHER)]


def _agreed(file: Path, tiers: Sequence[Tier], evident: list[Tier], usual: set[str]) -> list[Tier]:
    """A file's only written tier is no transcript if the tier that looks like one, or is one elsewhere, is empty."""
    empty = [tier for tier in tiers if not _written([tier])]
    if not evident:
        chosen = [tier for tier in empty if _role(tier) in usual]
        if _written(tiers) and not chosen:
            raise _doubt(file, tiers)
        return chosen
    for tier in evident:
        for other in empty:
            likelier = _role(other) in usual or (_says(other, TRANSCRIPT) and _role(other) != "default")
            same_voice = not (tier.speaker and other.speaker) or tier.speaker == other.speaker
            if likelier and same_voice and _role(other) != _role(tier) and not _says(tier, TRANSCRIPT):
                raise _doubt(file, [other, tier])
    return evident


def _doubt(file: Path, tiers: Sequence[Tier]) -> InputError:
    names = ", ".join(f"'{tier.name}'" for tier in tiers)
    return InputError(f"{file} has the tiers {names}; say which hold the transcript with --text-tier")


def _report(files: Mapping[Path, Sequence[Tier]], chosen: Mapping[Path, Sequence[Tier]]) -> None:
    others: dict[tuple[bool, str], int] = defaultdict(int)
    unaligned = []
    for file, tiers in files.items():
        for tier in tiers:
            if any(tier is one for one in chosen[file]):
                unaligned += [f"'{text[:30]}' in {file}" for text in tier.unaligned]
            elif count := sum(bool(one.text) for one in tier.annotations) + len(tier.unaligned):
                others[tier.kind == POINTS or not tier.annotations, tier.name] += count
    if used := Counter(tier.name for tiers in chosen.values() for tier in _written(tiers)):
        say("transcripts come from the tiers " + ", ".join(f"'{name}' ({n} files)" for name, n in used.most_common()))
    for untimed, what, remedy in (
        (False, "other tiers", "name any that is a transcript with --text-tier"),
        (True, "tiers of points or of unaligned text", "a transcript needs a start and an end"),
    ):
        named = (f"'{name}' ({count} annotations)" for (kind, name), count in others.items() if kind == untimed)
        report_skipped(what, named, remedy)
    report_skipped("annotations that are not aligned", unaligned, "give each a start and an end")
