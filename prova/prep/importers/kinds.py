"""Every layout that `prova prep` reads, with the terms that its makers state."""

from collections.abc import Sequence
from pathlib import Path

from prova.errors import InputError
from prova.io.progress import say
from prova.prep.importers import Item
from prova.prep.importers.annotations import read_annotated
from prova.prep.importers.crowd import read_common_voice, read_fleurs
from prova.prep.importers.field import read_field
from prova.prep.importers.folder import read_folder
from prova.prep.importers.hub import read_any_dataset, read_swivuriso, read_waxal
from prova.prep.importers.kaldi import read_kaldi
from prova.prep.importers.malagasy import read_malagasy
from prova.prep.importers.nchlt import read_nchlt
from prova.prep.importers.prompts import read_kinyarwanda, read_yoruba
from prova.prep.importers.speaker_names import with_named_speakers
from prova.prep.importers.switching import read_cs_fleurs, read_killkan, read_vimedcss
from prova.prep.importers.table import read_sentence_table
from prova.prep.split_lists import by_list
from prova.text.profile import Profile

# The corpus's name and licence, and its language if it has only one.
CORPORA = {
    "malagasy": ("Malagasy_Speech_Data", "MIT", "mg"),
    "kinyarwanda": ("Speech-Kinyarwanda-dataset", "MIT", "rw"),
    "yoruba": ("yoruba_speech_project", "MIT", "yo"),
    "commonvoice": ("Common Voice", "CC0-1.0", None),
    "fleurs": ("FLEURS", "CC-BY-4.0", None),
    "waxal": ("WAXAL", "CC-BY-SA-4.0", None),  # Malagasy's, the strictest of its providers'
    "swivuriso": ("Swivuriso", "CC-BY-4.0", None),
    "nchlt": ("NCHLT", "CC-BY-3.0", None),
    "killkan": ("Killkan", "CC-BY-4.0", "qu"),
    "csfleurs": ("CS-FLEURS", "CC-BY-NC-4.0", None),
    "vimedcss": ("ViMedCSS", "CC-BY-4.0", "vi"),
}

# Where a corpus departs from its language's profile. LM text is then normalised to match its transcripts.
SPELLING = {"malagasy": {"apostrophe": "split"}, "kinyarwanda": {"apostrophe": "drop"}}
READ_NUMBERS = ("malagasy", "kinyarwanda", "yoruba")  # their prompts have digits, which were read out as words


def read_items(
    kind: str,
    source: Path,
    profile: Profile,
    splits: Path | None,
    tiers: Sequence[str],
    speaker_from: str | None = None,
) -> list[Item]:
    """The utterances of a corpus. Those whose numbers are not spelled out can be trained on, but not scored."""
    items = _read(kind, source, profile, splits, tiers, speaker_from)
    items = items if kind == "field" else with_named_speakers(items, speaker_from)
    if kind not in READ_NUMBERS:
        return items
    kept = [item for item in items if item.split not in ("dev", "test") or not any(map(str.isdigit, item.text or ""))]
    if len(kept) < len(items):
        say(f"left {len(items) - len(kept)} utterances out of dev and test, as their digits cannot be scored")
    return kept


def _read(
    kind: str, source: Path, profile: Profile, splits: Path | None, tiers: Sequence[str], speaker_from: str | None
) -> list[Item]:
    if tiers and kind not in ("elan", "textgrid", "field"):
        raise InputError(f"--text-tier is for ELAN files and TextGrids, not for {kind}; leave it out")
    if kind == "malagasy":
        return read_malagasy(source, splits or source / "splits.tsv", profile)
    if kind == "killkan":
        return read_killkan(source, splits or source / "splits.tsv")
    readers = {
        "kaldi": read_kaldi,
        "lhotse": _read_lhotse,
        "folder": read_folder,
        "table": read_sentence_table,
        "elan": lambda path: read_annotated(path, ".eaf", tiers),
        "textgrid": lambda path: read_annotated(path, ".textgrid", tiers),
        "field": lambda path: read_field(path, tiers, speaker_from),
        "hf": read_any_dataset,
        "commonvoice": read_common_voice,
        "fleurs": read_fleurs,
        "waxal": lambda path: read_waxal(path, profile.codes),
        "swivuriso": read_swivuriso,
        "nchlt": read_nchlt,
        "csfleurs": lambda path: read_cs_fleurs(path, profile),
        "vimedcss": read_vimedcss,
        "kinyarwanda": read_kinyarwanda,
        "yoruba": read_yoruba,
    }
    items = readers[kind](source)
    return by_list(items, splits) if splits else items


def _read_lhotse(source: Path) -> list[Item]:
    from prova.prep.importers.manifests import read_manifests  # Lhotse takes seconds to import

    return read_manifests(source)
