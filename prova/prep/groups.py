"""Gathering things that are linked, directly or through others."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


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
    groups = defaultdict(list)
    for member in parents:
        groups[root(member)].append(member)
    return list(groups.values())
