"""Filling in the templates of prova's self-contained pages."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: Any) -> str:
    """Fill in a template, named by its path within the package. The values are escaped, so users' text stays text."""
    environment = Environment(loader=PackageLoader("prova", "."), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(**values)
