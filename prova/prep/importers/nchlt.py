"""The NCHLT speech corpus of one language, as SADiLaR's archive unpacks."""

from pathlib import Path

from prova.errors import InputError
from prova.io.markup import read_xml
from prova.prep.importers import Item, as_id, locate

SPLITS = {"trn": "train", "tst": "test"}


def read_nchlt(source: Path) -> list[Item]:
    listings = [
        path
        for pattern in ("transcriptions/nchlt_*.xml", "*/transcriptions/nchlt_*.xml")
        for path in sorted(source.glob(pattern))
        if path.stem.rpartition(".")[2] in SPLITS
    ]
    corpora = sorted({path.name.partition(".")[0] for path in listings})
    if len(corpora) != 1:
        found = f"holds {len(corpora)} languages" if corpora else "has no transcriptions/nchlt_LANGUAGE.trn.xml"
        raise InputError(f"{source} {found}; name the folder of one language")
    items = []
    for listing in listings:
        home, split = listing.parents[1], SPLITS[listing.stem.rpartition(".")[2]]
        for speaker in read_xml(listing).iter("speaker"):
            custom = {key: value for key in ("age", "gender", "location") if (value := speaker.get(key))}
            for recording in speaker.iter("recording"):
                name, where = recording.get("audio"), f"{listing}, speaker {speaker.get('id')}"
                if not name or not speaker.get("id"):
                    raise InputError(f"{where}: a recording lacks its audio or its speaker's id; restore the file")
                # Paths start with the corpus's folder, which not every archive has.
                audio = locate(name.partition("/")[2], home)
                text = (recording.findtext("orth") or "").replace("[s]", " ")
                key, voice = as_id(audio.stem), as_id(f"{corpora[0].removeprefix('nchlt_')}-{speaker.get('id')}")
                items.append(Item(f"{where}, {name}", key, key, audio, text, voice, split=split, custom=custom))
    return items
