"""XML files."""

from pathlib import Path
from xml.etree import ElementTree

from prova.errors import InputError


def read_xml(path: Path) -> ElementTree.Element:
    """The parser fetches no outside entity, and stops one that expands without bound."""
    try:
        return ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not whole XML ({error}); save it again from the program that made it") from None
