"""The host names in a workload's settings, and the nodes that they stand for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from analyzer.link.workloads import Workloads
from analyzer.model.inventory import ConfigValue
from analyzer.model.nodes import Deployment, Node
from analyzer.model.tools import ToolServer

_URL_HOST = re.compile(r"(?:://(?:[^\s/@]*@)?|\b(?:host|server)=)([\w.-]+)", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?:[^\s=]*(?:host|addr|address|url|proxy|endpoint)=([\w.-]+)|[^\s=]*=([\w.-]+):\d+)(?::\d+)?", re.I
)


def hosts_in(name: str, value: str) -> list[str]:
    """The host names in a named value."""
    bare = _BARE_HOST.fullmatch(f"{name}={value}".strip()) if len(value) < 300 else None
    return [host.lower() for host in ([bare[1] or bare[2]] if bare else _URL_HOST.findall(value))]


def has_unknown_host(value: str) -> bool:
    """Whether an address, with or without a scheme, has an unknown in the name of its host."""
    host = value.split("://", 1)[-1].partition("/")[0].rpartition("@")[2].partition(":")[0]
    return "${" in host


class HostnameIndex:
    """The names by which workloads and tool servers are called within their environment."""

    def __init__(self, workloads: Workloads, tool_servers: Iterable[ToolServer]) -> None:
        self._environment = workloads.environment
        self._names = {workload.node: workload.hostnames for workload in workloads.all}
        for server in tool_servers:
            self._names[server.node] = self.of(server.node) + server.hostnames
        self._nodes: defaultdict[tuple[Deployment | None, str], list[Node]] = defaultdict(list)
        for node, names in self._names.items():
            for name in dict.fromkeys(map(str.lower, names)):
                self._nodes[self._environment(node), name].append(node)

    def of(self, node: Node) -> tuple[str, ...]:
        return self._names.get(node, ())

    def resolve(self, caller: Node, host: str) -> list[Node]:
        """What a host name means to a caller. Where namespaces share a name, it is the caller's own."""
        alternatives = caller.deployment.alternatives if caller.deployment else set()
        named = self._nodes.get((self._environment(caller), host.lower()), ())
        others = [node for node in named if node is not caller and node.deployment not in alternatives]
        return [node for node in others if node.parent is caller.parent] or others

    def named_in(self, setting: ConfigValue) -> list[Node]:
        """The nodes whose addresses a setting gives to its holder."""
        hosts = hosts_in(setting.name, str(setting.value))
        return [node for host in hosts for node in self.resolve(setting.holder, host)]
