"""What `prova prep` says about a dataset: its size and alphabet, and whatever looks like a mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from prova.corpus.data import Dataset, Utterance
from prova.jobs.progress import say
from prova.text.letters import odd_letters, visible

FASTEST, SLOWEST = 30.0, 0.7  # letters a second; fast speech has about 18
SHOWN = 5


def describe(data: Dataset) -> Iterator[str]:
    transcribed = [utterance for utterance in data.utterances if utterance.text is not None]
    yield (
        f"{data.path}: {len(data.utterances)} utterances, {len(transcribed)} transcribed, "
        f"{60 * data.hours:.1f} minutes ({data.hours:.2f} hours), {len(data.speakers) or 'no named'} speakers"
    )
    letters = Counter("".join(data.texts).replace(" ", ""))
    if letters:
        shown = " ".join(map(visible, sorted(letters))) if len(letters) <= 150 else f"{len(letters)} characters"
        yield f"  alphabet: {shown}"
    if odd := odd_letters(letters):
        firsts = [(letter, next(u.id for u in transcribed if letter in (u.text or ""))) for letter in odd[:SHOWN]]
        places = ", ".join(f"{visible(letter)} x{letters[letter]} (in {key})" for letter, key in firsts)
        yield f"  {len(odd)} odd characters: {places}; correct them, or use the profile's `replace`"
    rates = {u.id: len(u.text.replace(" ", "")) / max(u.clip.duration, 1e-3) for u in transcribed if u.text}
    if strange := [key for key, rate in rates.items() if not SLOWEST <= rate <= FASTEST]:
        places = ", ".join(f"{key} ({rates[key]:.1f})" for key in strange[:SHOWN])
        yield f"  {len(strange)} impossible speaking rates, in letters a second: {places}; check text against audio"


def sharing_audio(utterances: Iterable[Utterance], others: Sequence[Utterance]) -> list[Utterance]:
    """Those that overlap one of `others` in time, in a file with the same contents."""
    spans = defaultdict(list)
    for other in others:
        spans[other.clip.file_digest()].append(other.clip)
    return [
        u
        for u in utterances
        if any(
            u.clip.overlap(clip) > 0.05 and {*u.clip.channels} & {*clip.channels}
            for clip in spans[u.clip.file_digest()]
        )
    ]


def report_overlap(seen: Dataset, held_out: Dataset) -> None:
    texts, speakers = set(seen.texts) - {""}, {utterance.speaker for utterance in seen.utterances}
    sentences = sum(text in texts for text in held_out.texts)
    shared = speakers & {utterance.speaker for utterance in held_out.utterances}
    if sentences or shared:
        say(
            f"{held_out.path} shares {sentences} sentences and {len(shared)} speakers with {seen.path}, "
            "which flatters its scores"
        )
    if same := sharing_audio(held_out.utterances, seen.utterances):
        say(f"{held_out.path}: the audio of {len(same)} utterances is also in {seen.path} (first: {same[0].id})")
