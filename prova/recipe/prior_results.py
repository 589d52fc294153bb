"""The typological prior's section of RESULTS.md."""

from collections.abc import Iterator
from pathlib import Path

from prova.corpus.data import Dataset
from prova.io.markdown import table
from prova.recipe.prior import TEXTS, PriorRecipe
from prova.recipe.tables import difference, heading, score_system, with_interval
from prova.recognition.model import Model
from prova.scoring.statistics import compare


def prior_section(recipe: Path, settings: PriorRecipe) -> Iterator[str]:
    sentences = Dataset.load(recipe / "data" / "test").texts
    yield from heading("## The typological prior")
    yield "Every row has the seed's acoustic weights and the language's own character and subword LMs, tuned alike."
    yield "Perplexity is per word on test: the prior's, or with no relatives the subword LM's."
    yield from ("Alpha is the sum of the weights on the language's own LMs, and beta is the prior's.", "")
    for text, about in TEXTS.items():
        systems = {name: codes for name, (own, codes) in settings.systems.items() if own == text}
        scores = {name: score_system(recipe, name, "test") for name in systems}
        rows = []
        for name, codes in systems.items():
            model = Model.open(recipe / "exp" / name)
            weights = model.config.search.weights.lms
            relatives = ", ".join(codes) + ", unmapped" * name.endswith("unmapped") or "none"
            gap = difference(compare(next(iter(scores.values())), scores[name])) if codes else ""
            figures = round(model.lms[-1].word_perplexity(sentences)), sum(weights[:2]), float(sum(weights[2:]))
            rows.append([relatives, *figures, model.config.origin["dev_wer"], with_interval(scores[name]), gap])
        header = ["relatives", "perplexity", "alpha", "beta", "dev WER", "test WER", "minus that with none"]
        yield from (f"With {about}:", "", *table(header, rows))
