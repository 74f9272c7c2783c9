"""ARNs that are partly unknown: their fields, and whether a pattern of a policy covers one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from analyzer.model import patterns
from analyzer.model.facts.terraform import Reference
from analyzer.model.values import Piece, Symbol, SymbolicString, Tristate

# A name that no policy spells out, so that only a wildcard covers it.
ANY = Symbol("aws:any", "any", unique=True)

_ACCOUNT = re.compile(r"[0-9*?]+")  # unlike the `aws` of a managed policy
_BARE = re.compile(r"([A-Za-z-]+[:/])?[*/:]*")


class Arn(NamedTuple):
    """The fields of an ARN, any of which may be partly unknown."""

    partition: SymbolicString
    service: SymbolicString
    region: SymbolicString
    account: SymbolicString
    resource: SymbolicString

    @property
    def text(self) -> SymbolicString:
        return SymbolicString.of("arn", *(part for field in self for part in (":", field)))


def split(text: SymbolicString, separators: str, most: int) -> list[SymbolicString]:
    """Cuts at the first `most` separators that stand in the known parts."""
    parts: list[list[Piece]] = [[]]
    for piece in text.pieces:
        left = most + 1 - len(parts)
        if isinstance(piece, str) and left and separators:
            first, *rest = re.split(f"[{separators}]", piece, maxsplit=left)
            parts[-1].append(first)
            parts += [[name] for name in rest]
        else:
            parts[-1].append(piece)
    return [SymbolicString.of(*part) for part in parts]


@lru_cache(maxsize=16384)
def parse(text: SymbolicString) -> Arn | None:
    scheme, *fields = split(text, ":", 5)
    return Arn(*fields) if scheme.literal == "arn" and len(fields) == 5 else None


def last_name(text: SymbolicString) -> SymbolicString:
    """The name in an ARN such as a role's, less its path. A name is itself."""
    return SymbolicString.of(split(text, "/", 64)[-1], origins=text.origins)


def fill(template: str, value: Callable[[str], SymbolicString | None]) -> SymbolicString | None:
    """A template of the catalog with each `{field}` filled in; None if one has no value."""
    parts = [
        value(part) if index % 2 else SymbolicString.of(part) for index, part in enumerate(re.split("[{}]", template))
    ]
    return None if None in parts else SymbolicString.of(*filter(None, parts))


def example(pattern: SymbolicString) -> SymbolicString:
    """Something that the pattern covers, and as few other patterns as can be."""
    pieces: list[Piece] = []
    for piece in pattern.pieces:
        parts = re.split(r"[*?]+", piece) if isinstance(piece, str) else [piece]
        pieces += [atom for part in parts for atom in (ANY, part)][1:]
    return SymbolicString.of(*pieces)


def within(start: SymbolicString, pattern: SymbolicString, open_ended: bool) -> SymbolicString:
    """An ARN that begins with `start`, with what `start` leaves to the caller chosen so as to suit the pattern."""
    ours, theirs = parse(start), parse(pattern)
    if ours and theirs and ours.region.pieces == (ANY,):
        start = ours._replace(region=example(theirs.region)).text
    if not open_ended:
        return start
    return SymbolicString.of(start, example(ending(start, pattern)))


def ending(start: SymbolicString, pattern: SymbolicString) -> SymbolicString:
    """What a pattern asks of the rest of an ARN that begins with `start`, such as the key of an object."""
    ours, theirs = parse(start), parse(pattern)
    depth = len(split(ours.resource if ours else start, ":/", 64)) - 1
    parts = split(theirs.resource if theirs else pattern, ":/", depth)
    return parts[-1] if len(parts) > depth and parts[-1].pieces else SymbolicString.of("*")


def is_bare(pattern: SymbolicString) -> bool:
    """Whether a pattern says nothing of a name, like `*` or `table/*`."""
    arn = parse(pattern)
    return not arn or bool(_BARE.fullmatch(str(arn.resource)))


def is_opaque(pattern: SymbolicString) -> bool:
    """Whether a pattern is a whole ARN from elsewhere, such as a variable's, perhaps with something after it."""
    return any(isinstance(piece, Symbol) and not piece.unique for piece in pattern.pieces[:1])


class Arns:
    """Matches patterns, knowing which ARNs are declared and which accounts each root's providers work in."""

    def __init__(self, declared: Iterable[SymbolicString], accounts: Iterable[Iterable[SymbolicString]]) -> None:
        self._declared = set(declared)
        self._roots: defaultdict[SymbolicString, set[int]] = defaultdict(set)
        for index, group in enumerate(accounts):
            for account in group:
                self._roots[account].add(index)
        self._anchors: dict[SymbolicString, list[SymbolicString]] = {}

    def same_account(self, first: SymbolicString, second: SymbolicString) -> Tristate:
        """Whether two ids are of one account. Two providers of one root with different credentials are two."""
        if first != second and self._roots[first] & self._roots[second]:
            return Tristate.NO
        if first != second and first.literal is not None and not _ACCOUNT.fullmatch(first.literal):
            return Tristate.NO
        return patterns.matches(first, second)

    def anchor(self, pattern: SymbolicString) -> SymbolicString | None:
        """The declared ARN that a pattern spells out, alone or with something inside it."""
        return next(iter(self.anchors(pattern)), None)

    def anchors(self, arn: SymbolicString) -> list[SymbolicString]:
        """The declared ARNs with which this one begins, longest first: a parameter may lie under another."""
        if arn not in self._anchors:
            self._anchors[arn] = [start for start in _beginnings(arn) if start in self._declared]
        return self._anchors[arn]

    def covers(self, pattern: SymbolicString, arn: SymbolicString, owner: SymbolicString | None = None) -> Tristate:
        """Whether a pattern covers an ARN. `owner` is the ARN of the resource that `arn` is or lies in."""
        if pattern.pieces == ("*",):
            return Tristate.YES
        wanted, given = parse(pattern), parse(arn)
        covered = self._fields(wanted, given) if wanted and given else patterns.matches(pattern, arn)
        if covered is Tristate.YES:
            return covered
        owner = owner or arn
        if is_opaque(pattern):
            return _from_elsewhere(pattern, owner, covered)
        # Two declared resources are two, whatever their names turn out to be.
        anchor = self.anchor(pattern)
        return (
            Tristate.NO if anchor and anchor not in self.anchors(owner) and _home(anchor) == _home(owner) else covered
        )

    def _fields(self, wanted: Arn, given: Arn) -> Tristate:
        if (matched := patterns.matches(wanted.service, given.service)) is Tristate.NO:
            return matched
        # A name with no account is a bucket's, which holds no slash.
        matched &= patterns.matches(wanted.resource, given.resource, separators=":" if given.account.pieces else "/")
        if matched is Tristate.NO or patterns.matches(wanted.partition, given.partition) is Tristate.NO:
            return Tristate.NO
        return (
            matched & patterns.matches(wanted.region, given.region) & self.same_account(wanted.account, given.account)
        )


def made_from(pattern: SymbolicString, arn: SymbolicString) -> bool:
    """Whether an unknown was computed from the resource that has this ARN."""
    own = {origin.address for origin in arn.origins if isinstance(origin, Reference) and origin.attribute == "arn"}
    return any(isinstance(origin, Reference) and origin.address in own for origin in pattern.origins)


def _from_elsewhere(pattern: SymbolicString, owner: SymbolicString, matches: Tristate) -> Tristate:
    """Whether an unknown ARN covers a resource. It is no wildcard, but may be the ARN of a resource that it was made
    from, or whose name is fixed.
    """
    if made_from(pattern, owner) or pattern == owner:
        return Tristate.MAYBE
    arn = parse(owner)
    if not arn or arn.resource.literal is None or any(isinstance(origin, Reference) for origin in pattern.origins):
        return Tristate.NO
    inside = SymbolicString(pattern.pieces[1:]).literal  # with nothing after it, the unknown may itself end in `/*`
    return Tristate.MAYBE if inside is not None and inside[:1] in ("", "/", "*") else matches


def _home(arn: SymbolicString) -> SymbolicString | None:
    fields = parse(arn)
    return fields.account if fields else None


def _beginnings(pattern: SymbolicString) -> Iterable[SymbolicString]:
    """The pattern, then each part of it that ends before a separator, longest first."""
    yield pattern
    for index, piece in reversed(list(enumerate(pattern.pieces))):
        if isinstance(piece, str):
            cuts = [match.start() for match in re.finditer("[/:]", piece[:2048])]
            yield from (SymbolicString.of(*pattern.pieces[:index], piece[:cut]) for cut in reversed(cuts))
