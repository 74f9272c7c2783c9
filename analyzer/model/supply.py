"""What platforms know of the supply chain, which the linker joins across formats, and its two kinds of edge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, field

from analyzer.model.assumptions import Assumption, all_of, assume
from analyzer.model.edges import Access, Cause, Edge, Mechanism
from analyzer.model.facts.terraform import Reference
from analyzer.model.nodes import Node
from analyzer.model.ports import Ports
from analyzer.model.spans import Span
from analyzer.model.values import SymbolicString, Tristate

# Traits of edges.
SUPPLIED = frozenset({"supplied"})  # from what is written to whoever consumes it
COPIED = frozenset({"copied"})  # from a copy to its origin
FEDERATED = frozenset({"federated"})  # into an identity that trusts a CI service's tokens too widely


class Registry(Struct, frozen=True):
    """Holds the images whose references start with `address` and go on with one of `marks`, or end there."""

    node: Node
    address: SymbolicString
    marks: str
    immutable: Tristate = Tristate.NO


class Pull(NamedTuple):
    """`node` runs an image."""

    node: Node
    image: SymbolicString
    span: Span

    @property
    def is_pinned(self) -> bool:
        """A digest that a data source looks up is that of whatever was pushed last."""
        _, at, digest = str(self.image).partition("@")
        looked_up = any(
            isinstance(origin, Reference) and origin.type == "aws_ecr_image" for origin in self.image.origins
        )
        return bool(at) and not (looked_up and "${" in digest)


class Supply(Struct):
    """`runners` has the address of the repository or organization whose CI jobs each runner takes.

    `pulls` are of the images that no workload's spec lists. `published` has a container's ports on its host, if known.
    `log_addresses` are where log drivers send the logs of containers.
    """

    registries: list[Registry] = field(default_factory=list)
    pulls: list[Pull] = field(default_factory=list)
    published: dict[Node, list[Ports | None]] = field(default_factory=dict)
    log_addresses: list[tuple[Node, str, Span]] = field(default_factory=list)
    runners: dict[Node, str] = field(default_factory=dict)


def copied(
    copy: Node, origin: Node, how: str, span: Span, assumption: Assumption | None = None, served: bool = False
) -> Iterator[Edge]:
    """A read of a copy exposes its origin. `how` reads between the two: "is restored from".

    A copy that is `served` is a database: whoever can log in to it can read it, and a route to it is half of that.
    """
    advice = f"fill {copy} with synthetic data, not with that of {origin}"
    cause = Cause(f"copy:{origin.name}", f"a copy of {origin}", span, advice)
    ways = {Access.READ: assumption, Access.CONTROL: assumption}
    if served:
        ways[Access.WRITE] = assumption
        ways[Access.REACH] = all_of(assumption, assume("it can log in there"))
    for held, assumed in ways.items():
        yield Edge(
            source=copy,
            requires=held,
            target=origin,
            grants=Access.READ,
            via=Mechanism.SUPPLY,
            why=f"{how} {origin}" if held is Access.CONTROL else f"which {how} {origin}",
            span=span,
            cause=cause,
            assumes=assumed,
            traits=COPIED,
        )


def supplied(store: Node, consumer: Node, what: str, span: Span, assumption: Assumption | None = None) -> Edge:
    """A write to what another runs is control of it. `what` is "its image", "its source" or the like."""
    why = f"from which {consumer} takes {what}"
    return Edge(
        source=store,
        requires=Access.WRITE,
        target=consumer,
        grants=Access.CONTROL,
        via=Mechanism.SUPPLY,
        why=why,
        span=span,
        assumes=assumption,
        traits=SUPPLIED,
    )
