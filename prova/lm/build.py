"""`prova lm`: from texts to a language model directory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prova.corpus.data import CUTS
from prova.errors import InputError
from prova.jobs.atomic import write_json
from prova.jobs.progress import say
from prova.jobs.steps import Step
from prova.lm.arpa import write_arpa
from prova.lm.family import Family
from prova.lm.kneser_ney import NgramCounts, fit_mixture
from prova.lm.texts import read_sentences
from prova.lm.tokens import Tokeniser, Unit, learn_subwords
from prova.settings import FORMAT
from prova.text.files import text_files
from prova.text.profile import Profile, load_profile

DEFAULT_ORDERS = {"word": 4, "subword": 5, "char": 6}
SUBWORDS, PRIOR_SUBWORDS = 4000, 8000
MAX_ORDER = 10
MAX_TOKENS = 200_000_000  # estimation is in memory
SHORTEST_EXCLUDED = 3  # in words: anything shorter is a common phrase, not a leak


@dataclass(frozen=True)
class LmOptions:
    unit: Unit = "word"
    order: int | None = None
    subwords: int | None = None
    weights: Sequence[float] | None = None  # one a text; by default fitted on `dev`, or else by size
    dev: Path | None = None
    exclude: Sequence[Path] = ()
    restricted: bool = False
    relatives: Sequence[tuple[str, Path]] = ()  # other languages' codes and texts, which make the model a prior
    family: Family | None = None  # maps their words


def profile_for(language: str | None, sources: Sequence[Path]) -> Profile:
    """The named profile, or else that of the first data directory among `sources`."""
    return load_profile(language or next((str(path) for path in sources if (path / "data.json").is_file()), None))


def build_lm(sources: Sequence[Path], out: Path, profile: Profile | None, options: LmOptions) -> None:
    order = options.order or DEFAULT_ORDERS[options.unit]
    if not 2 <= order <= MAX_ORDER:
        raise InputError(f"the order is {order}; choose one from 2 to {MAX_ORDER}")
    given, subwords = options.weights, options.subwords or (PRIOR_SUBWORDS if options.relatives else SUBWORDS)
    relatives = _by_code(options.relatives)
    names = [*map(str, sources), *relatives]
    if given is not None and (len(given) != len(names) or not all(0 < weight < np.inf for weight in given)):
        raise InputError(f"--weights needs one positive number for each of the {len(names)} texts")
    inputs = [
        path / "text" if path.is_dir() else path for path in (*sources, *options.exclude, *filter(None, [options.dev]))
    ]
    inputs += [] if options.restricted else [path / CUTS for path in sources if path.is_dir()]
    inputs += [file for files in relatives.values() for file in files]
    mapping = [list(relatives), options.family] if relatives else []
    step = Step(
        out, "lm", inputs, len(sources), len(options.exclude), profile, options.unit, order, subwords, given, *mapping
    )
    if step.up_to_date():
        say(f"{out} is up to date")
        return
    texts = _read_texts(sources, relatives, profile, options)
    pieces = None
    if options.unit == "subword":
        pieces = learn_subwords((sentence for text in texts for sentence in text), subwords)
    tokeniser = Tokeniser(options.unit, pieces)
    counts = NgramCounts([map(tokeniser.sentence, text) for text in texts], order)
    models = [counts.estimate(number) for number in range(len(texts))]

    weights = np.array(counts.sizes if given is None else given, float)
    weights /= weights.sum()
    perplexity = None
    if options.dev:
        dev = [tokeniser.sentence(sentence) for sentence in read_sentences(options.dev, profile)]
        held_out = np.array([counts.token_probabilities(model, dev) for model in models])
        if given is None:
            weights = fit_mixture(held_out)
        perplexity = float(np.exp(-np.log(weights @ held_out).mean()))
    for source, text, model, weight in zip(names, texts, models, weights, strict=True):
        say(f"{source}: {len(text)} sentences, weight {weight:.3f}")
        if model.fallback_orders:
            orders = ", ".join(map(str, model.fallback_orders))
            say(f"{source}: its counts give no discounts at order {orders}; using the fallback 0.5, 1, 1.5 there")
    if perplexity:
        say(f"perplexity on {options.dev}: {perplexity:.2f} per known token")
    if order > 6:
        say(f"KenLM loads order {order} only if it was built with MAX_ORDER={order} or more")

    record = {
        "format": FORMAT,
        "unit": options.unit,
        "order": order,
        "language": profile and profile.model_dump(),
        "texts": [{"path": name, "weight": weight} for name, weight in zip(names, weights, strict=True)],
        "dev_perplexity": perplexity,
    } | ({"relatives": list(relatives)} if relatives else {})
    with step.outputs() as stage:
        write_arpa(stage / "lm.arpa", counts, models, weights.tolist())
        if pieces:
            (stage / "subwords.model").write_bytes(pieces)
        write_json(stage / "lm.json", record)


def _by_code(relatives: Sequence[tuple[str, Path]]) -> dict[str, list[Path]]:
    """Each relative is one text in the mixture. A folder stands for the text files in it."""
    files: dict[str, list[Path]] = {}
    for code, path in relatives:
        if not (found := text_files(path) if path.is_dir() else [path]):
            raise InputError(f"{path} holds no .txt files, plain or compressed; name the text of '{code}'")
        files.setdefault(code, []).extend(found)
    return files


def _sources(
    sources: Sequence[Path], relatives: dict[str, list[Path]], profile: Profile | None, options: LmOptions
) -> Iterator[tuple[object, list[str]]]:
    for source in sources:
        yield source, read_sentences(source, profile, options.restricted)
    for code, files in relatives.items():
        mapping = options.family.mapping(code) if options.family else str
        yield code, [mapped for file in files for line in read_sentences(file, profile) if (mapped := mapping(line))]


def _read_texts(
    sources: Sequence[Path], relatives: dict[str, list[Path]], profile: Profile | None, options: LmOptions
) -> list[list[str]]:
    excluded = {
        sentence
        for path in options.exclude
        for sentence in read_sentences(path, profile)
        if len(sentence.split()) >= SHORTEST_EXCLUDED
    }
    texts, tokens = [], 0
    for source, sentences in _sources(sources, relatives, profile, options):
        kept = [sentence for sentence in sentences if sentence not in excluded]
        if not kept:
            raise InputError(f"every sentence of {source} is excluded; leave that text out")
        if len(kept) < len(sentences):
            say(f"{source}: left out {len(sentences) - len(kept)} sentences that are in the excluded sets")
        tokens += sum(len(sentence) if options.unit == "char" else sentence.count(" ") + 1 for sentence in kept)
        if tokens > MAX_TOKENS:
            raise InputError(
                f"{source} takes the text past {MAX_TOKENS:,} tokens; use less, or bring lmplz's ARPA file"
            )
        texts.append(kept)
    return texts
