"""Imports point one way, and the core knows none of the optional methods."""

import ast
import re
import subprocess
import sys

import pytest
from support import ROOT

from prova.methods import PLUGINS
from prova.plugins import plugins

CORE = [
    *(
        "errors",
        "grouping",
        "libraries",
        "plugins",
        "io",
        "jobs",
        "runtime",
        "settings",
        "text",
        "corpus",
        "prep",
        "scoring",
        "lm",
    ),
    *("models", "search", "confidence", "recognition", "training", "align"),
]
METHODS = ["prior", "latents", "second_model", "tone", "codeswitch", "selftrain"]
LAYERS = [
    *CORE,
    *METHODS,
    "methods",
    "review",
    "config",
    "recipe",
    "report",
    "kws",
    "api",
    "__init__",
    "cli",
    "__main__",
]
METHOD_WORDS = re.compile(
    r"(?<![a-z])(tones?|tonal|pitch|f0|curriculum|latents?|dialects?|varieties|near_?miss(es)?|mwer|contrast|"
    r"interest_weight|second_model|rivalry|priors?|relatives|self_?train(ing)?|codeswitch)(?![a-z])"
)
# A language's spelling may write tone and vary by dialect, and scoring counts tone marks, with or without a method.
SPELLING = {"text": {"tone", "tones", "dialects"}, "scoring": {"tones"}}


def sources(layers):
    for file in sorted((ROOT / "prova").rglob("*.py")):
        if (layer := file.relative_to(ROOT / "prova").parts[0].removesuffix(".py")) in layers or not layers:
            yield file, layer, file.read_text(encoding="utf-8")


def nodes(source):
    """The syntax tree's nodes, without docstrings."""
    every = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in every if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)}
    return [node for node in every if node not in docstrings]


def imported_layers(source):
    """What the source imports of prova, at any depth, and what it names in a string as if to import it."""
    names = []
    for node in nodes(source):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.append(node.value)
    return {found[1] for name in names if (found := re.match(r"prova\.(\w+)", name))} & set(LAYERS)


def method_words(source):
    """The methods' words in names, attributes and keys. Messages, which have spaces, may mention a method."""
    values = (value for node in nodes(source) for _, value in ast.iter_fields(node))
    names = (re.sub(r"(?<=[a-z])(?=[A-Z])", "_", v).lower() for v in values if isinstance(v, str) and " " not in v)
    found = {match[1] for name in names for match in METHOD_WORDS.finditer(name)}
    return found | {node.attr for node in nodes(source) if isinstance(node, ast.Attribute) and node.attr == "second"}


def test_imports_point_one_way():
    for file, layer, source in sources(()):
        assert imported_layers(source) <= set(LAYERS[: LAYERS.index(layer) + 1]), file


def test_the_core_names_no_method():
    for file, layer, source in sources(CORE):
        assert method_words(source) <= SPELLING.get(layer, set()), file


@pytest.mark.parametrize(
    "source",
    [
        "from prova.tone.pitch import track_pitch",
        "def later():\n    from prova import tone",
        "if True:\n    import prova.tone.pitch as anything",
        "importlib.import_module('prova.tone.pitch')",
    ],
)
def test_every_form_of_import_is_seen(source):
    assert imported_layers(source) == {"tone"}


@pytest.mark.parametrize(
    "source",
    ["if model.latents: pass", "getattr(model, 'tone')", "class NearMiss: pass", "f(curriculum=1)", "config.second"],
)
def test_a_branch_on_a_method_is_seen(source):
    assert method_words(source)


def test_with_nothing_plugged_in_the_core_loads_no_method():
    modules = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file, *_ in sources(CORE)]
    script = f"import sys, prova; prova.plugins.REGISTERED.clear(); import {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "prova.training.train" in loaded and not {f"prova.{method}" for method in METHODS} & set(loaded)


def test_every_plug_in_exists():
    assert all(len(plugins(point)) == len(names) for point, names in PLUGINS.items())
