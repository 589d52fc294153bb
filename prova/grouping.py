"""Grouping things by a key, or by their links."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    """Group the items by key, keeping their order. A key that none has gives an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def linked_groups(links: Iterable[Iterable[T]]) -> list[list[T]]:
    """The connected components, where each of `links` joins its members. All comes in order of first mention."""
    parents: dict[T, T] = {}

    def root(member: T) -> T:
        while (parent := parents.setdefault(member, member)) != member:
            parents[member] = member = parents[parent]
        return member

    for members in map(list, links):
        for member in members:
            parents[root(member)] = root(members[0])
    return list(grouped(parents, root).values())
