"""Three corpora of code-switched speech. Each gives its embedded words as `<tag …>` marks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from prova.corpus.audio import AUDIO_SUFFIXES
from prova.errors import InputError
from prova.io.files import read_lines
from prova.io.skipped import report_skipped
from prova.io.tables import read_rows
from prova.prep.importers import Item, as_id
from prova.prep.importers.hub import read_hub, with_words
from prova.text.profile import Profile
from prova.text.tags import tag_script, tag_terms

TREEBANK = "kc_killkan-ud-test.conllu"  # it holds every chapter, despite its name
CHAPTER_COLUMNS = {"chapter": ("chapter",), "split": ("split",)}
DEV_SHARE = 20  # CS-FLEURS has no dev set, so one training sentence in so many is held out
NOT_LATIN = re.compile(r"[^\W\d_\u0000-\u02ff\u1e00-\u1eff]")


def read_killkan(source: Path, splits: Path) -> list[Item]:
    """Killkan, by Chihiro Taguchi and colleagues: the listed chapters, with ES and MIXED words tagged."""
    if not (source / TREEBANK).is_file():
        raise InputError(f"{source} has no {TREEBANK}; name a copy of github.com/ctaguchi/killkan")
    if not splits.is_file():
        raise InputError(f"{splits} does not exist; pass --splits egs/killkan/conf/splits.tsv, or your own list")
    sentences, chapters, items = list(_sentences(source / TREEBANK)), {}, []
    known = {name.partition("_")[0] for _, name, _ in sentences}
    for where, row in read_rows(splits, CHAPTER_COLUMNS, list(CHAPTER_COLUMNS)):
        if row["chapter"] not in known or not row["split"]:
            raise InputError(f"{where}: give the number of a chapter of {source / TREEBANK}, and its split")
        chapters[row["chapter"]] = row["split"].lower()
    for where, name, words in sentences:
        if not (match := re.fullmatch(r"(\d+)_(\d+)", name)):
            raise InputError(f"{where}: the sentence needs a line such as '# sent_id = 1_0'; restore the makers' file")
        chapter, number = match[1], int(match[2]) + 1
        if chapter in chapters and words:
            folder = (source / "data" / f"Chapter{chapter}" / str(number)).absolute()
            files = sorted(file for file in folder.glob(f"{number}.*") if file.suffix.lower() in AUDIO_SUFFIXES)
            audio = files[-1] if files else folder / f"{number}.wav"
            items.append(Item(where, name, name, audio, words, split=chapters[chapter], custom={"chapter": chapter}))
    unlisted = sorted(known - chapters.keys(), key=int)
    report_skipped(f"chapters that {splits} does not name", unlisted, "add those whose audio you have")
    return items


def _sentences(path: Path) -> Iterator[tuple[str, str, str]]:
    """Where each sentence of a CoNLL-U file starts, its id, and its tagged text."""
    for filled, block in groupby(enumerate(read_lines(path), 1), lambda pair: bool(pair[1].strip())):
        lines, name, words, covered = list(block) if filled else [], "", [], 0
        for number, line in lines:
            if line.startswith("#"):
                key, _, value = line[1:].partition("=")
                name = value.strip() if key.strip() == "sent_id" else name
                continue
            cells = line.split("\t")
            if len(cells) != 10 or not (place := re.fullmatch(r"(\d{1,6})(?:([-.])(\d{1,6}))?", cells[0])):
                raise InputError(f"{path}, line {number}: not a CoNLL-U token of ten columns; restore the makers' file")
            if int(place[1]) > covered and cells[1] != "[UNK]":  # a range is spoken, and its parts are not
                words.append(_token(cells[1], dict(pair.partition("=")[::2] for pair in cells[9].strip().split("|"))))
            covered = max(covered, int(place[3] if place[2] == "-" else place[1]))
        if words:
            yield f"{path}, line {lines[0][0]}", name, " ".join(words)


def _token(form: str, notes: dict[str, str]) -> str:
    if notes.get("CSID") == "MIXED":
        root = max(1, min(len(form) - 1, len(notes.get("CSPoint", form).partition("§")[0])))
        return f"<tag {form[:root]}>{form[root:]}"
    return f"<tag {form}>" if notes.get("CSID") == "ES" else form


def read_cs_fleurs(source: Path, profile: Profile) -> list[Item]:
    """One language pair: synthetic speech for train and dev, and people's reading for test."""
    items = []
    for folder, split in (("xtts/train", "train"), ("read/test", "test")):
        if not (source / folder / "metadata.jsonl").is_file():
            raise InputError(f"{source} has no {folder}/metadata.jsonl; name a copy of byan/cs-fleurs")
        listed = with_words(read_hub(source / folder))
        own = [item for item in listed if profile.is_language(str(item.custom.get("language")).partition("-")[0])]
        if not own:
            known = ", ".join(sorted({str(item.custom.get("language")).partition("-")[0] for item in listed}))
            raise InputError(f"{source / folder} has no '{profile.code}'; pass --language with one of: {known}")
        items += [replace(i, id=f"{split}-{i.id}", split=split, recording=f"{split}-{i.recording}") for i in own]
    spoken = {item.id: profile.normalise(item.text or "").replace(" ", "") for item in items}
    tested = {spoken[item.id] for item in items if item.split == "test"}
    held_out = set(sorted({spoken[item.id] for item in items} - tested)[::DEV_SHARE])
    kept = [item for item in items if item.split == "test" or spoken[item.id] not in tested]
    repeats = (item.id for item in items if item.split != "test" and spoken[item.id] in tested)
    report_skipped("training utterances whose sentence is in test", repeats, "prova prep hf imports them too")
    return [
        replace(item, text=_starred(item.text or ""), split="dev" if spoken[item.id] in held_out else item.split)
        for item in kept
    ]


def _starred(text: str) -> str:
    """Synthetic text has ** round its English. Read text has none, so there only another script can tell."""
    if "**" in text:
        return re.sub(r"\*\*([^*<>]+?)\*\*", r"<tag \1>", text)
    return tag_script(text, "Latin") if NOT_LATIN.search(text) else text


def read_vimedcss(source: Path) -> list[Item]:
    """Read ViMedCSS, tagging `cs_terms_list`. The video stands for the speaker, so a bootstrap can group by it."""
    items = []
    for item in read_hub(source):
        custom = dict(item.custom)
        text, terms = str(custom.pop("segment_text", "")), str(custom.pop("cs_terms_list", ""))
        if not text:
            raise InputError(f"{item.where}: there is no segment_text; name a copy of tensorxt/ViMedCSS")
        text = tag_terms(text, map(str.strip, terms.split(";")))
        key, video = as_id(str(custom.pop("segment_id", item.id))), as_id(str(custom.get("original_video_link", "")))
        split = item.split or ("hard" if "hard" in item.recording.split("-") else "")
        items.append(replace(item, id=key, text=text, speaker=video, split=split, custom=custom))
    return items
