"""What the other end of a connection can be, and whether the peer of a rule is that."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from analyzer.model.addresses import IPV4, Addresses
from analyzer.model.values import Tristate
from analyzer.platforms.kubernetes.network.conventions import Conventions
from analyzer.platforms.kubernetes.network.policy import AddressBlock, Domain, Entity, Peer, Pods

# Nodes take pod addresses at random from ranges of this size or more, so a smaller block is meant for something else.
_SMALLEST_POD_RANGE = 256


class Parties(Struct, frozen=True):
    """Each method is a `Matcher` for one sort of party, once its leading arguments are given."""

    known: Conventions
    pod_addresses: Addresses

    def pod(self, selected_by: Mapping[Pods, Tristate], peer: Peer) -> Tristate:
        if isinstance(peer, Pods):
            return selected_by.get(peer, Tristate.NO)
        if isinstance(peer, AddressBlock):
            return peer.pods & _holds(peer.addresses, self.pod_addresses, _SMALLEST_POD_RANGE)
        return Tristate.of(peer is Entity.ANYONE)

    def node(self, peer: Peer) -> Tristate:
        """A node, or a pod in its network, which plugins cannot tell from it."""
        if isinstance(peer, AddressBlock):
            return peer.nodes & _holds(peer.addresses, self.known.private)
        return Tristate.MAYBE if peer is Entity.SOME_NODES else Tristate.of(peer in (Entity.ANYONE, Entity.NODES))

    def api_server(self, peer: Peer) -> Tristate:
        """It may be on a node or outside the cluster, at a private address or a public one."""
        if isinstance(peer, AddressBlock):
            return (peer.nodes | Tristate.MAYBE) & _holds(
                peer.addresses, self.known.private | (self.known.public & IPV4)
            )
        if isinstance(peer, Domain):
            return (
                Tristate.MAYBE
                if peer.pattern == "*" or self.known.table.api_server_names.match(peer.pattern)
                else Tristate.NO
            )
        if isinstance(peer, Pods):
            return Tristate.NO
        return Tristate.YES if peer in (Entity.ANYONE, Entity.API_SERVER) else Tristate.MAYBE


def outside(addresses: Addresses, hostname: str | None, peer: Peer) -> Tristate:
    """Something outside the cluster, at any of these addresses."""
    if isinstance(peer, AddressBlock):
        return Tristate.of(peer.addresses.covers(addresses))
    if isinstance(peer, Domain) and hostname is not None:
        return Tristate.of(hostname == peer.pattern or fnmatchcase(hostname, peer.pattern))
    return Tristate.of(peer is Entity.ANYONE)


def _holds(block: Addresses, candidates: Addresses, least: int = 1) -> Tristate:
    """Whether a block holds an address of which it is only known that it is one of the candidates."""
    shared = block & candidates
    if shared == candidates:
        return Tristate.YES
    return Tristate.MAYBE if shared.size >= least else Tristate.NO
