"""What `prova prep` says about a dataset: its size and alphabet, and whatever looks like a mistake."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from prova.corpus.audio import Clip, audio_digest
from prova.corpus.data import Dataset, Speech, Utterance
from prova.corpus.speakers import speaker_key
from prova.io.progress import say
from prova.text.letters import odd_letters, visible

FASTEST, SLOWEST = 30.0, 0.7  # letters a second; fast speech has about 18
SHOWN = 5


def is_speakable(text: str, seconds: float) -> bool:
    return SLOWEST <= _rate(text, seconds) <= FASTEST


def _rate(text: str, seconds: float) -> float:
    return len(text.replace(" ", "")) / max(seconds, 1e-3)


def describe(data: Speech) -> Iterator[str]:
    count, transcribed, seconds, speakers = 0, 0, 0.0, set()
    letters, firsts, strange = Counter[str](), dict[str, str](), list[tuple[str, float]]()
    for u in data:
        count, transcribed, seconds = count + 1, transcribed + (u.text is not None), seconds + u.clip.duration
        speakers.add(u.speaker if u.speaker != u.id else "")
        if u.text:
            letters.update(spelled := u.text.replace(" ", ""))
            if len(firsts) < len(letters):
                firsts = dict.fromkeys(spelled, u.id) | firsts
            if not is_speakable(u.text, u.clip.duration):
                strange.append((u.id, _rate(u.text, u.clip.duration)))
    yield (
        f"{data.path}: {count} utterances, {transcribed} transcribed, "
        f"{seconds / 60:.1f} minutes ({seconds / 3600:.2f} hours), {len(speakers - {''}) or 'no named'} speakers"
    )
    if letters:
        shown = " ".join(map(visible, sorted(letters))) if len(letters) <= 150 else f"{len(letters)} characters"
        yield f"  alphabet: {shown}"
    if odd := odd_letters(letters):
        places = ", ".join(f"{visible(letter)} x{letters[letter]} (in {firsts[letter]})" for letter in odd[:SHOWN])
        yield f"  {len(odd)} odd characters: {places}; correct them, or use the profile's `replace`"
    if strange:
        places = ", ".join(f"{key} ({rate:.1f})" for key, rate in strange[:SHOWN])
        yield f"  {len(strange)} impossible speaking rates, in letters a second: {places}; check text against audio"


def sharing_audio(utterances: Iterable[Utterance], others: Iterable[Utterance]) -> list[Utterance]:
    """The utterances that overlap one of `others` in time, in a file with the same contents."""
    return list(filter(audio_test(others), utterances))


def audio_test(others: Iterable[Utterance]) -> Callable[[Utterance], bool]:
    """Make a test of whether an utterance overlaps one of `others`. Only files of the same size as theirs are read."""
    spans, sizes = defaultdict(list), set()
    for other in others:
        spans[other.clip.file_digest()].append(other.clip)
        sizes.add(other.clip.path.stat().st_size)

    @lru_cache(maxsize=1024)
    def within(path: Path) -> list[Clip]:
        alike = path.is_file() and path.stat().st_size in sizes
        return spans.get(audio_digest(path), []) if alike else []

    return lambda u: any(map(u.clip.shares_audio, within(u.clip.path)))


def report_overlap(seen: Speech, held_out: Dataset) -> None:
    texts, speakers = Counter(held_out.texts), set(map(speaker_key, held_out.speakers))
    sentences, shared, overlapping, overlaps = 0, set(), [], audio_test(held_out)
    for utterance in seen:
        sentences += texts.pop(utterance.text, 0) if utterance.text else 0
        shared |= speakers & {speaker_key(utterance.speaker)} if utterance.speaker != utterance.id else set()
        overlapping += [utterance] * overlaps(utterance)
    if sentences or shared:
        say(
            f"{held_out.path} shares {sentences} sentences and {len(shared)} speakers with {seen.path}, "
            "which flatters its scores"
        )
    if same := sharing_audio(held_out, overlapping):
        say(f"{held_out.path}: the audio of {len(same)} utterances is also in {seen.path} (first: {same[0].id})")
