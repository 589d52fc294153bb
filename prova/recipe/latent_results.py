"""What a recipe's results say of the latents."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from prova.corpus.data import CUTS, Dataset, read_json_lines
from prova.errors import InputError
from prova.io.files import read_table
from prova.io.markdown import table
from prova.latents.labels import labels_of
from prova.latents.posteriors import bound_line
from prova.latents.settings import latents_of
from prova.recipe.tables import error_table, heading
from prova.recognition.model import Model
from prova.scoring.detection import Detection, aligned_labels
from prova.scoring.score import score_files
from prova.scoring.strata import EMBEDDED, strata_records, strata_rows
from prova.text.tags import TAGGED, untagged

SYSTEMS = {"no_latents": "without latents", "latents": "with their heads, adapters and mean-field passes"}


def switch_detection(data: Dataset, decoded: Path) -> Detection:
    """Score the labeller's tags on the hypotheses against the references' tags, by word alignment."""
    texts = read_table(decoded / TAGGED)
    return Detection.of(pair for u in data for pair in aligned_labels(u.marked or [], untagged(texts[u.id], u.id, str)))


def latent_section(recipe: Path) -> Iterator[str]:
    folders = {name: recipe / "exp" / name / "decode" / "test" for name in SYSTEMS}
    home = Path("data/varieties/test" if (recipe / "data" / "varieties" / "test" / CUTS).is_file() else "data/test")
    test = replace(Dataset.load(recipe / home), path=home)
    settings = latents_of(Model.open(recipe / "exp" / "latents").settings)
    if not settings:
        raise InputError(f"{recipe / 'exp' / 'latents'} had no labels to learn from; remove the config's `latents`")
    scores = {name: score_files(recipe / home, folder) for name, folder in folders.items()}
    yield from (*heading("## Latents"), *error_table("test", scores, SYSTEMS, "no_latents"))
    posteriors = {record["id"]: record for record in read_json_lines(folders["latents"] / "latents.jsonl")}
    yield f"Over test, {bound_line(posteriors.values())}."
    fields = []
    for name, field, values in (
        ("dialect", settings.dialect_field, settings.dialects),
        ("register", settings.register_field, settings.registers),
    ):
        known = {u.id: values[n] for u in test if (n := getattr(labels_of(u, settings), name)) is not None}
        if known:
            right = sum(max(values, key=posteriors[key][name].get) == value for key, value in known.items())
            yield f"The likeliest {field}, of {len(values)}, is right for {right} of {len(known)} utterances."
            fields.append(field)
    if settings.switches:
        yield f"The switch labeller has {switch_detection(test, folders['latents']).line()}."
    records = strata_records(scores["latents"], test, fields + [EMBEDDED] * settings.switches, "utterance")
    yield from ("", *table(*strata_rows(records)))
