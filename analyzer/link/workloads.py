"""What each workload runs and holds, and which workloads name each other."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.catalog import Catalog, words
from analyzer.catalog.services import Service, Services
from analyzer.model.inventory import ConfigValue, Inventory, ValueKind, WorkloadSpec
from analyzer.model.nodes import Deployment, Node
from analyzer.model.values import SymbolicString

_URL_HOST = re.compile(r"://(?:[^\s/@]*@)?([\w.-]+)")
_BARE_HOST = re.compile(r"([\w.-]+)(:\d+)?")
_ADDRESS_WORDS = frozenset({"host", "hostname", "domain", "addr", "address", "endpoint", "url", "uri", "server"})


class Call(NamedTuple):
    """A variable of its holder has the address of `target`."""

    setting: ConfigValue
    target: Node


class Workloads:
    def __init__(self, inventory: Inventory, catalog: Catalog) -> None:
        self.all = inventory.workloads
        self._environments = inventory.environments
        self._settings: defaultdict[Node, list[ConfigValue]] = defaultdict(list)
        for setting in inventory.settings:
            self._settings[setting.holder].append(setting)
        self._by_hostname: defaultdict[tuple[Deployment | None, str], list[Node]] = defaultdict(list)
        self.stores: dict[Node, tuple[Service, bool]] = {}
        tool_servers = {server.node for server in inventory.tools.servers}
        for program in self.all:
            for hostname in dict.fromkeys(name.lower() for name in program.hostnames):
                self._by_hostname[self.environment(program.node), hostname].append(program.node)
            if program.node in tool_servers:  # often named for the store that it works on
                continue
            if store := catalog.view(Services).store(program, self.variables(program.node)):
                self.stores[program.node] = store
        self.calls = [call for program in self.all for call in self._calls_of(program)]

    def environment(self, node: Node) -> Deployment | None:
        return self._environments.get(node.deployment, node.deployment) if node.deployment else None

    def variables(self, node: Node) -> dict[str, SymbolicString]:
        return {each.name: each.value for each in self._settings.get(node, ()) if each.form is ValueKind.VARIABLE}

    def _calls_of(self, program: WorkloadSpec) -> Iterator[Call]:
        holder = program.node
        alternatives = holder.deployment.alternatives if holder.deployment else set()
        for setting in self._settings.get(holder, ()):
            if setting.form is ValueKind.SECRET:
                continue
            value = str(setting.value)
            hosts = _URL_HOST.findall(value)
            bare = _BARE_HOST.fullmatch(value)
            if bare and (bare[2] or not _ADDRESS_WORDS.isdisjoint(words(setting.name)[-1:])):
                hosts.append(bare[1])
            for host in dict.fromkeys(hosts):
                for target in self._by_hostname.get((self.environment(holder), host.lower()), ()):
                    if target is not holder and target.deployment not in alternatives:
                        yield Call(setting, target)
