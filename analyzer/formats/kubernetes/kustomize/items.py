"""An object in the course of a build, and the limit on how much a build may make."""

from __future__ import annotations

from msgspec import Struct, field

from analyzer.formats.kubernetes.objects import Identity, identity
from analyzer.formats.kubernetes.trees import rewritten_mapping
from analyzer.model.diagnostics import InputError
from analyzer.model.spans import Span
from analyzer.model.structs import replace
from analyzer.model.tree import Mapping, Scalar, Sequence, Tree
from analyzer.syntax import limits

_MOST_VALUES = 2_000_000
_CHARACTERS_PER_VALUE = 100


class Item(Struct, eq=False):
    """An object in the course of a build.

    `earlier` are its former identities, oldest first. Kustomize would end the name of a `hashed` one in a hash.
    """

    tree: Mapping
    earlier: list[Identity] = field(default_factory=list)
    prefixes: list[str] = field(default_factory=list)
    suffixes: list[str] = field(default_factory=list)
    hashed: bool = False
    _id: Identity | None = None

    @property
    def id(self) -> Identity:
        if self._id is None:
            self._id = identity(self.tree)
        return self._id

    def changed(self) -> None:
        """Call this after an edit that may touch the kind, name or namespace."""
        self._id = None

    def remember(self) -> None:
        self.earlier.append(self.id)

    def has_been(self, wanted: Identity) -> bool:
        return any(key.name == wanted.name and placed(key) == placed(wanted) for key in (*self.earlier, self.id))


def as_kustomize_reads(tree: Mapping) -> Mapping:
    """A copy in which `on`, `no` and the like are strings. Kustomize reads YAML 1.2, and puts them in quotes."""

    def reread(old: Scalar) -> Scalar:
        is_word = isinstance(old.value, bool) and old.raw.lower() not in ("true", "false", "")
        return replace(old, value=old.raw) if is_word else old

    return rewritten_mapping(tree, reread)


def placed(key: Identity) -> Identity:
    """An identity as Kustomize compares it: no namespace is `default`."""
    return key if key.namespace else key._replace(namespace="default")


class NotCovered(InputError):
    """Valid input that the built-in Kustomize does not follow: a blind spot, not an error."""


class TooLarge(Exception):
    """A build makes more than any real one does."""


class BuildBudget:
    def __init__(self) -> None:
        self._left = _MOST_VALUES

    def spend(self, values: int) -> None:
        self._left -= values
        if self._left < 0:
            raise TooLarge(f"makes more than {_MOST_VALUES:,} values")

    def spend_on(self, tree: Tree, depth: int = 0) -> None:
        """Pay for a copy of a tree that is put `depth` levels down."""
        level = [tree]
        while level:
            if depth > limits.NESTING:
                raise TooLarge(f"nests values more than {limits.NESTING} levels deep")
            below: list[Tree] = []
            characters = 0
            for value in level:
                if isinstance(value, Scalar):
                    characters += len(value.raw)
                else:
                    below += value.items if isinstance(value, Sequence) else value.entries.values()
            self.spend(len(level) + characters // _CHARACTERS_PER_VALUE)
            level, depth = below, depth + 1


def failure(what: str, span: Span) -> InputError:
    return InputError(f"{what}, so `kustomize build` would fail", span)
