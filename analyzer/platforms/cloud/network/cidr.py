"""Blocks of IP addresses that may be known only at deploy time, and whether one covers an address."""

from __future__ import annotations

from collections.abc import Hashable
from ipaddress import IPv4Network, IPv6Network, ip_network

from msgspec import Struct

from analyzer.model.structs import ComparedInPart
from analyzer.model.values import SymbolicString, Tristate

Network = IPv4Network | IPv6Network

_PRIVATE = tuple(map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")))
_NOT_ROUTED = (*_PRIVATE, *map(ip_network, ("127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "fe80::/10", "fd00::/8")))
# A public block with a prefix no longer than this lists nobody in particular.
_WIDE_PREFIX = 8


class Block(ComparedInPart, frozen=True):
    """A CIDR block. `network` is None if the text is not known, or is no such block."""

    text: SymbolicString
    version: int = 4
    network: Network | None = None

    def _compared(self) -> Hashable:
        return self.text, self.version

    @staticmethod
    def of(text: SymbolicString | str, version: int = 4) -> Block:
        text = SymbolicString.of(text)
        try:
            network = ip_network(text.literal or "", strict=False)
        except ValueError:
            return Block(text, version)
        return Block(SymbolicString.of(str(network)), network.version, network)

    @property
    def is_everything(self) -> bool:
        return self.network is not None and self.network.prefixlen == 0

    @property
    def is_public(self) -> Tristate:
        """Whether any of it is on the internet."""
        if self.network is None:
            start = self.text.pieces[0] if self.text.pieces else None
            return Tristate.NO if isinstance(start, str) and start.startswith(("10.", "192.168.")) else Tristate.MAYBE
        return Tristate.of(not any(_contains(reserved, self.network) for reserved in _NOT_ROUTED))

    @property
    def is_wide(self) -> Tristate:
        """Whether it opens the internet at large."""
        if self.network is None:
            return Tristate.NO if str(self.text).endswith("/32") else self.is_public
        return self.is_public & Tristate.of(self.network.prefixlen <= _WIDE_PREFIX)

    @property
    def length(self) -> int | None:
        return self.network.prefixlen if self.network else None


class Address(Struct, frozen=True):
    """Some address that lies in each of the blocks `within`, narrowest first. With `anywhere`, any on the internet."""

    within: tuple[Block, ...] = ()
    anywhere: bool = False
    version: int = 4

    @property
    def known_block(self) -> Network | None:
        """The narrowest block around it that is known."""
        return next((block.network for block in self.within if block.network), None)


def covers(block: Block, address: Address) -> Tristate:
    if block.version != address.version:
        return Tristate.NO
    if block.is_everything or block in address.within:
        return Tristate.YES
    if address.anywhere:
        return block.is_wide
    return _covers_private(block.network, address.known_block) if block.network else Tristate.MAYBE


def _covers_private(network: Network, around: Network | None) -> Tristate:
    """Whether a network has an address that lies in `around`. One of which nothing is known is taken to be private."""
    if around and _contains(network, around):
        return Tristate.YES
    candidates = [around] if around else _PRIVATE
    return Tristate.MAYBE if any(_overlap(network, candidate) for candidate in candidates) else Tristate.NO


def _contains(outer: Network, inner: Network) -> bool:
    return outer.version == inner.version and inner.network_address in outer and outer.prefixlen <= inner.prefixlen


def _overlap(first: Network, second: Network) -> bool:
    return _contains(first, second) or _contains(second, first)
