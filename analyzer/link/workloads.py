"""What each workload runs and holds, and which workloads name each other."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from analyzer.catalog import Catalog, image_name, words
from analyzer.catalog.services import RecognisedStore, Services
from analyzer.model.addresses import URL_HOST
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind, WorkloadSpec
from analyzer.model.memo import remembered
from analyzer.model.nodes import Deployment, Node
from analyzer.model.ports import Ports
from analyzer.model.structs import replace
from analyzer.model.values import Piece, SymbolicString

_BARE_HOST = re.compile(r"([\w.-]+)(:\d+)?")
_ADDRESS_WORDS = frozenset({"host", "hostname", "domain", "addr", "address", "endpoint", "url", "uri", "server"})


class WorkloadCall(NamedTuple):
    """A setting that gives its holder the address of `target`."""

    setting: ConfigValue
    target: Node


class Workloads:
    """The workloads of all platforms, with the `stores` among them and the `calls` between them.

    A workload's entry in `originals` is the first that has its id, name, spec and variables: as a rule itself, and else
    the same workload in another alternative. What follows from those alone is worked out only for the original.
    """

    def __init__(self, inventory: Inventory, settings: Mapping[Node, list[ConfigValue]], catalog: Catalog) -> None:
        self.all = inventory.workloads
        self.specs = {workload.node: workload for workload in self.all}
        self._environments = inventory.environments
        self._settings = settings
        self._called_hosts = cache(_called_hosts)
        self._by_hostname: defaultdict[tuple[Deployment | None, str], list[Node]] = defaultdict(list)
        self.originals = dict(self._originals())
        store_of = cache(lambda node: catalog.view(Services).store(self.specs[node], self.variables(node)))
        self.stores: dict[Node, RecognisedStore] = {}
        tool_servers = {server.node for server in inventory.tools.servers}
        for workload in self.all:
            node = workload.node
            for hostname in dict.fromkeys(map(str.lower, workload.hostnames)):
                self._by_hostname[self.environment(node), hostname].append(node)
            # A tool server is often named for the store that it works on.
            may_be_store = node not in tool_servers and not workload.only_indicators
            if may_be_store and (store := store_of(self.originals[node])):
                self.stores[node] = store
        self.calls = [call for workload in self.all for call in self._calls_of(workload.node)]

    def environment(self, node: Node) -> Deployment | None:
        """The deployment that stands for all those which run side by side with the node's."""
        return self._environments.get(node.deployment, node.deployment) if node.deployment else None

    def are_neighbours(self, node: Node, other: Node) -> bool:
        return self.environment(node) is self.environment(other)

    def variables(self, node: Node) -> dict[str, SymbolicString]:
        settings, variable = self._settings.get(node, ()), ValueKind.VARIABLE
        return {setting.name: setting.value for setting in settings if setting.kind is variable}

    def store_ports(self, node: Node) -> Ports | None:
        """The ports on which a store listens, if the node is one and they are known."""
        return self.stores[node].product.ports if node in self.stores else None

    def callers_of(self, target: Node) -> list[ConfigValue]:
        """The settings of other workloads that have the address of this one."""
        return [call.setting for call in self.calls if call.target is target]

    def _originals(self) -> Iterator[tuple[Node, Node]]:
        versions: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
        for node in self.specs:
            earlier = versions[node.id, node.name]
            original = next((other for other in earlier if self._are_alike(node, other)), node)
            if original is node:
                earlier.append(node)
            yield node, original

    def _are_alike(self, node: Node, other: Node) -> bool:
        has_same_spec = replace(self.specs[node], node=other) == self.specs[other]
        return has_same_spec and self.variables(node) == self.variables(other)

    def _calls_of(self, caller: Node) -> Iterator[WorkloadCall]:
        for setting in self._settings.get(caller, ()):
            for host in self._called_hosts(setting.name, setting.kind, setting.value.pieces):
                for target in self._answering(host, caller.deployment):
                    if target is not caller:
                        yield WorkloadCall(setting, target)

    @remembered
    def _answering(self, host: str, deployment: Deployment | None) -> list[Node]:
        """The workloads that a host name means in a deployment."""
        if deployment is None:
            return self._by_hostname.get((None, host), [])
        named = self._by_hostname.get((self._environments.get(deployment, deployment), host), ())
        return [target for target in named if target.deployment not in deployment.alternatives]


def image_names(workload: WorkloadSpec) -> list[str]:
    return [image_name(str(image)) for image in workload.images]


def command_line(workload: WorkloadSpec) -> str:
    return " ".join(map(str, workload.command))


def _called_hosts(name: str, kind: ValueKind, pieces: tuple[Piece, ...]) -> list[str]:
    """The hosts of the URLs in a setting, and its whole value if a port or its name makes that an address."""
    if kind is ValueKind.SECRET:
        return []
    value = str(SymbolicString(pieces))
    hosts = URL_HOST.findall(value)
    bare = _BARE_HOST.fullmatch(value)
    if bare and (bare[2] or not _ADDRESS_WORDS.isdisjoint(words(name)[-1:])):
        hosts.append(bare[1])
    return [host.lower() for host in dict.fromkeys(hosts)]
