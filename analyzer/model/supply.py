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

WIDE_SUBJECT = assume("the trusted subject, which is not known, covers more than one branch")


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
        looked_up = any(isinstance(each, Reference) and each.type == "aws_ecr_image" for each in self.image.origins)
        return bool(at) and not (looked_up and "${" in digest)


class Federation(Struct, frozen=True):
    """`identity` trusts the jobs of `forge` in more than one branch. `repositories` is a pattern for their path."""

    identity: Node
    forge: str
    repositories: str
    span: Span
    assumption: Assumption | None = None
    unknown_subject: bool = False  # it is that wide only for some values of an unknown

    @property
    def admits_strangers(self) -> Tristate:
        """Whether anyone can make a repository that it trusts."""
        if "*" not in self.repositories.partition("/")[0]:
            return Tristate.NO
        return Tristate.MAYBE if self.unknown_subject else Tristate.YES


class Supply(Struct):
    """`runners` has the address of the repository or organization whose CI jobs each runner takes.

    `pulls` are of the images that no program lists. `published` has a container's ports on its host, if known.
    `log_addresses` are where log drivers send the logs of containers.
    """

    registries: list[Registry] = field(default_factory=list)
    pulls: list[Pull] = field(default_factory=list)
    published: dict[Node, list[Ports | None]] = field(default_factory=dict)
    log_addresses: list[tuple[Node, str, Span]] = field(default_factory=list)
    federations: list[Federation] = field(default_factory=list)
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
        ways |= {
            Access.WRITE: assumption,
            Access.REACH: all_of(assumption, assume("it can log in there")),
        }
    for holding, assumed in ways.items():
        why = f"{'' if holding is Access.CONTROL else 'which '}{how} {origin}"
        yield Edge(
            source=copy,
            requires=holding,
            target=origin,
            grants=Access.READ,
            via=Mechanism.SUPPLY,
            why=why,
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
