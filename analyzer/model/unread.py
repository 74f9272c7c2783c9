"""What is known of something that would be deployed, although its own files could not be read."""

from __future__ import annotations

from msgspec import Struct

from analyzer.model.keys import Stable
from analyzer.model.spans import Span
from analyzer.model.structs import repr_without
from analyzer.model.tree import Mapping, Scalar, Tree

ANY_NAMESPACE = ""


class Unread(Struct, frozen=True):
    """A release of a chart, a remote base or a call of a module.

    `names` are its own and its source's, the one for its title first. `given` is the text of its version,
    values or arguments, which may hold secrets, and `files` hold more of that. `namespace` is where it would put pods,
    if it is for Kubernetes. `neighbours` are the addresses of the Terraform resources that it is wired to.
    `around` is the text of what may also change it, such as patches. That is compared, but says nothing of what it is.
    `part_of` is the whole that it is a part of, and gives it its title.
    """

    names: tuple[str, ...]
    given: str = ""
    files: tuple[str, ...] = ()
    namespace: str | None = None
    neighbours: frozenset[str] = frozenset()
    around: str = ""
    part_of: Unread | None = None

    __repr__ = repr_without("given", "around")

    @property
    def title(self) -> str:
        """What an acceptance calls it."""
        if self.part_of:
            return self.part_of.title
        name = "".join(self.names[:1])
        return Stable(f"{name} in {self.namespace}") if name and self.namespace else name


class KeptRendering(Struct, frozen=True):
    """Files that are taken to be the rendering of the `release` at `span`, whose `values` they need not reflect."""

    release: Unread
    span: Span
    values: str
    files: tuple[str, ...]

    __repr__ = repr_without("values")


def flattened(*trees: Tree | None) -> str:
    """The keys and values of some trees as text, one a line, with a colon after each key."""
    lines, seen = [], set()
    pending = [tree for tree in trees if tree]
    while pending:
        tree = pending.pop()
        if isinstance(tree, Scalar):
            lines.append(str(tree.value))
        elif tree in seen:
            continue
        elif isinstance(tree, Mapping):
            lines += (f"{key}:" for key in tree.entries)
            pending += tree.entries.values()
        else:
            pending += tree.items
        seen.add(tree)
    return "\n".join(lines)
