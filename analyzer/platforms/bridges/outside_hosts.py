"""Makes a node of each host that a setting names and no scanned file declares."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache, partial

from analyzer.catalog import Catalog
from analyzer.model.assumptions import all_of, assume
from analyzer.model.diagnostics import Diagnostics
from analyzer.model.edges import Access, Cause, Edge, Mechanism, Need
from analyzer.model.facts import Facts
from analyzer.model.graph import GraphBuilder
from analyzer.model.inventory import ConfigValue, Inventory, Login, ValueKind
from analyzer.model.nodes import OUTSIDE_HOST, Deployment, Kind, Node
from analyzer.model.values import Origin, Piece, SymbolicString
from analyzer.platforms.bridges.connection_strings import Passwords, addresses_in
from analyzer.platforms.bridges.table import JoinsTable

_LOCAL = re.compile(r"(.*\.)?localhost|127\..*|0\.0\.0\.0|169\.254\..*|.*\.(docker|containers|google)\.internal")


def declare(facts: Facts, inventory: Inventory, catalog: Catalog, diagnostics: Diagnostics) -> None:
    """Runs when every platform has said which host names it declares."""
    follow = partial(_add_hosts, inventory, Passwords(catalog.read(JoinsTable)), {})
    follow(inventory.settings)
    inventory.address_followers.append(follow)


def _add_hosts(
    inventory: Inventory,
    passwords: Passwords,
    hosts: dict[tuple[Deployment | None, str], Node],
    settings: list[ConfigValue],
) -> None:
    declared = _declared(inventory)
    by_holder: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
    for setting in settings:
        by_holder[setting.holder].append(setting)
    names_in = cache(partial(_names_in, passwords=passwords))
    for setting in settings:
        for name, inline in names_in(setting.name, setting.value.pieces, setting.value.origins):
            if name in declared:
                continue
            logins = list(passwords.for_address(setting, inline, by_holder[setting.holder]))
            if not logins and not _is_called(name, setting):
                continue
            key = (setting.holder.deployment, name)
            if key not in hosts:
                hosts[key] = inventory.graph.add(_node(name, setting))
            inventory.logins += (Login(hosts[key], given, password) for given, password in logins)
            if not logins:
                inventory.graph.connect(_connection(setting, hosts[key], inventory.graph))


def _declared(inventory: Inventory) -> set[str]:
    of_workloads = (name for workload in inventory.workloads for name in workload.hostnames)
    of_tools = (name for server in inventory.tools.servers for name in server.hostnames)
    return {name.lower() for name in (*of_workloads, *of_tools, *inventory.store_hostnames)}


def _names_in(
    setting: str, pieces: tuple[Piece, ...], origins: frozenset[Origin], passwords: Passwords
) -> list[tuple[str, SymbolicString | None]]:
    """The hosts in a value, each with its password, which keeps the value's `origins`."""
    value = SymbolicString(pieces, origins)
    named = ((_name(host, setting, str(value), passwords), inline) for host, inline in addresses_in(value))
    return [(name, inline) for name, inline in named if name]


def _name(host: SymbolicString, setting: str, text: str, passwords: Passwords) -> str | None:
    """The name of a host, unless it is the holder's own, is wholly unknown, or may be a piece of a secret."""
    if not host.pieces or not any(isinstance(piece, str) and piece.strip(".-") for piece in host.pieces):
        return None
    name = str(host)
    is_address = passwords.names_host(setting) or not text.startswith(name)
    is_in_password = "@" in text.partition(name)[2] and re.search(rf"{re.escape(name)}[^\s,?]{{0,512}}@", text)
    if not is_address or is_in_password or _LOCAL.fullmatch(name.lower()):
        return None
    return (name if host.symbols else name.lower()).rstrip(".")


def _is_called(name: str, setting: ConfigValue) -> bool:
    """Whether an address with no password is one that a workload is told to call, unlike a link in a file."""
    return "." in name and setting.holder.kind is Kind.WORKLOAD and setting.kind is not ValueKind.FILE


def _node(name: str, setting: ConfigValue) -> Node:
    return Node(
        id=f"outside/{name}",
        kind=Kind.EXTERNAL,
        names=(name,),
        noun="host",
        span=setting.span,
        deployment=setting.holder.deployment,
        traits=frozenset({OUTSIDE_HOST}),
    )


def _connection(setting: ConfigValue, host: Node, graph: GraphBuilder) -> Edge:
    advice = "take the address away, and keep the sandbox's egress from it"
    return Edge(
        source=setting.holder,
        requires=Access.CONTROL,
        target=host,
        grants=Access.REACH,
        via=Mechanism.NETWORK,
        why=f"connects to {host}, which `{setting.name}` names",
        span=setting.span,
        cause=Cause(f"address:{host.name}", f"the address in `{setting.name}`", setting.span, advice),
        assumes=all_of(setting.assumption, assume(f"{host}, which no scanned file declares, answers it")),
        needs=(Need(graph.internet, Access.REACH),),
    )
