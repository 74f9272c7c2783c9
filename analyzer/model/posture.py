"""What platforms know of a sandbox itself: its weaknesses, and the other sandboxes that are made from its template."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct, field

from analyzer.model.assumptions import Assumption
from analyzer.model.blockers import Blocker
from analyzer.model.nodes import Node
from analyzer.model.spans import Span

PLACEHOLDER = "stand-in"  # a node only for rules to select: a weakness, or the other tenants of a template
WEAKNESS = "weakness"  # the first of those: no path leads there, so none is closed or lost with it


class Topic(StrEnum):
    """What a weakness is about. A topic is a trait of the weakness's node, and makes one finding at most."""

    LIMITS = "limits"
    PRIVILEGES = "privileges"
    RESET = "reset"
    LOGGING = "logging"
    HOST_VARIABLE = "host-variable"
    LONG_LIVED = "long-lived"
    UNROTATED = "unrotated"
    STANDING_GRANT = "standing-grant"


POSTURE = frozenset({Topic.LIMITS, Topic.PRIVILEGES, Topic.RESET, Topic.LOGGING})


class Weakness(NamedTuple):
    """`what` reads after "has": "no memory limit"; for state, it is the place. `advice` is the change at `span`."""

    topic: Topic
    what: str
    span: Span
    advice: str


class Tenancy(Struct, frozen=True, eq=False):
    """Sandboxes that are made from one definition. One member stands for all its replicas; several are instances.

    `how` says why there are several: "it has 3 replicas". `is_private` tells the storage that each has to itself.
    """

    members: tuple[Node, ...]
    how: str
    span: Span
    assumption: Assumption | None = None
    is_private: Callable[[Node], bool] = lambda _: False


class Posture(Struct):
    """Zones come later than platforms, so a workload is only inspected once it is known to be a sandbox.

    An inspection also gives a blocker for each aspect that it looked at, which holds if that has no weakness.
    """

    inspections: dict[Node, Callable[[], Iterable[Weakness | Blocker]]] = field(default_factory=dict)
    tenancies: dict[Node, Callable[[], Tenancy | None]] = field(default_factory=dict)
