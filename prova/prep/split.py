"""`prova split`: train, dev and test sets that share no speaker, sentence or audio, and that stay as data is added."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path

from prova.corpus.checks import report_overlap, sharing_audio
from prova.corpus.data import Dataset, Utterance, seconds_of, write_data
from prova.corpus.speakers import speaker_key
from prova.errors import InputError
from prova.grouping import grouped, linked_groups
from prova.io.progress import say
from prova.io.skipped import report_skipped
from prova.io.steps import Step
from prova.prep.assignments import TRAIN, Assignment, SplitHistory, write_assignments
from prova.prep.sentences import repeating_sentences
from prova.prep.split_lists import POOL

Sets = dict[str, list[Utterance]]
Voices = Mapping[str, str]  # for each utterance's id, what stands for its speaker


def split_by_speaker(
    data: Dataset, out: Path, shares: Mapping[str, float], shared_sentences: bool = False, redraw: bool = False
) -> list[Dataset]:
    """Hold out about these `shares` of the transcribed speech. The rest is train, and the untranscribed is pool."""
    transcribed = sorted((u for u in data if u.text), key=lambda u: (u.recording, u.clip.start))
    shares = {name: share for name, share in shares.items() if share}
    if sum(shares.values()) >= 1:
        raise InputError("the held-out shares add up to 1 or more, which leaves nothing to train on; lower them")
    if len(transcribed) <= len(shares):
        raise InputError(f"{data.path} has {len(transcribed)} transcribed utterances; transcribe more before splitting")
    if data.path.resolve() in [(out / name).resolve() for name in (TRAIN, POOL, "dev", "test")]:
        raise InputError(f"writing {data.path} would overwrite the source; choose another output directory")
    history = (SplitHistory() if redraw else SplitHistory.load(out)).with_sets(shares, out)
    voices = _voices(data.utterances)
    spans = {u.id: Assignment.of(u, "") for u in data}
    earlier = {u.id: one for u in transcribed if (one := history.earlier(spans[u.id], spans))}
    if earlier:
        say(f"{len(earlier)} utterances stay where an earlier run put them; --redraw splits afresh")
        trained_on = {voices[u.id] for u in data if u.id not in earlier and history.was_in(spans[u.id], (TRAIN, POOL))}
        sets = _extended(transcribed, shares, voices, earlier, trained_on)
    else:
        sets = _first_draw(transcribed, shares, voices, shared_sentences)
    settled = {key for key, one in earlier.items() if one.kept}
    # An utterance whose ends have moved may now reach into other sets' audio.
    unmoved = {key for key in settled if (earlier[key].start, earlier[key].end) == (spans[key].start, spans[key].end)}
    held_out = [u for name in shares for u in sets[name]]
    used = {u.id for u in held_out if earlier and u.id not in unmoved and history.was_in(spans[u.id], (TRAIN, POOL))}
    kept = _without(sets, used, "held-out speakers' utterances that were in train or the pool", "--redraw uses them")
    if not shared_sentences:
        repeating = repeating_sentences(kept, shares, settled)
        kept = _without(kept, repeating, "utterances whose sentence another set has", "--shared-sentences keeps them")
    kept[POOL] = [u for u in data if u.text is None]
    leaking = _leaking(kept, held_out, [u for name in shares for u in kept[name]], voices)
    what = "utterances that share a speaker or audio with the held-out sets"
    kept = _without(kept, leaking, what, "smaller shares leave out less")
    report_skipped("utterances with no words", (u.id for u in data if u.text == ""), "correct any that has speech")

    ids = {u.id for some in kept.values() for u in some}
    placed = sets | {POOL: kept[POOL]}
    assignments = history.updated(Assignment.of(u, name, u.id in ids) for name in placed for u in placed[name])
    parts = {name: Dataset(out / name, data.profile, some) for name, some in kept.items() if some}
    step = Step(out, "split", [u.cut for u in data], data.profile, shares, map(repr, assignments))
    if not step.up_to_date():
        with step.outputs() as stage:
            write_assignments(stage, assignments, shares)
            for name, part in parts.items():
                write_data(stage / name, [u.cut for u in part], data.profile, kind="split", source=str(data.path))
    for name in shares:
        if name not in parts:
            say(f"no speech is left for {name}; transcribe other speakers, or pass --redraw")
        elif TRAIN in parts:
            report_overlap(parts[TRAIN], parts[name])
        if aligned := sum("alignment_fit" in u.custom for u in parts.get(name, ())):
            say(f"{out / name} has {aligned} stretches that were kept for aligning well, which flatters its scores")
    return list(parts.values())


def _recording(utterance: Utterance) -> str:
    return str(utterance.custom.get("same_recording", utterance.recording))


def _voices(utterances: Sequence[Utterance]) -> Voices:
    """An unnamed speaker is taken for the only one who is named in the recording, or else is known by the recording."""
    names = {u.id: speaker_key(u.speaker) if u.speaker != u.id else "" for u in utterances}
    present = {key: {names[u.id] for u in some} - {""} for key, some in grouped(utterances, _recording).items()}
    usual = {key: min(some) if len(some) == 1 else f"in:{key}" for key, some in present.items()}
    return {u.id: names[u.id] or usual[_recording(u)] for u in utterances}


def _grouped(utterances: Sequence[Utterance], *keys: Callable[[Utterance], Hashable]) -> list[list[Utterance]]:
    """Groups of which no two have the same value for any of the keys."""
    links = ([(number, key(u)) for number, key in enumerate(keys)] for u in utterances)
    places = {value: place for place, group in enumerate(linked_groups(links)) for value in group}
    return list(grouped(utterances, lambda u: places[0, keys[0](u)]).values())


def _first_draw(
    utterances: Sequence[Utterance], shares: Mapping[str, float], voices: Voices, shared_sentences: bool
) -> Sets:
    """Whole speakers if there are enough; failing that whole recordings, and failing that stretches of them.

    Those that have a sentence in common go together, if there are enough even so.
    """
    total, limit = seconds_of(utterances), 2 * sum(shares.values()) + 0.2
    stretches = {u.id: 20 * place // len(utterances) for place, u in enumerate(utterances)}
    units: dict[str, Callable[[Utterance], Hashable]] = {
        "": lambda u: voices[u.id],
        "recordings": _recording,
        "stretches of the recordings": lambda u: stretches[u.id],
    }
    for unit, by_sentence in ((unit, linked) for unit in units for linked in (not shared_sentences, False)):
        groups = _grouped(utterances, units[unit], *([lambda u: u.text] if by_sentence else []))
        sets = _dealt(groups, {name: share * total for name, share in shares.items()}, first=True)
        enough = all(seconds_of(sets[name]) >= share * total / 3 for name, share in shares.items())
        if enough and seconds_of(sets[TRAIN]) >= total * max(0.01, 1 - limit):
            break
    if unit:
        say(f"too few speakers to hold some out, so the sets are different {unit}; their scores flatter new voices")
    elif shares and all(utterance.speaker == utterance.id for utterance in utterances):
        say("no speakers are named, so each recording counts as one; a voice in several may be in two sets")
    return sets


def _extended(
    utterances: Sequence[Utterance],
    shares: Mapping[str, float],
    voices: Voices,
    earlier: Mapping[str, Assignment],
    trained_on: set[str],
) -> Sets:
    """New utterances follow their speaker. New speakers make up the shares, unless they are in `trained_on`."""
    sets: Sets = {name: [] for name in (*shares, TRAIN)}
    places = defaultdict(set)
    for u in (u for u in utterances if u.id in earlier):
        sets[earlier[u.id].split].append(u)
        places[voices[u.id]].add(earlier[u.id].split)
        places[f"{voices[u.id]}\n{_recording(u)}"].add(earlier[u.id].split)
    new = defaultdict(list)
    for u in (u for u in utterances if u.id not in earlier):
        voice = voices[u.id]
        # A speaker who is in two sets already goes by recording.
        unit = voice if len(places[voice]) < 2 else f"{voice}\n{_recording(u)}"
        if len(places[unit]) == 1:
            sets[min(places[unit])].append(u)
        elif places[unit] or voice in trained_on:
            sets[TRAIN].append(u)
        else:
            new[unit].append(u)
    lacking = {name: share * seconds_of(utterances) - seconds_of(sets[name]) for name, share in shares.items()}
    dealt = _dealt(list(new.values()), lacking, first=False)
    return {name: sets[name] + dealt[name] for name in sets}


def _dealt(groups: Sequence[list[Utterance]], wanted: Mapping[str, float], first: bool) -> Sets:
    """Each set takes groups while they fit into its seconds, and train takes the rest.

    In the `first` draw, a set that is still under half full takes the smallest too, unless that is the last.
    """
    left, sets = random.Random(0).sample(groups, len(groups)), dict[str, list[Utterance]]()
    for name, seconds in wanted.items():
        sets[name], total, passed = [], 0.0, []
        for group in left:
            if total < seconds and total + seconds_of(group) <= 1.2 * seconds:
                sets[name] += group
                total += seconds_of(group)
            else:
                passed.append(group)
        if first and total < seconds / 2 and len(passed) > 1:
            sets[name] += passed.pop(min(range(len(passed)), key=lambda n: seconds_of(passed[n])))
        left = passed
    return sets | {TRAIN: [utterance for group in left for utterance in group]}


def _leaking(sets: Sets, held_out: Sequence[Utterance], scored: Sequence[Utterance], voices: Voices) -> set[str]:
    """The ids in train and the pool that share audio with `scored`, and in the pool a voice with `held_out`."""
    unseen = {voices[u.id] for u in held_out} - {voices[u.id] for u in sets[TRAIN]}
    theirs = {_recording(u) for u in held_out if voices[u.id] in unseen} - {_recording(u) for u in sets[TRAIN]}
    spoken = {u.id for u in sets[POOL] if voices[u.id] in unseen or (u.speaker == u.id and _recording(u) in theirs)}
    return spoken | {u.id for u in sharing_audio([*sets[POOL], *sets[TRAIN]], scored)}


def _without(sets: Sets, ids: set[str], what: str, remedy: str) -> Sets:
    report_skipped(what, sorted(ids), remedy)
    return {name: sorted((u for u in some if u.id not in ids), key=lambda u: u.id) for name, some in sets.items()}
