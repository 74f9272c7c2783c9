"""Finds the resources that a value names: by reference, id, full name or cloud name, in any root deployed with it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.facts import terraform as tf
from analyzer.model.facts.terraform import Resource, Root
from analyzer.model.structs import replace
from analyzer.model.tree import Tree
from analyzer.model.values import Piece, Symbol, SymbolicString, Tristate


class Match(NamedTuple):
    root: Root
    resource: Resource
    assumption: Assumption | None = None


class Lookup:
    """An index of resources by their names. `full_name` is the attribute that names one across accounts: `arn`."""

    def __init__(self, roots: Sequence[Root], full_name: str) -> None:
        self._roots = roots
        self._full_name = full_name
        self._spellings: dict[str, dict[tuple[Piece, ...], list[Match]]] = {}

    def find(self, root: Root, value: Tree | SymbolicString | None, *types: str) -> list[Match]:
        """The managed resources of these types that a value, or any element of it, names.

        A value of which nothing is known names none: what that means is for the caller to say.
        """
        if isinstance(value, SymbolicString):
            return self._find(root, value, types)
        found: dict[Resource, Match] = {}
        for item in tf.elements(value):
            if not (text := tf.text(item)):
                continue
            for match in self._find(root, text, types):
                assumed = match._replace(assumption=all_of(item.assumption, match.assumption))
                if match.resource not in found or not assumed.assumption:
                    found[match.resource] = assumed
        return list(found.values())

    def _find(self, root: Root, text: SymbolicString, types: tuple[str, ...]) -> list[Match]:
        exact = [match for kind in types for match in self._by_name(kind).get(text.pieces, ())]
        matches = (
            [match for match in exact if match.root is root]
            or [Match(root, resource) for resource in root.referenced(text, *types) if not resource.is_data]
            or _deployed_with(root, exact)
        )
        return _one_of(matches) if matches else list(self._alike(root, text, types))

    def _by_name(self, kind: str) -> dict[tuple[Piece, ...], list[Match]]:
        if kind not in self._spellings:
            index: defaultdict[tuple[Piece, ...], list[Match]] = defaultdict(list)
            for root in self._roots:
                for resource in root.managed(kind):
                    texts = [tf.text(resource.attribute(name)) for name in ("id", self._full_name, "name")]
                    spellings = [text.pieces for text in texts if text] + [(name,) for name in cloud_names(resource)]
                    for pieces in dict.fromkeys(spellings):
                        index[pieces].append(Match(root, resource))
            self._spellings[kind] = index
        return self._spellings[kind]

    def _alike(self, root: Root, text: SymbolicString, types: tuple[str, ...]) -> Iterator[Match]:
        """The resources whose cloud name stands in a full name that is partly unknown, as in its account."""
        spelt = str(text)
        if ":" not in spelt and "/" not in spelt:
            return
        for match in _deployed_with(root, self._named_within(spelt, types)):
            full = tf.text(match.resource.attribute(self._full_name))
            if full is None:
                continue
            if _is_spelt_out(full, spelt):
                yield match
            elif _loosened(full).equals(_loosened(text)) is not Tristate.NO:
                yield _possibly(match)

    def _named_within(self, full_name: str, types: tuple[str, ...]) -> Iterator[Match]:
        for kind in types:
            for pieces, matches in self._by_name(kind).items():
                if len(pieces) == 1 and isinstance(pieces[0], str) and _has_part(full_name, pieces[0]):
                    yield from matches


def cloud_names(resource: Resource) -> list[str]:
    """The names of a resource that are no Terraform address."""
    return [name for name in resource.names if f"{resource.type}." not in name and not name.startswith("module.")]


def masked(text: SymbolicString) -> str:
    """A name as reports may show it: each secret in it goes by where it came from."""
    spelt = str(text)
    secrets = {
        (piece, origin.name)
        for origin in text.origins
        if origin.secret
        for piece in origin.value
        if isinstance(piece, str)
    }
    for secret, source in sorted(secrets, key=lambda pair: (-len(pair[0]), pair)):
        spelt = f"${{{source}}}" if spelt in secret else spelt.replace(secret, f"${{{source}}}")
    return spelt


def shown(text: SymbolicString) -> str:
    """A name for reports. One that is wholly unknown goes by its source, and none shows a secret."""
    return text.symbols[0].name if text.is_one_symbol else masked(text)


def is_spelt_alike(one: SymbolicString, other: SymbolicString) -> bool:
    """Each root has its own unknown project or subscription, but names that differ only in that name one thing."""
    return str(one) == str(other) and one.equals(other) is not Tristate.NO


def _has_part(spelt: str, name: str) -> bool:
    return any(f"{mark}{name.lstrip('/')}" in spelt for mark in ":/")


def _is_spelt_out(full: SymbolicString, spelt: str) -> bool:
    """A name copied from a live account has the suffix that the cloud assigned, or leaves it off."""
    if not full.symbols or full.pieces[-1] != full.symbols[-1] or not full.symbols[-1].unique:
        return False
    stem = str(SymbolicString(full.pieces[:-1]))
    return stem.endswith("-") and stem[:-1] in (spelt, spelt.rpartition("-")[0])


def _loosened(text: SymbolicString) -> SymbolicString:
    return SymbolicString(
        tuple(replace(piece, unique=False) if isinstance(piece, Symbol) else piece for piece in text.pieces)
    )


def _deployed_with(root: Root, matches: Iterable[Match]) -> list[Match]:
    return [match for match in matches if match.root.deployment not in root.deployment.alternatives]


def _one_of(matches: list[Match]) -> list[Match]:
    """A value names one resource, so each of several is only possible."""
    return matches if len(matches) == 1 else [_possibly(match) for match in matches]


def _possibly(match: Match) -> Match:
    return match._replace(assumption=assume(f"it is `{match.resource.address}` that is meant"))
