"""`prova lm`: from texts to a language model directory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from prova.corpus.data import CUTS
from prova.errors import InputError
from prova.io.atomic import write_json
from prova.io.progress import say
from prova.io.steps import Step
from prova.lm.kneser_ney import fit_mixture
from prova.lm.leave_out import keep_texts
from prova.lm.mixture import Mixture
from prova.lm.readers.formats import STRUCTURED, format_of
from prova.lm.texts import HeldOut, Text, TextReader, data_directory, files_of, read_sentences, spelled_stretches
from prova.lm.tokens import Tokeniser, Unit, learn_subwords
from prova.settings import FORMAT
from prova.text.profile import Profile, load_profile

if TYPE_CHECKING:
    from prova.lm.language_filter import LanguageFilter

DEFAULT_ORDERS = {"word": 4, "subword": 5, "char": 6}
SUBWORDS = 4000
MAX_ORDER = 10
MAX_TOKENS = 200_000_000  # estimation is in memory


class ExtraTexts(Protocol):
    """Named texts that join the mixture after their sentences are rewritten."""

    sources: Sequence[tuple[str, Path]]  # those that share a name are one text
    subwords: int  # the default

    def mapping(self, name: str) -> Callable[[str], str]: ...
    def identity(self) -> Any: ...  # of the mappings
    def record(self) -> dict[str, Any]: ...  # for lm.json


@dataclass(frozen=True)
class LmOptions:
    unit: Unit = "word"
    order: int | None = None
    subwords: int | None = None
    weights: Sequence[float] | None = None  # one a text; by default fitted on `dev` or the transcripts, or else by size
    dev: Path | None = None
    exclude: Sequence[Path] = ()
    restricted: bool = False
    extra: ExtraTexts | None = None


def profile_for(language: str | None, sources: Sequence[Path]) -> Profile:
    """The named profile, or else that of the first data directory among `sources`."""
    folders = (data_directory(path) or path for path in sources)
    return load_profile(language or next((str(path) for path in folders if (path / "data.json").is_file()), None))


def build_lm(sources: Sequence[Path], out: Path, profile: Profile | None, options: LmOptions) -> None:
    order = DEFAULT_ORDERS[options.unit] if options.order is None else options.order
    if not 2 <= order <= MAX_ORDER:
        raise InputError(f"the order is {order}; choose one from 2 to {MAX_ORDER}")
    given, extra = options.weights, options.extra
    subwords = options.subwords or (extra.subwords if extra else SUBWORDS)
    named = _named(options)
    names = [*map(str, sources), *named]
    if given is not None and (len(given) != len(names) or not all(0 < weight < np.inf for weight in given)):
        raise InputError(f"--weights needs one positive number for each of the {len(names)} texts")
    groups = (sources, options.exclude, [options.dev] if options.dev else [], *named.values())
    inputs = [[(files_of(path), bool(data_directory(path))) for path in group] for group in groups]
    used = [*sources, *chain(*named.values())]
    tiers = [options.restricted, *(data / CUTS for path in used if (data := data_directory(path)))]
    mapping = [list(named), extra.identity()] if extra else []
    step = Step(out, "lm", inputs, tiers, profile, options.unit, order, subwords, given, *mapping)
    if step.skipped():
        return
    texts = read_texts(sources, profile, options, HeldOut.read(options.exclude, profile or Profile()))
    if given is not None:
        options = replace(options, weights=[w for w, text in zip(given, texts, strict=True) if text.has_words(profile)])
    texts, pieces = [text for text in texts if text.has_words(profile)], None
    if options.unit == "subword":
        lines = (line for text in texts for line in chain(text.sentences, text.entries))
        pieces = learn_subwords(spelled_stretches(lines, profile), subwords)
    mixture = Mixture(texts, Tokeniser(options.unit, pieces), order, profile)
    weights, perplexity = _weigh(mixture, options)
    for text, model, weight in zip(texts, mixture.models, weights, strict=True):
        say(f"{text.name}: {text.size()}, weight {weight:.3f}")
        if model.fallback_orders and text.sentences:
            orders = ", ".join(map(str, model.fallback_orders))
            say(f"{text.name}: its counts give no discounts at order {orders}; using the fallback 0.5, 1, 1.5 there")
    if perplexity:
        say(f"perplexity on {options.dev}: {perplexity:.2f} per known token")
    if order > 6:
        say(f"KenLM loads order {order} only if it was built with MAX_ORDER={order} or more")

    record = {
        "format": FORMAT,
        "unit": options.unit,
        "order": order,
        "language": profile and profile.model_dump(),
        "texts": [{"path": text.name, "weight": weight} for text, weight in zip(texts, weights, strict=True)],
        "excluded": list(map(str, options.exclude)),
        "dev_perplexity": perplexity,
    } | (extra.record() if extra else {})
    with step.outputs() as stage:
        mixture.write(stage, weights.tolist())
        keep_texts(stage, texts, options.restricted)
        write_json(stage / "lm.json", record)


def _weigh(mixture: Mixture, options: LmOptions) -> tuple[np.ndarray, float | None]:
    """The texts' weights, and the perplexity on dev if there is one."""
    held_out = None
    if options.dev:
        held_out = mixture.probabilities(_sentences(options.dev, mixture.profile, restricted=True))
    if options.weights is not None:
        weights = np.array(options.weights, float)
    elif held_out is not None:
        weights = fit_mixture(held_out)
    elif (fitted := mixture.cross_validated_weights()) is not None:
        say("the weights are fitted by cross-validation on the transcripts")
        weights = fitted
    else:
        weights = np.array(mixture.counts.sizes, float)
    weights /= weights.sum()
    return weights, None if held_out is None else float(np.exp(-np.log(weights @ held_out).mean()))


def _sentences(source: Path, profile: Profile | None, restricted: bool) -> list[str]:
    sentences = read_sentences(source, profile, restricted, notice=True)
    if not any(spelled_stretches(sentences, profile)):
        raise InputError(f"{source} holds no words but numbers and xxx; leave it out or add text")
    return sentences


def _named(options: LmOptions) -> dict[str, list[Path]]:
    more = options.extra.sources if options.extra else ()
    return {name: [path for other, path in more if other == name] for name, _ in more}


def read_texts(
    sources: Sequence[Path], profile: Profile | None, options: LmOptions, excluded: HeldOut, sample: Sequence[str] = ()
) -> list[Text]:
    """Each source and each extra text, without the excluded sentences. At least one has words.

    Mixed text is compared with `sample`, or else with the transcripts among the sources, or else their plain text.
    """
    named = _named(options)

    @cache
    def language_filter() -> "LanguageFilter | None":
        from prova.lm.language_filter import LanguageFilter

        plain = (file for source in sources for file in files_of(source) if format_of(file) not in STRUCTURED)
        known = () if sample else list(filter(data_directory, sources)) or plain
        reader = TextReader(profile, options.restricted)
        return LanguageFilter.of([*sample, *(one for source in known for one in reader.read(source).sentences)])

    def mapped(name: str) -> Text:
        lines = (line for path in named[name] for line in _sentences(path, profile, restricted=False))
        return Text(name, list(filter(None, map(options.extra.mapping(name) if options.extra else str, lines))))

    def read(source: Path) -> Text:
        text = TextReader(profile, options.restricted, True, excluded, language_filter).read(source)
        if not text.has_words(profile):
            problem = f"{source} holds no words" + " but numbers and xxx" * bool(text.sentences or text.entries)
            if not any(format_of(file) in STRUCTURED for file in files_of(source)):
                raise InputError(f"{problem}; leave it out or add text")
            say(f"{problem} in the language, so it is left out")  # a folder of text may hold any table or document
        return text

    compared = str if profile or not excluded.sentences else Profile().normalise  # raw text leaks in any letter case
    texts, tokens = [], 0
    for text in chain(map(read, sources), map(mapped, named)):
        kept = replace(text, sentences=[sentence for sentence in text.sentences if compared(sentence) not in excluded])
        if (text.sentences or text.name in named) and not kept.has_words(profile):
            raise InputError(f"every sentence of {text.name} is excluded; leave that text out")
        if left_out := len(text.sentences) - len(kept.sentences):
            say(f"{text.name}: left out {left_out} sentences that are in the excluded sets")
        lines = chain(kept.sentences, kept.entries)
        tokens += sum(len(line) if options.unit == "char" else line.count(" ") + 1 for line in lines)
        if tokens > MAX_TOKENS:
            raise InputError(
                f"{text.name} takes the text past {MAX_TOKENS:,} tokens; use less, or bring lmplz's ARPA file"
            )
        texts.append(kept)
    if not tokens:
        raise InputError(f"{sources[0]} holds no words in the language; add text, or check how it is spelled")
    return texts
