"""One language of Common Voice or of FLEURS."""

from pathlib import Path

from prova.errors import InputError
from prova.io.files import filled_lines
from prova.io.skipped import report_skipped
from prova.io.tables import read_rows
from prova.prep.importers import Item, as_id
from prova.prep.importers.packed import Packed
from prova.prep.importers.table import COLUMNS

SPLITS = ("train", "dev", "test")
METADATA = ("age", "gender", "accent", "accents", "variant", "sentence_domain")
FLEURS_COLUMNS = 7


def _tables(source: Path, *folders: Path) -> list[Path]:
    for folder in folders:
        if tables := [table for split in SPLITS if (table := folder / f"{split}.tsv").is_file()]:
            return tables
    raise InputError(f"{source} has no train.tsv, dev.tsv or test.tsv; name the folder of one language")


def read_common_voice(source: Path) -> list[Item]:
    """Read one language of Common Voice, but not `validated.tsv`, since it holds dev and test too."""
    items, tables = [], _tables(source, source)
    others = (table.name for table in sorted(source.glob("*.tsv")) if table not in tables)
    report_skipped("tables outside the corpus's splits", others, "prova prep table imports any one of them")
    for table in tables:
        for where, row in read_rows(table, COLUMNS, ["path", "sentence"]):
            audio, speaker = (source / "clips" / row["path"]).absolute(), as_id(row.get("speaker", ""))[:16]
            key, custom = as_id(audio.stem), {name: row[name] for name in METADATA if row.get(name)}
            items.append(Item(where, key, key, audio, row["sentence"], speaker, split=table.stem, custom=custom))
    return items


def read_fleurs(source: Path) -> list[Item]:
    """Read FLEURS in the Hub's layout, packed or not, or in Lhotse's. The corpus does not say who speaks."""
    items, source = [], source.absolute()
    for table in _tables(source, source, source.parent / "metadata" / source.name):
        split, archive = table.stem, source / "audio" / f"{table.stem}.tar.gz"
        folder = next((folder for folder in (source / "audio" / split, source / split) if folder.is_dir()), None)
        if not folder and not archive.is_file():
            raise InputError(f"{source} has neither audio/{split}/ nor {archive.name}; download it, or remove {table}")
        for where, line in filled_lines(table):
            if len(cells := line.rstrip().split("\t")) != FLEURS_COLUMNS:
                raise InputError(f"{where}: {len(cells)} tab-separated cells, not FLEURS's 7; restore the makers' file")
            name, custom = Path(cells[1]), {"gender": cells[6].strip().lower()}
            audio = folder / name if folder else Packed(archive, name.name, ".wav")
            items.append(Item(where, as_id(name.stem), as_id(name.stem), audio, cells[2], split=split, custom=custom))
    return items
