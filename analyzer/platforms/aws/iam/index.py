"""Narrows down the targets that are worth asking the evaluator about."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from msgspec import Struct, field

from analyzer.model.nodes import Deployment
from analyzer.model.values import Piece, Symbol, SymbolicString
from analyzer.platforms.aws.iam import arns
from analyzer.platforms.aws.iam.arns import Arns
from analyzer.platforms.aws.iam.policies import Policy, Statement, service_of, statements_of, statements_on
from analyzer.platforms.aws.iam.requests import Principal, Target

T = TypeVar("T")

_OPEN = frozenset("*?$&")  # a wildcard, or the start of a policy variable


class TargetIndex(Generic[T]):
    """Finds things by how their ARNs begin, and by the principals that their own policies name."""

    def __init__(self, things: Iterable[tuple[T, Target]], known: Arns) -> None:
        self._all: list[T] = []
        self._deployments: list[Deployment | None] = []
        self._known = known
        self._names = _Trie()
        # Under None are those whose policies may let in anyone.
        self._by_principal: defaultdict[SymbolicString | None, list[int]] = defaultdict(list)
        for position, (thing, target) in enumerate(things):
            self._all.append(thing)
            self._deployments.append(target.deployment)
            for arn in dict.fromkeys((target.arn, *target.spellings)):
                self._names.add(_atoms(arn), position)
            for principal in self._admitted(target.policies or ()):
                self._by_principal[principal].append(position)

    def candidates(self, caller: Principal, actions: Sequence[str]) -> list[T]:
        """The things on which the caller may have one of the actions, but for those in an alternative deployment."""
        alternatives = (caller.node.deployment or caller.account.root.deployment).alternatives
        positions = self._positions(caller, actions)
        if positions is None and not alternatives:
            return self._all
        chosen = range(len(self._all)) if positions is None else sorted(positions)
        return [self._all[position] for position in chosen if self._deployments[position] not in alternatives]

    def is_candidate(self, thing: T, caller: Principal, actions: Sequence[str]) -> bool:
        """Whether the caller may have one of the actions on a thing, in whichever deployment that is."""
        positions = self._positions(caller, actions)
        return positions is None or any(self._all[position] is thing for position in positions)

    def _positions(self, caller: Principal, actions: Sequence[str]) -> set[int] | None:
        """The positions of the candidates, or None if all things are."""
        positions = {*self._by_principal.get(None, ()), *self._by_principal.get(caller.arn, ())}
        services = set(map(service_of, actions))
        concerned = (policy for policy in caller.policies if any(map(policy.may_speak_of, services)))
        for statement in dict.fromkeys(statements_on(concerned, actions)):
            if not statement.allows:
                continue
            if _may_cover_anything(statement):
                return None
            for entry in statement.resources.entries:
                positions.update(self._names.alike(_atoms(entry.text)))
        return positions

    def _admitted(self, policies: Iterable[Policy]) -> Iterator[SymbolicString | None]:
        """The declared principals that the policies let in by name. None stands for one that may be anyone."""
        for statement in statements_of(policies):
            if not statement.allows or not statement.principals:
                continue
            if statement.principals.negated:
                yield None
                continue
            for entry in statement.principals_of_kind("aws"):
                if not is_account(entry.text):
                    yield self._known.anchor(entry.text)


class _Trie(Struct):
    """A trie of names. They lie `unsorted` in a node until a pattern gets that far, since most are never asked for."""

    depth: int = 0
    children: dict[Piece, _Trie] = field(default_factory=dict)
    ending: list[int] = field(default_factory=list)
    below: list[int] = field(default_factory=list)
    unsorted: list[Sequence[Piece]] = field(default_factory=list)

    def add(self, atoms: Sequence[Piece], position: int) -> None:
        if len(atoms) == self.depth:
            self.ending.append(position)
        else:
            self.below.append(position)
            self.unsorted.append(atoms)

    def sort(self) -> None:
        for atoms, position in zip(self.unsorted, self.below, strict=False):
            atom = atoms[self.depth]
            (self.children.get(atom) or self.children.setdefault(atom, _Trie(self.depth + 1))).add(atoms, position)
        self.unsorted.clear()

    def alike(self, pattern: Sequence[Piece]) -> Iterator[int]:
        """The positions of all names but those that surely differ from the pattern before either ends or opens."""
        node = self
        for atom in pattern:
            if atom in _OPEN:
                break
            yield from node.ending
            node.sort()
            for other, child in node.children.items():
                if other != atom and (_is_unknown(atom) or _is_unknown(other)):
                    yield from child.ending + child.below
            if atom not in node.children:
                return
            node = node.children[atom]
        yield from node.ending + node.below


def _atoms(text: SymbolicString) -> Sequence[Piece]:
    """The characters and symbols of an ARN's resource, or of all of a text that is no ARN."""
    arn = arns.parse(text)
    pieces = (arn.resource if arn else text).pieces
    if len(pieces) == 1 and isinstance(pieces[0], str):
        return pieces[0]
    atoms: list[Piece] = []
    for piece in pieces:
        atoms += piece if isinstance(piece, str) else [piece]
    return atoms


def _is_unknown(atom: Piece) -> bool:
    return isinstance(atom, Symbol) and not atom.unique


def _may_cover_anything(statement: Statement) -> bool:
    """Whether a statement's resources cannot be narrowed down, as with `NotResource` or `arn:aws:s3:*`."""
    texts = (entry.text for entry in statement.resources.entries)
    return statement.resources.negated or any(str(text).startswith("arn") and not arns.parse(text) for text in texts)


def is_account(text: SymbolicString) -> bool:
    """Whether a principal is a whole account. To name one only hands the decision to the caller's own policies."""
    arn = arns.parse(text)
    return arn.resource.literal == "root" if arn else (text.literal or "").isdecimal()
